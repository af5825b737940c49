"""`dump`."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from smpi_repro.base import files
from smpi_repro.base.errors import Problem, SmpiReproError
from smpi_repro.cli.output import reading_progress, warn
from smpi_repro.paje import outline
from smpi_repro.paje.chrome import write_chrome
from smpi_repro.paje.dump import window, write_csv
from smpi_repro.paje.parquet import write_parquet
from smpi_repro.paje.reader import read_events
from smpi_repro.paje.scan import Defect
from smpi_repro.paje.tables import Tables

_PATH = click.Path(path_type=Path)  # the shared options would load all the invariants
_MOST_WARNINGS = 10


@click.command()
@click.argument("trace", default="-")
@click.option(
    "--ignore-incomplete-links", "-z", is_flag=True, help="Exit 0 even if links have only one half."
)
@click.option(
    "--float-precision",
    "-l",
    "precision",
    type=click.IntRange(0, 30),
    default=6,
    metavar="N",
    help="Decimals.",
)
@click.option("--start", "-s", type=float, metavar="TIME", help="From this time.")
@click.option("--end", "-e", type=float, metavar="TIME", help="Up to this time.")
@click.option("--user-defined", "-u", is_flag=True, help="Add the extra fields.")
@click.option(
    "--no-strict", "-n", is_flag=True, expose_value=False, help="Accept old field names; always on."
)
@click.option("--header", "-h", is_flag=True, help="Start with the column names.")
@click.option(
    "--out-of-core", "-o", is_flag=True, help="As in pj_dump: no header, and no row for the root."
)
@click.option("--quiet", "-q", is_flag=True, help="Print no rows, only findings.")
@click.option("--container", "-c", is_flag=True, help="Print the tree of containers, not rows.")
@click.option(
    "--type-hierarchy", type=_PATH, metavar="FILE", help="Write the types and values there, as CSV."
)
@click.option(
    "--format",
    "format_",
    type=click.Choice(["csv", "parquet", "chrome"]),
    help="Default: by the ending of --out, or else csv.",
)
@click.option("--out", type=_PATH, help="A new file, or for parquet a new folder of five.")
def dump(
    trace: str,
    ignore_incomplete_links: bool,
    precision: int,
    start: float | None,
    end: float | None,
    user_defined: bool,
    header: bool,
    out_of_core: bool,
    quiet: bool,
    container: bool,
    type_hierarchy: Path | None,
    format_: str | None,
    out: Path | None,
) -> None:
    """It may be gzipped, or - for standard input. Most flags are pj_dump's."""
    first = -math.inf if start is None else start
    last = math.inf if end is None else end
    if not first <= last:  # also where one is NaN
        raise SmpiReproError("--start and --end must be times, in that order")
    by_ending = {".parquet": "parquet", ".json": "chrome"}
    format_ = format_ or by_ending.get(out.suffix if out else "", "csv")
    if (container and format_ != "csv") or (quiet and out and not container):
        raise SmpiReproError("-q and -c write no rows, so they do not go with --format or --out")
    if type_hierarchy:
        files.require_unused_or_ours(type_hierarchy, outline.TYPES_HEADER)
    if out and format_ == "parquet":
        files.require_unused_folder(out)
    elif out:
        files.require_unused_file(out)
    elif format_ == "parquet":
        raise SmpiReproError("Parquet is one file for each table; name a new folder with --out")
    with reading_progress() as update:
        file = read_events(trace, extras=user_defined or format_ == "parquet", on_progress=update)
    tables = Tables(file, window(start, end), as_written=format_ == "csv")
    if type_hierarchy:
        files.write_report(type_hierarchy, outline.types(file), outline.TYPES_HEADER)
    if quiet or container:
        tables.gather_findings()
        with _output(out) as stream:
            stream.write(outline.containers(file.hierarchy) if container else b"")
    elif out and format_ == "parquet":
        with files.atomic_output(out) as folder:
            write_parquet(tables.whole(), folder)
    else:
        with _output(out) as stream:
            if format_ == "chrome":
                write_chrome(tables, stream)
            else:
                write_csv(
                    tables,
                    stream,
                    decimals=precision,
                    header=header and not out_of_core,
                    user_defined=user_defined,
                    root=not out_of_core,
                )

    unpaired = [defect for defect in tables.findings if defect.kind == "unpaired-link"]
    _warn_of(file.name, [defect for defect in tables.findings if defect not in unpaired])
    if unpaired and not ignore_incomplete_links:
        message = f"{unpaired[0].message}; they are left out, and -z accepts that"
        warn(Problem(file.name, unpaired[0].line, message))
        sys.exit(1)


def _warn_of(trace: str, defects: Sequence[Defect]) -> None:
    for defect in sorted(defects, key=lambda defect: defect.line)[:_MOST_WARNINGS]:
        warn(Problem(trace, defect.line, defect.message, "warning"))
    if (unshown := len(defects) - _MOST_WARNINGS) > 0:
        warn(f"{trace}: warning: and {unshown:,} more; `smpi-repro check` lists them")


@contextmanager
def _output(path: Path | None) -> Iterator[IO[bytes]]:
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with files.atomic_output(path) as draft, draft.open("wb") as stream:
        yield stream
