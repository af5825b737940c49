"""The `smpi-repro` command. Each command imports what it needs, to keep `--help` quick."""

from __future__ import annotations

import gc
import signal
import sys

import click

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.cli import (
    compare,
    dump,
    figures,
    filing,
    intake,
    judging,
    profile,
    searching,
    simgrid,
)
from smpi_repro.cli.common import INTERRUPTED
from smpi_repro.cli.output import prepare_streams, report_failure
from smpi_repro.version import __version__


@click.group(
    commands=[
        judging.run,
        judging.check,
        judging.lint,
        figures.trace,
        figures.usage,
        compare.compare,
        profile.profile,
        dump.dump,
        intake.import_,
        intake.record,
        searching.reduce,
        searching.hunt,
        simgrid.group,
        simgrid.bisect,
        filing.report,
        filing.bundle,
    ],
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
        _commands(prog_name="smpi-repro", standalone_mode=False)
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
