"""The bytes that ranks send to one another, from the `Size` field of a trace's links."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from smpi_repro.base.records import record
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.paje import timelines
from smpi_repro.paje.hierarchy import Container
from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.tokens import Floats, Ints
from smpi_repro.simgrid.replayer import COLLECTIVE_LINK, is_our_trace
from smpi_repro.simgrid.traces import options_in_header


@record
class Pairs:
    """A row for each sender and receiver that have a message. Both are places in rank order."""

    source: Ints
    destination: Ints
    bytes: Floats
    messages: Ints

    @staticmethod
    def of(source: Ints, destination: Ints, size: Floats, ranks: int) -> Pairs:
        """Gives each pair of ranks one number, and adds up the messages that share it."""
        pairs, pair_of_message = np.unique(source * ranks + destination, return_inverse=True)
        return Pairs(
            source=pairs // ranks,
            destination=pairs % ranks,
            bytes=np.bincount(pair_of_message, size).astype(np.float64),
            messages=np.bincount(pair_of_message),
        )


def leaves_out_collectives(file: PajeFile, states: Sequence[str]) -> bool:
    """Whether its ranks call collectives, and it has no links for the messages inside them."""
    # Such as PMPI_Allreduce, MPI_Reduce_scatter or action_allreduce.
    calls = {re.sub(r".*(mpi|action)_|_", "", state.lower()) for state in states}
    if calls.isdisjoint(COLLECTIVES):
        return False
    if is_our_trace(file.comments):
        return COLLECTIVE_LINK not in file.texts
    return not options_in_header(file.comments).traces_internals


def sizes_of(links: timelines.Links, file: PajeFile) -> Floats:
    """Of each link, or NaN. The file must be read with its extras."""
    # A size is known by its line, which is that of the link's start or else of its end.
    size_on_line = np.full(links.line.max() + 1, np.nan)
    for extra in file.extras:
        if (extra.family, extra.name) == ("links", "Size"):
            size_on_line[extra.line] = extra.texts.numbers()
    size = np.fmax(size_on_line[links.line[links.starts]], size_on_line[links.line[links.ends]])
    return np.where(np.isfinite(size) & (size >= 0), size, np.nan)


def pairs_of(file: PajeFile, ranks: Sequence[Container]) -> Pairs | None:
    """None if no message between ranks has a size."""
    links = timelines.links(file) if file.extras else None
    if links is None:
        return None
    size = sizes_of(links, file)

    # SimGrid also draws its platform with links, whose ends are no ranks.
    place_of_container = np.full(len(file.hierarchy.containers), -1)
    place_of_container[[rank.number for rank in ranks]] = np.arange(len(ranks))
    source = place_of_container[links.peer[links.starts]]
    destination = place_of_container[links.peer[links.ends]]
    is_message = (source >= 0) & (destination >= 0) & np.isfinite(size)
    if not is_message.any():
        return None
    return Pairs.of(source[is_message], destination[is_message], size[is_message], len(ranks))
