"""The two ends of a message, and which receive takes which send."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from smpi_repro.mpi.actions import ANY_SOURCE, ANY_TAG, PROC_NULL

T = TypeVar("T")


class Channel(NamedTuple):
    """Messages on one channel are received in the order in which they were sent."""

    source: int
    destination: int
    tag: int

    @property
    def is_wildcard(self) -> bool:
        return self.source == ANY_SOURCE or self.tag == ANY_TAG

    @property
    def is_null(self) -> bool:
        """Whether one end is MPI_PROC_NULL, so that nothing travels."""
        return PROC_NULL in (self.source, self.destination)

    def patterns(self) -> set[Channel]:
        """The channels of the receives that would take any message on this one."""
        # MPI_ANY_TAG leaves negative tags alone, as collectives use those.
        tags = (self.tag, ANY_TAG) if self.tag >= 0 else (self.tag,)
        sources = self.source, ANY_SOURCE
        return {Channel(source, self.destination, tag) for source in sources for tag in tags}


class End(NamedTuple):
    """The sending or the receiving end of a message."""

    channel: Channel
    is_send: bool
    size: int  # bytes sent or accepted
    datatype: int
    probes: bool = False  # a receive that polls until its message is there, and takes any size
    is_collective: bool = False

    @property
    def peer(self) -> int:
        return self.channel.destination if self.is_send else self.channel.source


class Inbox(Generic[T]):
    """The sends to one rank, and its receives, that have no match yet.

    As in SimGrid's mailboxes, each newcomer takes the oldest counterpart that fits.

    >>> inbox = Inbox(wildcards=[Channel(-555, 0, 7)])
    >>> inbox.send(Channel(2, 0, 7), "from 2"), inbox.send(Channel(1, 0, 7), "from 1")
    (None, None)
    >>> inbox.receive(Channel(-555, 0, 7), "from any")
    'from 2'
    """

    def __init__(self, wildcards: Iterable[Channel] = ()) -> None:
        """`wildcards` are the channels of all the receives to come that have one."""
        self._wildcards = frozenset(wildcards)
        self._arrivals = count()
        # By order of arrival. A send is under every pattern that it fits.
        self._sends: dict[Channel, OrderedDict[int, tuple[Channel, T]]] = defaultdict(OrderedDict)
        self._receives: dict[Channel, OrderedDict[int, T]] = defaultdict(OrderedDict)

    def send(self, channel: Channel, send: T) -> T | None:
        """The receive that takes it. If there is none, the send stays."""
        patterns = self._patterns(channel)
        oldest = None
        for pattern in patterns:
            if receives := self._receives.get(pattern):
                first = next(iter(receives)), pattern
                oldest = min(oldest, first) if oldest else first
        if oldest:
            return _remove(self._receives, *oldest)
        arrival = next(self._arrivals)
        for pattern in patterns:
            self._sends[pattern][arrival] = channel, send
        return None

    def receive(self, pattern: Channel, receive: T) -> T | None:
        """The send that it takes. If there is none, the receive stays."""
        if pattern not in self._sends:
            self._receives[pattern][next(self._arrivals)] = receive
            return None
        arrival, (channel, send) = next(iter(self._sends[pattern].items()))
        for fitting in self._patterns(channel):
            _remove(self._sends, arrival, fitting)
        return send

    def channels_fitting(self, pattern: Channel) -> Iterator[Channel]:
        """That of each send that a receive could take, oldest first."""
        if pattern in self._sends:
            yield from (channel for channel, _ in self._sends[pattern].values())

    def unreceived(self) -> Iterator[T]:
        for pattern, sends in self._sends.items():
            yield from (send for channel, send in sends.values() if channel == pattern)

    def _patterns(self, channel: Channel) -> Sequence[Channel]:
        if not self._wildcards:
            return (channel,)
        return [each for each in channel.patterns() if each == channel or each in self._wildcards]


def _remove(queues: dict[Channel, OrderedDict[int, T]], arrival: int, pattern: Channel) -> T:
    queue = queues[pattern]
    if len(queue) == 1:
        del queues[pattern]
    return queue.pop(arrival)
