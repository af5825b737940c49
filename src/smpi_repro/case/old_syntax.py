"""Convert the syntax from before SimGrid 3.20: messages had no tag, and `wait` took the latest request."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from smpi_repro.case.reading import Reader
from smpi_repro.mpi.actions import Action, RankTrace

_TAGGED = ("send", "isend", "recv", "irecv")
_LAST_DATATYPE = 59


def modernised(
    traces: Sequence[RankTrace], names: Sequence[str], reader: Reader
) -> list[RankTrace]:
    distinct = {action for trace in traces for action in set(trace.actions)}
    if not any(map(_is_old, distinct)):
        return list(traces)
    mixed = any(
        each.name in _TAGGED and not _is_old(each) and not _may_be_old(each) for each in distinct
    )
    return [_convert(rank, trace, names[rank], mixed, reader) for rank, trace in enumerate(traces)]


def _may_be_old(action: Action) -> bool:
    """`send 1 8 0` is a tag and a size today, and was a size and a datatype."""
    last = action.args[-1] if action.name in _TAGGED and len(action.args) == 3 else ""
    return last.isdecimal() and len(last) <= 2 and int(last) <= _LAST_DATATYPE


def _is_old(action: Action) -> bool:
    if action.name in _TAGGED:
        return len(action.args) == 2 or (_may_be_old(action) and "e" in action.args[1].lower())
    return action.name in ("wait", "test") and not action.args


def _convert(rank: int, trace: RankTrace, name: str, mixed: bool, reader: Reader) -> RankTrace:
    actions = []
    pending: list[tuple[str, ...]] = []
    for original, line in zip(trace.actions, trace.lines, strict=True):
        action = original
        if mixed and _may_be_old(action) and not _is_old(action):
            message = (
                f"the traces mix two syntaxes, so `{action}` may give a tag and a size, or a size and a "
                "datatype; write every message as PEER TAG COUNT [TYPE]"
            )
            reader.error("mixed syntax", name, line, message)
        elif action.name in _TAGGED and (_is_old(action) or _may_be_old(action)):
            action = Action(action.name, (action.args[0], "0", *action.args[1:]))
        elif _is_old(action) and pending:
            action = Action(action.name, pending[-1])
        if action is not original:
            reader.mended(name, "pre-3.20 syntax")
        _track_requests(str(rank), action, pending)
        actions.append(action)
    return replace(trace, actions=actions)


def _track_requests(rank: str, action: Action, pending: list[tuple[str, ...]]) -> None:
    if action.name in ("isend", "irecv") and len(action.args) > 1:
        peer, tag = action.args[:2]
        pending.append((rank, peer, tag) if action.name == "isend" else (peer, rank, tag))
    elif action.name == "wait" and pending[-1:] == [action.args]:
        pending.pop()
    elif action.name == "wait" and action.args in pending:
        pending.remove(action.args)
    elif action.name == "waitall":
        pending.clear()
