"""Hosts and links that were in use, and whose usage the trace leaves out."""

from __future__ import annotations

from collections.abc import Set

from smpi_repro.evidence.capacity import HOST, KINDS, LINK, ResourceKind
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.invariants.finding import Tally
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.simgrid.options import Model
from smpi_repro.simgrid.replayer import NO_LINK_LOAD


def no_usage(evidence: Evidence, noun: str) -> str:
    if (
        noun == LINK.noun
        and evidence.options.model is Model.NS_3
        and not evidence.writer.is_foreign
    ):
        return NO_LINK_LOAD
    return f"the trace shows no {noun} in use{_remedy(evidence)}"


def usage_left_out(evidence: Evidence) -> list[ResourceKind]:
    """If the trace shows nothing at all in use, the kinds of resource that it should."""
    demand, trace = evidence.known_demand, evidence.paje
    usage = (batch for kind in KINDS for batch in trace.batches("variables", kind.usage))
    if any(batch.value.any() for batch in usage):
        return []
    if demand is None:
        # Whoever gives a platform with a trace asks about its capacities.
        return list(KINDS) if evidence.known_inventory else []
    kinds = [HOST] if _computing_hosts(evidence) else []
    sends = demand.messages or (demand.actions & COLLECTIVES and len(demand.ranks) > 1)
    if sends and evidence.options.has_routes:
        kinds.append(LINK)
    return kinds


def tally_untraced(evidence: Evidence, kind: ResourceKind, traced: Set[str], tally: Tally) -> None:
    if kind is LINK:
        _tally_links(evidence, traced, tally)
        return
    reason = f"its ranks compute, and the trace has no speed_used for it{_remedy(evidence)}"
    for host in _computing_hosts(evidence):
        if host not in traced:
            tally.is_blind_to(host, reason)


def _remedy(evidence: Evidence) -> str:
    if evidence.writer.has_usage or not evidence.is_from_simgrid:
        return ""
    return "; trace with --cfg=tracing/uncategorized:yes"


def _computing_hosts(evidence: Evidence) -> list[str]:
    demand = evidence.known_demand
    if demand is None or not evidence.options.simulates_computation:
        return []
    return list(dict.fromkeys(rank.host for rank in demand.ranks if rank.flops))


def _tally_links(evidence: Evidence, traced: Set[str], tally: Tally) -> None:
    demand, inventory = evidence.known_demand, evidence.known_inventory
    if inventory is None or not evidence.options.has_routes:
        return
    if demand is None:
        used = set[str]()
        maybe_used = set() if evidence.writer.lists_idle_resources else set(inventory.links)
    else:
        used = {link for pair in demand.loaded for link in inventory.routes.get(pair) or ()}
        maybe_used = {link for route in inventory.routes.values() for link in route or ()}
    # A link with a container and no usage was idle.
    containers = {container.name for container in evidence.paje.hierarchy.containers}
    lack = f"the trace has no usage for it{_remedy(evidence)}"
    for name in sorted((used | (maybe_used - containers)) - traced):
        if name not in inventory.links or inventory.links[name].fatpipe:
            continue
        if name in used:
            tally.is_blind_to(name, f"messages cross it, and {lack}")
        else:
            tally.lacks_evidence(name, f"messages may cross it, and {lack}")
