"""A case held against a release of SimGrid and its inventory of the platform."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from smpi_repro.base.errors import InputError, Problem, has_errors
from smpi_repro.case.reading import Problems
from smpi_repro.lint.arguments import check_arguments
from smpi_repro.lint.course import check_course
from smpi_repro.lint.placement import check_hosts, check_routes
from smpi_repro.lint.platform import check_platform
from smpi_repro.mpi.demand import Demand, measure_demand
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.inventory import Inventory, take_inventory
from smpi_repro.simgrid.options import Options

if TYPE_CHECKING:
    from smpi_repro.case.case import Case


@dataclass(frozen=True)
class Linted:
    problems: tuple[Problem, ...]
    inventory: Inventory | None
    demand: Demand | None  # None if the traces cannot be understood
    lacking: str | None  # why this release cannot replay the case


def lint(case: Case, build: Build) -> Linted:
    problems, refusals = Problems(), list[Problem]()
    calls = check_arguments(case, dialect.datatype_sizes(build), problems)
    demand = None
    # One bad line would also show as an unmatched message at its peer, which helps nobody.
    if calls is not None:
        check_course(case, build, calls, problems)
        polls = dialect.empty_receive_polls(build)
        demand = measure_demand(case.traces, case.hosts, calls, empty_receive_polls=polls)
    inventory = None
    in_platform = check_platform(case.platform, build) if case.platform else []
    try:
        # What SimGrid makes of a misread platform would only lead away from the cause.
        if case.platform and (case.manifest.verbatim or not has_errors(in_platform)):
            inventory = take_inventory(build, case.platform, demand.pairs if demand else ())
    except InputError as error:
        refusals += error.problems
    check_hosts(case, inventory, problems)
    if inventory and demand and Options(case.options_in_force).has_routes:
        check_routes(case, inventory, demand, problems)
    found = [*case.problems, *in_platform, *refusals, *problems]
    found.sort(key=lambda problem: (problem.file, problem.line or 0))
    return Linted(tuple(found), inventory, demand, _lacking_action(case, build))


def _lacking_action(case: Case, build: Build) -> str | None:
    for name in sorted({action.name for trace in case.traces for action in trace.distinct}):
        if reason := dialect.lacking_action(build, name):
            return reason
    return None
