from smpi_repro.bugs import collectives
from smpi_repro.evidence.replay import Replay


def has_a_host_for_each_rank(replay: Replay) -> bool:
    return len(set(replay.case.hosts)) == len(replay.case.hosts)


def may_run_smp_linear(replay: Replay) -> bool:
    """Also as a step of another collective."""
    return collectives.may_run(replay, "bcast", ["SMP_linear"])
