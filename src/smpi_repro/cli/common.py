"""Options and output that several commands share."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

INTERRUPTED = 130

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)
POSITIVE = click.FloatRange(min=0, min_open=True)

case_argument = click.argument("case", type=PATH)
trace_argument = click.argument("trace")
simgrid_option = click.option(
    "--simgrid",
    metavar="VERSION|PATH",
    help="An installed release, a prefix or an smpirun. Default: that on PATH.",
)
cfg_option = click.option(
    "--cfg", multiple=True, metavar="KEY:VALUE", help="An option of SimGrid. Repeatable."
)
invariants_option = click.option(
    "--invariant", multiple=True, metavar="ID", help="Check this invariant. Repeatable."
)
platform_option = click.option(
    "--platform", type=PATH, metavar="FILE", help="The platform that the trace was made on."
)
json_option = click.option(
    "--json", is_flag=True, help="Write one JSON document to standard output, and nothing else."
)
jobs_option = click.option(
    "--jobs", "-j", type=COUNT, metavar="N", help="At a time. Default: one for each core."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Replay on this Dask scheduler's workers."
)
repeat_option = click.option(
    "--repeat", type=COUNT, default=1, metavar="N", help="Replay N times, for `deterministic`."
)


@cache
def console() -> Console:
    from rich.console import Console

    return Console(soft_wrap=True, highlight=False, markup=False, emoji=False)


def show(*lines: Text | str) -> None:
    from smpi_repro.report.wording import printable

    for line in lines:
        if sys.stdout.isatty():
            console().print(printable(line) if isinstance(line, str) else line)
        else:
            print(printable(line) if isinstance(line, str) else line.plain, flush=True)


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

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    # On one terminal, results must go through the bar's own console to be printed above it.
    target = console() if sys.stdout.isatty() else Console(stderr=True)
    with Progress(*columns, console=target, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=1)
        yield lambda note, share: bar.update(
            task, description=f"{label} {note}".strip(), completed=share
        )


@contextmanager
def reading_progress() -> Iterator[Callable[[float], None]]:
    with progress("reading") as update:
        yield lambda share: update("", share)


def command_line(words: Sequence[str], flags: Mapping[str, object]) -> str:
    """A command to paste. A flag with a tuple is repeated, and one that is unset is left out."""
    line = [
        "smpi-repro",
        *(f"./{word}" if word.startswith("-") and word != "-" else word for word in words),
    ]
    for flag, value in flags.items():
        for each in value if isinstance(value, tuple) else [value]:
            if each:
                line += [f"--{flag}"] if each is True else [f"--{flag}", str(each)]
    return shlex.join(line)
