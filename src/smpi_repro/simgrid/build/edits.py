"""Edits of SimGrid's source, each placed by short anchors that must match exactly once."""

from __future__ import annotations

import re
from dataclasses import KW_ONLY
from pathlib import Path

from smpi_repro.base.errors import excerpt
from smpi_repro.base.records import record


class Misplaced(Exception):
    """An edit has no place in this source, or more than one."""


@record
class Edit:
    """It concerns the whole lines from the one that holds `at` to the one that holds `through`."""

    _: KW_ONLY
    file: str
    at: str
    through: str | None = None  # looked for from `at` on
    before: str = ""  # lines to put before them
    after: str = ""
    old: str | None = None  # the part of them that `new` replaces; None for all
    new: str | None = None  # None keeps them

    def applied_to(self, text: str) -> str:
        first = _only_match(self.at, text)
        last_anchor = self.through or self.at
        last = first + _only_match(last_anchor, text[first:])
        start = text.rfind("\n", 0, first) + 1
        end = text.find("\n", last + len(last_anchor) - 1) + 1 or len(text)
        return text[:start] + self.before + self._changed(text[start:end]) + self.after + text[end:]

    def shows_in(self, text: str) -> bool:
        """Whether all that it adds is there."""
        return all(added in text for added in (self.before, self.new or "", self.after))

    @property
    def adds_text(self) -> bool:
        return bool(self.before or self.new or self.after)

    def _changed(self, lines: str) -> str:
        if self.new is None:
            return lines
        if self.old is None:
            return self.new
        _only_match(self.old, lines)
        return lines.replace(self.old, self.new)


@record
class Rewrite:
    """Of every match of a pattern: for the many lines that one of SimGrid's tests expects."""

    _: KW_ONLY
    file: str
    pattern: str
    new: str
    figures: str = ""  # one for each match, in turn, to take the place of `{}` in `new`

    def applied_to(self, text: str) -> str:
        pattern, figures = re.compile(self.pattern, re.MULTILINE), self.figures.split()
        matches = len(pattern.findall(text))
        if not matches or (figures and matches != len(figures)):
            raise Misplaced(f"{excerpt(self.pattern)} matches {matches} times")
        coming = iter(figures)
        return pattern.sub(lambda match: match.expand(self.new.format(next(coming, ""))), text)


def _only_match(anchor: str, text: str) -> int:
    matches = text.count(anchor)
    if matches != 1:
        raise Misplaced(f"{excerpt(anchor)} matches {matches} times, and must match once")
    return text.index(anchor)


class Draft:
    """A source tree with edits that are held in memory. The tree itself is only read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.edited: dict[str, bytes] = {}

    def has(self, name: str) -> bool:
        return name in self.edited or (self.folder / name).is_file()

    def read(self, name: str) -> bytes:
        return self.edited[name] if name in self.edited else (self.folder / name).read_bytes()

    def text(self, name: str) -> str:
        """Empty if there is no such file."""
        return self.read(name).decode(errors="surrogateescape") if self.has(name) else ""

    def write(self, name: str, text: str) -> None:
        self.edited[name] = text.encode(errors="surrogateescape")

    def apply(self, edit: Edit | Rewrite) -> None:
        if not self.has(edit.file):
            raise Misplaced("there is no such file")
        self.write(edit.file, edit.applied_to(self.text(edit.file)))
