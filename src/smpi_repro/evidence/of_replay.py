"""The evidence of a case on one build. Nothing is replayed until something needs it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING

from smpi_repro.base.errors import InputError, SmpiReproError, has_errors
from smpi_repro.base.files import scratch_folder, write_files
from smpi_repro.base.lazy import lazy
from smpi_repro.base.processes import thread_pool
from smpi_repro.case.profile_targets import HOST_STATE, LATENCY, LINK_STATE
from smpi_repro.evidence.coverage import rules_of
from smpi_repro.evidence.evidence import Evidence, Repetition
from smpi_repro.evidence.missing import NO_INVENTORY, Malformed, Missing, NoReplayer, need
from smpi_repro.evidence.repetition import repeat_replay
from smpi_repro.lint import Linted, lint
from smpi_repro.model.tasks import Uncovered
from smpi_repro.mpi.demand import Demand
from smpi_repro.paje.header import FAMILIES
from smpi_repro.paje.reader import MalformedEvent, PajeFile, read_events
from smpi_repro.paje.source import OnProgress
from smpi_repro.simgrid.activity import ActivityLog
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.deadlock import with_waiting_ranks
from smpi_repro.simgrid.inventory import Inventory
from smpi_repro.simgrid.native_code import CannotCompile
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.outages import Outage, read_outages
from smpi_repro.simgrid.progress import ReplayProgress
from smpi_repro.simgrid.replayer import (
    CUT_SHORT,
    SOLVER_FILE,
    Wanted,
    activity_in,
    replay_from_solver,
)
from smpi_repro.simgrid.smpirun import TRACE_FILE, Execution, Launch, execute
from smpi_repro.simgrid.traces import missing_end
from smpi_repro.simgrid.watchdog import Limits

if TYPE_CHECKING:
    from smpi_repro.case.case import Case
    from smpi_repro.case.manifest import Tracer

_DIGITS_IN_THE_LOG = 1e-6
_HOSTS_OF_A_LARGE_PLATFORM = 5000
_ACTIONS_OF_A_LONG_RUN = 50_000


class _Refused(Exception):
    """Lint has found errors in a case whose replay had already started."""


class Workspace:
    """A case in a scratch folder. Both tracers' replays take place there."""

    def __init__(
        self,
        case: Case,
        build: Build,
        folder: Path,
        on_progress: OnProgress | None = None,
    ) -> None:
        self.case, self.build, self.folder, self.on_progress = case, build, folder, on_progress
        self.linting: Future[Linted] | None = None  # while it runs beside the replay

    @lazy
    def linted(self) -> Linted:
        return lint(self.case, self.build)

    @lazy
    def inputs(self) -> Mapping[str, bytes]:
        """The files that SimGrid gets."""
        # Here, since it loads pydantic, which `check` does without.
        from smpi_repro.case.staging import stage

        return stage(self.case)

    @lazy
    def launch(self) -> Launch:
        """Writes the files, which nothing needs before a replay does."""
        write_files(self.folder, self.inputs)
        manifest = self.case.manifest
        return Launch(
            self.case.ranks or 1,
            Options(self.case.options),
            Limits(manifest.timeout, manifest.memory),
            manifest.workarounds,
            on_glance=self._glance,
        )

    def _glance(self, pid: int) -> None:
        if self.on_progress:
            self._progress(pid)
        if self.linting and self.linting.done() and has_errors(self.linting.result().problems):
            raise _Refused

    @lazy
    def _progress(self) -> ReplayProgress:
        assert self.on_progress
        listed = self.inputs["trace_files.txt"].decode(errors="replace").split()
        traces = [self.folder / name for name in listed if name in self.inputs]
        return ReplayProgress(traces, self.on_progress)

    @lazy
    def options(self) -> Options:
        return Options(self.case.options_in_force)

    @property
    def has_state_profiles(self) -> bool:
        assert self.case.platform
        return any(kind in (HOST_STATE, LINK_STATE) for kind, _ in self.case.platform.profiles)

    @property
    def certificate_rules(self) -> Mapping[str, str]:
        """Empty where it could not tell right from wrong: no signal tells of a new latency."""
        assert self.case.platform
        if any(kind == LATENCY for kind, _ in self.case.platform.profiles):
            return {}
        try:
            return rules_of(self.options, self.build).as_settings()
        except Uncovered:
            return {}

    @lazy
    def untraced(self) -> Execution:
        """By SimGrid's own replayer, with its tracer off."""
        return execute(self.build, self.folder, self.launch.untraced())


class ReplayEvidence(Evidence):
    """Of a replay that SimGrid's tracer traces."""

    trace_file = TRACE_FILE
    tracer: Tracer = "simgrid"

    def __init__(self, workspace: Workspace, repeat: int = 1) -> None:
        self.workspace, self.repeat = workspace, repeat

    @property
    def case(self) -> Case:
        return self.workspace.case

    @property
    def options(self) -> Options:
        return self.workspace.options

    @property
    def inventory(self) -> Inventory | Missing:
        return self.workspace.linted.inventory or NO_INVENTORY

    @property
    def demand(self) -> Demand | Missing:
        return self.workspace.linted.demand or Missing("the traces cannot be understood")

    @property
    def is_from_solver(self) -> bool:
        return self.tracer == "solver"

    @property
    def is_from_simgrid(self) -> bool:
        return True

    @property
    def trace_path(self) -> Path:
        return self.workspace.folder / self.trace_file

    @lazy
    def execution(self) -> Execution:
        workspace, execution = self.workspace, self._replay()
        if execution.outcome != "deadlock":
            return execution
        return with_waiting_ranks(
            execution, workspace.build, workspace.folder, workspace.launch, self.case.traces
        )

    @lazy
    def outages(self) -> Sequence[Outage] | Missing:
        """Our replayer notes them. They count if this replay got as far."""
        first = self.execution
        if not self.workspace.has_state_profiles:
            return ()
        own = self.from_solver()
        try:
            outages = need(own.outages)
        except CannotCompile as error:
            is_whole = first.completed and first.reached is not None
            return () if is_whole else Missing(f"a host or a link may have turned off; {error}")
        if first.completed or first.ends_like(own.execution):
            return outages
        if first.reached is None:
            return ()
        return [outage for outage in outages if outage.time <= first.reached + _DIGITS_IN_THE_LOG]

    @lazy
    def activity(self) -> ActivityLog | Missing:
        return self.from_solver().activity

    @lazy
    def paje(self) -> PajeFile | Missing:
        return self._read(extras=False)

    @lazy
    def paje_with_extras(self) -> PajeFile | Missing:
        return self._read(extras=True)

    @lazy
    def end_time(self) -> float | Missing:
        """The log gives six decimals. The trace gives more, if it agrees."""
        logged = self.execution.reached
        if self.interruption:
            return self.interruption
        if not self.execution.completed or logged is None:
            return Missing("the replay did not complete")
        if isinstance(self.paje, Missing) or self.tick >= _DIGITS_IN_THE_LOG:
            return logged
        return self.paje.end if abs(self.paje.end - logged) < _DIGITS_IN_THE_LOG else logged

    @lazy
    def repetitions(self) -> Sequence[Repetition] | Missing:
        if self.repeat < 2:
            return Missing("it needs --repeat")
        return repeat_replay(self.execution, self._replay, self.trace_path, self.repeat)

    def start_early(self) -> None:
        """Lint takes long on a large platform or a long run, and then runs beside the replay."""
        workspace, case = self.workspace, self.case
        is_large = case.platform and case.platform.host_count >= _HOSTS_OF_A_LARGE_PLATFORM
        is_long = sum(len(trace.actions) for trace in case.traces) >= _ACTIONS_OF_A_LONG_RUN
        is_for_this_build = case.manifest.is_for(workspace.build.version)
        if not (is_large or is_long) or case.problems or not is_for_this_build:
            return
        with suppress(SmpiReproError):
            _ = workspace.launch  # or lint would hold the interpreter while the files are written
        with thread_pool(1) as pool:
            workspace.linting = pool.submit(lambda: workspace.linted)
            # Whatever stops this replay is met again, in its turn, once lint has spoken.
            with suppress(_Refused, SmpiReproError):
                _ = self.execution
        workspace.linting = None

    def from_solver(self) -> ReplayEvidence:
        return self if self.is_from_solver else self._probe

    def of_case(self, case: Case, tracer: Tracer | None = None) -> ReplayEvidence:
        folder = Path(mkdtemp(prefix="variant-", dir=self.workspace.folder))
        return _TRACED_BY[tracer or self.tracer](Workspace(case, self.workspace.build, folder))

    @lazy
    def _probe(self) -> Probe:
        return Probe(self)

    def _replay(self) -> Execution:
        return execute(self.workspace.build, self.workspace.folder, self.workspace.launch)

    def _why_it_tells_nothing(self) -> Missing | None:
        if self.execution.completed:
            return None
        outcome = self.execution.outcome
        return self.interruption or Missing(f"the replay did not complete ({outcome})")

    def _read(self, *, extras: bool) -> PajeFile | Missing:
        if missing := self._why_it_tells_nothing():
            return missing
        try:
            file = read_events(self.trace_path, FAMILIES, extras=extras)
        except MalformedEvent as error:
            return Malformed.by(error)
        except InputError:
            return Missing("SimGrid wrote no Paje trace")
        if file.is_empty:
            return Missing("the trace holds no event")
        # The disk may have filled up and been cleared since, so this is no finding.
        if defect := missing_end(file, self.options, are_all_known=True):
            return Missing(f"line {defect.line}: {defect.message}")
        return file


class SolverEvidence(ReplayEvidence):
    """Of a replay that our replayer logs and traces, with SimGrid's tracer off."""

    trace_file = SOLVER_FILE
    tracer = "solver"

    def __init__(self, workspace: Workspace, repeat: int = 1, wanted: Wanted | None = None) -> None:
        super().__init__(workspace, repeat)
        self._wanted = wanted or Wanted()

    @property
    def is_cut_short(self) -> bool:
        """By our replayer, whose log then holds the first wrong rates."""
        return bool(self._wanted.patience) and self.execution.status == CUT_SHORT

    @lazy
    def activity(self) -> ActivityLog | Missing:
        if not self.is_cut_short and (missing := self._why_it_tells_nothing()):
            return missing
        build = self.workspace.build
        log = activity_in(self.workspace.folder, build, self.options)
        if log is None:
            return Missing("our replayer left no whole log")
        if log.lost_transfers:
            return Missing(f"SimGrid {build.name} does not show our replayer all its transfers")
        return log

    @lazy
    def end_time(self) -> float | Missing:
        log = self._why_it_tells_nothing() or self.activity
        return log if isinstance(log, Missing) else log.end

    @lazy
    def outages(self) -> Sequence[Outage] | Missing:
        workspace, inventory = self.workspace, self.inventory
        if not workspace.has_state_profiles:
            return ()
        routes = () if isinstance(inventory, Missing) else inventory.routes.values()
        needed_links = {link for route in routes for link in route or ()}
        return read_outages(
            workspace.folder, workspace.build, self.hosts, needed_links, self.execution
        )

    def _why_it_tells_nothing(self) -> Missing | None:
        if self.interruption:
            return self.interruption
        if self.execution.completed and self.execution.reached is None:
            return Missing("some rank never reached its end")
        return super()._why_it_tells_nothing()

    def _read(self, *, extras: bool) -> PajeFile | Missing:
        if not self._wanted.trace:  # it was spared, and is needed after all
            self._wanted = replace(self._wanted, trace=True)
            self._replay()
        return super()._read(extras=extras)

    def _replay(self) -> Execution:
        workspace = self.workspace
        wanted = replace(
            self._wanted, switches=workspace.has_state_profiles, rules=workspace.certificate_rules
        )
        return replay_from_solver(
            workspace.build, workspace.folder, workspace.launch, self.options, wanted
        )


class Probe(SolverEvidence):
    """A second replay, which counts only if it is the same simulation as the first."""

    def __init__(self, first: ReplayEvidence) -> None:
        super().__init__(first.workspace)
        self._first = first

    def of_case(self, case: Case, tracer: Tracer | None = None) -> ReplayEvidence:
        other = self._first.of_case(case, tracer)
        return other if tracer else other.from_solver()

    def _why_it_tells_nothing(self) -> Missing | None:
        first = self._first.execution
        if self._first.interruption:
            return self._first.interruption
        if first.outcome in ("deadlock", "timeout"):
            return Missing(f"the replay did not complete ({first.outcome})")
        try:
            own = self.execution
        except CannotCompile as error:
            return NoReplayer(str(error))
        if not own.completed:
            return Missing(f"our replay did not complete: {own.message}")
        if first.completed and own.reached != first.reached:
            return Missing("our replay ended at another time, so it is not the same simulation")
        return super()._why_it_tells_nothing()


_TRACED_BY: dict[Tracer, type[ReplayEvidence]] = {
    "simgrid": ReplayEvidence,
    "solver": SolverEvidence,
}


@contextmanager
def replay_evidence(
    case: Case,
    build: Build,
    *,
    tracer: Tracer | None = None,
    repeat: int = 1,
    on_progress: OnProgress | None = None,
) -> Iterator[ReplayEvidence]:
    """By the case's own tracer, unless another is given. Its files last as long as the block."""
    with scratch_folder() as folder:
        workspace = Workspace(case, build, folder, on_progress)
        yield _TRACED_BY[tracer or case.manifest.tracer](workspace, repeat)
