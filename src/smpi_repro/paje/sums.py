"""Running sums in which one huge term does not swallow the small ones."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from smpi_repro.paje.segments import Segments
from smpi_repro.paje.tokens import Floats

_ERROR_ALLOWED = 1e-6  # of the smallest term
_MOST_LAYERS = 40  # each is 52 bits finer than the last, which spans all doubles


def summing_error(terms: Floats, segments: Segments) -> Floats:
    """For each segment, how far the sum of the layers can be from the true running sum."""
    error: Floats = np.minimum(*_errors(terms, segments))
    return error


def running_sum_layers(terms: Floats, segments: Segments) -> Iterator[Floats]:
    """The plain running sum; then, where that is too rough, running sums of what it has lost."""
    plain_error, allowed_error = _errors(terms, segments)
    is_rough = plain_error > allowed_error
    for _ in range(_MOST_LAYERS):
        sums = segments.running_sum(terms)
        yield sums
        is_rough &= np.isfinite(sums[segments.lasts])
        if not is_rough.any():
            return
        terms = np.where(segments.spread(is_rough), _lost_in_rounding(terms, sums, segments), 0)
        if not terms.any():
            return


def _errors(terms: Floats, segments: Segments) -> tuple[Floats, Floats]:
    """That of a plain running sum, at worst, and the one that we allow."""
    sizes = np.abs(terms)
    plain = 16 * segments.sizes * 2.0**-52 * segments.max(sizes)
    sizes[sizes == 0] = np.inf
    return plain, _ERROR_ALLOWED * segments.reduce(np.minimum, sizes, np.inf)


def _lost_in_rounding(terms: Floats, sums: Floats, segments: Segments) -> Floats:
    """At each addition, exactly, by Knuth's two-sum."""
    before = np.append(0, sums[:-1])
    before[segments.firsts] = 0
    with np.errstate(invalid="ignore"):  # in a sum that has overflowed, and is not refined
        as_added = sums - before
        lost: Floats = (before - (sums - as_added)) + (terms - as_added)
    return lost
