"""How many ranks a command line asks for, and the host of each.

A command is refused where the real machine would decide how its ranks share their nodes. One that
says nothing of nodes, outside any allocation, gets a host for each rank, and a note says so.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from dataclasses import replace

from smpi_repro.base.errors import SmpiReproError, counted
from smpi_repro.case import limits
from smpi_repro.case.platform import Platform
from smpi_repro.intake.launchers.allocation import allocation_in
from smpi_repro.intake.launchers.hosts import as_slots, in_slurms_order, slots_in, slots_of
from smpi_repro.intake.launchers.launcher import (
    CommandLine,
    Deployment,
    Environment,
    Meaning,
    Spread,
    cannot_follow,
    count,
    count_in,
    require_within_limit,
)
from smpi_repro.intake.launchers.placement import dealt, round_the_slots
from smpi_repro.intake.launchers.srun import SRUN


def deployment_of(
    line: CommandLine, environment: Environment = os.environ, platform: Platform | None = None
) -> Deployment:
    """A hostfile may be in the encoding of `platform`."""
    environment = {**environment, **line.assignments}
    _refuse_what_we_cannot_follow(line, environment)
    has_nodelist = line.given(Meaning.NODELIST, Meaning.NODEFILE)
    deployment = Deployment(
        launcher=SRUN if has_nodelist else line.launcher,
        nodes=count(line.last(Meaning.NODES), "nodes"),
        per_node=count(line.last(Meaning.PER_NODE), "ranks per node"),
        slots=slots_of(line, platform),
        ranks=count(line.last(Meaning.RANKS), "ranks"),
    )
    for launcher in line.relatives:
        launcher.read(line, environment, deployment)
    if has_nodelist and deployment.spread is not Spread.AS_LISTED:
        deployment.slots = as_slots(in_slurms_order(deployment.hosts))
    is_real = not line.launcher.is_simulated
    if is_real and line.launcher.is_an_mpirun and not (deployment.slots or deployment.nodes):
        _take_allocated_slots(deployment, environment)

    if deployment.ranks is None:
        deployment.ranks = _room(replace(deployment, slots=deployment.slots or deployment.allotted))
    if deployment.ranks is None and is_real:
        deployment.ranks = _allocated_ranks(environment)
    require_within_limit(deployment.ranks or 0)
    return deployment


def _refuse_what_we_cannot_follow(line: CommandLine, environment: Environment) -> None:
    if unsupported := line.given(Meaning.UNSUPPORTED):
        raise cannot_follow(unsupported[0])
    if line.launcher.is_simulated:
        return
    patterns = list(filter(None, (launcher.placing_variables for launcher in line.relatives)))
    global_settings = line.values(Meaning.GLOBAL_VARIABLE)
    for name in [*environment, *(setting.partition("=")[0] for setting in global_settings)]:
        if any(re.fullmatch(pattern, name) for pattern in patterns):
            raise cannot_follow(f"the variable {name}")


def _room(deployment: Deployment) -> int | None:
    """The ranks that fill the hosts."""
    if deployment.nodes and deployment.spread is not Spread.AS_LISTED:
        return deployment.nodes * (deployment.per_node or 1)
    if deployment.per_node:
        return len(deployment.named_nodes) * deployment.per_node or None
    return len(deployment.slots) or None


def _take_allocated_slots(deployment: Deployment, environment: Environment) -> None:
    """As Open MPI and Hydra both do in a job of Slurm's."""
    if allocation := allocation_in(environment):
        if sum(allocation.tasks.values()) > limits.RANKS:
            raise SmpiReproError(
                f"this Slurm job is over the limit of {limits.RANKS:,} tasks; name the hosts"
            )
        deployment.allotted = as_slots(dealt(allocation.tasks, None))


def _allocated_ranks(environment: Environment) -> int | None:
    allocated = count_in(environment, "SLURM_NTASKS", "SLURM_NPROCS", "PBS_NP")
    nodefile = environment.get("PBS_NODEFILE") or environment.get("OAR_NODEFILE")
    if allocated is None and nodefile:
        return len(slots_in(nodefile)) or None
    return allocated


def place(deployment: Deployment, ranks: int, spare_hosts: Sequence[str]) -> list[str]:
    """Each rank's host. `spare_hosts` serve, in their order, if the command names none."""
    if deployment.slots:
        return deployment.launcher.place(deployment, ranks)
    hosts = [host for host in spare_hosts if host not in deployment.excluded]
    if deployment.allotted:
        nodes = deployment.launcher.place(replace(deployment, slots=deployment.allotted), ranks)
        return nodes if set(nodes) <= set(hosts) else _stood_in_for(nodes, hosts)

    asked = deployment.nodes
    if deployment.per_node and not asked:
        asked = math.ceil(ranks / deployment.per_node)
    needed = min(asked or 1, ranks)
    _require_hosts(needed, hosts)
    slots = as_slots(hosts[: needed if asked else ranks])
    if not asked and not deployment.launcher.is_simulated and ranks > 1:
        deployment.notes.append(
            f"the command does not say on how many nodes it runs, so its {ranks} ranks get "
            f"{counted(len(slots), 'host')}"
        )
    rule = deployment.launcher.place if asked or deployment.spread else round_the_slots
    return rule(replace(deployment, slots=slots, nodes=deployment.nodes and len(slots)), ranks)


def _stood_in_for(nodes: Sequence[str], hosts: Sequence[str]) -> list[str]:
    """The first of the hosts in place of the first of the nodes, and so on."""
    distinct = in_slurms_order(nodes)
    _require_hosts(len(distinct), hosts)
    host_of = dict(zip(distinct, hosts, strict=False))
    return [host_of[node] for node in nodes]


def _require_hosts(needed: int, hosts: Sequence[str]) -> None:
    if len(hosts) < needed:
        raise SmpiReproError(
            f"the command needs {counted(needed, 'node')}, and the platform has "
            f"{counted(len(hosts), 'host')} for it; ask for fewer, or name the hosts"
        )
