"""What the known bugs that stop a replay predict. Each function tells whether the case fits."""

from __future__ import annotations

import re

from smpi_repro.bugs.predictions import Symptom
from smpi_repro.evidence.replay import Replay
from smpi_repro.simgrid import log
from smpi_repro.simgrid.log import Complaint


def damages_memory(replay: Replay) -> bool:
    """How such a fault shows is chance, so its signal and its words tell nothing more."""
    shows = is_segfault(replay) or log.corruption(replay.log) is not None
    return shows and log.ranks_started(replay.log)


def gets_past_loading(original: Replay, variant: Replay) -> bool:
    """The variant's ranks start, and the original's never did."""
    return not log.ranks_started(original.log) and log.ranks_started(variant.log)


def fails_on_a_route_at_the_start(symptom: Symptom) -> bool:
    """In a zone that computes its routes, or that has none yet to look up."""
    replay = symptom.replay
    if log.ranks_started(replay.log):
        return False
    if complains(replay, Complaint.ROUTE_NOT_COMPUTED):
        return _platform_has(replay, rb"routing=.(Dijkstra|Floyd)")
    return is_segfault(replay) and not _platform_has(replay, rb"<route|<cluster")


def crashes_while_loading_a_router(symptom: Symptom) -> bool:
    replay = symptom.replay
    while_loading = is_segfault(replay) and not log.ranks_started(replay.log)
    return while_loading and _platform_has(replay, rb"<router|<cluster")


def misses_a_zone_after_another(symptom: Symptom) -> bool:
    replay = symptom.replay
    if log.ranks_started(replay.log) or not complains(replay, Complaint.NOT_IN_A_MAP):
        return False
    return _platform_has(replay, rb"(?s)(</(zone|AS)>|<cluster\b).*<(zone|AS|cluster)\b")


def links_to_the_outermost_cluster(symptom: Symptom) -> bool:
    replay = symptom.replay
    is_bare = not _platform_has(replay, rb"<(zone|AS)\b")
    return is_bare and complains(replay, Complaint.NO_COMMON_PARENT)


def refuses_a_link_named_as_a_host(symptom: Symptom) -> bool:
    name = log.container_made_twice(symptom.replay.log)
    inventory = symptom.replay.inventory
    return name in inventory.hosts and name in inventory.links


def connects_a_trace_to_a_sealed_link(symptom: Symptom) -> bool:
    replay = symptom.replay
    return complains(replay, Complaint.LINK_SEALED) and _platform_has(replay, b"<trace_connect")


def has_no_route_within_a_torus_node(symptom: Symptom) -> bool:
    replay = symptom.replay
    return complains(replay, Complaint.NO_PATH_TO_ITSELF) and _platform_has(replay, b"TORUS")


def crashes_on_a_route(symptom: Symptom) -> bool:
    """As it does when it is merely asked for that route."""
    replay = symptom.replay
    return segfaults_while_running(replay) and bool(replay.inventory.crashes_on)


def crashes_on_a_message_of_constant_delay(symptom: Symptom) -> bool:
    replay = symptom.replay
    if replay.tracer == "solver" or replay.options.has_routes:
        return False
    return segfaults_while_running(replay) and replay.solver.execution.completed


def complains(replay: Replay, complaint: Complaint) -> bool:
    return log.complaint(replay.log) is complaint


def is_segfault(replay: Replay) -> bool:
    return replay.execution.signal == "SIGSEGV"


def segfaults_while_running(replay: Replay) -> bool:
    return is_segfault(replay) and log.ranks_started(replay.log)


def _platform_has(replay: Replay, pattern: bytes) -> bool:
    platform = replay.case.platform
    return platform is not None and re.search(pattern, platform.text) is not None
