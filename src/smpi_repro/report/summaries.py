"""What the commands that give no verdict and no figures have to say, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from smpi_repro.base.errors import counted
from smpi_repro.judge.commands import command_line
from smpi_repro.report.wording import on_the_recording

if TYPE_CHECKING:
    from rich.text import Text

    from smpi_repro.case.draft import Draft
    from smpi_repro.intake.recording import Recording
    from smpi_repro.judge.result import Result
    from smpi_repro.report.dossier import Dossier
    from smpi_repro.search.bisect import Bisection
    from smpi_repro.search.hunt import Hunt
    from smpi_repro.search.reduce import Reduction
    from smpi_repro.search.suite import LintedCase


class Summary(NamedTuple):
    fields: Mapping[str, object]  # of the JSON
    lines: Sequence[Text | str]


def of_lint(linted: LintedCase) -> Iterator[str]:
    yield from map(str, linted.problems)
    if linted.mends:
        yield f"{linted.case}: repaired: {'; '.join(linted.mends)}"
    yield from on_the_recording(linted.approximations, linted.case)
    if linted.skipped:
        yield f"{linted.case}: skipped: {linted.skipped}"
    errors = sum(problem.severity == "error" for problem in linted.problems)
    warnings = len(linted.problems) - errors
    yield f"{linted.case}: {counted(errors, 'error')}, {counted(warnings, 'warning')}"


def of_a_recording(
    recording: Recording, folder: Path, simgrid: str | None, platform: str | None
) -> str:
    wrote = f"Wrote {folder}, with {counted(recording.ranks, 'rank')}"
    if recording.is_refused:
        check = command_line("lint", folder, simgrid=simgrid)
        return f"{wrote}, but it cannot be replayed. Mend the lines above, and check with {check}"
    return f"{wrote}. Next: {command_line('usage', folder, simgrid=simgrid, platform=platform)}"


def of_a_bundle(result: Result, dossier: Dossier) -> Iterator[str]:
    if result.script_ended:
        yield f"Its reproduce.sh ended otherwise than our replay: {result.script_ended}"
    if not dossier.has_tesh and result.causes:
        yield "It has no bug.tesh, as no check that needs only SimGrid fails on this."
    if dossier.needs_probe:
        yield "Only the solver shows what is wrong. Add --probe to get a failing test and a cause."
    yield "Paste its report.md into the tracker, and attach the archive."


def size_of(draft: Draft) -> str:
    return f"{counted(len(draft.hosts), 'rank')} and {counted(draft.actions, 'action')}"


def before_a_reduction(reduction: Reduction, asked_for: str) -> Iterator[str]:
    followed = reduction.failure.invariant
    if followed != asked_for:
        yield (
            "The stated time is that of the whole case, and the reference model cannot "
            f"tell that of a smaller one. Following {followed}, which needs none."
        )
    confirmed = f"{followed} is violated with {size_of(reduction.original)}."
    yield f"{confirmed} Reducing; Ctrl-C keeps the best so far."


def of_a_reduction(reduction: Reduction, out: Path, seconds: float) -> Summary:
    best, is_minimal = reduction.best, reduction.minimal
    fields = {
        "case": str(out),
        "ranks": len(best.hosts),
        "actions": best.actions,
        "replays": reduction.replays,
        "seconds": seconds,
        "minimal": is_minimal,
    }
    effort = f"{counted(reduction.replays, 'replay')} in {seconds:.1f} s"
    state = (
        "no pass shrinks it further" if is_minimal else "stopped early, so it may shrink further"
    )
    return Summary(fields, [f"Wrote {out}: {size_of(best)}, after {effort}; {state}."])


def of_a_hunt(hunt: Hunt, count: int) -> Summary:
    new, lines = [], []
    for found in hunt.discoveries:
        new.append(
            {
                "cause": found.cause.id,
                "case": str(found.folder),
                "seen": found.seen,
                "minimal": found.minimal,
                "needs": found.needs,
            }
        )
        needs = f" with {', '.join(found.needs)}" if found.needs else ""
        state = "" if found.minimal else ", not fully reduced"
        seen = f"in {counted(found.seen, 'case')}{needs}{state}"
        lines.append(f"{found.folder} ({seen}): {found.cause.explanation or found.cause.id}")
    verdicts, known = hunt.verdicts, hunt.set_aside
    tally = ", ".join(f"{cases} {verdict}" for verdict, cases in verdicts.most_common())
    lines += [
        f"Tried {verdicts.total()} of {counted(count, 'case')} ({tally or 'no time for any'}).",
        f"{counted(len(new), 'new kind')} of finding; {len(known)} already in the catalogue.",
    ]
    fields = {"seed": hunt.seed, "verdicts": dict(verdicts), "new": new, "set_aside": known}
    return Summary(fields, lines)


def of_a_bisection(invariant: str, found: Bisection) -> Summary:
    between = list(map(str, found.between))
    fields = {
        "invariant": invariant,
        "statuses": {str(version): status for version, status in found.statuses.items()},
        "change": list(map(str, found.change)) if found.change else None,
        "between": between,
    }
    if not found.change:
        return Summary(fields, [f"{invariant} does not change over the releases tried."])
    change = ", ".join(f"{found.statuses[version]} on {version}" for version in found.change)
    gap = f"Between them, {', '.join(between)} could not be tried."
    return Summary(fields, [f"{invariant}: {change}.", gap if between else "They are neighbours."])
