"""The cells and phrases that the terminal, HTML and Markdown reports share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from smpi_repro.base.errors import listed
from smpi_repro.base.units import quantity, ratio_text, rounded, told_apart
from smpi_repro.bugs.causes import Cause
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.finding import VARIANTS_FOLDER, Finding, Violation
from smpi_repro.invariants.matches_model import matches_model
from smpi_repro.invariants.registry import named
from smpi_repro.judge.result import Result

_MOST_NAMES = 30


@dataclass(frozen=True)
class Listing:
    """A finding's worst violations: a table, or one message a row if there are no headings."""

    name: str
    summary: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Group:
    """The findings of one cause."""

    known_bug: str | None
    listings: Sequence[Listing]


def ranges(numbers: Iterable[int]) -> str:
    """Such as 0-3,8."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and number == runs[-1][-1] + 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return ",".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def ending(result: Result, *, name_the_build: bool = False) -> str:
    """How the replay ended, and on what."""
    at_time = ""
    if result.simulated_time is not None:
        at_time = f" at {rounded(result.simulated_time, 's')}"
    if not result.is_replay:
        return f"the trace ends{at_time}" if at_time else ""
    parts = []
    if result.tracer_crashed:
        parts.append(f"crash of the tracer, and without it completed{at_time}")
    elif result.outcome:
        parts.append(result.outcome + at_time)
    if result.tracer == "solver":
        parts.append("traced from the solver")
    if result.simgrid_label:
        parts.append(f"SimGrid {result.build if name_the_build else result.simgrid_label}")
    return ", ".join(parts)


def groups(result: Result, most_rows: int) -> list[Group]:
    """Each violation stands once, under its first cause. Invariants that raised come last."""
    found, unlisted = [], dict(result.invariants)
    for cause in result.causes:
        listings = []
        for name in [name for name in cause.invariants if name in unlisted]:
            its_own, others = _split_by(cause, name, unlisted.pop(name), result)
            if its_own.violations:
                listings.append(listing(name, its_own, result, most_rows))
            if others.violations:
                unlisted[name] = others
        if listings or cause.known:
            found.append(Group(_known_bug(cause), listings))
    errors = [
        Listing(name, "has an error, and checked nothing", (), [[finding.reason or ""]])
        for name, finding in result.invariants.items()
        if finding.status == "error"
    ]
    if errors:
        found.append(Group(None, errors))
    return found


def _split_by(cause: Cause, name: str, finding: Finding, result: Result) -> tuple[Finding, Finding]:
    """A list that was cut short stays whole, as the causes of the rest are not known."""

    def is_anothers(violation: Violation) -> bool:
        owners = [each for each in result.causes if each.accounts_for(name, violation)]
        return bool(owners) and cause not in owners

    others = tuple(filter(is_anothers, finding.violations))
    if not others or finding.count > len(finding.violations):
        return finding, replace(finding, count=0, violations=())
    its_own = tuple(each for each in finding.violations if not is_anothers(each))
    return (
        replace(finding, count=len(its_own), violations=its_own),
        replace(finding, count=len(others), violations=others),
    )


def _known_bug(cause: Cause) -> str | None:
    if not cause.known:
        return None
    at_fault = f" At fault: {cause.root.function}, in {cause.root.file}." if cause.root else ""
    return f"{cause.explanation}{at_fault} (cases/{cause.id})"


def remarks(result: Result) -> Iterator[tuple[str, str]]:
    """What held, what was not checked and why, and what we changed. Each has a label."""
    findings = result.invariants
    holding = [name for name, finding in findings.items() if finding.status == "holds"]
    if holding:
        yield "holds", ", ".join(holding)
    for name in holding:
        for assumption in findings[name].assumptions:
            yield "assumed", f"for {name}, that {assumption}"
    for finding in findings.values():
        if outcomes := finding.outcomes.items():
            yield "replays", ", ".join(f"{count} {outcome}" for outcome, count in outcomes)
    for finding in findings.values():
        yield from _relations(finding)
    for reason, names in _unchecked_by_reason(findings).items():
        yield "unchecked", f"{', '.join(names)}: {reason}"
    if result.left_out:
        why = "on the solver's trace they would test only our own writer"
        yield "left out", f"{', '.join(result.left_out)}: {why}"
    if result.second_replay:
        yield "a second replay ended otherwise", result.second_replay
    if result.workarounds:
        yield "workarounds", ", ".join(result.workarounds)
    if result.mends:
        yield "repaired", f"{'; '.join(result.mends)} (plain smpirun may behave differently)"


def _relations(finding: Finding) -> Iterator[tuple[str, str]]:
    outcomes = finding.relations
    if holding := [name for name, outcome in outcomes.items() if outcome.status == "holds"]:
        yield "relations that hold", ", ".join(holding)
    for name, outcome in outcomes.items():
        if outcome.reason:
            yield f"relation {outcome.status}", f"{name}: {outcome.reason}"
    if violated := [name for name, outcome in outcomes.items() if outcome.variant]:
        folders = ", ".join(f"{VARIANTS_FOLDER}/{name}" for name in violated)
        yield "variants", f"{folders}, in a bundle or in the output of `run --out` or `reduce`"


def _unchecked_by_reason(findings: Mapping[str, Finding]) -> dict[str | None, list[str]]:
    unchecked = defaultdict(list)
    for name, finding in findings.items():
        if finding.status == "unchecked":
            unchecked[finding.reason].append(name)
        elif resources := list(finding.unchecked_resources):
            reason = finding.unchecked_resources[resources[0]]
            unchecked[reason].append(f"{name} on {listed(resources, 1)}")
    return unchecked


def listing(name: str, finding: Finding, result: Result, most_rows: int) -> Listing:
    summary: str = finding.status
    if finding.count > 1:
        summary += f" {finding.count:,} times"
    if name in result.expected:
        summary += ", as expected"
    shown = _varied(finding.violations, most_rows)
    notes = [f"assuming that {assumption}" for assumption in finding.assumptions]

    if not all(map(_fits_a_table, shown)):
        messages = [_sentence(violation) for violation in shown]
        if name == completes.id and result.waiting:
            # Its message ends with the waiting ranks, which read better on a line each.
            how_it_ended, _, _ = messages[0].partition(f"; {result.waiting[0]}")
            messages = [how_it_ended, *result.waiting[:most_rows]]
        if len(finding.violations) > len(shown) or len(result.waiting) > most_rows:
            notes.insert(0, "and more")
        return Listing(name, summary, (), [[message] for message in messages], notes)

    if finding.count > len(shown):
        notes.insert(0, _rest_of(finding, shown))
    if name == matches_model.id:
        notes.extend(violation.message for violation in shown)  # no column names the action
    headings = ["resource", "start", "end", "value", named(name).limit_name, "ratio"]
    if any(violation.ranks for violation in shown):
        headings.append("ranks")
    rows = [_cells(violation)[: len(headings)] for violation in shown]
    return Listing(name, summary, headings, rows, notes)


def _varied(violations: Sequence[Violation], most: int) -> list[Violation]:
    """The worst, but each resource's worst before any resource's second."""
    worst_of_resource: dict[str | None, int] = {}
    repeats = []
    for index, violation in enumerate(violations):
        if violation.resource in worst_of_resource:
            repeats.append(index)
        else:
            worst_of_resource[violation.resource] = index
    chosen = [*worst_of_resource.values(), *repeats][:most]
    return [violations[index] for index in sorted(chosen)]


def _rest_of(finding: Finding, shown: Sequence[Violation]) -> str:
    rest = f"and {finding.count - len(shown):,} more"
    resources = {violation.resource for violation in finding.violations}
    unnamed = resources - {violation.resource for violation in shown}
    if names := sorted(filter(None, unnamed)):
        return f"{rest}, also on {listed(names, _MOST_NAMES)}"
    return rest


def _fits_a_table(violation: Violation) -> bool:
    """A user's violation may lack any of these, and then only its message says what is wrong."""
    return None not in (violation.start, violation.end, violation.value, violation.limit)


def _sentence(violation: Violation) -> str:
    message = violation.message
    if violation.value is not None and violation.limit is not None:
        # The message itself keeps its digits, since cases match on it.
        figures = [violation.value, violation.limit]
        for figure, short in zip(figures, told_apart(figures, violation.unit), strict=True):
            message = message.replace(quantity(figure, violation.unit), short)
    if violation.start is None or violation.end is None:
        return message
    start, end = told_apart([violation.start, violation.end], "s")
    place = f"{violation.resource}, " if violation.resource else ""
    return f"{message} ({place}from {start} to {end})"


def _cells(violation: Violation) -> list[str]:
    return [
        violation.resource or "",
        *told_apart([violation.start or 0, violation.end or 0], "s"),
        *told_apart([violation.value or 0, violation.limit or 0], violation.unit),
        "" if violation.ratio is None else ratio_text(violation.ratio),
        shortened(ranges(violation.ranks or ()), 40),
    ]
