"""The cells and phrases that the terminal, HTML and Markdown reports share."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from smpi_repro.base.errors import counted, listed
from smpi_repro.base.records import record
from smpi_repro.base.units import ratio_text, rounded, told_apart
from smpi_repro.bugs.causes import Cause
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.finding import VARIANTS_FOLDER, Finding, Status, Violation
from smpi_repro.invariants.matches_model import matches_model
from smpi_repro.invariants.registry import named
from smpi_repro.judge.result import Result

_MOST_NAMES = 30
_AS_RECORDED = "as recorded"


@record
class Table:
    """With no headings, it is a list of one message a row."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    left: int = 1  # how many columns hold names, and are flush left


class Listing(NamedTuple):
    """A finding's worst violations."""

    name: str
    summary: str
    table: Table


class Group(NamedTuple):
    """The findings of one cause."""

    known_bug: str | None
    listings: Sequence[Listing]


class Remark(NamedTuple):
    label: str
    text: str
    long_label: str | None = None  # for a reader who has not seen our documentation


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


def left_out(count: int, noun: str, command: str) -> list[str]:
    """The note under a table that is cut short, if it is."""
    note = f"And {counted(count, f'more {noun}')}; `smpi-repro {command}` gives them all."
    return [note] if count else []


def build_names(results: Sequence[Result]) -> dict[str | None, str | None]:
    """By id: each build's version, or its id where two share a version."""
    labels = {result.build: result.simgrid_label for result in results}
    builds_of_label = Counter(labels.values())
    return {id: id if builds_of_label[label] > 1 else label for id, label in labels.items()}


def with_status(result: Result, status: Status) -> list[str]:
    return [name for name, finding in result.invariants.items() if finding.status == status]


def under(model: str | None) -> str:
    """The end of a heading."""
    return f", model {model}" if model else ""


def on_the_recording(approximations: Iterable[str], case: str | None = None) -> list[str]:
    """A line for each. The case is named where they do not stand under its heading."""
    place = f"{case}: " if case else ""
    return [f"{place}{_AS_RECORDED}: {text}" for text in approximations]


def on_the_recordings(results: Iterable[Result]) -> list[str]:
    """Once for each case, however often it was replayed."""
    lines = (line for it in results for line in on_the_recording(it.approximations, it.case))
    return list(dict.fromkeys(lines))


def ending(result: Result, *, name_the_build: bool = False) -> str:
    """How the replay ended, and on what."""
    at_time = ""
    if result.simulated_time is not None:
        at_time = f" at {rounded(result.simulated_time, 's')}"
    if not result.is_replay:
        return f"the trace ends{at_time}{under(result.model)}" if at_time else ""
    parts = []
    if result.tracer_crashed:
        parts.append(f"crash of the tracer, and without it completed{at_time}")
    elif result.outcome:
        parts.append(result.outcome + at_time)
    if result.tracer == "solver":
        parts.append("traced from the solver")
    if result.simgrid_label:
        parts.append(f"SimGrid {result.build if name_the_build else result.simgrid_label}")
    return ", ".join(parts) + under(result.model)


def groups(result: Result, most_rows: int) -> list[Group]:
    """Each violation stands once, under its first cause. Invariants that raised come last."""
    found, unlisted = [], dict(result.invariants)
    for cause in result.causes_in_order:
        listings = []
        for name in [name for name in cause.invariants if name in unlisted]:
            its_own, others = _split_by(cause, name, unlisted.pop(name), result)
            if its_own.violations:
                listings.append(listing(name, its_own, result, most_rows))
            if others.violations:
                unlisted[name] = others
        if listings or cause.known:
            found.append(Group(known_bug(cause), listings))
    errors = [
        Listing(name, "has an error, and checked nothing", Table((), [[finding.reason or ""]]))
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


def known_bug(cause: Cause) -> str | None:
    if not cause.known:
        return None
    at_fault = f" At fault: {cause.root.function}, in {cause.root.file}." if cause.root else ""
    return f"{cause.explanation}{at_fault} (cases/{cause.id})"


def remarks(result: Result) -> Iterator[Remark]:
    """What held, what was not checked and why, and what we changed."""
    findings = result.invariants
    if holding := with_status(result, "holds"):
        yield Remark("holds", ", ".join(holding), "checks that pass")
    for name in holding:
        for assumption in findings[name].assumptions:
            yield Remark("assumed", f"for {name}, that {assumption}")
    for finding in findings.values():
        if outcomes := finding.outcomes.items():
            yield Remark("replays", ", ".join(f"{count} {outcome}" for outcome, count in outcomes))
    for finding in findings.values():
        yield from _relations(finding)
    for reason, names in _unchecked_by_reason(findings).items():
        yield Remark("unchecked", f"{', '.join(names)}: {reason}", "checks that could not be made")
    if result.left_out:
        why = "on the solver's trace they would test only our own writer"
        yield Remark("left out", f"{', '.join(result.left_out)}: {why}")
    if result.second_replay:
        yield Remark("a second replay ended otherwise", result.second_replay)
    if names_of_bugs := ", ".join(result.workarounds):
        yield Remark(
            "workarounds", names_of_bugs, "other bugs of smpirun that reproduce.sh works around"
        )
    if mends := "; ".join(result.mends):
        yield Remark("repaired", f"{mends} (plain smpirun may behave differently)")
    yield from (Remark(_AS_RECORDED, text) for text in result.approximations)


def _relations(finding: Finding) -> Iterator[Remark]:
    outcomes = finding.relations
    if holding := [name for name, outcome in outcomes.items() if outcome.status == "holds"]:
        yield Remark(
            "relations that hold",
            ", ".join(holding),
            "changes to the case that leave the times as they should be",
        )
    for name, outcome in outcomes.items():
        if outcome.reason:
            yield Remark(f"relation {outcome.status}", f"{name}: {outcome.reason}")
    if violated := [name for name, outcome in outcomes.items() if outcome.variant]:
        folders = ", ".join(f"{VARIANTS_FOLDER}/{name}" for name in violated)
        yield Remark(
            "variants",
            f"{folders}, in a bundle or in the output of `run --out` or `reduce`",
            "the changed case that shows it",
        )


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
        if name == completes.id and result.failure and result.waiting:
            # Its message ends with the waiting ranks, which read better on a line each.
            messages = [result.failure, *result.waiting[:most_rows]]
        if len(finding.violations) > len(shown) or len(result.waiting) > most_rows:
            notes.insert(0, "and more")
        return Listing(name, summary, Table((), [[message] for message in messages], notes))

    if finding.count > len(shown):
        notes.insert(0, _rest_of(finding, shown))
    if name == matches_model.id:
        notes.extend(violation.message for violation in shown)  # no column names the action
    headings = ["resource", "start", "end", "value", named(name).limit_name, "ratio"]
    if any(violation.ranks for violation in shown):
        headings.append("ranks")
    rows = [_cells(violation)[: len(headings)] for violation in shown]
    return Listing(name, summary, Table(headings, rows, notes))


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
