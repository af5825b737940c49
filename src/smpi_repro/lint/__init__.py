"""A case held against a release of SimGrid and its inventory of the platform."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from smpi_repro.base.errors import InputError, Problem, Unchecked, has_errors
from smpi_repro.base.records import record
from smpi_repro.case.reading import Problems
from smpi_repro.lint.arguments import check_arguments
from smpi_repro.lint.collectives import check_collectives
from smpi_repro.lint.deadlocks import report_deadlock
from smpi_repro.lint.dry_run.orders import try_orders
from smpi_repro.lint.findings import Findings
from smpi_repro.lint.messages import report_messages, report_waits
from smpi_repro.lint.options import check_options
from smpi_repro.lint.platform import check_hosts, check_platform
from smpi_repro.lint.routes import check_routes, ways_back
from smpi_repro.mpi.demand import Demand, measure_demand
from smpi_repro.mpi.graph import Graph
from smpi_repro.simgrid import behaviour, dialect
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.inventory import Inventory, take_inventory
from smpi_repro.simgrid.options import Options

if TYPE_CHECKING:
    from smpi_repro.case.case import Case


@record
class Linted:
    problems: tuple[Problem, ...]
    inventory: Inventory | None
    demand: Demand | None  # None if the traces cannot be understood
    lacking: str | None  # why this release cannot replay the case
    graph: Graph | None  # there is one wherever there is a demand
    loading_seconds: float = 0  # that the inventory took


def lint(case: Case, build: Build, same_program: Linted | None = None) -> Linted:
    """`same_program` spares the traces, which have passed on this build with the same hosts."""
    problems, refusals = Problems(), list[Problem]()
    options = Options(case.options_in_force)
    rules = behaviour.replay_rules(build, options)
    graph = demand = None
    if same_program:
        graph, demand = same_program.graph, same_program.demand
    # One bad line would also show as an unmatched message at its peer, which helps nobody.
    elif check_arguments(case, len(rules.datatype_sizes), problems):
        graph = Graph.of(case.traces, rules)
        _check_that_the_ranks_end(case, build, graph, problems)
        demand = measure_demand(graph, case.hosts)
    inventory = None
    in_platform = check_platform(case.platform, build) if case.platform else []
    started = time.monotonic()
    try:
        # What SimGrid makes of a misread platform would only lead away from the cause.
        if case.platform and (case.manifest.verbatim or not has_errors(in_platform)):
            pairs, back = (demand.pairs, ways_back(case, demand, options)) if demand else ([], [])
            inventory = take_inventory(build, case.platform, pairs, back, case.manifest.timeout)
    except Unchecked as lack:
        refusals.append(
            Problem(case.platform.file if case.platform else case.name, None, str(lack), "warning")
        )
    except InputError as error:
        refusals += error.problems
    seconds = time.monotonic() - started
    check_hosts(case, inventory, problems)
    if inventory and demand and options.has_routes:
        check_routes(case, inventory, demand, options, problems)
    found = [*case.problems, *in_platform, *refusals, *problems]
    found += check_options(case, build)
    found.sort(key=lambda problem: (problem.file, problem.line or 0))
    return Linted(tuple(found), inventory, demand, _lacking_action(case, build), graph, seconds)


def _check_that_the_ranks_end(case: Case, build: Build, graph: Graph, problems: Problems) -> None:
    (worst, *others), always_fails = try_orders(graph)
    expected = {entry.outcome for entry in case.manifest.expectations(build.version, build.fixes)}
    findings = Findings(graph, problems, expected, always_fails)
    check_collectives(worst, findings)
    report_deadlock(worst.blocked, findings)
    report_messages(worst, findings)
    # A wait may be skipped in some orders only.
    for outcome in (worst, *(other for other in others if not other.fails)):
        report_waits(outcome, findings)


def _lacking_action(case: Case, build: Build) -> str | None:
    names = sorted({action.name for trace in case.traces for action in trace.distinct})
    return next(filter(None, (dialect.lacking_action(build, name) for name in names)), None)
