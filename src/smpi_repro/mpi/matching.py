"""The messages and collectives of whole traces, read without running them."""

from __future__ import annotations

from array import array
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, MutableSequence, Sequence
from itertools import chain
from typing import NamedTuple

from smpi_repro.mpi.actions import ANY_SOURCE, COLLECTIVES, RECEIVES, SENDS, Action
from smpi_repro.mpi.channels import Channel, receive_channel, send_channel
from smpi_repro.mpi.inbox import Inbox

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
            channels_to[channel.destination].append(channel)
        collectives = [collective_indices(actions) for actions in self._traces]
        for channels in channels_to.values():
            sends = sorted(
                _Send(bisect(collectives[channel.source], index), index, channel)
                for channel in channels
                for index in self.sends.get(channel, ())
            )
            receives = sorted(
                (index, channel) for channel in channels for index in self.receives.get(channel, ())
            )
            yield from _deliveries_to_one_rank(sends, receives)


def _deliveries_to_one_rank(
    sends: Sequence[_Send], receives: Sequence[tuple[int, Channel]]
) -> Iterator[Delivery]:
    """As if every message were there before the first receive."""
    wildcards = {channel for _, channel in receives if channel.is_wildcard}
    inbox: Inbox[_Send | None] = Inbox(wildcards)
    for send in sends:
        inbox.send(send.channel, send)
    spares = None
    if any(channel.source == ANY_SOURCE for channel in wildcards):
        spares = _Spares(sends, receives)
    for index, pattern in receives:
        channel = spares.choose(pattern, inbox.channels_fitting(pattern)) if spares else pattern
        if taken := inbox.receive(channel, None):
            yield Delivery(taken.channel, taken.position, index)


class _Spares:
    """How many more messages fit each pattern than the receives still to come need of them."""

    def __init__(self, sends: Sequence[_Send], receives: Sequence[tuple[int, Channel]]) -> None:
        self._counts = Counter(pattern for send in sends for pattern in send.channel.patterns())
        for _, channel in receives:
            self._counts.subtract(channel.patterns())

    def choose(self, pattern: Channel, fitting: Iterator[Channel]) -> Channel:
        """For the next receive. If it has a choice, it takes what no later receive needs."""
        self._counts.update(pattern.patterns())
        chosen = next(fitting, None)
        if chosen is None:
            return pattern
        if pattern.source == ANY_SOURCE:
            chosen = next(filter(self._is_spare, chain([chosen], fitting)), chosen)
        self._counts.subtract(chosen.patterns())
        return chosen

    def _is_spare(self, channel: Channel) -> bool:
        return all(self._counts[pattern] > 0 for pattern in channel.patterns())
