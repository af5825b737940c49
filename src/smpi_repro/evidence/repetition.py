"""Replay a case again and again, and find where a replay differs from the first."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from smpi_repro.base.errors import Unchecked, excerpt
from smpi_repro.base.records import record
from smpi_repro.simgrid.smpirun import Execution


@record
class Repetition:
    outcome: str
    difference: str | None  # from the first replay


def repeat_replay(
    first: Execution, replay: Callable[[], Execution], trace: Path, count: int
) -> list[Repetition]:
    """Each replay writes `trace`, which is the first one's again at the end."""
    reference = trace.with_name("first.paje")
    trace.touch()
    trace.rename(reference)
    repetitions = [Repetition(first.outcome, None)]
    for _ in range(count - 1):
        trace.write_bytes(b"")
        outcome = replay().outcome
        if outcome != first.outcome:
            difference: str | None = f"its outcome is {outcome}, not {first.outcome}"
        else:
            difference = _first_difference(reference, trace) if first.completed else None
        repetitions.append(Repetition(outcome, difference))
    reference.replace(trace)
    if {"timeout"} < {repetition.outcome for repetition in repetitions}:
        raise Unchecked(
            "only some replays timed out, which the machine may decide; raise --timeout"
        )
    return repetitions


def _first_difference(reference: Path, other: Path) -> str | None:
    with (
        reference.open(encoding="utf-8", errors="replace") as reference_lines,
        other.open(encoding="utf-8", errors="replace") as other_lines,
    ):
        pairs = zip_longest(_events(reference_lines), _events(other_lines), fillvalue=(0, ""))
        for (number, was), (other_number, now) in pairs:
            if was != now:
                return (
                    f"the first event that differs, at line {other_number or number}, "
                    f"is {_shown(now)}, not {_shown(was)}"
                )
    return None


def _events(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """With their numbers. Comments name temporary files, and so always differ."""
    return ((number, line) for number, line in enumerate(lines, 1) if not line.startswith("#"))


def _shown(line: str) -> str:
    return excerpt(line.strip(), 120) if line else "the end of the file"
