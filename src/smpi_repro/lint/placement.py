"""Ranks on the platform: their hosts exist, and there are routes between those that talk."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from smpi_repro.base.errors import counted, excerpt, suggestion
from smpi_repro.case import limits
from smpi_repro.case.reading import Problems
from smpi_repro.lint.demand import Demand
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.simgrid.inventory import Inventory

if TYPE_CHECKING:
    from smpi_repro.case.model import Case


def check_hosts(case: Case, inventory: Inventory | None, problems: Problems) -> None:
    file = case.shown(case.manifest.hostfile)
    if 0 < len(case.slots) < case.ranks:
        message = (
            f"{counted(len(case.slots), 'slot')} for {case.ranks} ranks, so the hostfile wraps around and ranks "
            "share hosts; if that is meant, list every rank's host"
        )
        problems.add("short hostfile", file, case.slots[-1].line, message, "warning")
    if inventory is None:
        return
    unknown = (slot for slot in dict.fromkeys(case.slots) if slot.host not in inventory.hosts)
    used = {slot.line for slot in case.slots[: case.ranks or None]}
    for count, slot in enumerate(unknown):
        remedy = f"its hosts include {', '.join(map(excerpt, list(inventory.hosts)[:3]))}"
        if count < limits.PROBLEMS_OF_A_KIND and len(inventory.hosts) < 5000:
            remedy = suggestion(slot.host, inventory.hosts, remedy)
        message = f"unknown host {excerpt(slot.host)}: the platform has none of that name; {remedy}"
        problems.add(
            "unknown host", file, slot.line, message, "error" if slot.line in used else "warning"
        )


def check_routes(case: Case, inventory: Inventory, demand: Demand, problems: Problems) -> None:
    missing = [
        pair
        for pair, links in inventory.routes.items()
        if links is None and inventory.hosts.keys() >= {*pair}
    ]
    for pair in missing:
        cause = f"no route from host {excerpt(pair[0])} to host {excerpt(pair[1])}"
        remedy = f"add a <route> to {case.manifest.platform}"
        if pair in demand.messages:
            rank, index = demand.messages[pair]
            trace = case.traces[rank]
            problems.add(
                "no route",
                trace.file,
                trace.lines[index],
                f"{cause}, which this message needs; {remedy}",
            )
    unsure = [
        pair
        for pair in missing
        if pair not in demand.messages and pair[::-1] not in demand.messages
    ]
    if unsure:
        # Which pairs talk is the algorithm's choice, unless all do or some host is cut off.
        certain = "alltoall" in demand.actions or not _connected(inventory, set(case.hosts))
        trace = next(
            each
            for each in case.traces
            if any(action.name in COLLECTIVES for action in each.actions)
        )
        line = next(
            line
            for action, line in zip(trace.actions, trace.lines, strict=True)
            if action.name in COLLECTIVES
        )
        message = (
            f"no route from host {excerpt(unsure[0][0])} to host {excerpt(unsure[0][1])}, which the collectives "
            f"{'need' if certain else 'may need'}; add a <route> to {case.manifest.platform}"
        )
        problems.add("no route", trace.file, line, message, "error" if certain else "warning")


def _connected(inventory: Inventory, hosts: set[str]) -> bool:
    neighbours = defaultdict(set)
    for (source, destination), links in inventory.routes.items():
        if links is not None:
            neighbours[source].add(destination)
            neighbours[destination].add(source)
    reached, frontier = set(), {min(hosts)}
    while frontier:
        reached |= frontier
        frontier = {other for host in frontier for other in neighbours[host]} - reached
    return reached >= hosts
