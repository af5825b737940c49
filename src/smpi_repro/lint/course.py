"""Whether the ranks get to the end of their traces."""

from __future__ import annotations

from typing import TYPE_CHECKING

from smpi_repro.case.reading import Problems
from smpi_repro.lint.collectives import check_collectives
from smpi_repro.lint.deadlocks import report_deadlock
from smpi_repro.lint.findings import Findings
from smpi_repro.lint.messages import report_messages
from smpi_repro.lint.rehearsal.orders import rehearse
from smpi_repro.lint.rehearsal.rules import Rules
from smpi_repro.lint.rehearsal.script import Script
from smpi_repro.lint.waits import report_waits
from smpi_repro.mpi.calls import Calls
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.options import Options

if TYPE_CHECKING:
    from smpi_repro.case.case import Case


def check_course(case: Case, build: Build, calls: Calls, problems: Problems) -> None:
    rules = Rules.of(build, Options(case.options_in_force), len(case.traces))
    script = Script.of(case.traces, calls, rules, dialect.datatype_sizes(build))
    outlook = rehearse(script)
    expected = {entry.outcome for entry in case.manifest.expectations(build.version, build.fixes)}
    findings = Findings(case.traces, rules, problems, expected, outlook.always_fails)
    worst, *others = outlook.outcomes
    check_collectives(calls, worst, findings)
    report_deadlock(script, worst.blocked, findings)
    report_messages(worst, findings)
    report_waits(worst, findings)
    # A wait may be skipped in some orders only.
    for outcome in others:
        if not outcome.fails:
            report_waits(outcome, findings)
