"""What share of its capacity each resource's load is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from smpi_repro.analysis.usage import ResourceUsage
from smpi_repro.paje.segments import in_batches
from smpi_repro.paje.steps import StepsOfEach, Stretches, against
from smpi_repro.paje.tokens import Floats

_FULL = 1 - 1e-4  # the share of its capacity from which a resource counts as saturated
OVER = 1 + 1e-4


def rated(rows: Sequence[ResourceUsage], end: float, sliver: float = 0) -> list[ResourceUsage]:
    """Those that have a limit get their shares of it, from time 0 to `end`."""
    limited = [row for row in rows if row.limit] if end > 0 else []
    if not limited:
        return list(rows)
    sizes = [len(row.load.start) + len(row.limit.start) for row in limited if row.limit]
    done = (row for some in in_batches(sizes) for row in _rated(limited[some], end, sliver))
    return [next(done) if row.limit else row for row in rows]


def _rated(rows: Sequence[ResourceUsage], end: float, sliver: float) -> Iterator[ResourceUsage]:
    loads = StepsOfEach.of([row.load for row in rows])
    limits = StepsOfEach.of([row.limit for row in rows if row.limit])
    pieces = against(loads.between(0, end), limits)
    seconds, total = pieces.end - pieces.start, pieces.segments.sum
    available = total(pieces.limit * seconds)
    means = total(pieces.value * seconds) / np.where(available > 0, available, 1)
    peaks = _peaks(pieces.longer_than(sliver), means)
    means = np.where(peaks > 0, np.minimum(means, peaks), means)  # they may differ by rounding
    is_full = (pieces.limit > 0) & (pieces.value >= _FULL * pieces.limit)
    varies = limits.segments.any(limits.value != limits.segments.spread(limits.highest))
    capacities = np.where(varies, available / end, limits.highest)
    columns = available, capacities, means, peaks, total(seconds * is_full) / end
    figures = zip(*(column.tolist() for column in columns), strict=True)
    for row, (offered, capacity, mean, peak, saturated) in zip(rows, figures, strict=True):
        shares = {
            "capacity": None if row.measure == "air-time" else capacity,
            "mean": mean,
            "peak": None if peak < 0 else peak,
            "saturated": saturated,
        }
        yield ResourceUsage(**vars(row) | shares) if offered > 0 else row


def _peaks(pieces: Stretches, means: Floats) -> Floats:
    """-1 for a resource that is in use while it has no capacity, which is no share of it."""
    has_capacity = pieces.limit > 0
    shares = np.divide(pieces.value, pieces.limit, out=np.zeros(len(pieces)), where=has_capacity)
    peaks = pieces.segments.max(shares, if_empty=0).clip(min=0)
    peaks = np.where(peaks * OVER > means, peaks, means)  # the load may be mostly in slivers
    return np.where(pieces.segments.any((pieces.value > 0) & ~has_capacity), -1, peaks)
