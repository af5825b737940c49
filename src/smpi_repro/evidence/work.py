"""The flops that the ranks computed."""

from __future__ import annotations

import numpy as np

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.numbers import number
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.paje.tokens import Floats


def flops_of_computations(replay: SolverReplay) -> Floats:
    """Of each one in the log. Where the oldest releases do not tell, its action does."""
    log = replay.activity
    flops: Floats = log.computations["flops"]
    if not np.isnan(flops).any():
        return flops
    if log.has_polls:
        raise Unchecked("this release does not tell how many flops it spends on polling")
    replay.require_the_traces_actions()
    traces, rows = replay.case.traces, log.computations
    places = zip(rows["rank"].tolist(), rows["start"]["action"].tolist(), strict=True)
    fields = (traces[rank].actions[index].fields(len(traces)) for rank, index in places)
    return np.array([number(each.get("flops", ["0"])[0]) for each in fields])
