"""Convert what SimGrid's recorder wrote before 3.29. No replayer reads it as it was meant.

    it wrote                        for
    wait 1 2 5                      wait 0 1 5: process ids, which are ranks + 1. So in `sendRecv`
    bcast 88 0 12                   bcast 11 0 12: bytes, beside any datatype but 0 to 6
    alltoallv 8 4 4 8 4 4 1 1       alltoallv 2 1 1 2 1 1 1 1: bytes, beside any datatype
    allgatherv 3 1 3 4 0 0          allgatherv 3 3 4 0 0: a factor before the counts of each rank
    scan -1 0 3 0                   scan 3 0 0

A trace names no release. So it is converted if a line makes sense in this form alone, and refused
if a recorder may have written it, all its lines make sense in both, and that changes the replay.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from smpi_repro.base.errors import excerpt
from smpi_repro.base.numbers import number
from smpi_repro.case.old_syntax import is_before_tags
from smpi_repro.case.reading import Reader
from smpi_repro.mpi.actions import BYTE, COLLECTIVES, Action, RankTrace, parameters, whole
from smpi_repro.mpi.datatypes import SIZES_IN_EVERY_RELEASE
from smpi_repro.mpi.messages import Channel
from smpi_repro.mpi.steps import naming

_MESSAGES = frozenset({"send", "isend", "recv", "irecv"})
_WITH_COUNTS = _MESSAGES | {"sendRecv"} | COLLECTIVES - {"barrier"}
_WITH_A_FACTOR = ("gatherv", "scatterv", "allgatherv", "reducescatter")
_SCANS = ("scan", "exscan")

_SIZES = {str(datatype): size for datatype, size in enumerate(SIZES_IN_EVERY_RELEASE)}
_COUNTED_IN_ELEMENTS = frozenset(map(str, range(BYTE + 1)))
_DATATYPES = frozenset(map(str, range(-1, 60)))  # -1 is any derived one
_RARE_DATATYPES = _DATATYPES - _COUNTED_IN_ELEMENTS - {"-1"}
_MEASURED = re.compile(r"e\+|[0-9]{2}[1-9]")
# The counts beside each datatype, and the collectives in which only the root's are read.
_COUNTS = {
    "type": ("buffer", "count", "counts"),
    "recv_type": ("recv_buffer", "recv_count", "recv_counts"),
}
_ROOT_ALONE = {"type": ("scatter", "scatterv"), "recv_type": ("gather", "gatherv")}

_SAY_WHICH = (
    "in case.toml, set `old_recorder = true` if `smpirun -trace-ti` wrote the traces before "
    "SimGrid 3.29, and `old_recorder = false` if not"
)


class _Line(NamedTuple):
    rank: int
    action: Action


def as_meant(
    traces: Sequence[RankTrace], names: Sequence[str], is_old: bool | None, reader: Reader
) -> Sequence[RankTrace]:
    """The same object if nothing is converted. `is_old` is what the case states."""
    # Computations are nearly all the distinct lines of a long trace.
    calls = [[it for it in trace.distinct if it.name != "compute"] for trace in traces]
    if is_old is None:
        is_old = _Signs(traces, calls, names, reader).show_the_old_recorder()
    by_pid = is_old or _exchanges_name_pids(calls)  # 3.29 still wrote those
    if not by_pid:
        return traces
    converted = []
    for rank, trace in enumerate(traces):
        changes = {}
        for action in calls[rank]:
            meant = _meant(rank, action, len(traces)) if is_old else action
            if action.name == "sendRecv":
                meant = _exchange_by_rank(meant)
            if meant.args != action.args:
                changes[action] = meant
                reader.repaired(names[rank], _repair(action, is_old))
        converted.append(replace(trace, actions=[changes.get(it, it) for it in trace.actions]))
    return converted


def _repair(action: Action, is_old: bool) -> str:
    if action.name in ("wait", "test") or not is_old:
        return "an old recorder's process ids"
    return "an old recorder's counts"


class _Signs(NamedTuple):
    traces: Sequence[RankTrace]
    calls: Sequence[Sequence[Action]]
    names: Sequence[str]
    reader: Reader

    def show_the_old_recorder(self) -> bool:
        """Reports traces that may be either."""
        if old := next(self._only_old(), None):
            if today := next(self._only_todays(), None):
                file, line = self._place(today)
                self._refuse(old, f"is as an old recorder wrote it, and {file}:{line} is not")
            return today is None
        if any(self._only_todays()):
            return False
        if (doubtful := next(self._with_two_meanings(), None)) and self._could_be_recorded():
            meant = _meant(*doubtful, len(self.traces))
            self._refuse(doubtful, f"means {excerpt(str(meant))} if an old recorder wrote it")
        return False

    def _only_old(self) -> Iterator[_Line]:
        for rank, calls in enumerate(self.calls):
            started = _requests(rank, calls)
            for action in calls:
                if action.name in ("wait", "test"):
                    is_sign = action.args not in started and _by_rank(action) in started
                else:
                    is_sign = _has_only_the_old_layout(rank, action, len(self.calls))
                if is_sign:
                    yield _Line(rank, action)

    def _only_todays(self) -> Iterator[_Line]:
        ranks = len(self.calls)
        for rank, calls in enumerate(self.calls):
            started = _requests(rank, calls)
            for action in calls:
                if action.name in ("wait", "test"):
                    is_sign = action.args in started and _by_rank(action) not in started
                elif action.name in _MESSAGES and not _has_a_rare_datatype(action, ranks):
                    continue
                else:
                    is_sign = action.name in _WITH_COUNTS and _has_part_of_an_element(
                        rank, _in_todays_layout(rank, action, ranks) or action, ranks
                    )
                if is_sign:
                    yield _Line(rank, action)

    def _with_two_meanings(self) -> Iterator[_Line]:
        ranks, is_marked = len(self.calls), cache(self._bear_a_recorders_marks)
        for rank, calls in enumerate(self.calls):
            started = _requests(rank, calls)
            for action in calls:
                if action.name == "wait":
                    is_doubtful = _by_rank(action) in started and is_marked()
                elif action.name in _MESSAGES and not _has_a_rare_datatype(action, ranks):
                    continue
                else:
                    # Lint refuses a derived datatype, whoever wrote it.
                    is_doubtful = (
                        "-1" not in action.args[-2:]
                        and _meant(rank, action, ranks).args != action.args
                        and (_has_a_rare_datatype(action, ranks) or is_marked())
                    )
                if is_doubtful:
                    yield _Line(rank, action)

    def _bear_a_recorders_marks(self) -> bool:
        """smpirun's folder, a blank after the last argument, or flops that were measured."""
        if any(
            "_files/" in name or b" \n" in self.reader.originals[name] for name in {*self.names}
        ):
            return True
        actions = (action for trace in self.traces for action in trace.distinct)
        return any(it.name == "compute" and _MEASURED.search(str(it)) for it in actions)

    def _could_be_recorded(self) -> bool:
        """People leave out datatypes and write 1e6, and our recorder writes more digits."""
        if any(is_before_tags(action) for calls in self.calls for action in calls):
            return True  # those recorders left out and printed in other ways
        return all(
            _is_as_recorded(rank, action, len(self.traces))
            for rank, trace in enumerate(self.traces)
            for action in trace.distinct
        )

    def _place(self, line: _Line) -> tuple[str, int]:
        trace = self.traces[line.rank]
        return trace.file, trace.lines[trace.actions.index(line.action)]

    def _refuse(self, line: _Line, doubt: str) -> None:
        message = f"{excerpt(str(line.action))} {doubt}; {_SAY_WHICH}"
        self.reader.error("old recorder", self.names[line.rank], self._place(line)[1], message)


def _requests(rank: int, calls: Sequence[Action]) -> set[tuple[str, ...]]:
    """The arguments of today's `wait` for each request that the rank starts."""
    own, found = str(rank), set[tuple[str, ...]]()
    for action in calls:
        if action.name in ("isend", "irecv") and len(action.args) > 2:
            peer, tag = action.args[:2]
            found.add((own, peer, tag) if action.name == "isend" else (peer, own, tag))
    return found


def _by_rank(wait: Action) -> tuple[str, ...]:
    return (*map(_rank_of, wait.args[:2]), *wait.args[2:])


def _rank_of(pid: str) -> str:
    """MPI's constants are negative, and stay."""
    return str(int(pid) - 1) if pid.isdecimal() and len(pid) < 10 else pid


def _exchange_by_rank(action: Action) -> Action:
    words = enumerate(action.args)
    return Action(action.name, tuple(_rank_of(it) if at in (1, 3) else it for at, it in words))


def _exchanges_name_pids(calls: Sequence[Sequence[Action]]) -> bool:
    """Whether the halves of the `sendRecv`s pair up once each peer is one less, as one must be."""
    peers = {
        (str(rank), action.args[1], action.args[3])
        for rank, actions in enumerate(calls)
        for action in actions
        if action.name == "sendRecv" and len(action.args) > 3
    }
    sent = {(own, _rank_of(destination)) for own, destination, _ in peers}
    is_out_of_range = any(str(len(calls)) in others for _, *others in peers)
    return is_out_of_range and sent == {(_rank_of(source), own) for own, _, source in peers}


def _meant(rank: int, action: Action, ranks: int) -> Action:
    """If the old recorder wrote it, but for the peers of a `sendRecv`."""
    if action.name in ("wait", "test") and len(action.args) == 3:
        return naming(action.name, Channel(*(whole(word) for word in _by_rank(action))))
    if action.name not in _WITH_COUNTS:
        return action
    action = _in_todays_layout(rank, action, ranks) or action
    fields = action.fields(ranks)
    for datatype, counts in _counts_in_bytes(rank, action, ranks):
        size = _SIZES.get(fields[datatype][0])
        if size and not any(whole(word) % size for name in counts for word in fields[name]):
            fields |= {
                name: tuple(str(whole(word) // size) for word in fields[name]) for name in counts
            }
        else:  # a derived datatype, or one whose number changed between releases
            fields[datatype] = (str(BYTE),)
    return action if fields == action.fields(ranks) else action.with_fields(fields)


def _counts_in_bytes(rank: int, action: Action, ranks: int) -> Iterator[tuple[str, list[str]]]:
    """The name of each datatype's argument, with those of its counts."""
    fields = action.fields(ranks)
    for datatype, counts in _COUNTS.items():
        if datatype not in fields:
            continue
        if fields[datatype][0] in _COUNTED_IN_ELEMENTS and action.name != "alltoallv":
            continue
        if action.name in _ROOT_ALONE[datatype] and fields["root"] != (str(rank),):
            yield datatype, []
        elif action.name == "reducescatter":
            yield datatype, ["recv_counts"]
        else:
            yield datatype, [name for name in counts if name in fields]


def _has_a_rare_datatype(action: Action, ranks: int) -> bool:
    """One that programs use, and that hardly anybody writes by hand."""
    if action.name in _MESSAGES:  # a short cut
        return not _RARE_DATATYPES.isdisjoint(action.args[3:4])
    fields = action.fields(ranks)
    return any(fields[name][0] in _RARE_DATATYPES for name in _COUNTS if name in fields)


def _has_part_of_an_element(rank: int, action: Action, ranks: int) -> bool:
    fields = action.fields(ranks)
    return any(
        whole(word) % _SIZES.get(fields[datatype][0], 1)
        for datatype, counts in _counts_in_bytes(rank, action, ranks)
        for name in counts
        for word in fields[name]
    )


def _in_todays_layout(rank: int, action: Action, ranks: int) -> Action | None:
    """None unless its arguments are laid out as the old recorder's were, and today's are not."""
    name, args = action.name, action.args
    if name in _SCANS and len(args) == 4 and args[0] == "-1":
        return Action(name, (args[2], "0", args[3]))
    if name not in _WITH_A_FACTOR or len(args) < 3:
        return None
    if name == "reducescatter":
        is_old = len(args) == ranks + 2 and _is_factor(args[0], args[-1])
        return Action(name, (*args[1:-1], "0", args[-1])) if is_old else None

    last = 2 if name == "allgatherv" else 3  # the datatypes, after any root
    head, tail = args[:-last], args[-last:]
    has_counts = name == "allgatherv" or tail[0] == str(rank)
    width = 1 + (ranks if has_counts else 0)
    if len(head) not in (width, width + 1):
        return None
    # The rank's own count is on the other side of them, and 3.28 leaves out one of 0.
    is_scatter = name == "scatterv"
    (factor, *counts), own = (
        (head[:width], head[width:]) if is_scatter else (head[-width:], head[:-width])
    )
    if not _is_factor(factor, tail[-2] if is_scatter else tail[-1]):
        return None
    if not own and counts and counts[rank] != "0":
        return None
    own, counts = own or ("0",), counts or ["0"] * ranks
    return Action(name, (*counts, *own, *tail) if is_scatter else (*own, *counts, *tail))


def _is_factor(word: str, datatype: str) -> bool:
    """Whether the old recorder would have multiplied this datatype's counts by it."""
    if datatype in _COUNTED_IN_ELEMENTS:
        return word == "1"
    return datatype in _DATATYPES and word == str(_SIZES.get(datatype, word))


def _has_only_the_old_layout(rank: int, action: Action, ranks: int) -> bool:
    if action.name in ("gatherv", "scatterv"):
        is_unlike_todays = len(action.args) == ranks + 5
    elif action.name == "allgatherv":
        # With 1 or 3 ranks, today's may be as long by its displacements.
        is_long = len(action.args) == ranks + 4
        is_unlike_todays = is_long and ranks > 1 and action.args[-1] == action.args[-2]
    else:
        is_unlike_todays = action.name in _SCANS
    return is_unlike_todays and _in_todays_layout(rank, action, ranks) is not None


def _is_as_recorded(rank: int, action: Action, ranks: int) -> bool:
    name, args = action.name, action.args
    if name in ("compute", "sleep"):
        return len(args) == 1 and args[0] == f"{number(args[0]):g}"  # as C++ prints
    if name in ("init", "test"):
        return not args
    if not all(word.lstrip("-").isdecimal() for word in args):
        return name == "location"
    if name in _WITH_A_FACTOR or name in _SCANS:
        return _in_todays_layout(rank, action, ranks) is not None
    return name not in _WITH_COUNTS or len(action.fields(ranks)) == len(parameters(name).names)
