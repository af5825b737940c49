"""Findings and expectations to a verdict."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from smpi_repro.bugs.causes import Cause
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.finding import Finding
from smpi_repro.invariants.registry import Need
from smpi_repro.judge.expectations import mismatch, overlooked
from smpi_repro.judge.result import EXIT_STATUS, Verdict
from smpi_repro.judge.selection import Selection

if TYPE_CHECKING:
    from smpi_repro.case.manifest import Outcome

# What a finding says for a verdict, and why.
_Plea = tuple[Verdict, str]


def decide(
    findings: Mapping[str, Finding],
    selection: Selection,
    outcome: Outcome | None,
    excused: Collection[str] = (),
    causes: Sequence[Cause] = (),
    simulated_time: float | None = None,
) -> tuple[Verdict, tuple[str, ...]]:
    """The verdict, with its reasons. `excused` invariants may be violated unexpectedly."""
    pleas = [
        plea
        for name, finding in findings.items()
        for plea in _pleas(name, finding, selection, outcome, name in excused, causes)
    ]
    is_reproduced = any(verdict == "reproduced" for verdict, _ in pleas)
    if not pleas:
        pleas += [("inconclusive", gap) for gap in _gaps(findings, selection, simulated_time)]
    for verdict in EXIT_STATUS:
        if reasons := [reason for pleaded, reason in pleas if pleaded == verdict]:
            return verdict, tuple(dict.fromkeys(reasons))
    if is_reproduced:
        return "reproduced", tuple(reason for _, reason in pleas if reason)
    return "pass", ()


def _pleas(
    name: str,
    finding: Finding,
    selection: Selection,
    outcome: Outcome | None,
    is_excused: bool,
    causes: Sequence[Cause],
) -> Iterator[_Plea]:
    expectations = [entry for entry in selection.expectations if entry.invariant == name]
    is_required = name in selection.named or any(not entry.if_checked for entry in expectations)
    tolerance = selection.tolerance
    match finding.status:
        case "violated" if expectations:
            yield "reproduced", ""
            faults = (mismatch(entry, finding, outcome, tolerance) for entry in expectations)
            if shortfalls := [f"{name} is violated, but {fault}" for fault in faults if fault]:
                yield from (("fail", shortfall) for shortfall in shortfalls)
            elif not is_excused:
                for violation, news in islice(
                    overlooked(expectations, finding, causes, tolerance), 1
                ):
                    yield (
                        "fail",
                        f"{name} has {news}, which no [[expect]] describes: {violation.message}",
                    )
        case "violated" if _sees_an_expected_bug(name, selection, causes):
            yield "reproduced", f"{name} is violated by the bug that the case expects"
        case "violated" if is_excused:
            yield "reproduced", f"{name} is violated by a known bug, which is allowed"
        case "violated":
            yield "fail", f"{name} is violated"
        case "holds" if expectations:
            yield "fixed", f"{name} was expected to be violated, and holds: update the case"
        case "suspected":
            yield "inconclusive", f"{name} is only suspected"
        case "unchecked" if is_required:
            yield "inconclusive", _is_unchecked(name, finding)
        case "error":
            yield "invalid", f"the invariant {name} is at fault: {finding.reason}"


def _sees_an_expected_bug(name: str, selection: Selection, causes: Sequence[Cause]) -> bool:
    """A second opinion that only confirms a bug which the case expects needs no entry."""
    opinions = {it.id for it in selection.chosen if it.needs & Need.SECOND_OPINION}
    expected = {entry.invariant for entry in selection.expectations}
    its_causes = [cause for cause in causes if name in cause.invariants]
    return (
        name in opinions
        and all(expected.intersection(cause.invariants) for cause in its_causes)
        and bool(its_causes)
    )


def _is_unchecked(name: str, finding: Finding) -> str:
    return f"{name} is unchecked: {finding.reason}"


def _gaps(
    findings: Mapping[str, Finding], selection: Selection, simulated_time: float | None
) -> Iterator[str]:
    """Why there is too little evidence for a pass."""
    blind = [_is_unchecked(name, found) for name, found in findings.items() if found.is_blind]
    if completes.id in findings and simulated_time == 0:
        yield "nothing was simulated: the replay ends at time 0"
    elif blind:
        yield from blind
    elif selection.is_approximate:
        yield "the recording is approximate"
    elif _nothing_was_checked(findings, selection):
        yield "nothing could be checked"


def _nothing_was_checked(findings: Mapping[str, Finding], selection: Selection) -> bool:
    """That a replay ends says nothing of its trace, unless it is all that the user asked."""
    substance = [finding for name, finding in findings.items() if name != completes.id]
    if not substance:
        return bool(selection.left_out)
    return all(finding.status == "unchecked" for finding in substance)
