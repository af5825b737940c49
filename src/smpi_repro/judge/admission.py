"""Whether a case can be replayed on a build at all."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from smpi_repro.base.errors import (
    CycleProblem,
    InputError,
    Problem,
    has_errors,
    refusal,
    suggestion,
)
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.workspace import Workspace
from smpi_repro.invariants.registry import fault_in_name
from smpi_repro.lint import Linted, lint
from smpi_repro.lint.verbatim import dropped_lines
from smpi_repro.simgrid import log
from smpi_repro.simgrid.build.fixes import fault_in_fix_name
from smpi_repro.simgrid.build.installed import Build

if TYPE_CHECKING:
    from smpi_repro.case.case import Case


def lint_case(case: Case, build: Build) -> Linted:
    """For the `lint` command, where all that is sure to stop a replay is an error."""
    linted = lint(case, build)
    return replace(linted, problems=_unknown_names(case) + _found_in_files(case, linted))


def problems(case: Case, linted: Linted) -> tuple[Problem, ...]:
    """Lint's, and the names in the manifest that mean nothing. An error bars a replay."""
    return _unknown_names(case) + problems_in_files(case, linted)


def problems_in_files(case: Case, linted: Linted) -> tuple[Problem, ...]:
    """Ranks that wait for each other are a finding to show, reduce and file, so they replay."""
    return tuple(
        replace(problem, severity="warning") if isinstance(problem, CycleProblem) else problem
        for problem in _found_in_files(case, linted)
    )


def _found_in_files(case: Case, linted: Linted) -> tuple[Problem, ...]:
    if not case.manifest.verbatim:
        return linted.problems
    # The only errors are those that stop the files from being staged at all.
    has_hostfile = posixpath.normpath(case.manifest.hostfile) in case.originals
    if case.platform and case.trace_files and has_hostfile:
        return tuple(dropped_lines(case))
    return case.problems


def reason_to_skip(workspace: Workspace, *, check_names: bool = True) -> str | None:
    """Raises for a case that has errors, unless it is for other releases anyway."""
    case = workspace.case
    if not case.manifest.is_for(workspace.build.version):
        return f"the case is for SimGrid {case.manifest.simgrid}"
    found = (problems if check_names else problems_in_files)(case, workspace.linted)
    if has_errors(found):
        raise InputError(*found)
    return workspace.linted.lacking


def lacking_solver(replay: Replay) -> str | None:
    """A case that records a bug of the BMF solver says nothing of a build that has none."""
    if not replay.case.manifest.expect or replay.execution.completed:
        return None
    if log.complaint(replay.execution.output) is not log.Complaint.NO_BMF_SOLVER:
        return None
    return "this SimGrid was built without Eigen, so it has no host/solver:bmf"


def refuse_mistyped_option(replay: Replay) -> None:
    """A mistyped option aborts SimGrid, and that is no bug of SimGrid's."""
    case, build, execution = replay.case, replay.build, replay.execution
    expectations = case.manifest.expectations(build.version, build.fixes)
    if execution.outcome != "crash" or any(entry.outcome == "crash" for entry in expectations):
        return
    assert case.platform
    complaint = log.complaint(execution.output)
    if complaint is log.Complaint.UNKNOWN_TO_NS_3:
        message = (
            f"{log.fatal_message(execution.output)} ns-3 takes only the routes of one link, and "
            "joins them itself; split each longer one, with a <router> between its links"
        )
        raise refusal(case.platform.file, None, message)
    name = log.refused_option(execution.output, {**case.platform.config, **case.manifest.config})
    if name is None:
        return
    otherwise = "correct it, or state which releases have it"
    remedy = suggestion(name, log.known_options(execution.output), otherwise)
    if complaint is log.Complaint.NO_NS_3:
        remedy = "it was built without ns-3, so choose another with --simgrid, such as Debian's"
    if complaint is log.Complaint.NETWORK_MODEL_CHANGED:
        remedy = "remove it, or leave ptask_L07 with --cfg host/model:default"
    said = log.fatal_message(execution.output)
    message = f"SimGrid {build.name} refuses the option {name} ({said}); {remedy}"
    if name in case.manifest.config:
        raise InputError(case.manifest_problem(name, message))
    raise refusal(case.platform.file, case.platform.line_of_option(name), message)


def _unknown_fixes(case: Case) -> Iterator[Problem]:
    for name in dict.fromkeys(name for entry in case.manifest.expect for name in entry.fixed_by):
        if fault := fault_in_fix_name(name):
            yield case.manifest_problem(name, fault)


def _unknown_names(case: Case) -> tuple[Problem, ...]:
    manifest = case.manifest
    expected = [expectation.invariant for expectation in manifest.expect]
    names = dict.fromkeys([*(manifest.invariants or ()), *manifest.ignore, *expected])
    unknown = [
        case.manifest_problem(name, fault) for name in names if (fault := fault_in_name(name))
    ]
    return (*unknown, *_unknown_fixes(case))
