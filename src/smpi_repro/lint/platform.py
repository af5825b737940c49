"""The platform: SimGrid reads it as meant, and it has the ranks' hosts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from smpi_repro.base.errors import Problem, Severity, counted, excerpt, suggestion
from smpi_repro.case import limits
from smpi_repro.case.platform import Platform
from smpi_repro.case.reading import Problems
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.inventory import Inventory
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
        remedy = f"write one of its hosts here, such as {some_hosts}"
        if reported < limits.PROBLEMS_OF_A_KIND and len(inventory.hosts) < _SUGGEST_AMONG:
            remedy = suggestion(slot.host, inventory.hosts, remedy)
        message = f"unknown host {excerpt(slot.host)}: the platform has none of that name; {remedy}"
        severity: Severity = "error" if slot.line in used_lines else "warning"
        problems.add("unknown host", file, slot.line, message, severity)
