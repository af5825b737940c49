"""What a `bug.toml` holds, but for its fix, which simgrid/build/fixes.py reads."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, field
from functools import cache
from typing import Any

from smpi_repro.base.errors import refusal
from smpi_repro.base.records import record
from smpi_repro.bugs.cures import Cure
from smpi_repro.bugs.signs import Sign
from smpi_repro.simgrid.build.fixes import bug_file, bug_texts


@record
class RootCause:
    """Where the fault is, in the source of the last release that has it."""

    function: str
    file: str
    fault: str
    fix: str | None = None  # the name of ours; None if the newest release no longer has the fault


@record
class Effect:
    """What a user sees of a bug. Any one of its signs confirms it."""

    _: KW_ONLY
    cases: Sequence[str]  # of the catalogue
    explanation: str
    signs: Sequence[Sign]

    @property
    def id(self) -> str:
        return self.cases[0]


@record
class Results:
    """The releases on which a case was replayed and not skipped, oldest first."""

    _: KW_ONLY
    digest: str  # of the case, as it was then
    affected: Sequence[str] = ()
    passing: Sequence[str] = ()
    unconfirmed: Sequence[str] = ()  # it has the symptom, from another cause or an unknown one


@record
class Bug:
    _: KW_ONLY
    name: str  # of its folder, and of the fix that it holds
    root: RootCause
    upstream: str  # "unreported", or what is known, such as "gone in 3.27"
    hidden_by: str = ""  # another bug, which its cases meet first until that one is fixed
    effects: Sequence[Effect]
    releases: Mapping[str, Results] = field(default_factory=dict)  # by case

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(case for effect in self.effects for case in effect.cases))

    @property
    def cures(self) -> list[Cure]:
        return [sign.cure for effect in self.effects for sign in effect.signs if sign.cure]


@cache
def known_bug(name: str) -> Bug:
    return read_bug(name, bug_texts()[name])


def known_bugs(mentioning: str = "") -> list[Bug]:
    """Only the files with that text are parsed: all of them take as long as a small replay."""
    return [known_bug(name) for name, text in bug_texts().items() if mentioning in text]


def cases_cured_by(fix: str) -> list[str]:
    """Those of its own folder come first."""
    bugs = [known_bug(fix), *(bug for bug in known_bugs(fix) if bug.root.fix == fix)]
    return list(dict.fromkeys(case for bug in bugs for case in bug.cases))


def read_bug(name: str, text: str) -> Bug:
    try:
        table = tomllib.loads(text)
        fix = name if table.pop("fix", None) else table.pop("fixed_by", None)
        root = RootCause(table.pop("function"), table.pop("file"), table.pop("fault"), fix)
        effects = [_effect(name, entry) for entry in table.pop("effect", ())]
        releases = {case: Results(**entry) for case, entry in table.pop("releases", {}).items()}
        return Bug(name=name, root=root, effects=effects, releases=releases, **table)
    except KeyError as key:
        raise refusal(bug_file(name), None, f"the key {key} is missing") from None
    except (TypeError, tomllib.TOMLDecodeError) as error:
        raise refusal(bug_file(name), None, str(error)) from None


def _effect(folder: str, table: dict[str, Any]) -> Effect:
    signs = []
    for entry in table.pop("sign"):
        cure = Cure(folder=folder, **entry.pop("cure")) if "cure" in entry else None
        signs.append(Sign(folder=folder, cure=cure, **entry))
    return Effect(signs=signs, **table)
