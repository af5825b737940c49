"""Find where a replay first diverges from the run that it was recorded from."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from smpi_repro.base.numbers import DECIMAL
from smpi_repro.intake.recorder.job import Recorded
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.smpirun import Launch, execute

# SimGrid's own layout has six decimals.
PRECISE_LOG = "--log=smpi_replay.fmt:[%.12r]%e[%c/%p]%e%m%n"
_LOG_FILE = "actions.log"
_ENDED_ACTION = re.compile(rf"\[({DECIMAL})\] \[smpi_replay/VERBOSE\] (\d+) (?!init\b)[a-zA-Z]")


@dataclass(frozen=True)
class Divergence:
    rank: int
    line: int  # of its trace, counted from 1
    call: str
    is_before_call: bool  # in the computation that leads up to it
    online: float  # when it ended
    replayed: float


def first_divergence(
    build: Build, folder: Path, launch: Launch, recorded: Recorded, least_gap: float
) -> Divergence | None:
    """Replays the case that is staged in `folder` again, logging each action as it ends."""
    if not recorded.call_logs:
        return None
    logging = ["--log=smpi_replay.thres:verbose", f"--log=smpi_replay.app:file:{_LOG_FILE}"]
    execute(build, folder, launch.untraced(*logging, PRECISE_LOG))
    ends = _ends_by_rank(folder / _LOG_FILE)
    firsts = []
    for rank in range(len(recorded.call_logs)):
        for call in _calls(recorded, rank, ends[rank]):
            if abs(call.replayed - call.online) > least_gap:
                firsts.append(call)
                break
    return min(firsts, key=lambda call: min(call.online, call.replayed), default=None)


def _ends_by_rank(log: Path) -> dict[int, array[float]]:
    """When each action after `init` ended."""
    ends: dict[int, array[float]] = defaultdict(lambda: array("d"))
    with log.open(encoding="ascii", errors="replace") as file:
        for found in filter(None, map(_ENDED_ACTION.match, file)):
            ends[int(found[2])].append(float(found[1]))
    return ends


def _calls(recorded: Recorded, rank: int, ends: Sequence[float]) -> Iterator[Divergence]:
    """Each call that left a line, with its end in both runs."""
    dropped, added = recorded.dropped_lines.get(rank, ()), recorded.added_lines.get(rank, ())
    previous_line = 1
    with recorded.call_logs[rank].open(encoding="ascii") as file:
        for written, clock, place, call in map(str.split, file):
            line = int(written) - bisect_left(dropped, int(written))
            line += bisect_left(added, line)
            if previous_line < line <= len(ends) + 1:
                yield Divergence(rank, line, call, place == "before", float(clock), ends[line - 2])
            previous_line = line
