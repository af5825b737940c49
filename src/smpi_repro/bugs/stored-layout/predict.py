from smpi_repro.bugs import collectives
from smpi_repro.bugs.cures import without_detached_sends
from smpi_repro.bugs.signs import Symptom
from smpi_repro.evidence.replay import Replay


def fills_hosts_in_blocks(replay: Replay) -> bool:
    hosts = list(replay.case.hosts)
    return hosts == sorted(hosts, key=hosts.index)


def fails_alike_without_detached_sends(symptom: Symptom) -> bool:
    """The cure has to do without them, so that alone must change nothing."""
    variant = symptom.replay.of_case(without_detached_sends(symptom.replay.case))
    return collectives.fails_alike(symptom.replay, variant)
