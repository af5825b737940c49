"""What a blocked rank waits for, in words."""

from __future__ import annotations

from smpi_repro.mpi.actions import ANY_SOURCE, COLLECTIVES, RankTrace
from smpi_repro.mpi.channels import Channel, receive_channel, request_channel, send_channel
from smpi_repro.mpi.requests import pending_after

_CHANNELS_SHOWN = 4


def describe_wait(rank: int, trace: RankTrace, finished: int) -> str | None:
    """For a rank that has finished this many actions. None if it has nothing left to wait for.

    For example: "rank 0 waits for a message from rank 1 with tag 7 (rank-0.txt:3: recv 1 7 8)".
    """
    if finished < len(trace.actions):
        place = f"{trace.file}:{trace.lines[finished]}: {trace.actions[finished]}"
        return f"rank {rank} waits for {_awaited(rank, trace, finished)} ({place})"
    # After the last action, the replayer waits for every request that is still pending.
    if pending := _pending(rank, trace, finished):
        return f"rank {rank} waits for {pending} (at the end of {trace.file})"
    return None


def _awaited(rank: int, trace: RankTrace, index: int) -> str:
    action = trace.actions[index]
    if action.name in COLLECTIVES:
        return f"the other ranks to join its {action.name}"
    if action.name == "waitall":
        return _pending(rank, trace, index)
    channel = None
    if action.name == "send":
        channel = send_channel(rank, action)
    elif action.name in ("recv", "irecv"):  # an irecv blocks while it probes for its size
        channel = receive_channel(rank, action)
    elif action.name == "wait":
        channel = request_channel(rank, action)
    return _message(rank, channel) if channel else f"its {action.name} to end"


def _pending(rank: int, trace: RankTrace, finished: int) -> str:
    channels = list(dict.fromkeys(pending_after(rank, trace.actions[:finished])))
    return " or ".join(_message(rank, channel) for channel in channels[:_CHANNELS_SHOWN])


def _message(rank: int, channel: Channel) -> str:
    if channel.destination != rank:
        return f"rank {channel.destination} to receive its message with tag {channel.tag}"
    sender = "any rank" if channel.source == ANY_SOURCE else f"rank {channel.source}"
    return f"a message from {sender} with tag {channel.tag}"
