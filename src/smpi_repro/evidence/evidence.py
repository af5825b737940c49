"""A Paje trace, and what is known of how it was made.

Each piece is fetched on first use, and then kept. One that cannot be had raises `Unchecked`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.lazy import if_known, lazy
from smpi_repro.evidence.writers import Writer
from smpi_repro.paje import timelines
from smpi_repro.paje.header import Family
from smpi_repro.paje.reader import MalformedEvent, PajeFile, Place, Series
from smpi_repro.simgrid.options import Options

if TYPE_CHECKING:
    from smpi_repro.evidence.replay import Replay
    from smpi_repro.mpi.demand import Demand
    from smpi_repro.simgrid.inventory import Inventory

Value = TypeVar("Value")
SomeEvidence = TypeVar("SomeEvidence", bound="Evidence")

NO_INVENTORY = "SimGrid's library could not tell what the platform holds"


class Malformed(Unchecked):
    """The trace cannot be read past this line."""

    def __init__(self, error: MalformedEvent) -> None:
        [problem] = error.problems
        super().__init__(f"the trace is malformed at line {problem.line}: {problem.message}")
        self.line = problem.line


class Evidence(ABC):
    """Either a `FileEvidence` or a `Replay`."""

    @property
    @abstractmethod
    def paje(self) -> PajeFile:
        """The trace that is judged."""

    @property
    def paje_with_extras(self) -> PajeFile:
        """The same, with its user-defined fields."""
        return self.paje

    @property
    @abstractmethod
    def writer(self) -> Writer: ...

    @property
    @abstractmethod
    def is_from_simgrid(self) -> bool:
        """Whether SimGrid ran the simulation, whoever wrote its trace."""

    @property
    @abstractmethod
    def options(self) -> Options:
        """Those that the trace is known to have been made with."""

    @property
    @abstractmethod
    def inventory(self) -> Inventory: ...

    @property
    @abstractmethod
    def simulated_time(self) -> float: ...

    @property
    def replay(self) -> Replay:
        """The replay behind the trace."""
        raise Unchecked("it needs a replay; use `run` on the case")

    @property
    def interruption(self) -> str | None:
        """After an outage, a replay is no longer the one that its traces describe."""
        return None

    @property
    def has_trace(self) -> bool:
        return if_known(lambda: self.paje) is not None

    @property
    def known_inventory(self) -> Inventory | None:
        return if_known(lambda: self.inventory)

    @property
    def known_demand(self) -> Demand | None:
        return if_known(lambda: self.replay.demand)

    @property
    def tick(self) -> float:
        return self.writer.tick

    def variables_of(self, resource: str | None, names: Collection[str] = ()) -> list[Series]:
        """The variables of the containers with this name: all of them, or those named."""
        return self.series_of(resource, "variables", names)

    def series_of(
        self, container: str | None, family: Family, names: Collection[str] = ()
    ) -> list[Series]:
        """By an index, since it may be asked for each of thousands."""
        places = self._places_by_name.get((container or "", family), [])
        return [
            self.paje.series_at(owner, type_)
            for owner, type_ in places
            if type_.name in names or not names
        ]

    @lazy
    def type_names(self) -> frozenset[str]:
        """Of the types that have an event."""
        return frozenset(type_.name for _, type_ in self.paje.places)

    @lazy
    def links(self) -> timelines.Links | None:
        return timelines.links(self.paje)

    @lazy
    def _places_by_name(self) -> dict[tuple[str, str], list[Place]]:
        index = defaultdict(list)
        for container, type_ in self.paje.places:
            index[container.name, type_.family].append((container, type_))
        return index

    def remember(self, question: Hashable, answer: Callable[[], Value]) -> Value:
        """What is worked out from this evidence lasts as long as it does."""
        if question not in self._answers:
            self._answers[question] = answer()
        known: Value = self._answers[question]
        return known

    @lazy
    def _answers(self) -> dict[Hashable, Any]:
        return {}


def remembered(function: Callable[[SomeEvidence], Value]) -> Callable[[SomeEvidence], Value]:
    """For a costly function of the evidence alone."""

    @wraps(function)
    def once(evidence: SomeEvidence) -> Value:
        return evidence.remember(function, lambda: function(evidence))

    return once
