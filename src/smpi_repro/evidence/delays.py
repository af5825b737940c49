"""Transfers that do not start when they can, and actions that do not end when they can."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from smpi_repro.base.numbers import number
from smpi_repro.evidence.timing import Timing
from smpi_repro.model.comparison import OF_THE_CLOCK, SECONDS
from smpi_repro.mpi.actions import Place
from smpi_repro.paje.tokens import Floats, Mask
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.activity import NONE, Table


class Delay(NamedTuple):
    """It may be negative."""

    observed: float
    due: float
    place: Place
    destination: int | None = None  # for the start of a transfer, and not the end of an action

    @property
    def onset(self) -> float:
        return min(self.observed, self.due)


def first_delay(timing: Timing) -> Delay | None:
    delays = list(_of_transfers(timing))
    if dialect.tells_of_pauses(timing.build):
        delays += _of_actions(timing)
    return min(delays, key=lambda delay: delay.onset, default=None)


def _of_transfers(timing: Timing) -> Iterator[Delay]:
    """One starts once both sides have posted it, or if it is eager, once the sender has."""
    transfers = timing.log.transfers
    sent = transfers["send_posted"]["time"]
    due = np.where(timing.are_eager, sent, np.maximum(sent, transfers["receive_posted"]["time"]))
    for row in _first_that_differs(transfers["start"], due, among=np.isfinite(due)):
        transfer = transfers[row]
        place = Place(int(transfer["source"]), int(transfer["send_posted"]["action"]))
        yield Delay(float(transfer["start"]), float(due[row]), place, int(transfer["destination"]))


def _of_actions(timing: Timing) -> Iterator[Delay]:
    """One ends with the last of its computations, its pauses and the transfers that it awaits."""
    log, traces = timing.log, timing.replay.case.traces
    actions, transfers = log.actions, log.transfers
    last_ends = np.zeros(log.slot_count)

    def await_(ranks: Table, moments: Table, ends: Floats) -> None:
        came = moments["action"] != NONE
        np.maximum.at(last_ends, log.slots_of(ranks, moments["action"])[came], ends[came])

    await_(transfers["source"], transfers["send_completed"], transfers["end"])
    await_(transfers["destination"], transfers["receive_completed"], transfers["end"])
    for table in (log.computations, log.pauses):
        await_(table["rank"], table["start"], table["end"])
    due = np.maximum(actions["start"], last_ends[log.slots_of(actions["rank"], actions["index"])])
    sleeps = np.flatnonzero(log.are_named("sleep"))
    places = zip(actions["rank"][sleeps].tolist(), actions["index"][sleeps].tolist(), strict=True)
    seconds_of = cache(number)  # a recording has a pause for each reading of the clock
    seconds = [seconds_of(traces[rank].actions[index].args[0]) for rank, index in places]
    due[sleeps] = actions["start"][sleeps] + np.maximum(seconds, 0)

    were_ended = (actions["end"] == log.end) & log.is_cut_short
    for row in _first_that_differs(actions["end"], due, among=np.isfinite(due) & ~were_ended):
        _, end, rank, index, _ = actions[row].item()
        yield Delay(end, float(due[row]), Place(rank, index))


def _first_that_differs(observed: Floats, due: Floats, *, among: Mask) -> Iterator[int]:
    rows = np.flatnonzero(among & (observed != due))
    rows = rows[np.abs(observed[rows] - due[rows]) > SECONDS + OF_THE_CLOCK * due[rows]]
    if len(rows):
        yield int(rows[np.minimum(observed[rows], due[rows]).argmin()])
