"""A stated time is that of the whole case. A smaller case needs another source for its own."""

from __future__ import annotations

import math
from collections.abc import Callable

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.units import quantity
from smpi_repro.evidence.replay import LAST_DIGIT_OF_THE_LOG
from smpi_repro.invariants.matches_model import matches_model
from smpi_repro.invariants.possible import time_possible
from smpi_repro.invariants.relations import relations_hold
from smpi_repro.invariants.timing import simulated_time
from smpi_repro.judge.result import Result


def way_to_follow(
    as_stated: Result, tolerance: float, judge: Callable[[str], Result]
) -> tuple[str, Result]:
    """The invariant that shows the wrong time with no help from the case, and its result.

    It is `simulated-time` itself where the reference model can state each candidate's time.
    """
    model = as_stated.invariants[matches_model.id]
    if model.status == "violated":
        as_modelled = judge(simulated_time.id)
        if as_modelled.invariants[simulated_time.id].status == "unchecked":
            return matches_model.id, judge(matches_model.id)  # it can state no time
        _require_the_same_time(as_stated, as_modelled, tolerance)
        return simulated_time.id, as_modelled
    # The reference model takes a collective's transfers as posted, even if some are missing.
    for witness in (time_possible, relations_hold):
        result = judge(witness.id)
        if result.invariants[witness.id].status == "violated":
            return witness.id, result
    if model.status == "holds":
        raise SmpiReproError(
            "nothing to reduce: every action ends when it does in the reference model; "
            "check the case's simulated_time"
        )
    raise SmpiReproError(
        "the stated time is that of the whole case, and nothing tells that of a smaller one: "
        f"{model.reason}, and neither {time_possible.id} nor {relations_hold.id} is violated"
    )


def due_time(result: Result) -> float | None:
    """What the replay was held against, if it ended at another time."""
    finding = result.invariants.get(simulated_time.id)
    return finding.violations[0].limit if finding and finding.violations else None


def _require_the_same_time(as_stated: Result, as_modelled: Result, tolerance: float) -> None:
    stated, modelled = due_time(as_stated), due_time(as_modelled)
    assert stated is not None
    if modelled is None or not math.isclose(
        stated, modelled, rel_tol=tolerance, abs_tol=LAST_DIGIT_OF_THE_LOG
    ):
        raise SmpiReproError(
            f"the case states {quantity(stated, 's')}, "
            "which is not when the reference model ends either; "
            f"correct its simulated_time, or use --invariant {matches_model.id}"
        )
