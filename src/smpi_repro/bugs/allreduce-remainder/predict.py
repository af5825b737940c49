from smpi_repro.bugs import collectives
from smpi_repro.evidence.replay import Replay

_SEGMENT = 4096  # elements


def leaves_a_part_of_a_segment(replay: Replay) -> bool:
    counts = collectives.values(replay, "allreduce", "count")
    return any(count > _SEGMENT and count % _SEGMENT for count in counts)
