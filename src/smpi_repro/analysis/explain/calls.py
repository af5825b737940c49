"""The ranks' calls in a replay, each with its place in the traces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.paje.tokens import Floats
from smpi_repro.simgrid.activity import ACTION_NAMES, Table


class Call(NamedTuple):
    rank: int
    name: str
    file: str
    line: int


@dataclass(frozen=True, eq=False)
class Calls:
    """Columns, by the log's `slots_of`. What a rank does after its trace counts as `finalize`."""

    rank: Table
    name: Table  # its place in ACTION_NAMES
    line: Table
    start: Floats
    files: Sequence[str]  # by rank

    @staticmethod
    def of(replay: SolverReplay) -> Calls:
        log, traces, ends = replay.activity, replay.case.traces, replay.action_ends
        name = np.full(log.slot_count, ACTION_NAMES.index("finalize"), np.int8)
        start = np.concatenate([np.append(0, own) for own in ends])
        slots = log.slots_of(log.actions["rank"], log.actions["index"])
        name[slots], start[slots] = log.actions["name"], log.actions["start"]
        lines = [np.asarray(trace.lines, np.int32) for trace in traces]
        return Calls(
            rank=np.repeat(np.arange(len(ends), dtype=np.int32), [len(own) + 1 for own in ends]),
            name=name,
            line=np.concatenate([np.append(own, own.max(initial=0)) for own in lines]),
            start=start,
            files=[trace.file for trace in traces],
        )

    def __getitem__(self, slot: int) -> Call:
        rank = int(self.rank[slot])
        return Call(rank, ACTION_NAMES[self.name[slot]], self.files[rank], int(self.line[slot]))

    def are_named(self, *names: str) -> Table:
        return np.isin(self.name, [ACTION_NAMES.index(name) for name in names])
