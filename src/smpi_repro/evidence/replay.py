"""The evidence of a case on one build. Nothing is replayed until something needs it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, ClassVar

from smpi_repro.base.errors import InputError, Unchecked
from smpi_repro.base.files import scratch_folder
from smpi_repro.base.lazy import lazy
from smpi_repro.evidence.evidence import NO_INVENTORY, Evidence, Malformed
from smpi_repro.evidence.pace import why_it_is_no_hang
from smpi_repro.evidence.repetition import Repetition, repeat_replay
from smpi_repro.evidence.workspace import Workspace
from smpi_repro.evidence.writers import Writer, foreign_writer, our_writer
from smpi_repro.mpi.demand import Demand
from smpi_repro.mpi.graph import Graph
from smpi_repro.paje.header import FAMILIES
from smpi_repro.paje.reader import MalformedEvent, PajeFile, Series, read_events
from smpi_repro.paje.source import OnProgress
from smpi_repro.paje.tokens import Floats
from smpi_repro.simgrid.activity import ActivityLog
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.deadlock import with_waiting_ranks
from smpi_repro.simgrid.inventory import Inventory
from smpi_repro.simgrid.native_code import CannotCompile
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.outages import Outage, describe_outages, read_outages
from smpi_repro.simgrid.replayer import (
    CUT_SHORT,
    SOLVER_FILE,
    Wanted,
    activity_in,
    replay_from_solver,
)
from smpi_repro.simgrid.smpirun import TRACE_FILE, Execution, Launch, execute
from smpi_repro.simgrid.traces import missing_end, rank_number

if TYPE_CHECKING:
    from smpi_repro.case.case import Case
    from smpi_repro.case.manifest import Tracer

LAST_DIGIT_OF_THE_LOG = 1e-6
_SECONDS_OF_A_BRIEF_REPLAY = 0.3


class NoReplayer(Unchecked):
    """The machine is at fault, and not the case: our replayer cannot be built on it."""


class Replay(Evidence):
    """Either a `TracerReplay` or a `SolverReplay`."""

    tracer: ClassVar[Tracer]
    trace_file: ClassVar[str]

    def __init__(self, workspace: Workspace, repeat: int = 1) -> None:
        self.workspace, self.repeat = workspace, repeat
        self.case, self.build = workspace.case, workspace.build
        self._ran_early: Execution | None = None

    @property
    @abstractmethod
    def solver(self) -> SolverReplay:
        """The same simulation, as our replayer sees it."""

    @property
    @abstractmethod
    def outages(self) -> Sequence[Outage]:
        """The hosts and links that turned off while the ranks needed them."""

    @property
    @abstractmethod
    def rank_ends(self) -> list[float]: ...

    @abstractmethod
    def _run(self) -> Execution: ...

    @property
    def replay(self) -> Replay:
        return self

    @property
    def is_from_simgrid(self) -> bool:
        return True

    @property
    def options(self) -> Options:
        return self.workspace.options

    @property
    def inventory(self) -> Inventory:
        if self.workspace.linted.inventory is None:
            raise Unchecked(NO_INVENTORY)
        return self.workspace.linted.inventory

    @property
    def demand(self) -> Demand:
        if self.workspace.linted.demand is None:
            raise Unchecked("the traces cannot be understood")
        return self.workspace.linted.demand

    @property
    def graph(self) -> Graph:
        _ = self.demand
        assert self.workspace.linted.graph
        return self.workspace.linted.graph

    @property
    def trace_path(self) -> Path:
        return self.workspace.folder / self.trace_file

    @lazy
    def execution(self) -> Execution:
        workspace, execution = self.workspace, self._ran_early or self._run()
        if execution.outcome != "deadlock":
            return execution
        return with_waiting_ranks(
            execution, self.build, workspace.folder, workspace.launch, self.case.traces
        )

    @lazy
    def slowness(self) -> str | None:
        """For a timeout that shows no hang, why not. A case that expects one has its own word."""
        expected = self.case.manifest.expectations(self.build.version, self.build.fixes)
        if self.execution.outcome != "timeout" or any(it.outcome == "timeout" for it in expected):
            return None
        return why_it_is_no_hang(self)

    @property
    def log(self) -> str:
        """What smpirun printed."""
        return self.execution.output

    @property
    def interruption(self) -> str | None:
        try:
            return describe_outages(self.outages) if self.outages else None
        except Unchecked as lack:
            return str(lack)

    @lazy
    def paje(self) -> PajeFile:
        return self._read(extras=False)

    @lazy
    def paje_with_extras(self) -> PajeFile:
        return self._read(extras=True)

    @property
    def states_by_rank(self) -> dict[int, Series]:
        return {
            rank: series
            for series in self.paje.series("states")
            if (rank := rank_number(series.container.name)) is not None
        }

    @lazy
    def repetitions(self) -> Sequence[Repetition]:
        if self.repeat < 2:
            raise Unchecked("it needs --repeat")
        return repeat_replay(self.execution, self._run, self.trace_path, self.repeat)

    def start_early(self) -> None:
        if not self._ran_early:
            self.workspace.lint_beside(self.run_early)

    def run_early(self) -> None:
        """Before the case is known to be sound, so nothing is made of how it ends."""
        self._ran_early = self._run()

    def take_over(self, other: Replay) -> None:
        """The early run of a replay that had the same inputs, in the same folder."""
        self._ran_early = other._ran_early

    def of_case(self, case: Case) -> Replay:
        """Another case, on the same build and by the same tracer."""
        return TRACED_BY[self.tracer](self.workspace_for(case))

    def solver_of(self, case: Case) -> SolverReplay:
        return SolverReplay(self.workspace_for(case))

    def variant(self, options: Mapping[str, str]) -> Replay:
        return self.of_case(self.case.with_options(options))

    def workspace_for(self, case: Case) -> Workspace:
        folder = Path(mkdtemp(prefix="variant-", dir=self.workspace.folder))
        return Workspace(case, self.build, folder)

    def _require_no_outage(self) -> None:
        if self.interruption:
            raise Unchecked(self.interruption)

    def _require_a_whole_run(self) -> None:
        if not self.execution.completed:
            self._require_no_outage()
            raise Unchecked(f"the replay did not complete ({self.execution.outcome})")

    def _read(self, *, extras: bool) -> PajeFile:
        self._require_a_whole_run()
        try:
            file = read_events(self.trace_path, FAMILIES, extras=extras)
        except MalformedEvent as error:
            raise Malformed(error) from None
        except InputError:
            raise Unchecked("SimGrid wrote no Paje trace") from None
        if file.is_empty:
            raise Unchecked("the trace holds no event")
        # The disk may have filled up and been cleared since, so this is no finding.
        if defect := missing_end(file, self.options, are_all_known=True):
            raise Unchecked(f"line {defect.line}: {defect.message}")
        return file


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

    def _run(self) -> Execution:
        return execute(self.build, self.workspace.folder, self.workspace.launch)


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
            self._run()
        return super()._read(extras=extras)

    def _run(self) -> Execution:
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


TRACED_BY: dict[Tracer, type[TracerReplay | SolverReplay]] = {
    "simgrid": TracerReplay,
    "solver": SolverReplay,
}


@contextmanager
def replaying(
    case: Case,
    build: Build,
    *,
    tracer: Tracer | None = None,
    repeat: int = 1,
    on_progress: OnProgress | None = None,
) -> Iterator[Replay]:
    """By the case's own tracer, unless another is given. Its files last as long as the block."""
    with scratch_folder() as folder:
        workspace = Workspace(case, build, folder, on_progress)
        yield TRACED_BY[tracer or case.manifest.tracer](workspace, repeat)
