"""Findings and expectations to a verdict, and verdicts to an exit status."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from smpi_repro.base.errors import Problem
from smpi_repro.base.units import ratio_text
from smpi_repro.invariants.finding import Finding
from smpi_repro.judge.causes import Cause

if TYPE_CHECKING:
    from smpi_repro.case.manifest import Expectation, Outcome

Verdict = Literal["pass", "reproduced", "skipped", "inconclusive", "fail", "fixed", "invalid"]

# The first that applies decides, within a case and across cases.
_EXIT_STATUS: dict[Verdict, int] = {"invalid": 2, "fail": 1, "fixed": 1, "inconclusive": 3}


@dataclass(frozen=True, kw_only=True)
class Result:
    """The judgement of one case on one SimGrid, or of one trace. docs/results.md describes the fields."""

    case: str
    verdict: Verdict
    reasons: tuple[str, ...] = ()
    title: str = ""
    simgrid: str | None = None
    outcome: Outcome | None = None
    simulated_time: float | None = None
    invariants: Mapping[str, Finding] = field(default_factory=dict)
    expected: Mapping[str, str] = field(default_factory=dict)
    causes: tuple[Cause, ...] = ()
    diagnosis: str | None = None
    workarounds: tuple[str, ...] = ()
    mends: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    command: str | None = None
    signal: str | None = None
    reached: float | None = None
    waiting: tuple[str, ...] = ()
    backtrace: str | None = None
    recurs: bool | None = None
    recurrence: str | None = None
    kept_in: str | None = None
    is_replay: bool = True

    @property
    def ok(self) -> bool:
        return self.verdict not in _EXIT_STATUS


def exit_status(results: Iterable[Result]) -> int:
    verdicts = {result.verdict for result in results}
    return next((status for verdict, status in _EXIT_STATUS.items() if verdict in verdicts), 0)


def decide(
    findings: Mapping[str, Finding],
    named: Collection[str],
    expectations: Sequence[Expectation] = (),
    outcome: Outcome | None = None,
    tolerance: float = 0,
) -> tuple[Verdict, tuple[str, ...]]:
    """The verdict, with its reasons."""
    reasons: dict[Verdict, list[str]] = {verdict: [] for verdict in _EXIT_STATUS}
    expected = set()
    for name, finding in findings.items():
        own = [each for each in expectations if each.invariant == name]
        required = name in named or any(not each.if_checked for each in own)
        if finding.status == "violated" and own:
            expected.add(name)
            mismatches = (_mismatch(each, finding, outcome, tolerance) for each in own)
            reasons["fail"] += [f"{name} is violated, but {each}" for each in mismatches if each]
        elif finding.status == "violated":
            reasons["fail"].append(f"{name} is violated")
        elif finding.status == "holds" and own:
            reasons["fixed"].append(
                f"{name} was expected to be violated, and holds: update the case"
            )
        elif finding.status == "suspected":
            reasons["inconclusive"].append(f"{name} is only suspected")
        elif finding.status == "unchecked" and required:
            reasons["inconclusive"].append(f"{name} is unchecked: {finding.reason}")
    # That a replay ends says nothing about its trace.
    substance = [finding for name, finding in findings.items() if name != "completes"]
    if (
        not expected
        and (substance or not findings)
        and all(each.status == "unchecked" for each in substance)
    ):
        reasons["inconclusive"].append("nothing could be checked")
    for verdict, found in reasons.items():
        if found:
            return verdict, tuple(found)
    return "reproduced" if expected else "pass", ()


def _mismatch(
    expectation: Expectation, finding: Finding, outcome: Outcome | None, tolerance: float
) -> str | None:
    if expectation.outcome and expectation.outcome != outcome:
        return f"by a {outcome}, not by a {expectation.outcome}"
    violations = [
        each for each in finding.violations if expectation.resource in (None, each.resource)
    ]
    if not violations:
        return f"not on {expectation.resource}"
    if expectation.matches and not any(
        re.search(expectation.matches, each.message) for each in violations
    ):
        return f"no message matches {expectation.matches!r}"
    stated, peak = expectation.peak_ratio, violations[0].ratio
    if stated is not None and (peak is None or abs(peak - stated) > tolerance * abs(stated)):
        return (
            f"its peak ratio is {'undefined' if peak is None else ratio_text(peak)}, not {stated:g}"
        )
    return None
