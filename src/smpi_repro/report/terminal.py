"""Results as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rich.cells import cell_len
from rich.text import Text

from smpi_repro.base.text import printable
from smpi_repro.judge.result import Result
from smpi_repro.report import wording
from smpi_repro.report.wording import Table

_MOST_ROWS, _MOST_FRAMES, _LONGEST_FRAME = 10, 8, 160
_STYLES = {
    "pass": "bold green",
    "reproduced": "bold cyan",
    "skipped": "dim",
    "inconclusive": "bold yellow",
    "error": "red",
    "warning": "yellow",
    **dict.fromkeys(("fail", "fixed", "invalid"), "bold red"),
}


def line(*parts: str | tuple[str, str]) -> Text:
    """Each part is a text, or a text and its style. None is read as markup."""
    assembled = Text()
    for part in parts:
        text, style = (part, "") if isinstance(part, str) else part
        assembled.append(printable(text), style)
    return assembled


def table_lines(
    table: Table, indent: str = "", *, styles: Mapping[str, str] = {}, of_notes: str = ""
) -> Iterator[Text]:
    """Unlike Rich's tables, it cuts no figure short. `styles` are of the cells with those texts."""
    if table.headings:
        columns = zip(table.headings, *table.rows, strict=True)
        widths = [max(map(cell_len, column)) for column in columns]
        for row in (table.headings, *table.rows):
            text = line(indent)
            for column, cell in enumerate(row):
                padding = " " * (widths[column] - cell_len(cell))
                before, after = ("", padding) if column < table.left else (padding, "")
                style = "dim" if row is table.headings else styles.get(cell, "")
                text.append_text(line(before, (cell, style), after, "  "))
            text.rstrip()
            yield text
    else:
        yield from (line(indent, message) for [message] in table.rows)
    yield from (line((indent + note, of_notes)) for note in table.notes)


def details(result: Result, rerun: str | None = None, *, name_the_build: bool = False) -> Text:
    lines = [line((result.case, "bold"), f": {result.title}" if result.title else "")]
    for problem in result.problems:
        lines.append(line((str(problem), _STYLES[problem.severity])))
    lines += _findings(result)
    lines += _conclusion(result, name_the_build)
    if rerun:
        lines.append(line(("rerun: ", "dim"), rerun))
        if result.tracer_crashed:
            lines.append(line(("go on: ", "dim"), f"{rerun} --tracer solver"))
    return Text("\n").join(lines)


def _findings(result: Result) -> Iterator[Text]:
    groups = wording.groups(result, _MOST_ROWS)
    for group in groups:
        yield Text()
        if group.known_bug:
            yield line(("Known bug: ", "bold"), group.known_bug)
        for name, summary, table in group.listings:
            yield line("  ", (name, "bold red"), f" {summary}")
            yield from table_lines(table, "    ", of_notes="dim")
    if result.backtrace:
        for frame in result.backtrace.splitlines()[:_MOST_FRAMES]:
            yield line((f"    {frame[:_LONGEST_FRAME]}", "dim"))
    if groups:
        yield Text()


def _conclusion(result: Result, name_the_build: bool) -> Iterator[Text]:
    for label, text, _ in wording.remarks(result):
        yield line((f"{label}: ", "dim"), text)
    if result.kept_in:
        yield line(("kept in: ", "dim"), result.kept_in)
    for sentence in (result.diagnosis, result.recurrence):
        if sentence:
            yield line((sentence, "bold"))
    ending = wording.ending(result, name_the_build=name_the_build)
    verdict = result.verdict, _STYLES[result.verdict]
    yield line("verdict: ", verdict, f" ({ending})" if ending else "")
    for reason in result.reasons:
        yield line(f"  {reason}")


def brief(result: Result) -> Text:
    parts = [(result.verdict.ljust(13), _STYLES[result.verdict]), (result.case, "")]
    if result.model:
        parts.append((f"  {result.model}", "dim"))
    if remark := ", ".join(wording.with_status(result, "violated")) or "; ".join(result.reasons):
        parts.append((f"  {remark}", "dim"))
    if result.mends:
        parts.append((f"  repaired: {'; '.join(result.mends)}", "dim"))
    parts += [(f"\n  {problem}", "yellow") for problem in result.problems]
    parts += [(f"\n  {text}", "yellow") for text in wording.on_the_recording(result.approximations)]
    return line(*parts)


def in_a_suite(result: Result, rerun: str, builds: int, verbose: bool) -> Iterator[Text]:
    """One that needs no attention gets a line, or only its cell in the table of several builds."""
    if builds > 1:
        result = replace(result, approximations=())  # they stand under that table
    if verbose or not result.ok or result.recurrence:
        yield from (Text(), details(result, rerun, name_the_build=builds > 1), Text())
    elif builds == 1:
        yield brief(result)


def end_of_a_suite(results: Sequence[Result], simgrids: Sequence[str | None]) -> Iterator[Text]:
    """`results` go case by case, and within a case in the order of `simgrids`."""
    if len(simgrids) > 1:
        yield from table_lines(_cases_by_builds(results, simgrids), styles=_STYLES)
    counts = Counter(result.verdict for result in results)
    yield line((", ".join(f"{count} {verdict}" for verdict, count in counts.items()), "bold"))


def _cases_by_builds(results: Sequence[Result], simgrids: Sequence[str | None]) -> Table:
    names, width = wording.build_names(results), len(simgrids)
    headings, skips = list(map(str, simgrids)), []
    for index, result in enumerate(results):
        if names[result.build] != result.simgrid_label:
            headings[index % width] = f"{simgrids[index % width]} ({result.build})"
        if result.verdict == "skipped":
            skips.append(f"{result.case} on {names[result.build]}: {result.reasons[0]}")
    rows = [
        [own[0].case, *(result.verdict for result in own), own[0].model or ""]
        for own in (results[first : first + width] for first in range(0, len(results), width))
    ]
    notes = skips + wording.on_the_recordings(results)
    return Table(["case", *headings, "model"], rows, notes, left=2 + width)
