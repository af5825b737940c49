"""Our fixes to SimGrid's bugs: each is the `[fix]` table that ends a `bugs/NAME/bug.toml`."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY
from enum import Enum
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from smpi_repro.base.errors import SmpiReproError, excerpt, refusal, suggestion
from smpi_repro.base.files import short_digest
from smpi_repro.base.records import record
from smpi_repro.simgrid.build.edits import Draft, Edit, Misplaced, Rewrite

BUGS_FOLDER = Path(__file__).parents[2] / "bugs"
WRITTEN_FOR = "4.1"
ALL = "all"  # in `--fix all`
FIXED = "fixed"  # in `4.1+fixed`
REGRESSIONS = "teshsuite/regressions"  # where our tests go in SimGrid's source

_FIX_TABLE = re.compile(r"\n\[fix\]")


class Series(Enum):
    """In the order in which they apply. A fix needs none of a later one."""

    CRASHES = "crashes"
    TRACER = "tracer"
    RESULTS = "results"


class Alteration(Enum):
    """What a fix does to a run."""

    FAILURE = "failure"  # one that crashed or deadlocked completes
    SUCCESS = "success"  # one that completed no longer does
    TIMES = "times"
    SIGNALS = "signals"  # how often S4U's callbacks are called
    TRACE = "trace"


class Misfit(SmpiReproError):
    """A fix has no place in this source."""

    def __init__(self, fix: str, where: str) -> None:
        self.fix, self.fault = fix, f"the fix {fix} does not apply to {where}"
        super().__init__(
            f"{self.fault}. It was written for SimGrid {WRITTEN_FOR}; use that release"
        )


@record
class Upstream:
    """A commit of SimGrid's own for the same fault, and a text by which a source shows it."""

    commit: str
    file: str
    text: str
    shortfall: str = ""  # what it leaves undone


@record
class BugFix:
    _: KW_ONLY
    name: str
    subject: str  # of its commit message
    body: str
    series: Series
    changes: str  # which results, and when
    # The same for tools/differences, which holds it against random programs.
    alters: Sequence[Alteration] = ()
    when: Sequence[str] = ()
    question: str = ""  # for SimGrid's maintainers; with one, it is not among `all`
    needs: Sequence[str] = ()
    edits: Sequence[Edit]
    updates: Sequence[Edit | Rewrite] = ()  # of SimGrid's tests and manual, which no build needs
    upstream: Upstream | None = None

    @property
    def digest(self) -> str:
        return short_digest(*self.edits)

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(edit.file for edit in self.edits))

    @property
    def test_file(self) -> str:
        return f"{REGRESSIONS}/{self.name}.tesh"

    def is_upstream_in(self, draft: Draft) -> bool:
        return self.upstream is not None and self.upstream.text in draft.text(self.upstream.file)

    def is_in(self, draft: Draft) -> bool:
        """Most anchors outlive their edit, and would place it a second time."""
        additions = [edit.shows_in(draft.text(edit.file)) for edit in self.edits if edit.adds_text]
        has_our_text = bool(additions) and all(additions)
        return has_our_text or draft.has(self.test_file) or self.is_upstream_in(draft)

    def apply(self, draft: Draft) -> None:
        if not self.is_in(Draft(draft.folder)):
            self.place(self.edits, draft)

    def place(self, edits: Iterable[Edit | Rewrite], draft: Draft) -> None:
        for edit in edits:
            try:
                draft.apply(edit)
            except Misplaced as fault:
                raise Misfit(self.name, f"{edit.file}: {fault}") from None


def bug_file(name: str) -> Path:
    return BUGS_FOLDER / name / "bug.toml"


@cache
def bug_texts() -> dict[str, str]:
    """By the name of the folder. They are not parsed, which a small replay would notice."""
    paths = map(bug_file, sorted(folder.name for folder in BUGS_FOLDER.iterdir()))
    return {path.parent.name: path.read_bytes().decode() for path in paths if path.is_file()}


@cache
def _fix_texts() -> dict[str, str]:
    starts = {name: _FIX_TABLE.search(text) for name, text in bug_texts().items()}
    return {name: start.string[start.start() :] for name, start in starts.items() if start}


def fix_names() -> Collection[str]:
    return _fix_texts().keys()


@cache
def bug_fixes() -> dict[str, BugFix]:
    """By name, series after series, and each after those that it needs."""
    fixes = {name: read_fix(name, text) for name, text in _fix_texts().items()}
    order = TopologicalSorter({name: fix.needs for name, fix in fixes.items()}).static_order()
    in_series = sorted(order, key=lambda name: list(Series).index(fixes[name].series))
    return {name: fixes[name] for name in in_series}


def read_fix(name: str, text: str) -> BugFix:
    try:
        table = tomllib.loads(text)["fix"]
        table |= {
            "series": Series(table["series"]),
            "alters": list(map(Alteration, table.get("alters", ()))),
            "body": table["body"].strip(),
            "edits": [Edit(**entry) for entry in _spelt_out(table.pop("edit"))],
            "updates": [
                Rewrite(**entry) if "pattern" in entry else Edit(**entry)
                for entry in _spelt_out(table.pop("update", ()))
            ],
            "upstream": Upstream(**table["upstream"]) if "upstream" in table else None,
        }
        return BugFix(name=name, **table)
    except KeyError as key:
        raise refusal(bug_file(name), None, f"[fix] lacks the key {key}") from None
    except (TypeError, ValueError) as error:
        raise refusal(bug_file(name), None, f"in [fix]: {error}") from None


def _spelt_out(entries: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """An edit with no `file` is in that of the one before, and `old` can be its own anchor."""
    file = None
    for entry in entries:
        file = entry.get("file", file)
        yield {"file": file} | ({"at": entry["old"]} if "old" in entry else {}) | entry


def fault_in_fix_name(name: str) -> str | None:
    if name in fix_names():
        return None
    remedy = suggestion(name, fix_names(), "`smpi-repro simgrid fixes` lists them")
    return f"there is no fix named {excerpt(name)}; {remedy}"


def label(version: str, names: Sequence[str]) -> str:
    """Such as `4.1`, `4.1+fixed`, `4.1+router-zone` or `4.1+3 fixes`."""
    if not names:
        return version
    if set(names) == {fix.name for fix in chosen_fixes([ALL])}:
        return f"{version}+{FIXED}"
    return f"{version}+{names[0]}" if len(names) == 1 else f"{version}+{len(names)} fixes"


def chosen_fixes(names: Collection[str], without: Collection[str] = ()) -> tuple[BugFix, ...]:
    """Those that are named, and all that they need, in the order in which they apply.

    One that is left out takes with it those that need it.
    """
    for name in (*(name for name in names if name != ALL), *without):
        if fault := fault_in_fix_name(name):
            raise SmpiReproError(fault)
    for name in names:
        if name != ALL and (barred := _with_needs([name]).intersection(without)):
            raise SmpiReproError(
                f"--fix {name} cannot be had --without {min(barred)}; drop one of the two flags"
            )
    known = bug_fixes()
    settled = [name for name, fix in known.items() if ALL in names and not fix.question]
    kept = [name for name in settled if _with_needs([name]).isdisjoint(without)]
    wanted = _with_needs({*names, *kept} - {ALL})
    return tuple(fix for fix in known.values() if fix.name in wanted)


def require_places(fixes: Sequence[BugFix], attempt: Callable[[Sequence[BugFix]], object]) -> None:
    """`attempt` places fixes in a checkout. All that it cannot are named at once."""
    misfits = []
    while fixes:
        try:
            attempt(fixes)
            break
        except Misfit as misfit:
            misfits.append(misfit)
            fixes = [fix for fix in fixes if misfit.fix not in _with_needs([fix.name])]
    if misfits:
        flags = " ".join(f"--without {misfit.fix}" for misfit in misfits)
        remedy = f"for the others, give {flags}" if fixes else "use that release"
        faults = [misfit.fault for misfit in misfits]
        raise SmpiReproError(
            "\n".join([*faults, f"Our fixes are for SimGrid {WRITTEN_FOR}; {remedy}"])
        )


def _with_needs(names: Iterable[str]) -> set[str]:
    return {needed for name in names for needed in {name} | _with_needs(bug_fixes()[name].needs)}
