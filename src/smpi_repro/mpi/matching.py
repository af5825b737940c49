"""Which receive takes which send, and which collectives meet."""

from __future__ import annotations

from array import array
from bisect import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, MutableSequence, Sequence
from typing import NamedTuple

from smpi_repro.mpi.actions import ANY_SOURCE, ANY_TAG, COLLECTIVES, RECEIVES, SENDS, Action
from smpi_repro.mpi.channels import Channel, receive_channel, send_channel

_POINT_TO_POINT = SENDS | RECEIVES


class Delivery(NamedTuple):
    """A send and the receive that takes it, each as an index into its rank's actions."""

    channel: Channel  # the send's, so never a wildcard
    send: int
    receive: int


class _Send(NamedTuple):
    """Sorts in about the order of the run."""

    collectives_before: int
    position: int
    channel: Channel


def collective_indices(actions: Sequence[Action]) -> list[int]:
    """The n-th collective of a rank meets the n-th of every other."""
    return [index for index, action in enumerate(actions) if action.name in COLLECTIVES]


class Traffic:
    """All the sends and receives of some traces, but for those with MPI_PROC_NULL."""

    def __init__(self, traces: Sequence[Sequence[Action]]) -> None:
        self._traces = traces
        # For each channel, indices into the actions of its source, or of its destination.
        self.sends: dict[Channel, MutableSequence[int]] = {}
        self.receives: dict[Channel, MutableSequence[int]] = {}
        for rank, actions in enumerate(traces):
            self._add_rank(rank, actions)
        # For these ranks, timing may decide which receive takes which send.
        self.wildcard_receivers = {
            channel.destination for channel in self.receives if channel.is_wildcard
        }

    def _add_rank(self, rank: int, actions: Sequence[Action]) -> None:
        lists_of = {
            action: list(self._lists_for(rank, action))
            for action in dict.fromkeys(actions)
            if action.name in _POINT_TO_POINT
        }
        for index, action in enumerate(actions):
            if action in lists_of:
                for indices in lists_of[action]:
                    indices.append(index)

    def _lists_for(self, rank: int, action: Action) -> Iterator[MutableSequence[int]]:
        """The lists that an action belongs in. A `sendRecv` is in two."""
        if (channel := send_channel(rank, action)) and not channel.is_null:
            yield self.sends.setdefault(channel, array("I"))
        if (channel := receive_channel(rank, action)) and not channel.is_null:
            yield self.receives.setdefault(channel, array("I"))

    def deliveries(self) -> Iterator[Delivery]:
        """The n-th send of a channel meets its n-th receive. Those left over are in no delivery.

        With MPI_ANY_SOURCE this is a plausible matching, and a replay may find another.
        """
        channels_to: dict[int, list[Channel]] = defaultdict(list)
        for channel in sorted(self.sends.keys() | self.receives.keys()):
            if channel.destination in self.wildcard_receivers:
                channels_to[channel.destination].append(channel)
                continue
            sends = self.sends.get(channel, ())
            receives = self.receives.get(channel, ())
            for send, receive in zip(sends, receives, strict=False):
                yield Delivery(channel, send, receive)
        if not channels_to:
            return
        collectives = [collective_indices(actions) for actions in self._traces]
        for channels in channels_to.values():
            yield from self._deliveries_with_wildcards(channels, collectives)

    def _deliveries_with_wildcards(
        self, channels: Sequence[Channel], collectives: Sequence[Sequence[int]]
    ) -> Iterator[Delivery]:
        """For all the channels to one rank."""
        sends = sorted(
            _Send(bisect(collectives[channel.source], index), index, channel)
            for channel in channels
            for index in self.sends.get(channel, ())
        )
        receives = sorted(
            (index, channel) for channel in channels for index in self.receives.get(channel, ())
        )
        inbox = _Inbox(sends, [channel for _, channel in receives])
        for index, channel in receives:
            if send := inbox.take(channel):
                yield Delivery(send.channel, send.position, index)


class _Inbox:
    """The messages to a rank that receives with wildcards."""

    def __init__(self, sends: Sequence[_Send], receives: Sequence[Channel]) -> None:
        self._taken: set[_Send] = set()
        self._fitting: dict[Channel, deque[_Send]] = defaultdict(deque)
        # How many more messages fit a pattern than the receives still to come need of them.
        self._spare: Counter[Channel] = Counter()
        for send in sends:
            for pattern in _patterns(send.channel):
                self._fitting[pattern].append(send)
                self._spare[pattern] += 1
        for channel in receives:
            self._spare.subtract(_patterns(channel))

    def take(self, channel: Channel) -> _Send | None:
        """The earliest message that fits. If there is a choice, one that no later receive needs."""
        self._spare.update(_patterns(channel))
        fitting = self._fitting[channel]
        while fitting and fitting[0] in self._taken:
            fitting.popleft()
        if not fitting:
            return None
        send = fitting[0]
        if channel.source == ANY_SOURCE:
            send = next(filter(self._is_spare, fitting), send)
        self._taken.add(send)
        self._spare.subtract(_patterns(send.channel))
        return send

    def _is_spare(self, send: _Send) -> bool:
        if send in self._taken:
            return False
        return all(self._spare[pattern] > 0 for pattern in _patterns(send.channel))


def _patterns(channel: Channel) -> set[Channel]:
    """The channels of the receives that would take any message on this one."""
    return {
        Channel(source, channel.destination, tag)
        for source in (channel.source, ANY_SOURCE)
        for tag in (channel.tag, ANY_TAG)
    }
