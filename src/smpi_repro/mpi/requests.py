"""Which action completes which `isend` or `irecv`."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Generic, TypeVar

from smpi_repro.mpi.actions import Action
from smpi_repro.mpi.channels import Channel, request_channel

T = TypeVar("T")


class RequestStore(Generic[T]):
    """Where SimGrid's replayer keeps one rank's requests: a queue for each channel."""

    def __init__(self) -> None:
        self.queues: dict[Channel, deque[T]] = {}  # none is empty

    def keep(self, channel: Channel, request: T) -> None:
        self.queues.setdefault(channel, deque()).append(request)

    def take(self, channel: Channel, *, latest: bool = False) -> T:
        """The oldest, as `wait` and `test` do."""
        queue = self.queues[channel]
        if len(queue) == 1:
            del self.queues[channel]
        return queue.pop() if latest else queue.popleft()

    def take_all(self) -> list[T]:
        """As `waitall` does, whichever requests the program named."""
        requests = [request for queue in self.queues.values() for request in queue]
        self.queues.clear()
        return requests


class PendingRequests:
    """One rank's requests, each known by the index of the action that started it.

    As in SimGrid's replayer, `wait` completes the oldest request on its channel, and `waitall`
    every one. `test` completes none: even when it succeeds, it leaves a request for a `wait`.

    >>> pending = PendingRequests(rank=0)
    >>> pending.follow(0, Action("isend", ("1", "7", "100")))
    ()
    >>> pending.follow(1, Action("wait", ("0", "1", "7")))
    (0,)
    """

    def __init__(self, rank: int) -> None:
        self.channels: dict[int, Channel] = {}  # of each pending request, oldest first
        self._store: RequestStore[int] = RequestStore()
        self._channel_of = cache(partial(request_channel, rank))

    def follow(self, index: int, action: Action) -> Sequence[int]:
        """Take the rank's next action, and return the requests that it completes."""
        if action.name == "waitall":
            self.channels.clear()
            return tuple(sorted(self._store.take_all()))
        if action.name not in ("isend", "irecv", "wait"):
            return ()
        channel = self._channel_of(action)
        if channel is None:
            return ()
        if action.name != "wait":
            self.channels[index] = channel
            self._store.keep(channel, index)
            return ()
        if channel not in self._store.queues:
            return ()
        request = self._store.take(channel)
        del self.channels[request]
        return (request,)

    def named_by(self, action: Action) -> int | None:
        """The request that a `wait` or a `test` would find now."""
        channel = self._channel_of(action)
        if channel is None or channel not in self._store.queues:
            return None
        return self._store.queues[channel][0]

    def latest_channel(self) -> Channel | None:
        return next(reversed(self.channels.values()), None)

    def complete_latest(self) -> None:
        """What `wait` did before SimGrid 3.20, when it had no arguments."""
        _, channel = self.channels.popitem()
        self._store.take(channel, latest=True)


def pending_after(rank: int, actions: Iterable[Action]) -> list[Channel]:
    """The channel of each request that these actions leave pending, oldest first."""
    pending = PendingRequests(rank)
    for index, action in enumerate(actions):
        pending.follow(index, action)
    return list(pending.channels.values())
