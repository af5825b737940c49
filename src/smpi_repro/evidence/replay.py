"""The evidence of a case on one build. Nothing is replayed until something needs it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, ClassVar

from smpi_repro.base.errors import InputError, Unchecked
from smpi_repro.base.lazy import lazy
from smpi_repro.evidence.evidence import NO_INVENTORY, Evidence, Malformed
from smpi_repro.evidence.pace import why_it_is_no_hang
from smpi_repro.evidence.repetition import Repetition, repeat_replay
from smpi_repro.evidence.workspace import Workspace
from smpi_repro.mpi.demand import Demand
from smpi_repro.mpi.graph import Graph
from smpi_repro.paje.header import FAMILIES
from smpi_repro.paje.reader import MalformedEvent, PajeFile, Series, read_events
from smpi_repro.simgrid.deadlock import with_waiting_ranks
from smpi_repro.simgrid.inventory import Inventory
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.outages import Outage, describe_outages
from smpi_repro.simgrid.smpirun import Execution
from smpi_repro.simgrid.traces import missing_end, rank_number

if TYPE_CHECKING:
    from smpi_repro.case.case import Case
    from smpi_repro.case.manifest import Tracer
    from smpi_repro.evidence.solver_replay import SolverReplay

LAST_DIGIT_OF_THE_LOG = 1e-6


class Replay(Evidence):
    """Either a `TracerReplay` or a `SolverReplay`."""

    tracer: ClassVar[Tracer]
    trace_file: ClassVar[str]

    def __init__(self, workspace: Workspace, repeat: int = 1) -> None:
        self.workspace, self.repeat = workspace, repeat
        self.case, self.build = workspace.case, workspace.build
        self.early_run: Execution | None = None  # see head_start.py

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
    def run(self) -> Execution:
        """Each call replays it anew, where `execution` does so once."""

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
        workspace, execution = self.workspace, self.early_run or self.run()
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
        return repeat_replay(self.execution, self.run, self.trace_path, self.repeat)

    def of_case(self, case: Case) -> Replay:
        """Another case, on the same build and by the same tracer."""
        return type(self)(self.workspace_for(case))

    def solver_of(self, case: Case) -> SolverReplay:
        """Another case, on the same build and by our replayer."""
        return self.solver.solver_of(case)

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
