"""Several runs of one program, side by side."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from smpi_repro.analysis.explain.explanation import Explanation


class Size(NamedTuple):
    """The ratios are to the run with the fewest ranks, and None where that has nothing."""

    run: Explanation
    speed_up: float | None
    work: float | None  # in flops; above 1 if the problem grows with the ranks


def scaling_of(runs: Iterable[Explanation]) -> list[Size]:
    """By number of ranks."""
    first, *_ = in_order = sorted(runs, key=lambda run: run.ranks)
    return [
        Size(
            run,
            first.simulated_time / run.simulated_time if run.simulated_time else None,
            run.flops / first.flops if first.flops and run.flops is not None else None,
        )
        for run in in_order
    ]
