"""Find where a replay first diverges from the run that it was recorded from."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from smpi_repro.base.records import record
from smpi_repro.intake.recorder.job import Recorded
from smpi_repro.paje.tokens import Floats


@record
class Divergence:
    rank: int
    line: int  # of its trace, counted from 1
    call: str
    is_before_call: bool  # in the computation that leads up to it
    online: float  # when it ended
    replayed: float


def first_divergence(
    recorded: Recorded, ends: Sequence[Floats], least_gap: float
) -> Divergence | None:
    """`ends` has those of each rank's actions in the replay."""
    firsts = []
    for rank in range(len(recorded.call_logs)):
        for call in _calls(recorded, rank, ends[rank]):
            if abs(call.replayed - call.online) > least_gap:
                firsts.append(call)
                break
    return min(firsts, key=lambda call: min(call.online, call.replayed), default=None)


def _calls(recorded: Recorded, rank: int, ends: Floats) -> Iterator[Divergence]:
    """Each call that left a line, with its end in both runs."""
    dropped, added = recorded.dropped_lines.get(rank, ()), recorded.added_lines.get(rank, ())
    previous_line = 1
    with recorded.call_logs[rank].open(encoding="ascii") as file:
        for written, clock, place, call in map(str.split, file):
            line = int(written) - bisect_left(dropped, int(written))
            line += bisect_left(added, line)
            if previous_line < line <= len(ends):
                yield Divergence(
                    rank, line, call, place == "before", float(clock), float(ends[line - 1])
                )
            previous_line = line
