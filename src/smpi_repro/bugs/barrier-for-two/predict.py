from smpi_repro.evidence.replay import Replay


def has_more_than_two_ranks(replay: Replay) -> bool:
    return replay.case.ranks > 2
