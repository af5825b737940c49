"""Edit a case, without changing the original.

Each function makes one small change to a case that lint has accepted, and returns None if the case
has nothing of that kind. They can be applied in any order. If a failure vanishes with one of them,
that points to its cause.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from smpi_repro.case.platform_reading import read_platform
from smpi_repro.case.reading import Reader
from smpi_repro.mpi.actions import ANY_SOURCE, ANY_TAG, PROC_NULL, Action, RankTrace, integer
from smpi_repro.mpi.datatypes import with_first_steps_apart
from smpi_repro.mpi.graph import Graph
from smpi_repro.mpi.messages import Channel
from smpi_repro.mpi.steps import PEER_IN_A_WAIT, Kind, naming

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

_PLATFORM = "platform.xml"

# By the rank and the index of an action, those that take its place.
_Replacements = dict[tuple[int, int], list[Action]]


def with_explicit_waits(case: Case) -> Case | None:
    """Write each `waitall` as a `wait` for each pending request, oldest first.

    For rank 0, `isend 1 3 8; irecv 1 4 8; waitall` ends in `wait 0 1 3; wait 1 0 4` instead.
    """
    found = {
        (program.rank, index): [naming("wait", it) for it in program.channels_of(requests)]
        for program in Graph.of(case.traces).programs
        for index, step, requests in program.steps_with_requests()
        if step.kind is Kind.WAITALL
    }
    return _edited(case, found)


def with_waitall_for_wait(case: Case) -> Case | None:
    """Write each `wait` as a `waitall`. That may wait for more, and so may deadlock."""
    return with_actions(case, lambda action: [Action("waitall")] if action.name == "wait" else None)


def without_tests(case: Case) -> Case | None:
    """Drop each `test`. A tested request that nothing waits for gets a `wait`.

    That goes at the end of the trace, where SimGrid would wait for the request anyway: in the place
    of a `test` that failed, it could deadlock. So for rank 1, `irecv 0 0 8; test 0 1 0; compute 5`
    becomes `irecv 0 0 8; compute 5; wait 0 1 0`.
    """
    found: _Replacements = {}
    for program in Graph.of(case.traces).programs:
        rank, actions = program.rank, program.trace.actions
        found |= {(rank, index): [] for index, it in enumerate(actions) if it.name == "test"}
        if waits := [naming("wait", it) for it in program.left_pending() if it in program.tested]:
            last = max(index for index, action in enumerate(actions) if action.name != "finalize")
            found.setdefault((rank, last), [actions[last]]).extend(waits)
    return _edited(case, found)


def without_null_peers(case: Case) -> Case | None:
    """Drop the messages to or from MPI_PROC_NULL, with their waits and tests.

    A `sendRecv` keeps its other half: `sendRecv 8 1 8 -666 6 6` becomes `send 1 0 8 6`.
    """
    return with_actions(case, lambda action: _real_half(action) if _has_null_peer(action) else None)


def _has_null_peer(action: Action) -> bool:
    fields = action.fields()
    peers = {integer(fields, "src"), integer(fields, "dst")}
    return bool(peers & {PROC_NULL, PEER_IN_A_WAIT[PROC_NULL]})


def _real_half(action: Action) -> list[Action]:
    if action.name != "sendRecv":
        return []
    count, destination, recv_count, source, datatype, recv_datatype = action.args[:6]
    if integer(action.fields(), "dst") != PROC_NULL:
        return [Action("send", (destination, "0", count, datatype))]
    if integer(action.fields(), "src") != PROC_NULL:
        return [Action("recv", (source, "0", recv_count, recv_datatype))]
    return []


def with_exact_tags(case: Case) -> Case | None:
    """Give each receive with MPI_ANY_TAG the tag of its send. Its waits and tests follow.

    Against `send 1 3 8`, `irecv 0 -444 8; wait 0 1 -444` becomes `irecv 0 3 8; wait 0 1 3`.
    """
    return _with_exact(case, "tag", ANY_TAG, lambda channel: channel.tag)


def with_exact_sources(case: Case) -> Case | None:
    """Give each receive from MPI_ANY_SOURCE the rank of its send. Its waits and tests follow.

    Against rank 0's `send 1 3 8`, `recv -555 3 8` becomes `recv 0 3 8`.
    """
    return _with_exact(case, "src", ANY_SOURCE, lambda channel: channel.source)


def _with_exact(
    case: Case, parameter: str, wildcard: int, value_in: Callable[[Channel], int]
) -> Case | None:
    """Set an argument of the receives that have this wildcard, and of their waits and tests."""
    graph = Graph.of(case.traces)
    if not any(program.wildcards for program in graph.programs):
        return None
    exact = {
        (sent.peer, receive): {parameter: (str(value_in(sent.channel)),)}
        for sent, _, receive in graph.messages()
        if value_in(graph.programs[sent.peer][receive].ends[-1].channel) == wildcard
    }
    found = {}
    for program in graph.programs:
        for index, step, requests in program.steps_with_requests():
            receive = requests[0] if requests and step.request else index
            if given := exact.get((program.rank, receive)):
                action = program.trace.actions[index]
                found[program.rank, index] = [action.with_fields(action.fields() | given)]
    return _edited(case, found)


def with_known_sizes(case: Case) -> Case | None:
    """Give each receive of unknown size the count and the datatype of its send.

    Against `send 1 0 100 0`, `recv 0 0 -1` becomes `recv 0 0 100 0`.
    """
    graph, found = Graph.of(case.traces), {}
    if not any(end.probes for program in graph.programs for end in program.distinct_ends):
        return None
    for sent, send, receive in graph.messages():
        accepted = graph.programs[sent.peer][receive].ends[-1]
        if accepted.probes:
            count = case.traces[sent.channel.source].actions[send].fields()["count"]
            action = case.traces[sent.peer].actions[receive]
            fields = action.fields() | {"recv_count": count}
            if sent.datatype != accepted.datatype:
                fields["recv_type"] = (str(sent.datatype),)
            found[sent.peer, receive] = [action.with_fields(fields)]
    return _edited(case, found)


def with_actions(case: Case, rewrite: Callable[[Action], list[Action] | None]) -> Case | None:
    """Replace each action for which `rewrite` gives others."""
    rewritten = {action: rewrite(action) for trace in case.traces for action in trace.distinct}
    found = {
        (rank, index): others
        for rank, trace in enumerate(case.traces)
        for index, action in enumerate(trace.actions)
        if (others := rewritten[action]) is not None
    }
    return _edited(case, found)


def with_platform(
    case: Case, text: bytes, attachments: Mapping[str, bytes] | None = None
) -> Case | None:
    """Replace the platform's text. The files that it may name are the case's own, unless given.

    Raises InputError if the text is no platform.
    """
    assert case.platform
    attachments = attachments or case.platform.attachments
    if (text, attachments) == (case.platform.text, case.platform.attachments):
        return None
    files = {**attachments, _PLATFORM: text}
    reader = Reader(case.name, files.get)
    reader.find([_PLATFORM])
    # Messages are of the user's file, with its lines.
    file, wattages = case.platform.file, case.platform.wattages
    platform = replace(read_platform(_PLATFORM, reader), file=file, wattages=wattages)
    return replace(_not_verbatim(case), platform=platform)


def _edited(case: Case, replacements: _Replacements) -> Case | None:
    if not replacements:
        return None
    traces = [_spliced(rank, trace, replacements) for rank, trace in enumerate(case.traces)]
    return replace(_not_verbatim(case), traces=with_first_steps_apart(traces))


def _spliced(rank: int, trace: RankTrace, replacements: _Replacements) -> RankTrace:
    """A new action keeps the line of the one that it replaces."""
    actions, lines = [], []
    shared: dict[tuple[str, tuple[str, ...]], Action] = {}  # equal lines share one object
    for index, (original, line) in enumerate(zip(trace.actions, trace.lines, strict=True)):
        for action in replacements.get((rank, index), [original]):
            actions.append(shared.setdefault((action.name, action.args), action))
            lines.append(line)
    return RankTrace(trace.file, actions, lines)


def _not_verbatim(case: Case) -> Case:
    """A verbatim case is staged from its original files, which would undo the edit."""
    return replace(case, manifest=case.manifest.changed(verbatim=False))
