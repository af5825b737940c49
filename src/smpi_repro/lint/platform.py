"""The platform: SimGrid reads it as meant, and it has the ranks' hosts and their routes."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from smpi_repro.base.errors import Problem, Severity, counted, excerpt, suggestion
from smpi_repro.case import limits
from smpi_repro.case.platform import Platform
from smpi_repro.case.reading import Problems
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.mpi.demand import Demand, HostPair
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.inventory import Inventory
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.profiles import parse_profile

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

_SUGGEST_AMONG = 5000  # hosts; with more, finding the nearest name is too slow


def check_platform(platform: Platform, build: Build) -> list[Problem]:
    """What this release would misread or ignore in it and its profiles."""
    in_profiles = Problems()
    for source in platform.profile_sources:
        parse_profile(source, build, in_profiles)
    unfixed = Problems()
    for fix, ignored in platform.ignored_until_fixed.items():
        for line, cause, remedy in () if fix in build.fixes else ignored:
            unfixed.add("ignored", platform.file, line, f"{cause}; {remedy}", "warning")
    return [*platform.problems, *unfixed, *in_profiles]


def check_hosts(case: Case, inventory: Inventory | None, problems: Problems) -> None:
    file = case.shown(case.manifest.hostfile)
    if 0 < len(case.slots) < case.ranks:
        message = (
            f"{counted(len(case.slots), 'slot')} for {case.ranks} ranks, so the hostfile wraps "
            "around and ranks share hosts; if that is meant, list every rank's host"
        )
        problems.add("short hostfile", file, case.slots[-1].line, message, "warning")
    if inventory is None:
        return
    unknown = [slot for slot in dict.fromkeys(case.slots) if slot.host not in inventory.hosts]
    used_slots = case.slots[: case.ranks] if case.ranks else case.slots
    used_lines = {slot.line for slot in used_slots}
    some_hosts = ", ".join(map(excerpt, list(inventory.hosts)[:3]))
    for reported, slot in enumerate(unknown):
        remedy = f"its hosts include {some_hosts}"
        if reported < limits.PROBLEMS_OF_A_KIND and len(inventory.hosts) < _SUGGEST_AMONG:
            remedy = suggestion(slot.host, inventory.hosts, remedy)
        message = f"unknown host {excerpt(slot.host)}: the platform has none of that name; {remedy}"
        severity: Severity = "error" if slot.line in used_lines else "warning"
        problems.add("unknown host", file, slot.line, message, severity)


def check_routes(case: Case, inventory: Inventory, demand: Demand, problems: Problems) -> None:
    only_for_collectives = []
    for (source, destination), links in inventory.routes.items():
        # An unknown host is reported as such.
        if links is not None or source not in inventory.hosts or destination not in inventory.hosts:
            continue
        pair = source, destination
        if pair in inventory.crashes_on:
            continue  # that is SimGrid's fault, and the replay will show it
        if pair in demand.messages:
            rank, index = demand.messages[pair]
            trace = case.traces[rank]
            message = _no_route(case, pair, "this message needs")
            problems.add("no route", trace.file, trace.lines[index], message)
        elif (destination, source) not in demand.messages:
            only_for_collectives.append(pair)
    if not only_for_collectives:
        return
    # Which pairs talk is the algorithm's choice, unless all do or some host is cut off.
    certain = "alltoall" in demand.actions or not _connected(inventory, set(case.hosts))
    need = "the collectives need" if certain else "the collectives may need"
    message = _no_route(case, only_for_collectives[0], need)
    problems.add("no route", *_first_collective(case), message, "error" if certain else "warning")


def _no_route(case: Case, pair: HostPair, need: str) -> str:
    source, destination = pair
    remedy = f"add a <route> to {case.manifest.platform}"
    if case.platform and not Options(case.platform.config).has_routes:
        remedy = (
            "smpirun overrides the platform's Constant network model, "
            "so pass --cfg network/model:Constant --cfg host/model:default"
        )
    return (
        f"no route from host {excerpt(source)} to host {excerpt(destination)}, which {need}; "
        f"{remedy}"
    )


def _first_collective(case: Case) -> tuple[str, int]:
    """Its file and line."""
    return next(
        (trace.file, line)
        for trace in case.traces
        for action, line in zip(trace.actions, trace.lines, strict=True)
        if action.name in COLLECTIVES
    )


def _connected(inventory: Inventory, hosts: set[str]) -> bool:
    """Whether a chain of routes, taken in either direction, joins all these hosts."""
    neighbours = defaultdict(set)
    for (source, destination), links in inventory.routes.items():
        if links is not None:
            neighbours[source].add(destination)
            neighbours[destination].add(source)
    reached: set[str] = set()
    frontier = {min(hosts)}
    while frontier:
        reached |= frontier
        frontier = {neighbour for host in frontier for neighbour in neighbours[host]} - reached
    return reached >= hosts
