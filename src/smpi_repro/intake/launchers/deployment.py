"""How many ranks a command line asks for, and the host of each.

What a launcher would take from the real machine is assumed, and a note says so.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from dataclasses import replace

from smpi_repro.base.errors import SmpiReproError, counted, excerpt
from smpi_repro.case import limits
from smpi_repro.case.platform import Platform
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
)
from smpi_repro.intake.launchers.placement import round_the_slots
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

    if deployment.ranks is None:
        deployment.ranks = _room(deployment)
        is_stated = deployment.ranks and deployment.per_node and not deployment.inherits_per_node
        if not is_stated and not line.launcher.is_simulated:
            _take_allocated_count(deployment, environment)
    if deployment.ranks and deployment.ranks > limits.RANKS:
        raise SmpiReproError(f"{deployment.ranks:,} ranks are over the limit of {limits.RANKS:,}")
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


def _take_allocated_count(deployment: Deployment, environment: Environment) -> None:
    allocated = count_in(environment, "SLURM_NTASKS", "SLURM_NPROCS", "PBS_NP")
    nodefile = environment.get("PBS_NODEFILE") or environment.get("OAR_NODEFILE")
    if allocated is None and nodefile:
        allocated = len(slots_in(nodefile))
    if allocated and deployment.slots and allocated != deployment.ranks:
        deployment.notes.append(
            f"the batch allocation gives {allocated} ranks, where the command alone would give "
            f"{deployment.ranks}; choose with -n"
        )
    deployment.ranks = allocated or deployment.ranks


def place(deployment: Deployment, ranks: int, spare_hosts: Sequence[str]) -> list[str]:
    """Each rank's host. `spare_hosts` serve, in their order, if the command names none."""
    if both := deployment.excluded.intersection(deployment.hosts):
        raise SmpiReproError(f"the host {excerpt(min(both))} is both asked for and excluded")
    if deployment.slots:
        return deployment.launcher.place(deployment, ranks)
    if deployment.spread is Spread.AS_LISTED:
        raise SmpiReproError("the distribution `arbitrary` needs the ranks' hosts; add --nodelist")

    hosts = [host for host in spare_hosts if host not in deployment.excluded]
    asked = deployment.nodes
    if deployment.per_node and not asked:
        asked = math.ceil(ranks / deployment.per_node)
    needed = min(asked or 1, ranks)
    if len(hosts) < needed:
        raise SmpiReproError(
            f"the command needs {counted(needed, 'node')}, and the platform has "
            f"{counted(len(hosts), 'host')} for it; ask for fewer, or name the hosts"
        )
    slots = as_slots(hosts[: needed if asked else ranks])
    if not asked and not deployment.launcher.is_simulated and ranks > 1:
        deployment.notes.append(
            f"the command does not say on how many nodes it runs, so its {ranks} ranks get "
            f"{counted(len(slots), 'host')}"
        )
    rule = deployment.launcher.place if asked or deployment.spread else round_the_slots
    return rule(replace(deployment, slots=slots, nodes=deployment.nodes and len(slots)), ranks)
