"""Open MPI's `mpirun`, from the manual of 4.1."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.intake.launchers.hydra import HYDRA
from smpi_repro.intake.launchers.launcher import (
    COUNT,
    Argument,
    CommandLine,
    Deployment,
    Environment,
    Launcher,
    Meaning,
    Spread,
    cannot_follow,
    count,
    flags,
    valued,
)
from smpi_repro.intake.launchers.placement import dealt, even, filled, packed


class _Own(Enum):
    MAP_BY = auto()
    RANK_BY = auto()
    MCA = auto()


_OPTIONS = {
    **valued(Meaning.RANKS, "c"),
    **valued(Meaning.NODES, "N"),
    **valued(Meaning.PER_NODE, "npernode"),
    **flags(Meaning.PER_NODE, "pernode", implied="1"),
    **valued(Meaning.HOSTS, "H"),
    **valued(_Own.MAP_BY, "map-by"),
    **flags(_Own.MAP_BY, "bynode", implied="node"),
    **flags(_Own.MAP_BY, "byslot bycore", implied="slot"),
    **valued(_Own.RANK_BY, "rank-by"),
    **valued(
        Meaning.UNSUPPORTED,
        "rankfile rf npersocket ppr app default-hostfile max-vm-size am cf cartofile",
    ),
    **valued(Meaning.VARIABLE, "x"),
    **valued(_Own.MCA, "mca gmca omca prtemca pmixmca", is_pair=True),
    **valued(Meaning.INPUT, "stdin"),
    **valued(Meaning.DIRECTORY, "wd"),
    **valued(
        Meaning.IGNORED,
        """
        prefix output-filename timeout cpus-per-proc cpus-per-rank cpu-set cpu-list xml-file xterm
        preload-files launch-agent report-pid report-uri report-events max-restarts personality
        ompi-server display output
        """,
    ),
    **flags(
        Meaning.IGNORED,
        """
        q d s oversubscribe nooversubscribe allow-run-as-root use-hwthread-cpus bind-to-core
        bind-to-socket report-bindings display-map display-allocation display-devel-map
        display-devel-allocation display-diffable-map display-topo tag-output timestamp-output xml
        merge-stderr-to-stdout noprefix preload-binary novm get-stack-traces report-state-on-timeout
        show-progress do-not-resolve enable-recovery disable-recovery leave-session-attached
        debug-devel debug-daemons debug-daemons-file output-proctable
        """,
    ),
}

# Its mappers and allocators, but for their harmless settings.
_PLACING_PARAMETER = (
    r"(rmaps|ras|(orte|prte)_(default_hostfile|default_dash_host|rankfile|set_default_slots))"
    r"(?!.*(oversubscribe|verbose|display))(_.*)?"
)
_PART_OF_NODE = r"slot|hwthread|core|l[123]cache|socket|package|numa|board"
_HARMLESS_MODIFIERS = r"(?:[:,](?:pe=[0-9]+|(?:no)?oversubscribe|hwtcpus|corecpus))*"
_MAP_BY = re.compile(
    rf"(?:(?P<even>node)|ppr:(?P<per_node>{COUNT}):node|{_PART_OF_NODE}|){_HARMLESS_MODIFIERS}"
)


def _read(line: CommandLine, _: Environment, deployment: Deployment) -> None:
    for argument in line.given(_Own.MCA):
        if re.fullmatch(_PLACING_PARAMETER, argument.value.partition("=")[0]):
            raise cannot_follow(argument)
    if deployment.nodes and not deployment.per_node:
        argument = line.given(Meaning.NODES)[-1]
        if argument.name != "N":
            raise SmpiReproError(f"{argument} is srun's; write srun, or add --ntasks-per-node")
        deployment.nodes, deployment.per_node = None, deployment.nodes  # -N is for each node
    for argument in line.given(_Own.MAP_BY):
        # Hydra's -map-by is within a node.
        if not (deployment.launcher is HYDRA and re.fullmatch(_PART_OF_NODE, argument.value)):
            _map_by(argument, deployment)
    for argument in line.given(_Own.RANK_BY):
        _require_open_mpi(argument, deployment)
        if not re.fullmatch(rf"node|{_PART_OF_NODE}", argument.value.lower()):
            raise cannot_follow(argument)
        deployment.spread = deployment.spread or Spread.FILL
        deployment.turn = 1 if argument.value.lower() == "node" else None
    launcher = deployment.launcher
    may_be_ours = launcher.is_an_mpirun and not launcher.is_simulated and launcher is not HYDRA
    is_counted = deployment.ranks or deployment.per_node
    if may_be_ours and not is_counted and (hosts := _of_unknown_size(deployment)):
        raise _would_count_cores(hosts[0], "add slots=N to each line, or -n N")


def _map_by(argument: Argument, deployment: Deployment) -> None:
    _require_open_mpi(argument, deployment)
    if deployment.spread or deployment.per_node:
        raise SmpiReproError(f"{argument} is a second way to map the ranks; give only one")
    found = _MAP_BY.fullmatch(argument.value.lower())
    if not found:
        raise cannot_follow(argument)
    deployment.spread, deployment.turn = (Spread.EVEN, 1) if found["even"] else (Spread.FILL, None)
    deployment.per_node = count(found["per_node"], "ppr")


def _require_open_mpi(argument: Argument, deployment: Deployment) -> None:
    if deployment.launcher is not OPEN_MPI:
        raise SmpiReproError(
            f"{argument} is Open MPI's, and the rest of the command is "
            f"{deployment.launcher.title}'s; write it for one launcher"
        )


def _exports(line: CommandLine, _: Environment) -> Iterator[str]:
    for parameter in line.values(_Own.MCA):
        name, _equals, value = parameter.partition("=")
        if name == "mca_base_env_list":
            yield from value.split(";")


def _place(deployment: Deployment, ranks: int) -> list[str]:
    slots = Counter(deployment.hosts)
    of_unknown_size = _of_unknown_size(deployment)
    if deployment.per_node:
        shares = packed(list(slots)[: deployment.nodes], deployment.per_node, ranks)
    elif deployment.spread is Spread.EVEN:
        shares = _by_node(slots, ranks, of_unknown_size)
    else:
        surplus = even(list(slots), max(ranks - slots.total(), 0))
        shares = {host: share + surplus[host] for host, share in filled(slots, ranks).items()}
        if of_unknown_size and shares != filled(
            {**slots, **dict.fromkeys(of_unknown_size, ranks)}, ranks
        ):
            raise _would_count_cores(of_unknown_size[0], "add slots=N to each line")
    for slot in deployment.slots:
        if slot.maximum is not None and shares.get(slot.host, 0) > slot.maximum:
            raise cannot_follow(f"going beyond the max_slots of {excerpt(slot.host)}")
    return list(dealt(shares, deployment.turn))


def _of_unknown_size(deployment: Deployment) -> list[str]:
    """A host that a hostfile names once, with no count, has a slot for each of its cores."""
    slots = Counter(deployment.hosts)
    return [slot.host for slot in deployment.slots if not slot.is_counted and slots[slot.host] == 1]


def _would_count_cores(host: str, remedy: str) -> SmpiReproError:
    return SmpiReproError(
        f"the hostfile has no slots=N for {excerpt(host)}, so Open MPI would count its cores; "
        f"{remedy}"
    )


def _by_node(slots: Counter[str], ranks: int, of_unknown_size: Sequence[str]) -> dict[str, int]:
    shares = even(list(slots), ranks)
    overfull = {host for host in slots if shares[host] > slots[host]} - set(of_unknown_size)
    if not overfull or ranks > slots.total():
        return shares
    if ranks == slots.total():
        return slots
    raise cannot_follow(f"mapping by node, with too few slots on {excerpt(min(overfull))},")


OPEN_MPI = Launcher(
    "Open MPI",
    ("mpirun.openmpi", "mpiexec.openmpi"),
    _OPTIONS,
    _place,
    read=_read,
    exports=_exports,
    placing_variables=f".*_MCA_{_PLACING_PARAMETER}",
    is_an_mpirun=True,
)
