"""Our fixes to SimGrid's bugs: each is the `[fix]` table that ends a `bugs/NAME/bug.toml`."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError, excerpt, refusal, suggestion
from smpi_repro.base.files import short_digest
from smpi_repro.simgrid.build.edits import Draft, Edit, Misplaced

BUGS_FOLDER = Path(__file__).parents[2] / "bugs"
WRITTEN_FOR = "4.1"
ALL = "all"  # in `--fix all`
FIXED = "fixed"  # in `4.1+fixed`

_FIX_TABLE = re.compile(r"\n\[fix\]")


@dataclass(frozen=True)
class BugFix:
    name: str
    subject: str  # of its commit message
    body: str
    needs: tuple[str, ...]
    edits: tuple[Edit, ...]

    @property
    def digest(self) -> str:
        return short_digest(*self.edits)

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(edit.file for edit in self.edits))

    def apply(self, draft: Draft) -> None:
        # Most anchors outlive their edit, and would place it a second time.
        additions = [edit for edit in self.edits if edit.adds_text]
        if additions and all(map(draft.shows, additions)):
            raise SmpiReproError(
                f"the fix {self.name} is in this source already; name the other fixes with --fix"
            )
        for edit in self.edits:
            try:
                draft.apply(edit)
            except Misplaced as fault:
                raise SmpiReproError(
                    f"the fix {self.name} does not apply to {edit.file}: {fault}. It was written "
                    f"for SimGrid {WRITTEN_FOR}; if this source has it already, or has changed "
                    "there, name only the other fixes with --fix"
                ) from None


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
    """By name, each after those that it needs."""
    fixes = {name: read_fix(name, text) for name, text in _fix_texts().items()}
    order = TopologicalSorter({name: fix.needs for name, fix in fixes.items()}).static_order()
    return {name: fixes[name] for name in order}


def read_fix(name: str, text: str) -> BugFix:
    try:
        table = tomllib.loads(text)["fix"]
        edits: list[Edit] = []
        for entry in table.pop("edit"):
            # An edit with no `file` is in that of the one before, and `old` can be its own anchor.
            implied = {"file": edits[-1].file if edits else None, "at": entry.get("old")}
            edits.append(Edit(**implied | entry))
        body, needs = table.pop("body").strip(), tuple(table.pop("needs", ()))
        return BugFix(name, body=body, needs=needs, edits=tuple(edits), **table)
    except KeyError as key:
        raise refusal(bug_file(name), None, f"[fix] lacks the key {key}") from None
    except (TypeError, tomllib.TOMLDecodeError) as error:
        raise refusal(bug_file(name), None, f"in [fix]: {error}") from None


def fault_in_fix_name(name: str) -> str | None:
    if name in fix_names():
        return None
    remedy = suggestion(name, fix_names(), "`smpi-repro simgrid fixes` lists them")
    return f"there is no fix named {excerpt(name)}; {remedy}"


def label(version: str, names: Sequence[str]) -> str:
    """Such as `4.1`, `4.1+fixed`, `4.1+router-zone` or `4.1+3 fixes`."""
    if not names:
        return version
    if set(names) >= set(fix_names()):
        return f"{version}+{FIXED}"
    return f"{version}+{names[0]}" if len(names) == 1 else f"{version}+{len(names)} fixes"


def chosen_fixes(names: Collection[str]) -> tuple[BugFix, ...]:
    """Those that are named, and all that they need, in the order in which they apply."""
    known = bug_fixes()
    for name in names:
        if name != ALL and (fault := fault_in_fix_name(name)):
            raise SmpiReproError(fault)
    wanted = set(known) if ALL in names else _with_needs(names)
    return tuple(fix for fix in known.values() if fix.name in wanted)


def _with_needs(names: Iterable[str]) -> set[str]:
    return {needed for name in names for needed in {name} | _with_needs(bug_fixes()[name].needs)}
