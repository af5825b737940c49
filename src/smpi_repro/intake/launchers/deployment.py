"""How many ranks a command line asks for, and what it says of their hosts."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from smpi_repro.base.errors import InputError, SmpiReproError, excerpt
from smpi_repro.case import limits
from smpi_repro.case.hostfile import Slot, read_hostfile
from smpi_repro.case.platform import Platform
from smpi_repro.case.reading import Fetch, Reader, fetch_from
from smpi_repro.intake.launchers.command_line import CommandLine
from smpi_repro.intake.launchers.nodelist import expand_nodelist, in_slurms_order
from smpi_repro.intake.launchers.options import Family, Meaning
from smpi_repro.intake.launchers.policy import Policy, Spread, cannot_follow, policy_of

# Open MPI's mappers and allocators, but for their harmless settings.
_PLACING_PARAMETER = re.compile(
    r"(rmaps|ras|(orte|prte)_(default_hostfile|default_dash_host|rankfile|set_default_slots))"
    r"(?!.*(oversubscribe|verbose|display))(_.*)?"
)
_PLACING_VARIABLES = ("HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE", "I_MPI_PERHOST")


@dataclass
class Deployment:
    family: Family  # whose rules place the ranks
    policy: Policy
    slots: list[Slot]  # empty if the command names no host
    excluded: frozenset[str]
    nodes: int | None
    ranks: int | None = None  # None if nothing says
    notes: list[str] = field(default_factory=list)


def deployment_of(
    line: CommandLine, environment: Mapping[str, str] = os.environ, platform: Platform | None = None
) -> Deployment:
    """A hostfile may be in the encoding of `platform`."""
    environment = {**environment, **line.assignments}
    _refuse_what_we_cannot_follow(line, environment)
    has_nodelist = line.given(Meaning.NODELIST, Meaning.NODEFILE)
    family = Family.SLURM if has_nodelist else line.family
    nodes, per_node = _nodes_and_ranks_on_each(line)
    says_per_node = per_node is not None

    slots = _slots(line, platform)
    distribution = line.last(Meaning.DISTRIBUTION)
    if line.family is Family.SLURM:
        # srun takes from these variables what its options leave unsaid.
        per_node = per_node or _count_in(environment, "SLURM_NTASKS_PER_NODE")
        distribution = distribution or environment.get("SLURM_DISTRIBUTION")
        if not slots and (path := environment.get("SLURM_HOSTFILE")):
            slots, distribution = _as_slots(_nodes_in(path)), "arbitrary"
        if not slots:
            nodes = nodes or _count_in(environment, "SLURM_JOB_NUM_NODES", "SLURM_NNODES")
    policy = policy_of(line, family, per_node, distribution)
    if has_nodelist and policy.spread is not Spread.AS_LISTED:
        slots = _as_slots(in_slurms_order(slot.host for slot in slots))

    excluded = frozenset(_nodelist(line.last(Meaning.EXCLUDE)))
    deployment = Deployment(family, policy, slots, excluded, nodes)
    deployment.ranks = _count(line.last(Meaning.RANKS), "ranks")
    if deployment.ranks is None:
        deployment.ranks = _room(deployment)
        is_inherited = line.family is Family.SLURM and not says_per_node
        is_settled = deployment.ranks and policy.per_node and not is_inherited
        # smpirun knows nothing of batch systems.
        if not is_settled and line.family is not Family.SMPIRUN:
            _take_allocated_count(deployment, environment)
    if deployment.ranks and deployment.ranks > limits.RANKS:
        raise SmpiReproError(f"{deployment.ranks:,} ranks are over the limit of {limits.RANKS:,}")
    return deployment


def _nodes_and_ranks_on_each(line: CommandLine) -> tuple[int | None, int | None]:
    nodes = _count(line.last(Meaning.NODES), "nodes")
    per_node = _count(line.last(Meaning.PER_NODE), "ranks per node")
    if line.family is Family.SLURM or per_node or not nodes:
        return nodes, per_node
    argument = line.given(Meaning.NODES)[-1]
    if argument.option.family is not Family.OPEN_MPI:
        raise SmpiReproError(f"{argument} is srun's; write srun, or add --ntasks-per-node")
    return None, nodes  # Open MPI's -N is for each node


def _refuse_what_we_cannot_follow(line: CommandLine, environment: Mapping[str, str]) -> None:
    if unsupported := line.given(Meaning.UNSUPPORTED):
        raise cannot_follow(str(unsupported[0]))
    for argument in line.given(Meaning.MCA):
        if _PLACING_PARAMETER.fullmatch(argument.value.partition("=")[0]):
            raise cannot_follow(str(argument))
    if line.family in (Family.SMPIRUN, Family.SLURM):
        return
    global_settings = line.values(Meaning.GLOBAL_VARIABLE)
    for name in [*environment, *(setting.partition("=")[0] for setting in global_settings)]:
        _, is_parameter, parameter = name.partition("_MCA_")
        if name in _PLACING_VARIABLES or (is_parameter and _PLACING_PARAMETER.fullmatch(parameter)):
            raise cannot_follow(f"the variable {name}")


def _room(deployment: Deployment) -> int | None:
    """The ranks that fill the hosts."""
    per_node, slots = deployment.policy.per_node, deployment.slots
    if deployment.nodes and deployment.policy.spread is not Spread.AS_LISTED:
        return deployment.nodes * (per_node or 1)
    if per_node:
        return len(nodes_of(deployment)) * per_node or None
    return len(slots) or None


def nodes_of(deployment: Deployment) -> list[str]:
    """To Hydra, a host that comes again after another is a new node."""
    hosts = [slot.host for slot in deployment.slots]
    if deployment.family is Family.HYDRA:
        return [host for host, _ in groupby(hosts)]
    return list(dict.fromkeys(hosts))


def _take_allocated_count(deployment: Deployment, environment: Mapping[str, str]) -> None:
    allocated = _count_in(environment, "SLURM_NTASKS", "SLURM_NPROCS", "PBS_NP")
    nodefile = environment.get("PBS_NODEFILE") or environment.get("OAR_NODEFILE")
    if allocated is None and nodefile:
        allocated = len(_slots_in(nodefile, fetch_from(Path())))
    if allocated and deployment.slots and allocated != deployment.ranks:
        deployment.notes.append(
            f"the batch allocation gives {allocated} ranks, where the command alone would give "
            f"{deployment.ranks}; choose with -n"
        )
    deployment.ranks = allocated or deployment.ranks


def _count_in(environment: Mapping[str, str], *names: str) -> int | None:
    for name in names:
        if environment.get(name):
            return _count(environment[name], name)
    return None


def _count(text: str | None, source: str) -> int | None:
    if text is None:
        return None
    digits = text.strip().lstrip("0")
    if not re.fullmatch(r"[0-9]{1,9}", digits):
        raise SmpiReproError(f"{source}: {excerpt(text)} is not a count; give one whole number")
    return int(digits)


def _slots(line: CommandLine, platform: Platform | None) -> list[Slot]:
    given = line.given(Meaning.HOSTFILE, Meaning.HOSTS, Meaning.NODELIST, Meaning.NODEFILE)
    if not given:
        return []
    last = given[-1]
    for other in given:
        if other.option.meaning is not last.option.meaning:
            raise SmpiReproError(f"both {other} and {last} name the hosts; give only one")
    if last.option.meaning is Meaning.NODELIST:
        slots = _as_slots(_nodelist(last.value))
    elif last.option.meaning is Meaning.NODEFILE:
        slots = _as_slots(_nodes_in(last.value))
    elif last.option.meaning is Meaning.HOSTFILE:
        slots = _slots_in(last.value, fetch_from(Path()), platform)
    else:
        # The items of --host are written like the lines of a hostfile, and each is one slot.
        text = "\n".join(line.values(Meaning.HOSTS)).replace(",", "\n")
        listed = _slots_in("--host", {"--host": os.fsencode(text)}.get)
        slots = [replace(slot, is_counted=True) for slot in listed]
    if not slots:
        raise SmpiReproError(f"{last} names no host; name one, or remove it")
    if line.family is not Family.SMPIRUN:
        for host in dict.fromkeys(slot.host for slot in slots):
            # Open MPI's +n0 and ^host, and keywords such as cpu=2.
            if re.search(r"^[+^!]|[\s=]", host):
                raise cannot_follow(f"the host {excerpt(host)}")
    return slots


def _as_slots(hosts: list[str]) -> list[Slot]:
    return [Slot(host, line) for line, host in enumerate(hosts, start=1)]


def _nodelist(text: str | None) -> list[str]:
    if not text:
        return []
    # To Slurm, a node list with a slash is the name of a file.
    return _nodes_in(text) if "/" in text else expand_nodelist(text)


def _nodes_in(path: str) -> list[str]:
    """A file of Slurm's node lists."""
    reader = Reader("", fetch_from(Path()))
    lists = [text for _, text in reader.lines(_found(path, reader))]
    if problems := list(reader.problems):
        raise InputError(*problems)
    if any(re.search(r"[:=]", text) for text in lists):
        raise SmpiReproError(f"{path} has slot counts, which Slurm does not read; list names alone")
    if not lists:
        raise SmpiReproError(f"{path} names no node; name each on a line of its own")
    return expand_nodelist(",".join(lists))


def _slots_in(hostfile: str, fetch: Fetch, platform: Platform | None = None) -> list[Slot]:
    reader = Reader("", fetch)
    slots = read_hostfile(_found(hostfile, reader), reader, platform)
    if problems := list(reader.problems):
        raise InputError(*problems)
    return slots


def _found(hostfile: str, reader: Reader) -> str:
    name = reader.find([hostfile])
    if name is None:
        raise SmpiReproError(
            f"no hostfile at {hostfile}; run this from the folder that the command was run in"
        )
    return name
