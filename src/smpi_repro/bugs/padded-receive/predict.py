from smpi_repro.evidence.replay import Replay


def some_rank_hands_over(replay: Replay) -> bool:
    """Ranks beyond a power of two hand their part to a neighbour first."""
    return replay.case.ranks.bit_count() != 1
