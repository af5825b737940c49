from smpi_repro.bugs import collectives
from smpi_repro.evidence.replay import Replay
from smpi_repro.mpi.actions import COLLECTIVES


def a_collective_follows_bruck(replay: Replay) -> bool:
    """Any selector may pick that algorithm. Only a later collective can move its buffers."""
    called = [action.name for action in replay.case.traces[0].actions if action.name in COLLECTIVES]
    return replay.options.get("smpi/alltoall", "bruck") == "bruck" and "alltoall" in called[:-1]


def pads_a_reduction(replay: Replay) -> bool:
    """They ask for a larger buffer where they cannot deal the count out to the ranks."""
    counts, algorithm = collectives.values(replay, "allreduce", "count"), replay.options.algorithm
    is_uneven = any(count % replay.case.ranks for count in counts)
    if is_uneven and algorithm("allreduce") in ("rab1", "rab2", "automatic"):
        return True
    return algorithm("reduce") == "scatter_gather" and collectives.reduces_fewer_than_ranks(replay)
