"""Running sums in which one huge term does not swallow the small ones."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from smpi_repro.paje.tokens import Floats

_ERROR_ALLOWED = 1e-6  # of the smallest term
_MOST_LAYERS = 40  # each is 52 bits finer than the last, which spans all doubles


def summing_error(terms: Floats) -> float:
    """How far the sum of the layers can be from the true running sum."""
    return min(_errors(terms))


def running_sum_layers(terms: Floats) -> Iterator[Floats]:
    """The plain running sum; then, if that is too rough, running sums of what it has lost."""
    plain_error, allowed_error = _errors(terms)
    for _ in range(_MOST_LAYERS):
        sums = np.cumsum(terms)
        yield sums
        if plain_error <= allowed_error or not np.isfinite(sums[-1]):
            return
        terms = _lost_in_rounding(terms, sums)
        if not terms.any():
            return


def _errors(terms: Floats) -> tuple[float, float]:
    """That of a plain running sum, at worst, and the one that we allow."""
    sizes = np.abs(terms)
    plain = 16 * len(terms) * 2.0**-52 * float(sizes.max())
    smallest = float(sizes.min(where=sizes > 0, initial=np.inf))
    return plain, _ERROR_ALLOWED * smallest


def _lost_in_rounding(terms: Floats, sums: Floats) -> Floats:
    """At each addition, exactly, by Knuth's two-sum."""
    before = np.append(0, sums[:-1])
    as_added = sums - before
    lost: Floats = (before - (sums - as_added)) + (terms - as_added)
    return lost
