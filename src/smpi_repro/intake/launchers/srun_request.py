"""What an `srun` asks of Slurm. It takes from its variables what its options leave unsaid."""

from __future__ import annotations

import math
import re
from enum import Enum, auto

from smpi_repro.base.errors import SmpiReproError, counted, excerpt
from smpi_repro.intake.launchers.allocation import Allocation, allocation_in, unnamed_nodes
from smpi_repro.intake.launchers.hosts import in_slurms_order, read_nodefile, read_nodelist
from smpi_repro.intake.launchers.launcher import (
    COUNT,
    CommandLine,
    Deployment,
    Environment,
    Meaning,
    cannot_follow,
    count,
    count_in,
    require_within_limit,
)
from smpi_repro.intake.launchers.placement import overflow
from smpi_repro.intake.launchers.slurm_layout import Offer, Step, in_allocation, on_any_site


class Own(Enum):
    """The meanings of srun's own options."""

    EXCLUDE = auto()
    DISTRIBUTION = auto()
    EXPORT = auto()
    WIDTH = auto()  # the CPUs of a rank
    WHOLE_CORES = auto()  # may make a rank take more CPUs than that
    EXCLUSIVE = auto()


# What follows a colon is about sockets and cores.
_DISTRIBUTION = re.compile(
    rf"(?P<method>\*|block|cyclic|arbitrary|plane|)(?:(?<=plane)=(?P<size>{COUNT}))?"
    r"(?::(?:\*|block|f?cyclic)){0,2}(?P<nopack>,?nopack)?"
)
_MAY_FILL_THE_NODES = "with a rank's CPUs and no number of ranks, srun may fill the nodes; add -n N"


class Request:
    def __init__(self, line: CommandLine, environment: Environment, asked: Deployment) -> None:
        """`asked` is what the options alone say."""
        self._line, self._environment, self._asked = line, environment, asked
        self._named = in_slurms_order(asked.hosts)
        self._inherited_ranks = self._inherited("SLURM_NTASKS", "SLURM_NPROCS")
        self._per_node = asked.per_node or self._inherited("SLURM_NTASKS_PER_NODE")
        width = count(line.last(Own.WIDTH), "CPUs per task")
        self._width = width or self._inherited("SRUN_CPUS_PER_TASK")
        distribution = line.last(Own.DISTRIBUTION) or environment.get("SLURM_DISTRIBUTION", "")
        found = _DISTRIBUTION.fullmatch(distribution.lower())
        if not found:
            raise cannot_follow(f"the distribution {excerpt(distribution)}")
        self.method, self._forbids_packing = found["method"], bool(found["nopack"])
        self.turn = 1 if self.method == "cyclic" else None
        if self.method == "plane":
            self.turn = count(found["size"], "plane") or self._inherited("SLURM_DIST_PLANESIZE")
            if not self.turn:
                raise SmpiReproError("the distribution `plane` needs a size; write it like plane=2")

    def _inherited(self, *names: str) -> int | None:
        return count_in(self._environment, *names)

    def nodes_by_rank(self) -> list[str]:
        """Empty if neither the command nor an allocation tells of nodes."""
        asked = self._asked
        hostfile = None if self._named else self._environment.get("SLURM_HOSTFILE")
        if hostfile or self.method == "arbitrary":
            return self._as_listed(hostfile)
        if asked.nodes:
            self._require_no_more_names_than(asked.nodes)
        nodes = asked.nodes or len(self._named)
        allocation = allocation_in(self._environment)
        if allocation is None:
            nodes = nodes or self._inherited("SLURM_JOB_NUM_NODES", "SLURM_NNODES") or 0
            return self._as_a_job(nodes, self._per_node)
        if hosts := self._as_a_step(allocation):
            return hosts
        # A small job may well simulate a large one.
        asked.notes.append(
            "the command asks for more than this Slurm job has, so it is read as if outside the job"
        )
        return self._as_a_job(nodes, asked.per_node)

    def _as_listed(self, hostfile: str | None) -> list[str]:
        asked = self._asked
        inherited = self._environment.get("SLURM_ARBITRARY_NODELIST")
        listed = read_nodefile(hostfile) if hostfile else asked.hosts or read_nodelist(inherited)
        if not listed:
            raise SmpiReproError("the distribution `arbitrary` needs the ranks' hosts; add -w")
        ranks = asked.ranks or len(listed)
        if not asked.ranks and self.method != "arbitrary":
            self._require_no_rival(ranks, "SLURM_HOSTFILE")
        # Of a file, Slurm reads only as many names as there are ranks, or else nodes.
        is_a_file = hostfile or "/" in (self._line.last(Meaning.NODELIST) or "")
        if ranks > len(listed) or (ranks < len(listed) and not is_a_file):
            raise SmpiReproError(
                f"the distribution `arbitrary` needs a host for each of {counted(ranks, 'rank')}, "
                f"and the list has {len(listed)}"
            )
        nodes = ranks if is_a_file and not asked.ranks else len(set(listed[:ranks]))
        if asked.nodes not in (None, nodes):
            raise SmpiReproError("the distribution `arbitrary` has its own nodes; remove -N")
        return listed[:ranks]

    def _as_a_job(self, nodes: int, per_node: int | None) -> list[str]:
        """Where srun makes its own allocation."""
        if not nodes and not per_node:
            return []
        asked = self._asked
        is_stated = asked.per_node and (asked.nodes or self._named)
        ranks = asked.ranks or (None if is_stated else self._inherited_ranks)
        if not ranks and not per_node and self._width:
            raise SmpiReproError(_MAY_FILL_THE_NODES)
        each = per_node or 1
        ranks = ranks or max(nodes, 1) * each
        step = self._step(ranks, nodes or math.ceil(ranks / each))
        if per_node and (fault := overflow(step.nodes, per_node, ranks)):
            raise SmpiReproError(f"{fault}; ask for fewer ranks or more nodes")
        # Beside a number of nodes, 22.05 drops a count for each that would not fill them all.
        is_heeded = not nodes or ranks == step.nodes * each
        may_grow = self._named and not (asked.nodes or is_heeded or step.overcommits)
        if may_grow and ranks > step.nodes:
            shares = (
                f" and `--ntasks-per-node={math.ceil(ranks / step.nodes)}`"
                if step.nodes > 1
                else ""
            )
            raise SmpiReproError(
                f"Slurm adds nodes to those that are named if they have too few CPUs for {ranks} "
                f"ranks; add `-N {step.nodes}`{shares}"
            )
        return on_any_site(
            step,
            self._all_named(step) or unnamed_nodes(step.nodes),
            most_per_node=each if is_heeded else ranks,
            # With a value, as in --exclusive=user, the nodes may still be shared.
            is_exclusive=any("=" not in flag.spelling for flag in self._line.given(Own.EXCLUSIVE)),
        )

    def _as_a_step(self, allocation: Allocation) -> list[str]:
        """Empty if the allocation is too small for it."""
        asked = self._asked
        nodes = asked.nodes or len(allocation.cpus)
        if set(asked.hosts[:nodes]) <= set(allocation.cpus):
            self._require_no_more_names_than(nodes)
        if nodes > len(allocation.cpus) or not set(self._named) <= set(allocation.cpus):
            return []
        step = self._step(asked.ranks or self._ranks_of_a_step(allocation, nodes), nodes)
        eligible = [node for node in allocation.cpus if node not in asked.excluded]
        if len(eligible) < step.nodes:
            raise SmpiReproError(
                f"srun would ask for {counted(step.nodes, 'node')}, and --exclude leaves "
                f"{len(eligible)} of this job's; ask for fewer with -N"
            )
        if self._named and len(eligible) > step.nodes:
            chosen = set(self._all_named(step))
            eligible = [node for node in eligible if node in chosen]
        offer = Offer(
            allocation,
            eligible,
            # 22.05 does not take the job's, as releases before and after it do.
            widths=[self._width] if self._width else sorted({1, allocation.width or 1}),
            takes_whole_cores=bool(self._line.given(Own.WHOLE_CORES)),
            has_stated_nodes=bool(asked.nodes),
        )
        return in_allocation(step, offer)

    def _ranks_of_a_step(self, allocation: Allocation, nodes: int) -> int:
        if self._asked.nodes and self._asked.per_node:
            self._require_no_rival(nodes * self._asked.per_node, "the command")
        width = self._width or allocation.width
        if self._inherited_ranks or self._per_node or not width:
            return self._inherited_ranks or nodes * (self._per_node or 1)
        filling = max(sum(cpus // width for cpus in allocation.cpus.values()), nodes)
        if filling > nodes and not (self._width and nodes == len(allocation.cpus)):
            raise SmpiReproError(_MAY_FILL_THE_NODES)
        return filling

    def _require_no_more_names_than(self, nodes: int) -> None:
        """22.05 drops the last, and counts a repeat as a name. Later releases choose."""
        if len(self._asked.slots) > nodes:
            raise SmpiReproError(
                f"the command runs on {counted(nodes, 'node')} and lists {len(self._asked.slots)}, "
                "among which Slurm would choose; list only those to use, each once"
            )

    def _require_no_rival(self, ranks: int, source: str) -> None:
        if self._inherited_ranks not in (None, ranks):
            raise SmpiReproError(
                f"{source} gives {counted(ranks, 'rank')} and SLURM_NTASKS gives "
                f"{self._inherited_ranks}, and Slurm's release would decide; add `-n {ranks}`"
            )

    def _step(self, ranks: int, nodes: int) -> Step:
        require_within_limit(ranks)
        is_flagged = any(flag.name in ("O", "overcommit") for flag in self._line.arguments)
        return Step(
            ranks=ranks,
            nodes=min(nodes, ranks),
            per_node=self._per_node,
            turn=self.turn,
            is_plane=self.method == "plane",
            may_be_packed=not self.turn and not self._forbids_packing,
            overcommits=is_flagged or self._environment.get("SLURM_OVERCOMMIT", "0") != "0",
        )

    def _all_named(self, step: Step) -> list[str]:
        """Empty if none is. Where there are fewer ranks than names, Slurm leaves out the last."""
        if 0 < len(self._named) < step.nodes:
            otherwise = "" if self._asked.nodes else f", or add `-N {len(self._named)}`"
            raise SmpiReproError(
                f"the command runs on {step.nodes} nodes and names {len(self._named)}; "
                f"name them all{otherwise}"
            )
        return self._named[: step.nodes]
