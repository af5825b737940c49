"""An explanation on a terminal, where its first sentence must not scroll out of sight."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rich.text import Text

from smpi_repro.analysis.explain.explanation import Explanation
from smpi_repro.analysis.explain.scaling import scaling_of
from smpi_repro.report import explanation as wording
from smpi_repro.report.terminal import line, table_lines
from smpi_repro.report.wording import Table

_LINES_AFTER = 2  # for the file that was written, and the prompt
_LAYOUTS = ((3, True), (1, True), (3, False), (1, False))  # rows of waits; blank lines or none


class Screen(NamedTuple):
    columns: int
    lines: int


NO_SCREEN = Screen(columns=10**9, lines=10**9)  # a file or a pipe gets everything


def to_text(run: Explanation, screen: Screen) -> list[Text]:
    """In the fullest layout that fits."""
    opening = [*_prose([run.sentence], screen, "bold"), *_prose([wording.heading(run)], screen)]
    what_ifs = _table(wording.what_if_table(run), screen)
    path = _fitted(partial(wording.path_table, run), screen)
    closing = _prose([wording.on_the_efficiency(run), *wording.notes_on(run)], screen)
    for most_waits, has_gaps in _LAYOUTS:
        waits = _fitted(partial(wording.waits_table, run, most_waits), screen)
        lines = list(opening)
        for block in (what_ifs, path, waits, closing):
            lines += [line(), *block] if has_gaps else block
        if len(lines) + _LINES_AFTER <= screen.lines:
            break
    return lines


def scaling_to_text(runs: Sequence[Explanation], screen: Screen) -> list[Text]:
    sizes, lines = scaling_of(runs), []
    names = wording.without_their_folder([size.run.case for size in sizes])
    names_by_note = defaultdict(list)
    for name, (run, *_) in zip(names, sizes, strict=True):
        first, *rest = _prose([f"{name}: {run.sentence}"], screen)
        first.stylize("bold", 0, len(name) + 1)
        lines += [first, *rest]
        for note in wording.notes_on_the_figures(run):
            names_by_note[note].append(name)
    notes = [f"{', '.join(own)}: {note}" for note, own in names_by_note.items()]
    table = _fitted(partial(wording.scaling_table, sizes), screen)
    return [*lines, line(), *table, *_prose(notes, screen)]


def _fitted(table: Callable[..., Table], screen: Screen) -> list[Text]:
    """A table that is folded at the screen's edge cannot be read, so it has a narrow form."""
    lines = _table(table(), screen)
    if any(text.cell_len > screen.columns for text in lines):
        return _table(table(is_narrow=True), screen)
    return lines


def _table(table: Table, screen: Screen) -> list[Text]:
    return [*table_lines(replace(table, notes=())), *_prose(table.notes, screen)]


def _prose(texts: Iterable[str], screen: Screen, style: str = "") -> list[Text]:
    return [
        line((piece, style))
        for text in texts
        for paragraph in text.splitlines()
        for piece in textwrap.wrap(paragraph, screen.columns, break_on_hyphens=False)
    ]
