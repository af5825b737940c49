"""All that an invariant may look at. Each piece is fetched on first use, and then kept."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from smpi_repro.base.lazy import lazy
from smpi_repro.case.options import as_text
from smpi_repro.evidence.missing import NO_REPLAY, Missing, Unchecked, need
from smpi_repro.paje import timelines
from smpi_repro.paje.header import Family
from smpi_repro.paje.hierarchy import Container, Type
from smpi_repro.paje.reader import PajeFile, Series
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.outages import Outage, describe_outages
from smpi_repro.simgrid.traces import DEFAULT_DECIMALS

if TYPE_CHECKING:
    from smpi_repro.analysis.usage import Usage
    from smpi_repro.case.case import Case
    from smpi_repro.case.manifest import Tracer
    from smpi_repro.evidence.timing import Timing
    from smpi_repro.mpi.demand import Demand
    from smpi_repro.paje.tables import Trace
    from smpi_repro.simgrid.activity import ActivityLog
    from smpi_repro.simgrid.inventory import Inventory
    from smpi_repro.simgrid.smpirun import Execution


@dataclass(frozen=True)
class Repetition:
    outcome: str
    difference: str | None  # from the first replay


class Evidence(ABC):
    """What can be known of a replayed case, or of a Paje file.

    The first part is public, and docs/python.md describes it. There, missing evidence raises
    `Unchecked`. In the second part it is a `Missing` value, and `need` does the raising.
    """

    @lazy
    def trace(self) -> Trace:
        """The trace that is judged, as frames."""
        return _as_frames(need(self.paje_with_extras))

    @lazy
    def solver_trace(self) -> Trace:
        """The true trace, as frames."""
        return self.trace if self.is_from_solver else self.from_solver().trace

    @lazy
    def usage(self) -> Usage:
        """The true use of each host and link; for a Paje file, the use that it states."""
        from smpi_repro.analysis.measuring import true_usage, usage_in_trace

        return usage_in_trace(self) if isinstance(self.case, Missing) else true_usage(self)

    @property
    def simulated_time(self) -> float:
        return need(self.end_time)

    @property
    def hosts(self) -> Sequence[str]:
        """Each rank's host."""
        return need(self.case).hosts

    @property
    def log(self) -> str:
        """What smpirun printed."""
        return need(self.execution).output

    @property
    @abstractmethod
    def options(self) -> Options:
        """The options of SimGrid that the trace is known to have been made with."""

    def variant(self, *, config: Mapping[str, object]) -> Evidence:
        """The evidence of the same case, with these options changed."""
        return self.of_case(need(self.case).with_options(as_text(config)))

    # The rest is for the package's own use.

    @property
    @abstractmethod
    def paje(self) -> PajeFile | Missing:
        """The trace that is judged."""

    @property
    def paje_with_extras(self) -> PajeFile | Missing:
        """The same, with its user-defined fields."""
        return self.paje

    @property
    @abstractmethod
    def inventory(self) -> Inventory | Missing: ...

    @property
    @abstractmethod
    def end_time(self) -> float | Missing: ...

    @property
    @abstractmethod
    def is_from_solver(self) -> bool:
        """Whether our replayer wrote the trace."""

    @property
    @abstractmethod
    def is_from_simgrid(self) -> bool:
        """Whether SimGrid ran the simulation, whoever wrote its trace."""

    @property
    def case(self) -> Case | Missing:
        return NO_REPLAY

    @property
    def execution(self) -> Execution | Missing:
        return NO_REPLAY

    @property
    def activity(self) -> ActivityLog | Missing:
        """What happened in the replay, as our replayer logs it."""
        return NO_REPLAY

    @lazy
    def timing(self) -> Timing:
        """The same in our model's terms. Raises `Uncovered` where it has none."""
        from smpi_repro.evidence.timing import Timing

        return Timing(self)

    @property
    def demand(self) -> Demand | Missing:
        return NO_REPLAY

    @property
    def repetitions(self) -> Sequence[Repetition] | Missing:
        return NO_REPLAY

    @property
    def outages(self) -> Sequence[Outage] | Missing:
        """The hosts and links that turned off while the ranks needed them."""
        return ()

    @property
    def interruption(self) -> Missing | None:
        """After an outage, the replay is no longer the one that the traces describe."""
        if isinstance(self.outages, Missing):
            return self.outages
        return Missing(describe_outages(self.outages)) if self.outages else None

    def from_solver(self) -> Evidence:
        """The evidence of the same simulation, as our replayer traces it."""
        if not self.is_from_solver:
            raise Unchecked(NO_REPLAY.reason)
        return self

    def of_case(self, case: Case, tracer: Tracer | None = None) -> Evidence:
        """The evidence of another case, on the same build. By the same tracer, unless given."""
        raise Unchecked(NO_REPLAY.reason)

    @lazy
    def tick(self) -> float:
        """The last digit that the trace prints, in times and in values."""
        if self.is_from_solver:
            return self.options.timing_precision  # it prints all the digits that there are
        decimals = self.options.trace_decimals
        if not decimals >= 0:
            # A round figure such as 2.0 is taken as exact, not as rounded to a tenth.
            seen = self.paje.decimals if isinstance(self.paje, PajeFile) else None
            decimals = max(seen or 0, DEFAULT_DECIMALS)
        return float(10.0**-decimals)

    def variables_of(self, resource: str | None, names: Collection[str] = ()) -> list[Series]:
        """The variables of the containers with this name: all of them, or those named."""
        return self.series_of(resource, "variables", names)

    def series_of(
        self, container: str | None, family: Family, names: Collection[str] = ()
    ) -> list[Series]:
        """By an index, since it may be asked for each of thousands."""
        file = need(self.paje)
        places = self._places_by_name.get((container or "", family), [])
        return [
            file.series_at(owner, type_)
            for owner, type_ in places
            if type_.name in names or not names
        ]

    @lazy
    def type_names(self) -> frozenset[str]:
        """Of the types that have an event."""
        return frozenset(type_.name for _, type_ in need(self.paje).places)

    @lazy
    def _places_by_name(self) -> dict[tuple[str, str], list[tuple[Container, Type]]]:
        index = defaultdict(list)
        for container, type_ in need(self.paje).places:
            index[container.name, type_.family].append((container, type_))
        return index

    @lazy
    def links(self) -> timelines.Links | None:
        return timelines.links(need(self.paje))


def _as_frames(file: PajeFile) -> Trace:
    from smpi_repro.paje.tables import Tables

    return Tables(file).whole()
