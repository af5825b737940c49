"""`dump` and `profile`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import IO, Annotated

import typer

from smpi_repro.cli.common import Json, TracePath, reading_progress, show, warn
from smpi_repro.errors import Problem, SmpiReproError

_MOST_WARNINGS = 10


class Format(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"
    CHROME = "chrome"


def dump(
    trace: TracePath = "-",
    ignore_incomplete_links: Annotated[
        bool, typer.Option("--ignore-incomplete-links", "-z", help="Exit 0 even if links have only one half.")
    ] = False,
    precision: Annotated[
        int, typer.Option("--float-precision", "-l", min=0, max=30, metavar="N", help="Decimals.")
    ] = 6,
    start: Annotated[float | None, typer.Option("--start", "-s", metavar="TIME", help="From this time.")] = None,
    end: Annotated[float | None, typer.Option("--end", "-e", metavar="TIME", help="Up to this time.")] = None,
    user_defined: Annotated[bool, typer.Option("--user-defined", "-u", help="Add the extra fields.")] = False,
    no_strict: Annotated[bool, typer.Option("--no-strict", "-n", help="Accept old field names; always on.")] = False,
    header: Annotated[bool, typer.Option("--header", "-h", help="Start with the column names.")] = False,
    format_: Annotated[
        Format | None, typer.Option("--format", help="Default: by the ending of --out, or else csv.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A new file, or for parquet a new folder of five.")
    ] = None,
) -> None:
    """Print a trace as pj_dump's CSV, or convert it to Parquet or Chrome's JSON."""
    from smpi_repro.files import atomic_output, require_unused
    from smpi_repro.paje import export
    from smpi_repro.paje.dump import window, write_csv
    from smpi_repro.paje.reader import read_events
    from smpi_repro.paje.tables import Tables

    by_ending = {".parquet": Format.PARQUET, ".json": Format.CHROME}
    format_ = format_ or by_ending.get(out.suffix if out else "", Format.CSV)
    if out:
        require_unused(out)
    elif format_ is Format.PARQUET:
        raise SmpiReproError("Parquet is one file for each table; name a new folder with --out")
    with reading_progress() as update:
        file = read_events(trace, extras=user_defined or format_ is Format.PARQUET, on_progress=update)
    tables = Tables(file, window(start, end))
    if out and format_ is Format.PARQUET:
        with atomic_output(out) as folder:
            export.write_parquet(tables.whole(), folder)
    else:
        with _output(out) as stream:
            if format_ is Format.CHROME:
                export.write_chrome(tables, stream)
            else:
                write_csv(tables, stream, decimals=precision, header=header, user_defined=user_defined)

    findings = sorted(tables.findings, key=lambda each: each.line)
    incomplete = [each for each in findings if each.kind == "unpaired-link"]
    others = [each for each in findings if each.kind != "unpaired-link"]
    for finding in others[:_MOST_WARNINGS]:
        warn(Problem(file.name, finding.line, finding.message, "warning"))
    if len(others) > _MOST_WARNINGS:
        warn(f"{file.name}: warning: and {len(others) - _MOST_WARNINGS:,} more; `smpi-repro check` lists them")
    if incomplete and not ignore_incomplete_links:
        warn(Problem(file.name, incomplete[0].line, f"{incomplete[0].message}; they are left out, and -z accepts that"))
        raise typer.Exit(1)


@contextmanager
def _output(path: Path | None) -> Iterator[IO[bytes]]:
    from smpi_repro.files import atomic_output

    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with atomic_output(path) as draft, draft.open("wb") as stream:
        yield stream


def profile(
    trace: TracePath,
    clusters: Annotated[int, typer.Option(min=1, metavar="K", help="At most this many groups of ranks.")] = 3,
    frames: Annotated[
        int, typer.Option(min=1, max=10_000, metavar="N", help="Also profile each of N slices of time.")
    ] = 1,
    bins: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Of each histogram.")] = 10,
    seed: Annotated[int, typer.Option(min=0, help="Of the clustering.")] = 0,
    json: Json = False,
    csv: Annotated[bool, typer.Option("--csv", help="Write CSV to standard output.")] = False,
) -> None:
    """Compare the ranks of a trace: statistics, histograms and clusters."""
    from smpi_repro.analysis.profile import profile_of
    from smpi_repro.paje.reader import read_events
    from smpi_repro.report import profile as report

    if json and csv:
        raise SmpiReproError("choose one of --json and --csv")
    with reading_progress() as update:
        file = read_events(trace, {"states"}, on_progress=update)
    for finding in file.findings:
        warn(Problem(file.name, finding.line, finding.message, "warning"))
    found = profile_of(file, clusters=clusters, frames=frames, bins=bins, seed=seed)
    if found is None:
        raise SmpiReproError(f"{file.name} has no states to profile; trace with `smpirun -trace`")
    if json or csv:
        sys.stdout.write(report.to_json(found, file.name) if json else report.to_csv(found))
    else:
        show(*report.to_text(found))
