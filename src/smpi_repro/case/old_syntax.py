"""Convert traces from before SimGrid 3.20.

Messages had no tag, so `send 1 1e6` becomes `send 1 0 1e6`. `wait` and `test` had no arguments,
and took the latest request. The recorder went on writing such a `test` until 3.31, for any request.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from smpi_repro.case.reading import Reader
from smpi_repro.mpi.actions import Action, RankTrace
from smpi_repro.mpi.messages import Channel
from smpi_repro.mpi.steps import Kind, Step, naming, read_step

_TAGGED = ("send", "isend", "recv", "irecv")
_LAST_DATATYPE = 59


def modernised(
    traces: Sequence[RankTrace], names: Sequence[str], reader: Reader
) -> list[RankTrace]:
    """The traces in today's syntax. `names` are their files, as the reader knows them."""
    distinct = [action for trace in traces for action in trace.distinct]
    if not any(map(_is_old, distinct)):
        return list(traces)
    mixed = any(map(_is_new_message, distinct))
    return [_convert(rank, trace, names[rank], mixed, reader) for rank, trace in enumerate(traces)]


def _is_old(action: Action) -> bool:
    return is_before_tags(action) or (action.name == "test" and not action.args)


def is_before_tags(action: Action) -> bool:
    """Whether the action makes sense only in the syntax from before 3.20."""
    if action.name == "wait":
        return not action.args
    if action.name not in _TAGGED:
        return False
    # Nobody writes a tag like 1e6.
    return len(action.args) == 2 or (_ends_in_datatype(action) and "e" in action.args[1].lower())


def _is_ambiguous(action: Action) -> bool:
    """`send 1 8 0` gives a tag and a size today, and gave a size and a datatype."""
    return _ends_in_datatype(action) and not _is_old(action)


def _is_new_message(action: Action) -> bool:
    return action.name in _TAGGED and not _is_old(action) and not _is_ambiguous(action)


def _ends_in_datatype(action: Action) -> bool:
    """Whether it is a message with three arguments, of which the last could be a datatype."""
    if action.name not in _TAGGED or len(action.args) != 3:
        return False
    last = action.args[2]
    return last.isdecimal() and len(last) <= 2 and int(last) <= _LAST_DATATYPE


def _with_tag(action: Action) -> Action:
    peer, *size_and_type = action.args
    return Action(action.name, (peer, "0", *size_and_type))


def _convert(rank: int, trace: RankTrace, name: str, mixed: bool, reader: Reader) -> RankTrace:
    actions = []
    stack: list[Channel] = []
    step_of = cache(partial(read_step, rank))
    # Equal lines go on sharing one object.
    with_tag, for_request = cache(_with_tag), cache(naming)
    for index, original in enumerate(trace.actions):
        action = original
        if mixed and _is_ambiguous(action):
            message = (
                f"the traces mix two syntaxes, so `{action}` may give a tag and a size, or a size "
                "and a datatype; write every message as PEER TAG COUNT [TYPE]"
            )
            reader.error("mixed syntax", name, trace.lines[index], message)
        elif action.name in _TAGGED and not _is_new_message(action):
            action = with_tag(action)
        elif _is_old(action) and stack:
            if mixed and action.name == "test" and len(set(stack)) > 1:
                candidates = " or ".join(
                    f"`{naming('test', it)}`" for it in dict.fromkeys(stack[-2:])
                )
                message = (
                    "before SimGrid 3.31 a recorded `test` does not name its request, and several "
                    f"may be pending here; write which, such as {candidates}, or record again"
                )
                reader.error("unnamed request", name, trace.lines[index], message)
            action = for_request(action.name, stack[-1])
        if action is not original:
            is_a_test = mixed and action.name == "test"
            reader.repaired(name, "a `test` with no request" if is_a_test else "pre-3.20 syntax")
        actions.append(action)
        if action.name != "compute":  # nearly all the distinct lines of a long trace
            _follow(step_of(action), stack)
    return replace(trace, actions=actions)


def _follow(step: Step, stack: list[Channel]) -> None:
    """The old replayer had one stack of requests, where today's has a queue for each channel."""
    if step.kind is Kind.START and step.request:
        stack.append(step.request)
    elif step.kind is Kind.WAITALL:
        stack.clear()
    elif step.kind is Kind.WAIT and stack and step.request == stack[-1]:
        stack.pop()
    elif step.kind is Kind.WAIT and step.request and step.request in stack:
        stack.remove(step.request)
