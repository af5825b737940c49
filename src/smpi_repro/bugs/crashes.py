"""What the known bugs that stop a replay predict. Each function tells whether the case fits."""

from __future__ import annotations

import re

from smpi_repro.bugs.predictions import Symptom
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import need
from smpi_repro.simgrid import log
from smpi_repro.simgrid.log import Complaint


def damages_memory(evidence: Evidence) -> bool:
    """How such a fault shows is chance, so its signal and its words tell nothing more."""
    shows = is_segfault(evidence) or log.corruption(evidence.log) is not None
    return shows and log.ranks_started(evidence.log)


def gets_past_loading(original: Evidence, variant: Evidence) -> bool:
    """The variant's ranks start, and the original's never did."""
    return not log.ranks_started(original.log) and log.ranks_started(variant.log)


def fails_on_a_route_at_the_start(symptom: Symptom) -> bool:
    """In a zone that computes its routes, or that has none yet to look up."""
    evidence = symptom.evidence
    if log.ranks_started(evidence.log):
        return False
    if complains(evidence, Complaint.ROUTE_NOT_COMPUTED):
        return _platform_has(evidence, rb"routing=.(Dijkstra|Floyd)")
    return is_segfault(evidence) and not _platform_has(evidence, rb"<route|<cluster")


def crashes_while_loading_a_router(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    while_loading = is_segfault(evidence) and not log.ranks_started(evidence.log)
    return while_loading and _platform_has(evidence, rb"<router|<cluster")


def misses_a_zone_after_another(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    if log.ranks_started(evidence.log) or not complains(evidence, Complaint.NOT_IN_A_MAP):
        return False
    return _platform_has(evidence, rb"(?s)(</(zone|AS)>|<cluster\b).*<(zone|AS|cluster)\b")


def links_to_the_outermost_cluster(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    is_bare = not _platform_has(evidence, rb"<(zone|AS)\b")
    return is_bare and complains(evidence, Complaint.NO_COMMON_PARENT)


def refuses_a_link_named_as_a_host(symptom: Symptom) -> bool:
    name = log.container_made_twice(symptom.evidence.log)
    inventory = need(symptom.evidence.inventory)
    return name in inventory.hosts and name in inventory.links


def connects_a_trace_to_a_sealed_link(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    return complains(evidence, Complaint.LINK_SEALED) and _platform_has(evidence, b"<trace_connect")


def has_no_route_within_a_torus_node(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    return complains(evidence, Complaint.NO_PATH_TO_ITSELF) and _platform_has(evidence, b"TORUS")


def crashes_on_a_route(symptom: Symptom) -> bool:
    """As it does when it is merely asked for that route."""
    evidence = symptom.evidence
    return segfaults_while_running(evidence) and bool(need(evidence.inventory).crashes_on)


def crashes_on_a_message_of_constant_delay(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    if evidence.is_from_solver or evidence.options.has_routes:
        return False
    return segfaults_while_running(evidence) and need(evidence.from_solver().execution).completed


def complains(evidence: Evidence, complaint: Complaint) -> bool:
    return log.complaint(evidence.log) is complaint


def is_segfault(evidence: Evidence) -> bool:
    return need(evidence.execution).signal == "SIGSEGV"


def segfaults_while_running(evidence: Evidence) -> bool:
    return is_segfault(evidence) and log.ranks_started(evidence.log)


def _platform_has(evidence: Evidence, pattern: bytes) -> bool:
    platform = need(evidence.case).platform
    return platform is not None and re.search(pattern, platform.text) is not None
