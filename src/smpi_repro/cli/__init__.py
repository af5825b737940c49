"""The `smpi-repro` command. Commands import what they need when they run, to keep `--help` quick."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from smpi_repro.cli import cases, filing, judging, simgrid, traces
from smpi_repro.errors import InputError, SmpiReproError
from smpi_repro.version import __version__

app = typer.Typer(
    rich_markup_mode=None,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "run": judging.run,
    "check": judging.check,
    "lint": judging.lint,
    "import": cases.import_,
    "record": cases.record,
    "reduce": cases.reduce,
    "bisect": simgrid.bisect,
    "report": filing.report,
    "bundle": filing.bundle,
    "hunt": cases.hunt,
    "dump": traces.dump,
    "profile": traces.profile,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)
app.add_typer(simgrid.app, name="simgrid")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"smpi-repro {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Replay SimGrid SMPI cases, check invariants on their Paje traces, and write bug reports."""


def main() -> None:
    # A batch system's kill must clean up as Ctrl-C does.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    try:
        app(prog_name="smpi-repro")
    except (SmpiReproError, OSError) as error:
        from smpi_repro.report.wording import printable

        print(printable(str(error) if isinstance(error, InputError) else f"smpi-repro: {error}"), file=sys.stderr)
        sys.exit(2)
