"""The trace list and the time-independent traces that it names."""

from __future__ import annotations

import posixpath
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from smpi_repro.base.errors import counted, excerpt, refusal
from smpi_repro.base.processes import check_not_stopped
from smpi_repro.case import limits
from smpi_repro.case.reading import Reader
from smpi_repro.mpi.actions import SIGNATURES, Action, RankTrace

_SPELLINGS = {name.lower(): name for name in SIGNATURES}
_FIRST_ACTION = re.compile(r"\d+\s+init(\s.*)?", re.IGNORECASE)


@dataclass(slots=True)
class _RankActions:
    """One rank's actions in one file, and the line of each."""

    actions: list[Action] = field(default_factory=list)
    lines: array[int] = field(default_factory=lambda: array("L"))


def read_list(name: str, reader: Reader) -> list[str]:
    """The traces that a list names. Empty if one is missing."""
    entries = list(_entries(name, reader))
    if not entries:
        message = "the list is empty; name each rank's trace on a line of its own"
        reader.error("list", name, 1, message)
        return []
    _, first_entry = entries[0]
    if _FIRST_ACTION.fullmatch(first_entry):
        reader.repaired(name, "a trace in place of its list")
        return [name]
    if len(entries) > limits.RANKS:
        line, _ = entries[limits.RANKS]
        message = f"the list is over the limit of {limits.RANKS:,} ranks; is this the right file?"
        raise refusal(reader.shown(name), line, message)
    traces = []
    for line, entry in entries:
        trace = reader.find(_places(entry, name))
        if trace is None:
            message = (
                f"no trace at {excerpt(entry, 200)}; "
                "give its path from the case folder or from this list"
            )
            reader.error("missing trace", name, line, message)
            continue
        if trace != posixpath.normpath(entry):
            reader.repaired(name, "paths relative to the list")
        traces.append(trace)
    return traces if len(traces) == len(entries) else []


def _entries(name: str, reader: Reader) -> Iterator[tuple[int, str]]:
    """A `#` starts a comment, unless there is a file whose path has it."""
    for number, line in enumerate(reader.raw_lines(name), 1):
        readings = [line.strip(), line.rpartition("#")[0].strip()] if "#" in line else []
        paths = [path for path in readings if "#" in (reader.find(_places(path, name)) or "")]
        if entry := paths[0] if paths else reader.clean(name, line):
            yield number, entry


def _places(entry: str, list_name: str) -> Iterator[str]:
    for path in (entry, entry.replace("\\", "/")):
        yield path
        yield posixpath.join(posixpath.dirname(list_name), path)


def read_traces(
    list_name: str, names: list[str], ranks: int | None, reader: Reader
) -> tuple[list[RankTrace], list[str]]:
    """One trace for each rank, and its file, whether the files are by rank or one is shared."""
    file_count = len(set(names))
    if file_count == 1:
        traces = _read_shared(names[0], len(names), reader)
        names = [names[0]] * len(traces)
    else:
        traces = _read_one_a_rank(list_name, names, reader)
    if ranks is not None and ranks != len(traces):
        message = (
            f"the traces hold {counted(len(traces), 'rank')}, but the case asks for {ranks}; "
            "make them agree"
        )
        reader.error("rank count", list_name, min(ranks + 1, file_count), message)
    return traces, names


def _read_shared(name: str, times_listed: int, reader: Reader) -> list[RankTrace]:
    by_rank = _read_actions(name, reader, limits.ACTIONS)
    if len(by_rank) > 1:
        reader.repaired(name, "one shared trace")
    ranks = max(times_listed, max(by_rank, default=0) + 1)
    return [_trace(reader.shown(name), by_rank.get(rank)) for rank in range(ranks)]


def _read_one_a_rank(list_name: str, names: list[str], reader: Reader) -> list[RankTrace]:
    traces, budget = [], limits.ACTIONS
    for rank, name in enumerate(names):
        check_not_stopped()  # they may be read beside a replay
        by_rank = _read_actions(name, reader, budget)
        for other in sorted(by_rank.keys() - {rank}):
            message = (
                f"this action is rank {other}'s, but {list_name} gives this file to rank {rank}, "
                "and SimGrid would skip it; list the traces in the order of their ranks"
            )
            reader.error("wrong rank", name, by_rank[other].lines[0], message)
        trace = _trace(reader.shown(name), by_rank.get(rank))
        traces.append(trace)
        budget -= len(trace.actions)
    return traces


def _trace(file: str, found: _RankActions | None) -> RankTrace:
    return RankTrace(file, found.actions, found.lines) if found else RankTrace(file, (), ())


def _read_actions(name: str, reader: Reader, budget: int) -> dict[int, _RankActions]:
    if reader.originals[name].count(b"\n") > budget:
        message = f"the traces are over the limit of {limits.ACTIONS:,} lines; record a shorter run"
        raise refusal(reader.shown(name), budget + 1, message)
    by_rank: dict[int, _RankActions] = defaultdict(_RankActions)
    # A long trace repeats a few lines, so each is parsed once.
    seen: dict[str, tuple[_RankActions, Action]] = {}
    for number, line in enumerate(reader.raw_lines(name), 1):
        if line not in seen:
            parsed = _parse(name, number, line, reader)
            if parsed is None:
                continue
            rank, action = parsed
            seen[line] = by_rank[rank], action
        of_rank, action = seen[line]
        of_rank.actions.append(action)
        of_rank.lines.append(number)
    return by_rank


def _parse(name: str, number: int, line: str, reader: Reader) -> tuple[int, Action] | None:
    words = reader.clean(name, line).partition("#")[0].split()
    if not words:
        return None
    rank = words[0]
    if len(words) < 2 or not (rank.isascii() and rank.isdecimal()):
        message = f"{excerpt(line)} is not an action; write RANK ACTION ARGUMENTS"
        reader.error("not an action", name, number, message)
        return None
    if len(rank) > 9 or int(rank) >= limits.RANKS:
        message = f"rank {rank[:20]} is over the limit of {limits.RANKS:,} ranks"
        reader.error("rank", name, number, message)
        return None
    action = _SPELLINGS.get(words[1].lower(), words[1])
    if action != words[1]:
        reader.repaired(name, "letter case of actions")
    return int(rank), Action(action, tuple(words[2:]))
