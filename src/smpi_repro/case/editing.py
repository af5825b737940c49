"""Edit a case, without changing the original.

Each function makes one small change to a case that lint has accepted, and returns None if the case
has nothing of that kind. They can be applied in any order. If a failure vanishes with one of them,
that points to its cause.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from smpi_repro.case.platform import read_platform
from smpi_repro.case.reading import Reader
from smpi_repro.mpi.actions import (
    ANY_SOURCE,
    ANY_TAG,
    PROC_NULL,
    RECEIVES,
    Action,
    Fields,
    RankTrace,
    integer,
)
from smpi_repro.mpi.channels import PEER_IN_A_WAIT, Channel, request_channel
from smpi_repro.mpi.datatypes import DefaultDatatypes
from smpi_repro.mpi.matching import Delivery, Traffic
from smpi_repro.mpi.requests import PendingRequests, pending_after

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

_PLATFORM = "platform.xml"

# For one rank: by the index of an action, those that take its place.
_Replacements = dict[int, list[Action]]


def with_explicit_waits(case: Case) -> Case | None:
    """Write each `waitall` as a `wait` for each pending request, oldest first.

    For rank 0, `isend 1 3 8; irecv 1 4 8; waitall` ends in `wait 0 1 3; wait 1 0 4` instead.
    """

    def replacements(rank: int, trace: RankTrace) -> _Replacements:
        found = {}
        pending = PendingRequests(rank)
        for index, action in enumerate(trace.actions):
            if action.name == "waitall":
                found[index] = [_wait_on(channel) for channel in pending.channels.values()]
            pending.follow(index, action)
        return found

    return _edited(case, replacements)


def with_waitall_for_wait(case: Case) -> Case | None:
    """Write each `wait` as a `waitall`. That may wait for more, and so may deadlock."""
    return with_actions(case, lambda action: [Action("waitall")] if action.name == "wait" else None)


def without_tests(case: Case) -> Case | None:
    """Drop each `test`. A tested request that nothing waits for gets a `wait`.

    That goes at the end of the trace, where SimGrid would wait for the request anyway: in the place
    of a `test` that failed, it could deadlock. So for rank 1, `irecv 0 0 8; test 0 1 0; compute 5`
    becomes `irecv 0 0 8; compute 5; wait 0 1 0`.
    """

    def replacements(rank: int, trace: RankTrace) -> _Replacements:
        actions = trace.actions
        found: _Replacements = {
            index: [] for index, action in enumerate(actions) if action.name == "test"
        }
        tested = {request_channel(rank, actions[index]) for index in found}
        waits = [_wait_on(channel) for channel in pending_after(rank, actions) if channel in tested]
        if waits:
            last = max(index for index, action in enumerate(actions) if action.name != "finalize")
            found[last] = found.get(last, [trace.actions[last]]) + waits
        return found

    return _edited(case, replacements)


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
    deliveries = _deliveries_to(case, lambda fields: integer(fields, "tag") == ANY_TAG)
    return _with_exact(case, "tag", {delivery: delivery.channel.tag for delivery in deliveries})


def with_exact_sources(case: Case) -> Case | None:
    """Give each receive from MPI_ANY_SOURCE the rank of its send. Its waits and tests follow.

    Against rank 0's `send 1 3 8`, `recv -555 3 8` becomes `recv 0 3 8`.
    """
    deliveries = _deliveries_to(case, lambda fields: integer(fields, "src") == ANY_SOURCE)
    return _with_exact(case, "src", {delivery: delivery.channel.source for delivery in deliveries})


def _with_exact(case: Case, parameter: str, values: Mapping[Delivery, int]) -> Case | None:
    """Set an argument of these deliveries' receives, and of the waits and tests for them."""
    by_rank: dict[int, dict[int, int]] = defaultdict(dict)
    for delivery, value in values.items():
        by_rank[delivery.channel.destination][delivery.receive] = value

    def replacements(rank: int, trace: RankTrace) -> _Replacements:
        found = {}
        pending = PendingRequests(rank)
        for index, action in enumerate(trace.actions):
            receive = pending.named_by(action) if action.name in ("wait", "test") else index
            if receive in by_rank[rank]:
                value = by_rank[rank][receive]
                found[index] = [_with_field(trace.actions[index], parameter, value)]
            pending.follow(index, action)
        return found

    return _edited(case, replacements)


def with_known_sizes(case: Case) -> Case | None:
    """Give each receive of unknown size the count and the datatype of its send.

    Against `send 1 0 100 0`, `recv 0 0 -1` becomes `recv 0 0 100 0`.
    """
    defaults = DefaultDatatypes(case.traces)
    by_rank: dict[int, _Replacements] = defaultdict(dict)
    for delivery in _deliveries_to(case, lambda fields: integer(fields, "recv_count") < 0):
        sender, receiver, _ = delivery.channel
        sent = case.traces[sender].actions[delivery.send].fields()
        receive = case.traces[receiver].actions[delivery.receive]
        fields = receive.fields() | {"recv_count": sent["count"]}
        datatype = integer(sent, "type", defaults.at(sender, delivery.send))
        if datatype != integer(fields, "recv_type", defaults.at(receiver, delivery.receive)):
            fields["recv_type"] = (str(datatype),)
        by_rank[receiver][delivery.receive] = [receive.with_fields(fields)]
    return _edited(case, lambda rank, _: by_rank[rank])


def with_actions(case: Case, rewrite: Callable[[Action], list[Action] | None]) -> Case | None:
    """Replace each action for which `rewrite` gives others."""

    def replacements(_: int, trace: RankTrace) -> _Replacements:
        rewritten = {action: rewrite(action) for action in trace.distinct}
        return {
            index: others
            for index, action in enumerate(trace.actions)
            if (others := rewritten[action]) is not None
        }

    return _edited(case, replacements)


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
    platform = replace(read_platform(_PLATFORM, reader), file=case.platform.file)
    return replace(_not_verbatim(case), platform=platform)


def _deliveries_to(case: Case, wanted: Callable[[Fields], bool]) -> list[Delivery]:
    """The deliveries whose receives have such arguments."""
    receives = {
        action
        for trace in case.traces
        for action in trace.distinct
        if action.name in RECEIVES and wanted(action.fields())
    }
    if not receives:
        return []
    traces = [trace.actions for trace in case.traces]
    return [
        delivery
        for delivery in Traffic(traces).deliveries()
        if traces[delivery.channel.destination][delivery.receive] in receives
    ]


def _wait_on(channel: Channel) -> Action:
    return Action("wait", channel.as_arguments())


def _with_field(action: Action, name: str, value: int) -> Action:
    return action.with_fields(action.fields() | {name: (str(value),)})


def _edited(case: Case, replacements: Callable[[int, RankTrace], _Replacements]) -> Case | None:
    by_rank = [replacements(rank, trace) for rank, trace in enumerate(case.traces)]
    if not any(by_rank):
        return None
    return replace(_not_verbatim(case), traces=list(map(_spliced, case.traces, by_rank)))


def _spliced(trace: RankTrace, replacements: _Replacements) -> RankTrace:
    """A new action keeps the line of the one that it replaces."""
    actions, lines = [], []
    shared: dict[tuple[str, tuple[str, ...]], Action] = {}  # equal lines share one object
    for index, (original, line) in enumerate(zip(trace.actions, trace.lines, strict=True)):
        for action in replacements.get(index, [original]):
            actions.append(shared.setdefault((action.name, action.args), action))
            lines.append(line)
    return RankTrace(trace.file, actions, lines)


def _not_verbatim(case: Case) -> Case:
    """A verbatim case is staged from its original files, which would undo the edit."""
    return replace(case, manifest=case.manifest.changed(verbatim=False))
