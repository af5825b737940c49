"""Arrays that hold several series, one after another.

A call to NumPy costs as much as a thousand elements do, so short series are worked on together.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from smpi_repro.base.lazy import lazy
from smpi_repro.base.records import record
from smpi_repro.paje.tokens import Floats, Ints, Mask

BATCH_ROWS = 1 << 15  # few enough to stay in the processor's cache


def in_batches(sizes: Ints | Sequence[int]) -> Iterator[slice]:
    """Which of the series to take together, given their sizes. A long one comes alone."""
    sizes = np.asarray(sizes, np.int64)
    is_long = sizes > BATCH_ROWS // 8
    filled = np.cumsum(sizes) // BATCH_ROWS
    cuts = np.flatnonzero(is_long[1:] | is_long[:-1] | (filled[1:] != filled[:-1])) + 1
    if len(sizes):
        yield from (slice(*bounds) for bounds in pairwise([0, *cuts.tolist(), len(sizes)]))


@record
class Segments:
    """The first `sizes[0]` rows are one segment, the next `sizes[1]` another. Some may be empty."""

    sizes: Ints

    @staticmethod
    def of(parts: Sequence[NDArray[Any]]) -> Segments:
        return Segments(np.array([len(part) for part in parts], np.int64))

    def __len__(self) -> int:
        return len(self.sizes)

    @lazy
    def stops(self) -> Ints:
        return self.sizes.cumsum()

    @lazy
    def firsts(self) -> Ints:
        return self.stops - self.sizes

    @lazy
    def lasts(self) -> Ints:
        return self.stops - 1

    @lazy
    def owner(self) -> Ints:
        """For each row, the number of its segment."""
        return self.spread(np.arange(len(self)))

    @lazy
    def is_first(self) -> Mask:
        """For each row, whether it starts its segment."""
        mask = np.zeros(self.stops[-1], bool)
        mask[self.firsts[self.sizes > 0]] = True
        return mask

    @property
    def turn(self) -> Ints:
        """For each row, how many precede it in its segment."""
        firsts: Ints = self.spread(self.firsts)
        return np.arange(len(firsts)) - firsts

    def slices(self) -> Iterator[slice]:
        return map(slice, self.firsts.tolist(), self.stops.tolist())

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each segment to one for each row."""
        if len(self) == 1:
            return np.broadcast_to(values, self.sizes)  # which copies nothing
        return values.repeat(self.sizes)

    def kept(self, rows: Ints | Mask) -> Segments:
        """What is left once only these rows are kept. They must be in order."""
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        return Segments(rows.searchsorted(self.stops) - rows.searchsorted(self.firsts))

    def reduce(self, operation: np.ufunc, values: NDArray[Any], if_empty: float) -> NDArray[Any]:
        reduced, has_rows = np.full(len(self), if_empty, values.dtype), self.sizes > 0
        reduced[has_rows] = operation.reduceat(values, self.firsts[has_rows])
        return reduced

    def sum(self, values: Floats) -> Floats:
        return self.reduce(np.add, values, 0)

    def max(self, values: Floats, if_empty: float = -np.inf) -> Floats:
        return self.reduce(np.maximum, values, if_empty)

    def any(self, mask: Mask) -> Mask:
        return self.reduce(np.logical_or, mask, False)

    def first_of(self, rows: Ints) -> Ints:
        """In each segment that has some of these rows, the first of them."""
        return rows[self.kept(rows).is_first]

    def last_of(self, rows: Ints) -> Ints:
        found = self.kept(rows)
        return rows[found.lasts[found.sizes > 0]]

    def running_sum(self, terms: Floats) -> Floats:
        """Each starts afresh, so that one segment's rounding does not reach the next."""
        if len(self) == 1:
            return terms.cumsum()
        sums = np.empty_like(terms)
        # Those of one size are the lines of a matrix.
        for size in set(self.sizes.tolist()):
            rows = np.add.outer(self.firsts[self.sizes == size], np.arange(size))
            sums[rows] = terms[rows].cumsum(axis=1)
        return sums

    def order(self, *keys: NDArray[Any]) -> Ints:
        """A stable sort within each segment. As in `np.lexsort`, the last key comes first."""
        return np.lexsort(keys if len(self) == 1 else (*keys, self.owner))

    def search(
        self, values: Floats, wanted: Floats, of: Segments, side: Literal["left", "right"] = "left"
    ) -> Ints:
        """`np.searchsorted`, for each segment `of` the wanted in the same one of the values."""
        if len(self) == 1:
            return values.searchsorted(wanted, side)
        return _pairs(self.owner, values).searchsorted(_pairs(of.owner, wanted), side)


def _pairs(owner: Ints, values: Floats) -> NDArray[np.complex128]:
    """NumPy orders complex numbers by their real part, and then by the other."""
    pairs = np.empty(len(values), np.complex128)
    pairs.real, pairs.imag = owner, values
    return pairs
