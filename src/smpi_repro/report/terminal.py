"""Results as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from smpi_repro.base.text import printable
from smpi_repro.judge.result import Result
from smpi_repro.report import wording

_MOST_ROWS, _MOST_FRAMES, _LONGEST_FRAME = 10, 8, 160
_STYLES = {
    "pass": "bold green",
    "reproduced": "bold cyan",
    "skipped": "dim",
    "inconclusive": "bold yellow",
    "error": "red",
    "warning": "yellow",
}


def line(*parts: str | tuple[str, str]) -> Text:
    """Each part is a text, or a text and its style. None is read as markup."""
    assembled = Text()
    for part in parts:
        text, style = (part, "") if isinstance(part, str) else part
        assembled.append(printable(text), style)
    return assembled


def _style_of(verdict: str) -> str:
    return _STYLES.get(verdict, "bold red")


def table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], indent: str = "", *, left: int = 1
) -> Iterator[Text]:
    """The first `left` columns are flush left. Unlike Rich's tables, it cuts no figure short."""
    widths = [max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]

    def aligned(row: Sequence[str]) -> str:
        cells = []
        for column, cell in enumerate(row):
            padding = " " * (widths[column] - cell_len(cell))
            cells.append(cell + padding if column < left else padding + cell)
        return indent + "  ".join(cells).rstrip()

    yield line((aligned(headings), "dim"))
    for row in rows:
        yield line(aligned(row))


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
        for listing in group.listings:
            yield line("  ", (listing.name, "bold red"), f" {listing.summary}")
            if listing.headings:
                yield from table(listing.headings, listing.rows, "    ")
            else:
                yield from (line(f"    {message}") for [message] in listing.rows)
            yield from (line((f"    {note}", "dim")) for note in listing.notes)
    if result.backtrace:
        for frame in result.backtrace.splitlines()[:_MOST_FRAMES]:
            yield line((f"    {frame[:_LONGEST_FRAME]}", "dim"))
    if groups:
        yield Text()


def _conclusion(result: Result, name_the_build: bool) -> Iterator[Text]:
    for label, text in wording.remarks(result):
        yield line((f"{label}: ", "dim"), text)
    if result.kept_in:
        yield line(("kept in: ", "dim"), result.kept_in)
    for sentence in (result.diagnosis, result.recurrence):
        if sentence:
            yield line((sentence, "bold"))
    ending = wording.ending(result, name_the_build=name_the_build)
    verdict = result.verdict, _style_of(result.verdict)
    yield line("verdict: ", verdict, f" ({ending})" if ending else "")
    for reason in result.reasons:
        yield line(f"  {reason}")


def brief(result: Result) -> Text:
    findings = result.invariants
    violated = [name for name, finding in findings.items() if finding.status == "violated"]
    parts = [(result.verdict.ljust(13), _style_of(result.verdict)), (result.case, "")]
    if remark := ", ".join(violated) or "; ".join(result.reasons):
        parts.append((f"  {remark}", "dim"))
    if result.mends:
        parts.append((f"  repaired: {'; '.join(result.mends)}", "dim"))
    parts += [(f"\n  {problem}", "yellow") for problem in result.problems]
    return line(*parts)


def totals(results: Sequence[Result]) -> Text:
    counts = Counter(result.verdict for result in results)
    return line((", ".join(f"{count} {verdict}" for verdict, count in counts.items()), "bold"))


def matrix(results: Sequence[Result], columns: Sequence[str]) -> Text:
    """Cases by builds, and then why any was skipped. `results` go case by case."""
    ambiguous = versions_with_several_builds(results)
    headings = list(columns)
    for index, result in enumerate(results):
        column = index % len(columns)
        if result.simgrid_label in ambiguous:
            headings[column] = f"{columns[column]} ({result.build})"
    rows = []
    for first in range(0, len(results), len(columns)):
        of_one_case = results[first : first + len(columns)]
        rows.append([of_one_case[0].case, *(result.verdict for result in of_one_case)])
    text = Text("\n").join(table(["case", *headings], rows, left=1 + len(columns)))
    for verdict in {result.verdict for result in results}:
        text.highlight_regex(rf"(?<=  ){verdict}\b", _style_of(verdict))

    for result in results:
        if result.verdict == "skipped":
            simgrid = result.build if result.simgrid_label in ambiguous else result.simgrid_label
            text += line(f"\n{result.case} on {simgrid}: {result.reasons[0]}")
    return text


def versions_with_several_builds(results: Sequence[Result]) -> set[str | None]:
    version_of_build = {result.build: result.simgrid_label for result in results}
    builds_of_version = Counter(version_of_build.values())
    return {version for version, builds in builds_of_version.items() if builds > 1}
