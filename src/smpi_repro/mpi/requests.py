"""Which action completes which `isend` or `irecv`."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import cache, partial

from smpi_repro.mpi.actions import Action
from smpi_repro.mpi.channels import Channel, request_channel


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
        self._queues: dict[Channel, deque[int]] = defaultdict(deque)
        self._channel_of = cache(partial(request_channel, rank))

    def follow(self, index: int, action: Action) -> Sequence[int]:
        """Take the rank's next action, and return the requests that it completes."""
        if action.name == "waitall":
            completed = tuple(self.channels)
            self.channels.clear()
            self._queues.clear()
            return completed
        if action.name not in ("isend", "irecv", "wait"):
            return ()
        channel = self._channel_of(action)
        if channel is None:
            return ()
        queue = self._queues[channel]
        if action.name != "wait":
            self.channels[index] = channel
            queue.append(index)
            return ()
        if not queue:
            return ()
        request = queue.popleft()
        del self.channels[request]
        return (request,)

    def named_by(self, action: Action) -> int | None:
        """The request that a `wait` or a `test` would find now."""
        channel = self._channel_of(action)
        if channel is None or not self._queues[channel]:
            return None
        return self._queues[channel][0]

    def latest_channel(self) -> Channel | None:
        return next(reversed(self.channels.values()), None)

    def complete_latest(self) -> None:
        """What `wait` did before SimGrid 3.20, when it had no arguments."""
        _, channel = self.channels.popitem()
        self._queues[channel].pop()


def pending_after(rank: int, actions: Iterable[Action]) -> list[Channel]:
    """The channel of each request that these actions leave pending, oldest first."""
    pending = PendingRequests(rank)
    for index, action in enumerate(actions):
        pending.follow(index, action)
    return list(pending.channels.values())
