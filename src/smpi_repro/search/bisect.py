"""Find the neighbouring releases between which an invariant's status changes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import pairwise

from packaging.version import Version

from smpi_repro.base.errors import InputError, SmpiReproError, has_errors
from smpi_repro.base.records import record
from smpi_repro.case.case import Case
from smpi_repro.case.manifest import covers
from smpi_repro.invariants.registry import require_known
from smpi_repro.judge import admission
from smpi_repro.judge.pipeline import judge_case
from smpi_repro.judge.request import Diagnose, Request
from smpi_repro.lint import lint
from smpi_repro.simgrid.build.compiling import BuildFailed
from smpi_repro.simgrid.build.installed import Build, installed_releases
from smpi_repro.simgrid.build.releases import Release, find_release, releases

DOES_NOT_BUILD = "does not build"
UNTESTABLE = ("skipped", "invalid", DOES_NOT_BUILD)

Change = tuple[Version, Version]


@record
class Bisection:
    statuses: Mapping[Version, str]  # of the releases that were tried
    change: Change | None
    between: Sequence[Version]  # releases between the two, which could not be tried


def search(
    versions: Sequence[Version],
    installed: Collection[Version],
    status: Callable[[Version], str | None],
) -> Bisection:
    """`status` may have to build a release, so installed ones go first.

    It gives None for a release that it may not build.
    """
    asked = {version: status(version) for version in versions if version in installed}
    while True:
        tried = {version: answer for version, answer in sorted(asked.items()) if answer}
        tested = {version: answer for version, answer in tried.items() if answer not in UNTESTABLE}
        change = _oldest_change(tested)
        if change:
            between = [version for version in versions if change[0] < version < change[1]]
            worth_trying = between
        else:
            # If there is a change at all, the oldest or the newest release will show it.
            between = []
            usable = [version for version in versions if version in tested or version not in asked]
            worth_trying = usable[:1] + usable[-1:]

        candidates = [version for version in worth_trying if version not in asked]
        if not candidates:
            return Bisection(tried, change, between)
        middle = candidates[(len(candidates) - 1) // 2]
        asked[middle] = status(middle)


def _oldest_change(statuses: Mapping[Version, str]) -> Change | None:
    changes = [(old, new) for old, new in pairwise(statuses) if statuses[old] != statuses[new]]
    # A change to or from `unchecked` is usually the side effect of another bug.
    for old, new in changes:
        if "unchecked" not in (statuses[old], statuses[new]):
            return old, new
    return changes[0] if changes else None


def only_expected_invariant(case: Case) -> str:
    names = {expected.invariant for expected in case.manifest.expect if not expected.if_checked}
    if len(names) != 1:
        hint = f" ({case.name} expects {', '.join(sorted(names))})" if names else ""
        raise SmpiReproError(f"say which invariant to follow with --invariant{hint}")
    return names.pop()


def bisect(
    case: Case,
    invariant: str,
    *,
    first: str | None,
    last: str | None,
    build: Callable[[Release], Build] | None,
    on_status: Callable[[Version, str], None],
) -> Bisection:
    require_known([invariant])
    installed = installed_releases()
    buildable = {release.version: release for release in releases()}
    ends = {">=": first, "<=": last}
    ranges = [f"{sign}{find_release(end).name}" for sign, end in ends.items() if end]
    versions = [
        version
        for version in sorted({*buildable, *installed})
        if all(covers(allowed, version) for allowed in (case.manifest.simgrid, *ranges))
    ]
    if not any(build or version in installed for version in versions):
        raise SmpiReproError(
            "there is no release to try; check --from, --to, --no-build and the case's `simgrid`"
        )
    _require_accepted(case, installed.values())

    def status_on(simgrid: Build) -> str:
        result = judge_case(
            case, simgrid, Request(invariants=[invariant], diagnose=Diagnose.WITH_PROBE)
        )
        return result.invariants[invariant].status if result.invariants else result.verdict

    def status(version: Version) -> str | None:
        if version in installed:
            found = status_on(installed[version])
        elif build is None:
            return None
        else:
            try:
                found = status_on(build(buildable[version]))
            except BuildFailed:
                found = DOES_NOT_BUILD
        on_status(version, found)
        return found

    return search(versions, installed, status)


def _require_accepted(case: Case, builds: Iterable[Build]) -> None:
    """A case that no installed release accepts is the user's mistake, and worth no build."""
    found = [admission.problems(case, lint(case, build)) for build in builds]
    problems_by_build = found or [case.problems]
    if all(map(has_errors, problems_by_build)):
        raise InputError(*problems_by_build[0])
