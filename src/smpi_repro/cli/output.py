"""Text and progress bars."""

from __future__ import annotations

import io
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

from smpi_repro.base.errors import InputError, ReplayFailed, SmpiReproError, WrongFigures
from smpi_repro.base.files import NO_ROOM
from smpi_repro.base.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

Item = TypeVar("Item")
Update = Callable[[str, float], None]  # of a note and the share done

WRONG_FIGURES, INTERRUPTED = 3, 130  # exit statuses

_SECONDS_BEFORE_A_LOG_HEARS = 2


class _DispensableStream(io.TextIOWrapper):
    """Drops its text once the reader has left, as `head` does, so that the work goes on."""

    def write(self, text: str) -> int:
        with self._dropped_if_unread():
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with self._dropped_if_unread():
            super().flush()

    @contextmanager
    def _dropped_if_unread(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # On a full disk too, or what is still buffered would fail again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if not isinstance(error, BrokenPipeError):
                raise


def prepare_streams() -> None:
    """A closed pipe then costs no result file, and leaves the exit status as it is.

    Bytes that go to `sys.stdout.buffer` are a command's whole product, so there it ends the work.
    """
    # Python gives None for a stream that was closed at the start, as by `<&-` or `>&-`.
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: PTH123, SIM115
    sys.stdout, sys.stderr = (
        _DispensableStream(
            stream.buffer if stream else open(os.devnull, "wb"),  # noqa: PTH123, SIM115
            stream.encoding if stream else None,
            errors="backslashreplace",  # a batch node's locale may be ASCII
            line_buffering=True,
        )
        for stream in (sys.stdout, sys.stderr)
    )


@cache
def console() -> Console:
    from rich.console import Console  # Rich is for a terminal alone

    return Console(soft_wrap=True, highlight=False, markup=False, emoji=False)


def show(*lines: Text | str) -> None:
    for line in lines:
        if sys.stdout.isatty():
            console().print(printable(line) if isinstance(line, str) else line)
        else:
            print(printable(line) if isinstance(line, str) else line.plain)


def warn(*messages: object) -> None:
    for message in filter(None, messages):
        print(printable(str(message)), file=sys.stderr)


def report_failure(error: SmpiReproError | OSError) -> int:
    """Returns the exit status for it."""
    if isinstance(error, OSError) and error.errno in NO_ROOM:  # a named output tells of itself
        places = f"standard output, or in {tempfile.gettempdir()}"
        error = SmpiReproError(
            f"cannot write to {places} ({error.strerror}); make room, or set TMPDIR"
        )
    warn(error if isinstance(error, InputError) else f"smpi-repro: {error}")
    if isinstance(error, WrongFigures):
        return WRONG_FIGURES
    return 1 if isinstance(error, ReplayFailed) else 2


@contextmanager
def progress(label: str, log: Update = lambda note, share: None) -> Iterator[Update]:
    """A bar if standard error is a terminal, and else `log`."""
    if not sys.stderr.isatty():
        yield log
        return
    from rich.console import Console  # Rich is for a terminal alone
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

        def update(note: str, share: float) -> None:
            bar.update(task, description=f"{label} {note}".strip(), completed=share)

        yield update


@contextmanager
def reading_progress() -> Iterator[Callable[[float], None]]:
    with progress("reading") as update:
        yield partial(update, "")


@contextmanager
def replay_progress() -> Iterator[Callable[[float], None]]:
    """A bar on a terminal. A log gets a line for each tenth, once the replay proves long."""
    started, last_tenth = time.monotonic(), None

    def log(_: str, share: float) -> None:
        nonlocal last_tenth
        is_long = time.monotonic() - started > _SECONDS_BEFORE_A_LOG_HEARS
        if is_long and int(share * 10) != last_tenth:
            last_tenth = int(share * 10)
            warn(f"replaying: {share:.0%}")

    with progress("replaying", log) as update:
        yield partial(update, "")


def counted_off(replays: Iterable[Item], total: int) -> Iterator[Item]:
    """With a bar, if there are several."""
    with progress("replaying") if total > 1 else nullcontext() as update:
        for done, replay in enumerate(replays, 1):
            if update:
                update(f"{done}/{total}", done / total)
            yield replay


def build_progress(label: str) -> AbstractContextManager[Update]:
    """A build is long, so a log gets a line for each tenth of it."""
    logged = set()

    def log(step: str, share: float) -> None:
        tenth = int(share * 10)
        if (step, tenth) not in logged:
            logged.add((step, tenth))
            warn(f"{label}: {step} {share:.0%}" if tenth else f"{label}: {step}")

    return progress(f"{label}:", log)
