"""What the known bugs that stop a replay predict. Each function tells whether the case fits."""

from __future__ import annotations

import re

from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import need
from smpi_repro.judge.predictions import Symptom
from smpi_repro.mpi.actions import COLLECTIVES, integer
from smpi_repro.simgrid import log
from smpi_repro.simgrid.log import Complaint

# The selectors and algorithms that call Comm::init_smp. `automatic` tries every algorithm.
_KNOWS_ABOUT_HOSTS = re.compile(
    r"mpich|impi|automatic|mvapich2.*|.*smp.*|loosely_lr", re.IGNORECASE
)


def damages_memory(evidence: Evidence) -> bool:
    """How such a fault shows is chance, so its signal and its words tell nothing more."""
    shows = _is_segfault(evidence) or log.corruption(evidence.log) is not None
    return shows and log.ranks_started(evidence.log)


def fails_on_a_route_at_the_start(symptom: Symptom) -> bool:
    """In a zone that computes its routes, or that has none yet to look up."""
    evidence = symptom.evidence
    if log.ranks_started(evidence.log):
        return False
    if _complains(evidence, Complaint.ROUTE_NOT_COMPUTED):
        return _platform_has(evidence, rb"routing=.(Dijkstra|Floyd)")
    return _is_segfault(evidence) and not _platform_has(evidence, rb"<route|<cluster")


def crashes_while_loading_a_router(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    while_loading = _is_segfault(evidence) and not log.ranks_started(evidence.log)
    return while_loading and _platform_has(evidence, rb"<router|<cluster")


def misses_a_zone_after_another(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    if log.ranks_started(evidence.log) or not _complains(evidence, Complaint.NOT_IN_A_MAP):
        return False
    return _platform_has(evidence, rb"(?s)</(zone|AS)>.*<(zone|AS|cluster)\b")


def links_to_the_outermost_cluster(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    is_bare = not _platform_has(evidence, rb"<(zone|AS)\b")
    return is_bare and _complains(evidence, Complaint.NO_COMMON_PARENT)


def refuses_a_link_named_as_a_host(symptom: Symptom) -> bool:
    name = log.container_made_twice(symptom.evidence.log)
    inventory = need(symptom.evidence.inventory)
    return name in inventory.hosts and name in inventory.links


def connects_a_trace_to_a_sealed_link(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    return _complains(evidence, Complaint.LINK_SEALED) and _platform_has(
        evidence, b"<trace_connect"
    )


def has_no_route_within_a_torus_node(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    return _complains(evidence, Complaint.NO_PATH_TO_ITSELF) and _platform_has(evidence, b"TORUS")


def damages_memory_while_grouping_by_host(symptom: Symptom) -> bool:
    algorithms = _algorithms(symptom.evidence)
    return damages_memory(symptom.evidence) and any(map(_KNOWS_ABOUT_HOSTS.fullmatch, algorithms))


def damages_memory_after_bruck(symptom: Symptom) -> bool:
    """Any selector may pick that algorithm. Only a later collective can move its buffers."""
    evidence = symptom.evidence
    called = [action.name for action in need(evidence.case).traces[0].actions]
    collectives = [name for name in called if name in COLLECTIVES]
    may_be_bruck = evidence.options.get("smpi/alltoall", "bruck") == "bruck"
    return may_be_bruck and "alltoall" in collectives[:-1] and damages_memory(evidence)


def selects_pairs_for_an_alltoallv(symptom: Symptom) -> bool:
    """Asked for by name, that algorithm is right to refuse."""
    evidence = symptom.evidence
    is_selected = _algorithm(evidence, "alltoallv") == "ompi"
    return is_selected and _complains(evidence, Complaint.ALLTOALLV_NOT_A_POWER_OF_TWO)


def puts_through_a_null_window(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    is_one_sided = _algorithm(evidence, "alltoall") in ("pair_rma", "automatic")
    return is_one_sided and _is_segfault(evidence) and log.ranks_started(evidence.log)


def runs_the_barrier_for_two_on_more(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    is_chosen = _algorithm(evidence, "barrier") in ("ompi_two_procs", "automatic")
    return is_chosen and need(evidence.case).ranks > 2


def scatters_from_a_later_rank(symptom: Symptom) -> bool:
    case, algorithm = need(symptom.evidence.case), _algorithm(symptom.evidence, "scatter")
    scatters = [action for action in case.traces[0].distinct if action.name == "scatter"]
    has_later_root = any(integer(action.fields(), "root") for action in scatters)
    return has_later_root and algorithm in ("ompi", "ompi_linear_nb", "automatic")


def probes_for_the_first_to_arrive(symptom: Symptom) -> bool:
    evidence = symptom.evidence
    probes = any(name.startswith(("arrival_", "automatic")) for name in _algorithms(evidence))
    return probes and _complains(evidence, Complaint.BOUND_NOT_SUPPORTED)


def _algorithms(evidence: Evidence) -> list[str]:
    """Of the collectives that the case calls."""
    called = {action.name for action in need(evidence.case).traces[0].distinct} & COLLECTIVES
    return [
        _algorithm(evidence, name.replace("reducescatter", "reduce_scatter")) for name in called
    ]


def _algorithm(evidence: Evidence, collective: str) -> str:
    selector = evidence.options.get("smpi/coll-selector", "default")
    return evidence.options.get(f"smpi/{collective}", selector)


def _complains(evidence: Evidence, complaint: Complaint) -> bool:
    return log.complaint(evidence.log) is complaint


def _is_segfault(evidence: Evidence) -> bool:
    return need(evidence.execution).signal == "SIGSEGV"


def _platform_has(evidence: Evidence, pattern: bytes) -> bool:
    platform = need(evidence.case).platform
    return platform is not None and re.search(pattern, platform.text) is not None
