"""The ranks of a trace, and their states. A rank is any container with states."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from smpi_repro.base.records import record
from smpi_repro.paje.grouping import group_rows
from smpi_repro.paje.hierarchy import Container
from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.timelines import States, states
from smpi_repro.paje.tokens import Floats, Ints
from smpi_repro.simgrid.traces import rank_number


@record
class Stacks:
    """Each is a rank's states of one type, and a segment of `states`."""

    ranks: list[Container]
    ends: Floats  # of those ranks
    prefixes: list[str]  # of a stack's names: its type's, if the trace has several
    states: States
    names: list[str]
    name_index: Ints  # state `i` is called `names[name_index[i]]`


def host_of(rank: Container) -> str | None:
    ancestor = rank.parent
    while ancestor and ancestor.type.name != "HOST":
        ancestor = ancestor.parent
    return ancestor.name if ancestor else None


def stacks_in_rank_order(file: PajeFile) -> Iterator[Stacks]:
    """A few at a time, so that a long trace is never all in memory."""
    places = sorted(file.places_of("states"), key=lambda place: _rank_order(place[0]))
    several_types = len({type_.name for _, type_ in places}) > 1
    texts = list(file.texts)
    for batch in file.batches_at(places):
        found, types = states(batch), [type_ for _, type_ in batch.places]
        prefixes = [f"{type_.name}: " if several_types else "" for type_ in types]
        # A value's name depends on its type, so look each distinct pair up once.
        type_numbers = found.segments.spread(np.array([type_.line for type_ in types]))
        firsts, pair = group_rows([type_numbers.astype(np.uint64), found.value.view(np.uint64)])
        uses = zip(found.segments.owner[firsts].tolist(), found.value[firsts].tolist(), strict=True)
        numbers: dict[str, int] = {}
        number_of_pair = np.zeros(len(firsts), np.int64)
        for index, (stack, value) in sorted(enumerate(uses), key=lambda use: use[1]):
            name = prefixes[stack] + file.hierarchy.value_name(types[stack], texts[value])
            number_of_pair[index] = numbers.setdefault(name, len(numbers))
        ranks = [rank for rank, _ in batch.places]
        yield Stacks(ranks, batch.ends, prefixes, found, list(numbers), number_of_pair[pair])


def _rank_order(container: Container) -> tuple[bool, int, int]:
    """Containers with other names than rank-N follow, in the order of the file."""
    number = rank_number(container.name)
    return number is None, number or 0, container.number
