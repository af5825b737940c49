"""Results as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from smpi_repro.base.text import printable
from smpi_repro.judge.result import Result
from smpi_repro.report import wording

_MOST_ROWS = 10
_STYLES = {
    "pass": "bold green",
    "reproduced": "bold cyan",
    "skipped": "dim",
    "inconclusive": "bold yellow",
    "error": "red",
    "warning": "yellow",
}


def _line(*parts: str | tuple[str, str]) -> Text:
    """Parts are text, never markup."""
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(text), style) for text, style in styled))


def _verdict(result: Result, width: int = 0) -> tuple[str, str]:
    return result.verdict.ljust(width), _STYLES.get(result.verdict, "bold red")


def table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], indent: str = "", *, left: int = 1
) -> Iterator[Text]:
    """The first `left` columns are flush left. Unlike Rich's tables, it never cuts a figure short."""
    widths = [max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]
    for number, row in enumerate([headings, *rows]):
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = (
            cell + pads[index] if index < left else pads[index] + cell
            for index, cell in enumerate(row)
        )
        yield _line((indent + "  ".join(cells).rstrip(), "" if number else "dim"))


def details(result: Result, rerun: str | None = None) -> Text:
    return Text("\n").join(_details(result, rerun))


def _details(result: Result, rerun: str | None) -> Iterator[Text]:
    yield _line((result.case, "bold"), f": {result.title}" if result.title else "")
    for problem in result.problems:
        yield _line((str(problem), _STYLES[problem.severity]))
    for group in wording.groups(result, _MOST_ROWS):
        yield Text()
        if group.known_bug:
            yield _line(("Known bug: ", "bold"), group.known_bug)
        for listing in group.listings:
            yield _line("  ", (listing.name, "bold red"), f" {listing.summary}")
            if listing.headings:
                yield from table(listing.headings, listing.rows, "    ")
            else:
                yield from (_line(f"    {message}") for [message] in listing.rows)
            yield from (_line((f"    {note}", "dim")) for note in listing.notes)
    if result.backtrace:
        yield from (
            _line((f"    {frame[:160]}", "dim")) for frame in result.backtrace.splitlines()[:8]
        )
    if result.causes:
        yield Text()
    for label, text in [
        *wording.remarks(result),
        *([("kept in", result.kept_in)] if result.kept_in else []),
    ]:
        yield _line((f"{label}: ", "dim"), text)
    yield from (_line((each, "bold")) for each in (result.diagnosis, result.recurrence) if each)
    ending = wording.ending(result)
    yield _line("verdict: ", _verdict(result), f" ({ending})" if ending else "")
    yield from (_line(f"  {reason}") for reason in result.reasons)
    if rerun:
        yield _line(("rerun: ", "dim"), rerun)
    if rerun and result.tracer_crashed:
        yield _line(("go on: ", "dim"), f"{rerun} --tracer solver")


def brief(result: Result) -> Text:
    violated = ", ".join(
        name for name, each in result.invariants.items() if each.status == "violated"
    )
    remark = violated or "; ".join(result.reasons)
    mended = f"  mended: {'; '.join(result.mends)}" if result.mends else ""
    warnings = "".join(f"\n  {problem}" for problem in result.problems)
    return _line(
        _verdict(result, 13),
        result.case,
        (f"  {remark}" * bool(remark) + mended, "dim"),
        (warnings, "yellow"),
    )


def totals(results: Sequence[Result]) -> Text:
    counts = Counter(result.verdict for result in results)
    return _line((", ".join(f"{count} {verdict}" for verdict, count in counts.items()), "bold"))


def matrix(results: Sequence[Result], columns: Sequence[str]) -> Text:
    """Cases by releases. `results` go case by case."""
    cases = [
        results[index : index + len(columns)] for index in range(0, len(results), len(columns))
    ]
    rows = [[row[0].case, *(result.verdict for result in row)] for row in cases]
    text = Text("\n").join(table(["case", *columns], rows, left=1 + len(columns)))
    for verdict in {result.verdict for result in results}:
        text.highlight_regex(rf"(?<=  ){verdict}\b", _STYLES.get(verdict, "bold red"))
    return text
