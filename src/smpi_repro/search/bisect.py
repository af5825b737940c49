"""Find the neighbouring releases between which an invariant's status changes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from packaging.version import Version

from smpi_repro.base.errors import InputError, SmpiReproError, has_errors
from smpi_repro.case.manifest import covers
from smpi_repro.case.model import Case
from smpi_repro.judge.pipeline import Request, lint_case, replay
from smpi_repro.simgrid.builds import Build, usable_builds
from smpi_repro.simgrid.compiling import BuildFailed
from smpi_repro.simgrid.releases import Release, releases

UNTESTABLE = ("skipped", "invalid", "does not build")


@dataclass(frozen=True)
class Bisection:
    statuses: Mapping[Version, str]  # of the releases that were tried
    change: tuple[Version, Version] | None
    between: Sequence[Version]  # releases between the two, which could not be tried


def search(
    versions: Sequence[Version],
    installed: Collection[Version],
    status: Callable[[Version], str | None],
) -> Bisection:
    """`status` may have to build a release, so installed ones go first. It gives None if it may not."""
    statuses: dict[Version, str | None] = {
        version: status(version) for version in versions if version in installed
    }
    while True:
        tested = [each for each in versions if statuses.get(each) not in (None, *UNTESTABLE)]
        changes = [pair for pair in pairwise(tested) if statuses[pair[0]] != statuses[pair[1]]]
        # A change to or from `unchecked` is usually the side effect of another bug.
        change = min(changes, key=lambda pair: "unchecked" in map(statuses.get, pair), default=None)
        usable = [each for each in versions if each in tested or each not in statuses]
        between = [each for each in versions if change and change[0] < each < change[1]]
        candidates = [
            each
            for each in (between if change else usable[:1] + usable[-1:])
            if each not in statuses
        ]
        if not candidates:
            tried = {version: found for version, found in sorted(statuses.items()) if found}
            return Bisection(tried, change, between)
        chosen = candidates[(len(candidates) - 1) // 2]
        statuses[chosen] = status(chosen)


def only_expected_invariant(case: Case) -> str:
    names = {each.invariant for each in case.manifest.expect if not each.if_checked}
    if len(names) != 1:
        hint = f" ({case.name} expects {', '.join(sorted(names))})" if names else ""
        raise SmpiReproError(f"say which invariant to follow with --invariant{hint}")
    return names.pop()


def bisect(
    case: Case,
    invariant: str,
    *,
    within: Iterable[str],
    build: Callable[[Release], Build] | None,
    on_status: Callable[[Version, str], None],
) -> Bisection:
    usable = {each.version: each for each in reversed(usable_builds()) if each.origin != "checkout"}
    buildable = {release.version: release for release in releases()}
    ranges = [case.manifest.simgrid, *within]
    versions = sorted(
        each for each in {*buildable, *usable} if all(covers(text, each) for text in ranges)
    )
    if not any(build or each in usable for each in versions):
        raise SmpiReproError(
            "there is no release to try; check --from, --to, --no-build and the case's `simgrid`"
        )
    # A case that no installed release accepts is the user's mistake, and worth no build.
    linted = [lint_case(case, each).problems for each in usable.values()] or [case.problems]
    if all(map(has_errors, linted)):
        raise InputError(*linted[-1])

    def status(version: Version) -> str | None:
        if version not in usable and build is None:
            return None
        try:
            installation = (
                usable[version] if build is None or version in usable else build(buildable[version])
            )
        except BuildFailed:
            found = "does not build"
        else:
            result = replay(case, installation, Request(invariants=[invariant]))
            found = result.invariants[invariant].status if result.invariants else result.verdict
        on_status(version, found)
        return found

    return search(versions, usable, status)
