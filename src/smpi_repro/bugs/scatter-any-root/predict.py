from smpi_repro.bugs import collectives
from smpi_repro.evidence.replay import Replay


def scatters_from_a_later_rank(replay: Replay) -> bool:
    return any(collectives.values(replay, "scatter", "root"))
