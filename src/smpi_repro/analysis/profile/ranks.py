"""The ranks of a trace, and their states. A rank is any container with states."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from smpi_repro.paje.hierarchy import Container
from smpi_repro.paje.reader import PajeFile, Series
from smpi_repro.paje.timelines import States, states
from smpi_repro.paje.tokens import Ints
from smpi_repro.simgrid.traces import rank_number


@dataclass(frozen=True)
class Stack:
    """A rank's states of one type. State `i` is called `names[name_index[i]]`."""

    states: States
    names: list[str]
    name_index: Ints
    prefix: str  # of each name: the type's, if the trace has several
    end: float  # of the rank


def host_of(rank: Container) -> str | None:
    ancestor = rank.parent
    while ancestor and ancestor.type.name != "HOST":
        ancestor = ancestor.parent
    return ancestor.name if ancestor else None


def stacks_by_rank(file: PajeFile) -> Iterator[tuple[Container, list[Stack]]]:
    """In rank order, and one rank at a time, so that a long trace is never all in memory."""
    types_of_rank = defaultdict(list)
    for container, type_ in file.places:
        if type_.family == "states":
            types_of_rank[container].append(type_)
    several_types = len({type_.name for types in types_of_rank.values() for type_ in types}) > 1
    texts = list(file.texts)

    def stack_of(series: Series) -> Stack:
        found = states(series)
        prefix = f"{series.type.name}: " if several_types else ""
        values, name_index = np.unique(found.value, return_inverse=True)
        names = [prefix + file.hierarchy.value_name(series.type, texts[value]) for value in values]
        return Stack(found, names, name_index, prefix, series.end)

    for rank in sorted(types_of_rank, key=_rank_order):
        yield rank, [stack_of(file.series_at(rank, type_)) for type_ in types_of_rank[rank]]


def _rank_order(container: Container) -> tuple[bool, int]:
    """Containers with other names than rank-N follow, in the order of the file."""
    number = rank_number(container.name)
    return (True, container.number) if number is None else (False, number)
