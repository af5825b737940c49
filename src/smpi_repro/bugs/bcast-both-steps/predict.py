from smpi_repro.evidence.replay import Replay


def ranks_share_a_host(replay: Replay) -> bool:
    return len(set(replay.case.hosts)) < len(replay.case.hosts)
