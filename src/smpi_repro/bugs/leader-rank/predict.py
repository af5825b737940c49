from collections import Counter

from smpi_repro.evidence.replay import Replay


def hosts_have_unequal_shares(replay: Replay) -> bool:
    return len(set(Counter(replay.case.hosts).values())) > 1
