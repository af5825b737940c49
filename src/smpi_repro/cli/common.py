"""Options and output that several commands share."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

CasePath = Annotated[Path, typer.Argument(metavar="CASE", help="A case folder or a bundle.")]
TracePath = Annotated[str, typer.Argument(metavar="TRACE", help="A Paje file, gzipped or not; - for standard input.")]
SimGrid = Annotated[
    str | None,
    typer.Option(metavar="VERSION|PATH", help="An installed release, a prefix or an smpirun. Default: that on PATH."),
]
Cfg = Annotated[list[str] | None, typer.Option(metavar="KEY:VALUE", help="An option of SimGrid. Repeatable.")]
Invariants = Annotated[list[str] | None, typer.Option(metavar="ID", help="Check this invariant. Repeatable.")]
Platform = Annotated[Path | None, typer.Option(metavar="FILE", help="The platform that the trace was made on.")]
Json = Annotated[bool, typer.Option("--json", help="Write one JSON document to standard output, and nothing else.")]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, metavar="N", help="At a time. Default: one a core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Replay on this Dask scheduler's workers.")]
Probe = Annotated[bool, typer.Option("--probe", help="Also record the solver's own load, to tell whose bug it is.")]


@cache
def console() -> Console:
    from rich.console import Console

    return Console(soft_wrap=True, highlight=False, markup=False, emoji=False)


def show(*lines: Text | str) -> None:
    from smpi_repro.report.wording import printable

    for line in lines:
        console().print(printable(line) if isinstance(line, str) else line)


def warn(message: object) -> None:
    from smpi_repro.report.wording import printable

    print(printable(str(message)), file=sys.stderr)


@contextmanager
def progress(label: str) -> Iterator[Callable[[str, float], None]]:
    """A bar on standard error, if that is a terminal. Yields a function of a note and the share done."""
    if not sys.stderr.isatty():
        yield lambda note, share: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    # On one terminal, results must go through the bar's own console to be printed above it.
    target = console() if sys.stdout.isatty() else Console(stderr=True)
    with Progress(*columns, console=target, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=1)
        yield lambda note, share: bar.update(task, description=f"{label} {note}".strip(), completed=share)


@contextmanager
def reading_progress() -> Iterator[Callable[[float], None]]:
    with progress("reading") as update:
        yield lambda share: update("", share)


def command_line(words: Sequence[str], flags: Mapping[str, object]) -> str:
    """A command to paste. A flag with a list is repeated, and one that is unset is left out."""
    line = ["smpi-repro", *(f"./{word}" if word.startswith("-") and word != "-" else word for word in words)]
    for flag, value in flags.items():
        for each in value if isinstance(value, list) else [value]:
            if each:
                line += [f"--{flag}"] if each is True else [f"--{flag}", str(each)]
    return shlex.join(line)
