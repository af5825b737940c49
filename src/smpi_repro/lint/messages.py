"""Point-to-point messages: every send has its receive, which is large enough, and every wait its request."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from smpi_repro.base.errors import Severity
from smpi_repro.case.reading import Problems
from smpi_repro.lint.arguments import Call, Calls
from smpi_repro.mpi.actions import ANY_SOURCE, ANY_TAG, PROC_NULL, Action, RankTrace, number

if TYPE_CHECKING:
    from smpi_repro.case.model import Case

Channel = tuple[int, int, int]  # source, destination, tag


class Half(NamedTuple):
    """A send or a receive."""

    is_send: bool
    channel: Channel
    size: int  # negative for a receive that probes for it


class Posts:
    """The sends, or the receives, of one channel, in order."""

    def __init__(self) -> None:
        self.sizes: list[int] = []
        self.lines: list[int] = []


def halves(rank: int, action: Action, call: Call) -> Iterator[Half]:
    if action.name in ("send", "isend", "sendRecv") and call["dst"] != PROC_NULL:
        yield Half(True, (rank, call["dst"], call["tag"]), call.sent())
    if action.name in ("recv", "irecv", "sendRecv") and call["src"] != PROC_NULL:
        yield Half(False, (call["src"], rank, call["tag"]), call.accepted())


def check_messages(case: Case, calls: Calls, problems: Problems, deadlock: Severity) -> None:
    sends: dict[Channel, Posts] = defaultdict(Posts)
    receives: dict[Channel, Posts] = defaultdict(Posts)
    for rank, trace in enumerate(case.traces):
        targets = {
            action: [
                ((sends if half.is_send else receives)[half.channel], half.size)
                for half in halves(rank, action, calls[action])
            ]
            for action in set(trace.actions)
        }
        for action, line in zip(trace.actions, trace.lines, strict=True):
            for posts, size in targets[action]:
                posts.sizes.append(size)
                posts.lines.append(line)
        if any(action.name == "wait" for action in targets):
            _check_waits(rank, trace, calls, problems)
    _Matching(case, sends, receives, problems, deadlock).check()


class _Matching(NamedTuple):
    case: Case
    sends: dict[Channel, Posts]
    receives: dict[Channel, Posts]
    problems: Problems
    deadlock: Severity

    def check(self) -> None:
        wildcards = {each for each in self.receives if each[0] == ANY_SOURCE or each[2] == ANY_TAG}
        # Timing decides what a wildcard matches, so for such a receiver only the totals can be checked.
        loose = {destination for _, destination, _ in wildcards}
        surplus: Counter[int] = Counter()
        for channel in sorted((self.sends.keys() | self.receives.keys()) - wildcards):
            sent, received = self.sends.get(channel, Posts()), self.receives.get(channel, Posts())
            if len(received.sizes) > len(sent.sizes):
                self._unmatched_receive(channel, received.lines[len(sent.sizes)])
            if channel[1] in loose:
                surplus[channel[1]] += max(len(sent.sizes) - len(received.sizes), 0)
            else:
                self._check_sizes(channel, sent, received)
        for channel in sorted(wildcards):
            lines = self.receives[channel].lines
            if len(lines) > surplus[channel[1]] >= 0:
                self._unmatched_receive(channel, lines[surplus[channel[1]]])
            surplus[channel[1]] -= len(lines)

    def _unmatched_receive(self, channel: Channel, line: int) -> None:
        source, destination, tag = channel
        sender = "no rank sends" if source == ANY_SOURCE else f"rank {source} never sends"
        message = (
            f"{sender} the message (tag {tag}) that rank {destination} receives here, so the replay would "
            "deadlock; add the send or remove this receive"
        )
        self.problems.add(
            "unmatched receive", self.case.traces[destination].file, line, message, self.deadlock
        )

    def _check_sizes(self, channel: Channel, sent: Posts, received: Posts) -> None:
        source, destination, tag = channel
        sender, receiver = self.case.traces[source].file, self.case.traces[destination].file
        if sent.sizes == received.sizes:
            return
        for index, (size, room) in enumerate(zip(sent.sizes, received.sizes, strict=False)):
            if 0 <= room < size:
                message = (
                    f"this receive takes {room:,} bytes, but {sender}:{sent.lines[index]} sends {size:,}, so the "
                    "message would be truncated; make the receive at least as large"
                )
                self.problems.add("truncated message", receiver, received.lines[index], message)
        eager_below = number(self.case.options.get("smpi/send-is-detached-thresh", "65536"))
        for index in range(len(received.sizes), len(sent.sizes)):
            blocks = sent.sizes[index] >= eager_below
            effect = (
                "so the replay would deadlock"
                if blocks
                else "though it is small enough not to block"
            )
            message = f"rank {destination} never receives this message (tag {tag}), {effect}; add the receive"
            severity = self.deadlock if blocks else "warning"
            self.problems.add("unmatched send", sender, sent.lines[index], message, severity)


def _check_waits(rank: int, trace: RankTrace, calls: Calls, problems: Problems) -> None:
    channels: dict[Action, Channel] = {}
    for action in set(trace.actions):
        call = calls[action]
        if action.name in ("isend", "irecv", "wait"):
            source = rank if action.name == "isend" else call["src"]
            channels[action] = source, rank if action.name == "irecv" else call["dst"], call["tag"]
    pending: dict[Channel, int] = {}
    for action, line in zip(trace.actions, trace.lines, strict=True):
        channel = channels.get(action)
        if action.name == "waitall":
            pending.clear()
        elif channel is None:
            continue
        elif action.name != "wait":
            pending[channel] = pending.get(channel, 0) + 1
        elif channel in pending:
            pending[channel] -= 1
            if not pending[channel]:
                del pending[channel]
        else:
            effect = "SimGrid skips it" if pending else "SimGrid aborts on it"
            message = f"no isend or irecv is pending for this wait, and {effect}; its arguments are SRC DST TAG"
            problems.add("stray wait", trace.file, line, message, "warning" if pending else "error")
