"""Findings and expectations to a verdict."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from smpi_repro.base.units import ratio_text
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.finding import Finding
from smpi_repro.judge.result import EXIT_STATUS, Verdict
from smpi_repro.judge.selection import Selection

if TYPE_CHECKING:
    from smpi_repro.case.manifest import Expectation, Outcome

# What a finding says for a verdict, and why.
_Plea = tuple[Verdict, str]


def decide(
    findings: Mapping[str, Finding],
    selection: Selection,
    outcome: Outcome | None,
    excused: Collection[str] = (),
) -> tuple[Verdict, tuple[str, ...]]:
    """The verdict, with its reasons. `excused` invariants may be violated unexpectedly."""
    pleas = [
        plea
        for name, finding in findings.items()
        for plea in _pleas(name, finding, selection, outcome, name in excused)
    ]
    is_reproduced = any(verdict == "reproduced" for verdict, _ in pleas)
    if not is_reproduced and _nothing_was_checked(findings, selection):
        pleas.append(("inconclusive", "nothing could be checked"))
    for verdict in EXIT_STATUS:
        if reasons := tuple(reason for pleaded, reason in pleas if pleaded == verdict):
            return verdict, reasons
    if is_reproduced:
        return "reproduced", tuple(reason for _, reason in pleas if reason)
    return "pass", ()


def _pleas(
    name: str, finding: Finding, selection: Selection, outcome: Outcome | None, is_excused: bool
) -> Iterator[_Plea]:
    expectations = [entry for entry in selection.expectations if entry.invariant == name]
    is_required = name in selection.named or any(not entry.if_checked for entry in expectations)
    match finding.status:
        case "violated" if expectations:
            yield "reproduced", ""
            for expectation in expectations:
                if mismatch := _mismatch(expectation, finding, outcome, selection.tolerance):
                    yield "fail", f"{name} is violated, but {mismatch}"
        case "violated" if is_excused:
            yield "reproduced", f"{name} is violated by a known bug, which is allowed"
        case "violated":
            yield "fail", f"{name} is violated"
        case "holds" if expectations:
            yield "fixed", f"{name} was expected to be violated, and holds: update the case"
        case "suspected":
            yield "inconclusive", f"{name} is only suspected"
        case "unchecked" if is_required:
            yield "inconclusive", f"{name} is unchecked: {finding.reason}"
        case "error":
            yield "invalid", f"the invariant {name} is at fault: {finding.reason}"


def _nothing_was_checked(findings: Mapping[str, Finding], selection: Selection) -> bool:
    """That a replay ends says nothing of its trace, unless it is all that the user asked."""
    substance = [finding for name, finding in findings.items() if name != completes.id]
    if not substance:
        return bool(selection.left_out)
    return all(finding.status == "unchecked" for finding in substance)


def _mismatch(
    expectation: Expectation, finding: Finding, outcome: Outcome | None, tolerance: float
) -> str | None:
    if expectation.outcome and expectation.outcome != outcome:
        return f"by a {outcome}, not by a {expectation.outcome}"
    violations = [
        violation
        for violation in finding.violations
        if expectation.resource in (None, violation.resource)
    ]
    if not violations:
        return f"not on {expectation.resource}"
    pattern = expectation.matches
    if pattern and not any(re.search(pattern, violation.message) for violation in violations):
        return f"no message matches {pattern!r}"
    stated, peak = expectation.peak_ratio, violations[0].ratio
    if stated is None:
        return None
    if peak is None:
        return f"its peak ratio is undefined, not {stated:g}"
    if abs(peak - stated) > tolerance * abs(stated):
        return f"its peak ratio is {ratio_text(peak)}, not {stated:g}"
    return None
