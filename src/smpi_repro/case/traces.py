"""The trace list and the time-independent traces that it names."""

from __future__ import annotations

import posixpath
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator

from smpi_repro.base.errors import counted, excerpt, refusal
from smpi_repro.case import limits
from smpi_repro.case.old_syntax import modernised
from smpi_repro.case.reading import Reader
from smpi_repro.mpi.actions import SIGNATURES, Action, RankTrace

_SPELLINGS = {name.lower(): name for name in SIGNATURES}

_ByRank = dict[int, tuple[list[Action], "array[int]"]]


def read_list(name: str, reader: Reader) -> list[str] | None:
    """The traces that a list names, or None if one is missing."""
    entries = list(reader.lines(name))
    if not entries:
        reader.error(
            "list", name, 1, "the list is empty; name each rank's trace on a line of its own"
        )
        return None
    if re.fullmatch(r"\d+\s+init(\s.*)?", entries[0][1], re.IGNORECASE):
        reader.mended(name, "a trace in place of its list")
        return [name]
    if len(entries) > limits.RANKS:
        message = f"the list is over the limit of {limits.RANKS:,} ranks; is this the right file?"
        raise refusal(reader.shown(name), entries[limits.RANKS][0], message)
    found = []
    for line, entry in entries:
        trace = reader.find(_places(entry, name))
        if trace is None:
            message = f"no trace at {excerpt(entry, 200)}; give its path from the case folder or from this list"
            reader.error("missing trace", name, line, message)
        elif trace != posixpath.normpath(entry):
            reader.mended(name, "paths relative to the list")
        found.append(trace)
    return None if None in found else [trace for trace in found if trace]


def _places(entry: str, list_name: str) -> Iterator[str]:
    for path in (entry, entry.replace("\\", "/")):
        yield path
        yield posixpath.join(posixpath.dirname(list_name), path)


def read_traces(
    list_name: str, names: list[str], ranks: int | None, reader: Reader
) -> list[RankTrace]:
    """One trace for each rank, whether the files are by rank or one is shared."""
    traces, budget = [], limits.ACTIONS
    if len(set(names)) == 1:
        by_rank = _read_actions(names[0], reader, budget)
        if len(by_rank) > 1:
            reader.mended(names[0], "one shared trace")
        names = names[:1] * max(len(names), max(by_rank, default=0) + 1)
        traces = [_trace_of(rank, by_rank, names[0], reader) for rank in range(len(names))]
    else:
        for rank, name in enumerate(names):
            by_rank = _read_actions(name, reader, budget)
            for other in sorted(by_rank.keys() - {rank}):
                message = (
                    f"this action is rank {other}'s, but {list_name} gives this file to rank {rank}, and "
                    "SimGrid would skip it; list the traces in the order of their ranks"
                )
                reader.error("wrong rank", name, by_rank[other][1][0], message)
            traces.append(_trace_of(rank, by_rank, name, reader))
            budget -= len(traces[-1].actions)
    if ranks is not None and ranks != len(traces):
        message = f"the traces hold {counted(len(traces), 'rank')}, but the case asks for {ranks}; make them agree"
        reader.error("rank count", list_name, min(ranks + 1, len(set(names))), message)
    return modernised(traces, names, reader)


def _trace_of(rank: int, by_rank: _ByRank, name: str, reader: Reader) -> RankTrace:
    return RankTrace(reader.shown(name), *by_rank.get(rank, ((), ())))


def _read_actions(name: str, reader: Reader, budget: int) -> _ByRank:
    if reader.originals[name].count(b"\n") > budget:
        message = f"the traces are over the limit of {limits.ACTIONS:,} lines; record a shorter run"
        raise refusal(reader.shown(name), budget + 1, message)
    by_rank: _ByRank = defaultdict(lambda: ([], array("L")))
    known: dict[str, tuple[Action, list[Action], array[int]]] = {}
    for number, line in enumerate(reader.raw_lines(name), 1):
        entry = known.get(line)
        if entry is None:
            parsed = _parse(name, number, line, reader)
            if parsed is None:
                continue
            entry = known[line] = (parsed[1], *by_rank[parsed[0]])
        entry[1].append(entry[0])
        entry[2].append(number)
    return by_rank


def _parse(name: str, number: int, line: str, reader: Reader) -> tuple[int, Action] | None:
    words = reader.clean(name, line).partition("#")[0].split()
    if not words:
        return None
    if len(words) < 2 or not (words[0].isascii() and words[0].isdecimal()):
        reader.error(
            "not an action",
            name,
            number,
            f"{excerpt(line)} is not an action; write RANK ACTION ARGUMENTS",
        )
        return None
    if len(words[0]) > 9 or int(words[0]) >= limits.RANKS:
        reader.error(
            "rank",
            name,
            number,
            f"rank {words[0][:20]} is over the limit of {limits.RANKS:,} ranks",
        )
        return None
    action = _SPELLINGS.get(words[1].lower(), words[1])
    if action != words[1]:
        reader.mended(name, "letter case of actions")
    return int(words[0]), Action(action, tuple(words[2:]))
