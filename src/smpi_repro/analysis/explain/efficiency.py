"""The efficiencies of the POP centre, as shares. Some pass 1 if a faster network reorders work."""

from __future__ import annotations

from smpi_repro.paje.tokens import Floats

EFFICIENCIES = ("parallel", "load_balance", "serialisation", "transfer")


def efficiencies(work: Floats, time: float, ideal_time: float | None) -> dict[str, float | None]:
    """`work` is each rank's time in computation. None where a term is unknown, or a divisor 0."""
    mean, most = float(work.mean()), float(work.max())
    shares = (
        _share(mean, time),  # the product of the other three
        _share(mean, most),
        _share(most, ideal_time) if most else None,
        _share(ideal_time, time),
    )
    return dict(zip(EFFICIENCIES, shares, strict=True))


def _share(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None
