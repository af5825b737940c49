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

    def as_arguments(self) -> tuple[str, ...]:
        """Those of a `wait` or a `test`."""
        return str(self.source), str(self.destination), str(self.tag)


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
        return _as_written(action)
    return None


def _as_written(action: Action) -> Channel:
    fields = action.fields()
    return Channel(
        source=integer(fields, "src", UNDEFINED_PEER),
        destination=integer(fields, "dst", UNDEFINED_PEER),
        tag=integer(fields, "tag"),
    )
