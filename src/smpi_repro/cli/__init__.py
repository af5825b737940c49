"""The `smpi-repro` command. Commands import what they need when they run, to keep `--help` quick."""

from __future__ import annotations

import gc
import io
import signal
import sys

import click

from smpi_repro.base.errors import InputError, SmpiReproError
from smpi_repro.cli import cases, filing, judging, simgrid, traces
from smpi_repro.cli.common import INTERRUPTED, warn
from smpi_repro.version import __version__


@click.group(
    commands=[
        *(judging.run, judging.check, judging.lint, traces.dump, traces.profile),
        *(cases.import_, cases.record, cases.reduce, cases.hunt),
        *(simgrid.group, simgrid.bisect, filing.report, filing.bundle),
    ],
    context_settings={
        "help_option_names": ["-h", "--help"],
        "show_default": True,
        "max_content_width": 110,
    },
)
@click.version_option(__version__, message="smpi-repro %(version)s")
def _commands() -> None:
    """Replay SimGrid SMPI cases, check invariants on their Paje traces, and write bug reports."""


def main() -> None:
    # Imports and long cases make many objects and no cycles, so frequent collections only cost time.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a batch node's locale may be ASCII
    # A batch system's kill must clean up as Ctrl-C does.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    try:
        _commands(prog_name="smpi-repro", standalone_mode=False)
    except click.Abort:
        sys.exit(INTERRUPTED)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except (SmpiReproError, OSError) as error:
        warn(error if isinstance(error, InputError) else f"smpi-repro: {error}")
        sys.exit(2)
    finally:
        gc.freeze()  # spares the collection at exit
