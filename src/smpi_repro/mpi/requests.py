"""Which action finds which `isend` or `irecv`, as in SimGrid's replayer, quirks and all."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from smpi_repro.mpi.messages import Channel
from smpi_repro.mpi.rules import ReplayRules

T = TypeVar("T")

_NO_RANK = -2  # where a successful `test` files a request that had no real peer


class Null(NamedTuple):
    """What a successful `test` leaves. It takes the next `wait` or `test` on its channel."""

    test: int  # its index


class Requests(Generic[T]):
    """One rank's pending requests: a queue for each channel.

    A `wait` takes the oldest. So does a `test`, which then puts it back last, or a null for it.

    >>> requests, channel = Requests(ReplayRules()), Channel(0, 1, 7)
    >>> requests.put(channel, "first"), requests.put(channel, "second"), requests.take(channel)
    (None, None, 'first')
    """

    def __init__(self, rules: ReplayRules, on_forgotten: Callable[[T], None] | None = None) -> None:
        self.queues: dict[Channel, deque[T | Null]] = {}  # none is empty
        self._keeps_many = rules.queues_requests
        self._on_forgotten = on_forgotten

    def put(self, channel: Channel, request: T | Null) -> None:
        if channel not in self.queues:
            self.queues[channel] = deque([request])
        elif self._keeps_many:
            self.queues[channel].append(request)
        else:
            self._forget(request)

    def put_null(self, channel: Channel, test: int) -> None:
        source, destination = (peer if peer >= 0 else _NO_RANK for peer in channel[:2])
        self.put(Channel(source, destination, channel.tag), Null(test))

    def take(self, channel: Channel) -> T | Null | None:
        queue = self.queues.get(channel)
        if queue is None:
            return None
        if not self._keeps_many and isinstance(queue[0], Null):
            return queue[0]  # such a release never removes it
        if len(queue) == 1:
            del self.queues[channel]
        return queue.popleft()

    def take_all(self) -> list[T]:
        """As `waitall` does, whichever requests the program named."""
        queues, self.queues = self.queues.values(), {}
        return [request for queue in queues for request in queue if not isinstance(request, Null)]

    def end_trace(self) -> None:
        """SimGrid then waits only for the last request on each channel."""
        for queue in self.queues.values():
            while len(queue) > 1:
                self._forget(queue.popleft())

    def _forget(self, request: T | Null) -> None:
        if self._on_forgotten and not isinstance(request, Null):
            self._on_forgotten(request)
