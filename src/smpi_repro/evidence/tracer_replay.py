"""A replay by SimGrid's own replayer, and the second one that shows its solver."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.lazy import lazy
from smpi_repro.evidence.replay import LAST_DIGIT_OF_THE_LOG, Replay
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.evidence.writers import Writer, foreign_writer
from smpi_repro.simgrid.native_code import CannotCompile
from smpi_repro.simgrid.outages import Outage
from smpi_repro.simgrid.smpirun import TRACE_FILE, Execution, Launch, execute

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

_SECONDS_OF_A_BRIEF_REPLAY = 0.3


class NoReplayer(Unchecked):
    """The machine is at fault, and not the case: our replayer cannot be built on it."""


class TracerReplay(Replay):
    """By SimGrid's own replayer, with its tracer on."""

    tracer, trace_file = "simgrid", TRACE_FILE

    @lazy
    def writer(self) -> Writer:
        return foreign_writer(self.options, decimals_seen=None)

    @lazy
    def solver(self) -> SolverReplay:
        return Probe(self)

    @lazy
    def outages(self) -> Sequence[Outage]:
        """Our replayer notes them. They count if this replay got as far."""
        first = self.execution
        if not self.workspace.has_state_profiles:
            return ()
        try:
            outages = self.solver.outages
        except CannotCompile as error:
            if first.completed and first.reached is not None:
                return ()
            raise Unchecked(f"a host or a link may have turned off; {error}") from None
        if first.completed or first.ends_like(self.solver.execution):
            return outages
        if first.reached is None:
            return ()
        return [it for it in outages if it.time <= first.reached + LAST_DIGIT_OF_THE_LOG]

    @lazy
    def simulated_time(self) -> float:
        """The log gives six decimals. The trace gives more, if it agrees."""
        logged = self.execution.reached
        self._require_no_outage()
        if not self.execution.completed or logged is None:
            raise Unchecked("the replay did not complete")
        if not self.has_trace or self.tick >= LAST_DIGIT_OF_THE_LOG:
            return logged
        return self.paje.end if abs(self.paje.end - logged) < LAST_DIGIT_OF_THE_LOG else logged

    @property
    def rank_ends(self) -> list[float]:
        """A rank that the trace does not show is given the end of the run."""
        states, ranks = self.states_by_rank, range(self.case.ranks)
        return [states[rank].end if rank in states else self.simulated_time for rank in ranks]

    def run(self) -> Execution:
        return execute(self.build, self.workspace.folder, self.workspace.launch)


class Probe(SolverReplay):
    """A second replay, which counts only if it is the same simulation as the first."""

    def __init__(self, first: TracerReplay) -> None:
        super().__init__(first.workspace)
        self._first = first

    def of_case(self, case: Case) -> Replay:
        return self._first.of_case(case).solver

    @property
    def _launch(self) -> Launch:
        first, workspace = self._first.execution, self.workspace
        # A platform's code and a cap on memory each need a process of their own.
        is_plain = not workspace.is_compiled and self.case.manifest.memory is None
        is_brief = first.completed and first.seconds < _SECONDS_OF_A_BRIEF_REPLAY
        return replace(workspace.launch, is_brief=is_plain and is_brief)

    def _require_a_whole_run(self) -> None:
        first = self._first.execution
        self._first._require_no_outage()
        if first.outcome in ("deadlock", "timeout"):
            raise Unchecked(f"the replay did not complete ({first.outcome})")
        try:
            own = self.execution
        except CannotCompile as error:
            raise NoReplayer(str(error)) from None
        if not own.completed:
            raise Unchecked(f"our replay did not complete: {own.message}")
        if first.completed and own.reached != first.reached:
            raise Unchecked("our replay ended at another time, so it is not the same simulation")
        super()._require_a_whole_run()
