"""A replay by our own replayer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.lazy import lazy
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.workspace import Workspace
from smpi_repro.evidence.writers import Writer, our_writer
from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.tokens import Floats
from smpi_repro.simgrid.activity import ActivityLog
from smpi_repro.simgrid.outages import Outage, read_outages
from smpi_repro.simgrid.replayer import (
    CUT_SHORT,
    SOLVER_FILE,
    Wanted,
    activity_in,
    replay_from_solver,
)
from smpi_repro.simgrid.smpirun import Execution, Launch

if TYPE_CHECKING:
    from smpi_repro.case.case import Case


class SolverReplay(Replay):
    """By our replayer, which logs and traces what the solver does. SimGrid's tracer is off."""

    tracer, trace_file = "solver", SOLVER_FILE

    def __init__(self, workspace: Workspace, repeat: int = 1, wanted: Wanted | None = None) -> None:
        super().__init__(workspace, repeat)
        self._wanted = wanted or Wanted()

    @lazy
    def writer(self) -> Writer:
        return our_writer(self.options)

    @property
    def solver(self) -> SolverReplay:
        return self

    @property
    def is_cut_short(self) -> bool:
        """By our replayer, whose log then holds the first wrong rates."""
        return bool(self._wanted.patience) and self.execution.status == CUT_SHORT

    @lazy
    def activity(self) -> ActivityLog:
        if not self.is_cut_short:
            self._require_a_whole_run()
        log = activity_in(self.workspace.folder, self.build, self.options)
        if log is None:
            raise Unchecked("our replayer left no whole log")
        if log.lost_transfers:
            release = self.build.name
            raise Unchecked(f"SimGrid {release} does not show our replayer all its transfers")
        return log

    @lazy
    def simulated_time(self) -> float:
        self._require_a_whole_run()
        return self.activity.end

    @property
    def rank_ends(self) -> list[float]:
        return [float(end) for end in self.activity.rank_ends]

    @lazy
    def action_ends(self) -> list[Floats]:
        """Rank by rank, with one for each action of its trace that the replay reached."""
        self.require_the_traces_actions()
        return self.activity.action_ends

    def solver_of(self, case: Case) -> SolverReplay:
        return SolverReplay(self.workspace_for(case))

    def require_the_traces_actions(self) -> None:
        """So that an action of the log can be looked up in its rank's trace."""
        counts = self.activity.action_counts.tolist()
        for rank, trace in enumerate(self.case.traces):
            missing = len(trace.actions) - (counts[rank] if rank < len(counts) else 0)
            if missing < 0 or (missing and not self.activity.is_cut_short):
                raise Unchecked(f"rank {rank} did not perform all its actions")

    @lazy
    def outages(self) -> Sequence[Outage]:
        if not self.workspace.has_state_profiles:
            return ()
        routes = self.known_inventory.routes.values() if self.known_inventory else ()
        needed_links = {link for route in routes for link in route or ()}
        return read_outages(
            self.workspace.folder, self.build, self.case.hosts, needed_links, self.execution
        )

    def _require_a_whole_run(self) -> None:
        self._require_no_outage()
        if self.execution.completed and self.execution.reached is None:
            raise Unchecked("some rank never reached its end")
        super()._require_a_whole_run()

    def _read(self, *, extras: bool) -> PajeFile:
        if not self._wanted.trace:  # it was spared, and is needed after all
            self._wanted = replace(self._wanted, trace=True)
            self.run()
        return super()._read(extras=extras)

    def run(self) -> Execution:
        workspace = self.workspace
        assert self.case.platform
        wanted = replace(
            self._wanted,
            switches=workspace.has_state_profiles,
            wattages=self.case.platform.wattage_names,
            rules=workspace.certificate_rules,
        )
        return replay_from_solver(self.build, workspace.folder, self._launch, self.options, wanted)

    @property
    def _launch(self) -> Launch:
        return self.workspace.launch
