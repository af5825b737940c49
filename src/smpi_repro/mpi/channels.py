"""The source, destination and tag that an action names.

These functions also take actions that lint has not seen, or would refuse.
"""

from __future__ import annotations

from typing import NamedTuple

from smpi_repro.mpi.actions import (
    ANY_SOURCE,
    ANY_TAG,
    PROC_NULL,
    RECEIVES,
    SENDS,
    UNDEFINED_PEER,
    Action,
    integer,
)

# SimGrid files a request under its peers' process ids less one. That is a real peer's rank, but it
# also takes one off MPI's constants: `wait -556 1 0` finds rank 1's `irecv -555 0 8`.
PEER_IN_A_WAIT = {ANY_SOURCE: ANY_SOURCE - 1, PROC_NULL: PROC_NULL - 1}
_PEER_MEANT = {
    **dict.fromkeys(PEER_IN_A_WAIT, UNDEFINED_PEER),
    **{written: peer for peer, written in PEER_IN_A_WAIT.items()},
}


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

    def as_arguments(self) -> tuple[str, ...]:
        """Those of a `wait` or a `test`."""
        source, destination = (PEER_IN_A_WAIT.get(peer, peer) for peer in self[:2])
        return str(source), str(destination), str(self.tag)


def send_channel(rank: int, action: Action) -> Channel | None:
    """For rank 0, `send 1 7 100` gives Channel(0, 1, 7). A `sendRecv` has tag 0."""
    if action.name not in SENDS:
        return None
    return _as_written(action)._replace(source=rank)


def receive_channel(rank: int, action: Action) -> Channel | None:
    """For rank 1, `recv 0 7 100` gives Channel(0, 1, 7). A `sendRecv` has tag 0."""
    if action.name not in RECEIVES:
        return None
    return _as_written(action)._replace(destination=rank)


def request_channel(rank: int, action: Action) -> Channel | None:
    """The channel of the request that an action starts, tests or waits for."""
    if action.name == "isend":
        return send_channel(rank, action)
    if action.name == "irecv":
        return receive_channel(rank, action)
    if action.name in ("wait", "test") and len(action.args) >= 3:
        written = _as_written(action)
        source, destination = (_PEER_MEANT.get(peer, peer) for peer in written[:2])
        return Channel(source, destination, written.tag)
    return None


def _as_written(action: Action) -> Channel:
    fields = action.fields()
    return Channel(
        source=integer(fields, "src", UNDEFINED_PEER),
        destination=integer(fields, "dst", UNDEFINED_PEER),
        tag=integer(fields, "tag"),
    )
