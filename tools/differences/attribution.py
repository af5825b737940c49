"""Which fixes make a program's outcome differ, and whether they say so."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from smpi_repro.base.files import scratch_folder, write_files
from smpi_repro.simgrid.build.fixes import Alteration, BugFix
from tools.differences.program import Program
from tools.differences.running import Outcome, Runner

# A solver that adds in another order rounds otherwise, and SimGrid's clock has steps of 1 ns.
_RELATIVE, _ABSOLUTE = 1e-9, 2e-9


@dataclass(frozen=True)
class Difference:
    fix: BugFix
    kind: Alteration
    is_declared: bool
    without: Path  # the libraries
    with_it: Path


@dataclass(frozen=True)
class Comparison:
    differences: Sequence[Difference]
    always_fails: bool  # on stock and on fixed, and so shows nothing


def compare(
    program: Program, runner: Runner, fixes: Sequence[BugFix], libraries: Sequence[Path]
) -> Comparison:
    """By halving the series wherever its two ends differ."""
    with scratch_folder() as folder:
        write_files(folder, program.files)

        @cache
        def outcome(count: int) -> Outcome:
            return runner.run(program, folder, libraries[count])

        def between(first: int, last: int) -> Iterator[Difference]:
            kind = _alteration(outcome(first), outcome(last))
            if kind and last == first + 1:
                is_declared = _declares(fixes[first], kind, program)
                yield Difference(fixes[first], kind, is_declared, libraries[first], libraries[last])
            elif kind:
                middle = (first + last) // 2
                yield from between(first, middle)
                yield from between(middle, last)

        always_fails = outcome(0).has_failed and outcome(len(fixes)).has_failed
        return Comparison(list(between(0, len(fixes))), always_fails)


def _alteration(before: Outcome, after: Outcome) -> Alteration | None:
    """The gravest."""
    if before.has_failed != after.has_failed:
        return Alteration.FAILURE if before.has_failed else Alteration.SUCCESS
    if not _have_the_same_ends(before, after):
        return Alteration.TIMES
    if before.signals != after.signals:
        return Alteration.SIGNALS
    return Alteration.TRACE if before.trace != after.trace else None


def _have_the_same_ends(before: Outcome, after: Outcome) -> bool:
    return len(before.ends) == len(after.ends) and all(
        who == same and math.isclose(time, other, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)
        for (who, time), (same, other) in zip(before.ends, after.ends, strict=True)
    )


def _declares(fix: BugFix, kind: Alteration, program: Program) -> bool:
    # Rates are in the trace, and may change though no end moves.
    implied = [Alteration.TRACE] if Alteration.TIMES in fix.alters else []
    return kind in (*fix.alters, *implied) and all(map(program.meets, fix.when))
