"""The `smpi-repro` command. A command's module is imported only when it is used."""

from __future__ import annotations

import gc
import importlib
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from smpi_repro.base.allocator import keep_freed_memory
from smpi_repro.base.errors import SmpiReproError
from smpi_repro.cli.output import INTERRUPTED, prepare_streams, report_failure
from smpi_repro.version import __version__

# By job: each command's name, the module and function that define it, and its line of help.
COMMANDS = {
    "Make a case": [
        ("record", "intake:record", "Make a case by running an MPI program, really or under SMPI."),
        ("import", "intake:import_", "Make a case from `smpirun -replay`, or an OTF2 archive."),
        ("lint", "run:lint", "List the faults in a case's files, without replaying it."),
    ],
    "Get true figures": [
        (
            "explain",
            "explain:explain",
            "Say why a run takes that long, and what would speed it up.",
        ),
        ("usage", "figures:usage", "Show how much each host and link is used."),
        ("profile", "figures:profile", "Show where the ranks' time goes, and what they send."),
        ("trace", "figures:trace", "Write a case's true Paje trace, from SimGrid's solver."),
        ("compare", "compare:compare", "Compare results across builds, platforms and options."),
    ],
    "Check SimGrid and its traces": [
        ("run", "run:run", "Replay cases and judge them."),
        ("check", "check:check", "Judge a Paje file that already exists."),
        ("dump", "dump:dump", "Print a trace as pj_dump's CSV, or as Parquet or Chrome's JSON."),
    ],
    "Find and file a bug": [
        ("hunt", "searching:hunt", "Search random cases for new kinds of violation."),
        ("reduce", "searching:reduce", "Shrink a failing case, keeping the same failure."),
        ("bisect", "searching:bisect", "Find the releases between which an invariant changes."),
        ("report", "filing:report", "Write one self-contained HTML page on a case or a trace."),
        ("bundle", "filing:bundle", "Write one archive for a bug tracker."),
    ],
    "Manage SimGrid": [
        ("simgrid", "simgrid:group", "List, build and fix installations of SimGrid."),
    ],
}
_DEFINITIONS = {name: place for job in COMMANDS.values() for name, place, _ in job}
_READ_LONG_TRACES = ("check", "dump", "usage", "profile")
_BLAS_THREADS = "OPENBLAS_NUM_THREADS"


class _LazyGroup(click.Group):
    """Its `commands` are stand-ins, which are enough for `--help` and for "did you mean"."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands:
            return None
        if cmd_name in _READ_LONG_TRACES:
            keep_freed_memory()
        module, function = _DEFINITIONS[cmd_name].split(":")
        with _one_thread_for_blas():
            commands = importlib.import_module(f"{__name__}.{module}")
        command: click.Command = getattr(commands, function)
        # A command's docstring holds only what its line of help leaves out.
        command.help = f"{self.commands[cmd_name].help}\n\n{command.callback.__doc__ or ''}"
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, commands in COMMANDS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), line) for name, _, line in commands])


@contextmanager
def _one_thread_for_blas() -> Iterator[None]:
    """While NumPy loads, or those threads would spin on the cores that our work needs.

    Afterwards the environment is the user's again, for their programs and in their reports.
    """
    is_ours = _BLAS_THREADS not in os.environ
    os.environ.setdefault(_BLAS_THREADS, "1")
    try:
        yield
    finally:
        if is_ours:
            del os.environ[_BLAS_THREADS]


@click.group(
    cls=_LazyGroup,
    commands=[click.Command(name, help=line) for job in COMMANDS.values() for name, _, line in job],
    context_settings={
        "help_option_names": ["-h", "--help"],
        "show_default": True,
        "max_content_width": 110,
    },
)
@click.version_option(__version__, message="smpi-repro %(version)s")
def _commands() -> None:
    """Replay SimGrid SMPI cases, get their true traces, check SimGrid's, and report its bugs."""


def main() -> None:
    # Imports and long cases make many objects and few cycles, so frequent collections are waste.
    gc.set_threshold(100_000)
    prepare_streams()
    # A batch system's kill must clean up as Ctrl-C does.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    try:
        try:
            _commands(prog_name="smpi-repro", standalone_mode=False)
        finally:
            sys.stdout.flush()  # a full disk may show only now
    except click.Abort:
        sys.exit(INTERRUPTED)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except (SmpiReproError, OSError) as error:
        sys.exit(report_failure(error))
    finally:
        # From here on, nothing would catch a KeyboardInterrupt. Our children die if we do.
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(ending) == signal.default_int_handler:
                signal.signal(ending, signal.SIG_DFL)
        gc.freeze()  # spares the collection at exit
