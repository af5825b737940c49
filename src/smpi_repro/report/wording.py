"""The cells and phrases that the terminal, HTML and Markdown reports share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from smpi_repro.base.units import quantity, ratio_text
from smpi_repro.invariants.finding import Finding, Violation
from smpi_repro.invariants.registry import named
from smpi_repro.judge.result import Result


@dataclass(frozen=True)
class Listing:
    """A finding's worst violations: a table, or one message a row if there are no headings."""

    name: str
    summary: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str]


@dataclass(frozen=True)
class Group:
    """The findings of one cause."""

    known_bug: str | None
    listings: Sequence[Listing]


def ranges(numbers: Iterable[int]) -> str:
    """Such as 0-3,8."""
    runs = (
        [each for _, each in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    )
    return ",".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def ending(result: Result) -> str:
    """How the replay ended, and on what."""
    time = "" if result.simulated_time is None else f" at {quantity(result.simulated_time, 's')}"
    if not result.is_replay:
        return f"the trace ends{time}" if time else ""
    if result.tracer_crashed:
        time = f" of the tracer, and without it completed{time}"
    parts = [
        result.outcome and result.outcome + time,
        "traced from the solver" if result.tracer == "solver" else None,
        result.simgrid and f"SimGrid {result.simgrid}",
    ]
    return ", ".join(filter(None, parts))


def groups(result: Result, most_rows: int) -> list[Group]:
    """Each invariant stands once, under its first cause."""
    found, shown = [], set[str]()
    for cause in result.causes:
        names = [name for name in cause.invariants if name not in shown]
        shown.update(names)
        known = cause.explanation and f"{cause.explanation} (cases/{cause.id})"
        if names or known:
            found.append(Group(known, [_listing(name, result, most_rows) for name in names]))
    return found


def remarks(result: Result) -> list[tuple[str, str]]:
    """What held, what was not checked and why, and what we changed."""
    findings = result.invariants
    found = [
        ("holds", ", ".join(name for name, each in findings.items() if each.status == "holds"))
    ]
    unchecked: dict[str | None, list[str]] = {}
    for name, finding in findings.items():
        if finding.status == "unchecked":
            unchecked.setdefault(finding.reason, []).append(name)
        elif finding.unchecked_resources:
            (resource, reason), *others = finding.unchecked_resources.items()
            unchecked.setdefault(reason, []).append(
                f"{name} on {resource}{f' and {len(others)} more' * bool(others)}"
            )
        if finding.status == "holds":
            found += [("assumed", f"for {name}, that {each}") for each in finding.assumptions]
        if finding.outcomes:
            found.append(
                (
                    "replays",
                    ", ".join(f"{count} {outcome}" for outcome, count in finding.outcomes.items()),
                )
            )
    found += [("unchecked", f"{', '.join(names)}: {reason}") for reason, names in unchecked.items()]
    if result.left_out:
        why = "on the solver's trace they would test only our own writer"
        found.append(("left out", f"{', '.join(result.left_out)}: {why}"))
    found += [("workarounds", ", ".join(result.workarounds))]
    if result.mends:
        found.append(
            ("mended", "; ".join(result.mends) + " (plain smpirun may behave differently)")
        )
    return [(label, text) for label, text in found if text]


def _listing(name: str, result: Result, most_rows: int) -> Listing:
    finding = result.invariants[name]
    shown = _varied(finding, most_rows)
    expected = ", as expected" if name in result.expected else ""
    summary = (
        f"{finding.status}{f' {finding.count:,} times' if finding.count > 1 else ''}{expected}"
    )
    notes = [f"assuming that {assumption}" for assumption in finding.assumptions]
    if shown[0].end is None:
        hidden = len(finding.violations) - len(shown)
        rows = [
            [part]
            for each in shown
            for part in (each.message.split("; rank ")[:1] if result.waiting else [each.message])
        ]
        rows += [[each] for each in result.waiting[:most_rows]] if name == "completes" else []
        return Listing(name, summary, (), rows, [*(["and more"] if hidden else []), *notes])
    if finding.count > len(shown):
        notes.insert(0, f"and {finding.count - len(shown):,} more")
    headings = [
        "resource",
        "start",
        "end",
        "value",
        named(name).limit_name,
        "ratio",
        "ranks",
    ]
    width = len(headings) - (not any(each.ranks for each in shown))
    return Listing(name, summary, headings[:width], [_cells(each)[:width] for each in shown], notes)


def _varied(finding: Finding, most: int) -> list[Violation]:
    """The worst, but each resource's worst before any resource's second."""
    firsts = {
        each.resource: index for index, each in reversed(list(enumerate(finding.violations)))
    }.values()
    chosen = sorted(range(len(finding.violations)), key=lambda index: index not in firsts)[:most]
    return [finding.violations[index] for index in sorted(chosen)]


def _cells(violation: Violation) -> list[str]:
    times = (quantity(each or 0, "s") for each in (violation.start, violation.end))
    figures = (quantity(each or 0, violation.unit) for each in (violation.value, violation.limit))
    ratio = "" if violation.ratio is None else ratio_text(violation.ratio)
    ranks = ranges(violation.ranks or ())
    return [
        violation.resource or "",
        *times,
        *figures,
        ratio,
        ranks if len(ranks) < 40 else ranks[:37] + "...",
    ]
