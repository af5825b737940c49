"""The arguments and options that several commands share."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click
from click.core import ParameterSource

from smpi_repro.base.allocator import keep_freed_memory
from smpi_repro.base.errors import SmpiReproError
from smpi_repro.cli.output import warn

Command = TypeVar("Command", bound=Callable[..., object])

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
relations_option = click.option(
    "--relations", is_flag=True, help="Also replay variants whose times follow from the case's."
)
repeat_option = click.option(
    "--repeat", type=COUNT, default=1, metavar="N", help="Replay N times, for `deterministic`."
)


timeout_option = click.option(
    "--timeout", type=POSITIVE, metavar="SECONDS", help="For each replay."
)
csv_option = click.option("--csv", is_flag=True, help="Write CSV to standard output.")
tracer_option = click.option(
    "--tracer",
    type=click.Choice(["simgrid", "solver"]),
    help="Judge SimGrid's trace, or our own from its solver. Default: the case's, or simgrid.",
)
resource_option = click.option(
    "--resource", multiple=True, metavar="GLOB", help="Only these hosts and links. Repeatable."
)


def _warn_of_overridden(_: click.Context, __: click.Parameter, items: tuple[str, ...]) -> object:
    if items:
        from smpi_repro.case.options import overridden

        for warning in overridden(items):
            warn(f"warning: {warning}")
    return items


def cfg_option_for(meaning: str) -> Callable[[Command], Command]:
    return click.option(
        "--cfg",
        multiple=True,
        metavar="KEY:VALUE",
        callback=_warn_of_overridden,
        help=f"{meaning} Repeatable.",
    )


cfg_option = cfg_option_for("An option of SimGrid.")


def _load_plugins(_: click.Context, __: click.Parameter, files: tuple[Path, ...]) -> object:
    if files:
        from smpi_repro.invariants.plugins import load_plugin

        for file in files:
            load_plugin(file)
    return files


def plugin_option(*, expose_value: bool = False) -> Callable[[Command], Command]:
    return click.option(
        "--plugin",
        multiple=True,
        type=PATH,
        metavar="FILE",
        callback=_load_plugins,
        expose_value=expose_value,
        help="Run this Python file, such as a conftest.py, for its invariants. Repeatable.",
    )


def this_command(source: str | Path) -> str:
    """As it was typed, for that one source, and with no --simgrid."""
    from smpi_repro.report.commands import command_line

    context = click.get_current_context()
    names = [it.name or "" for it in context.command.params if isinstance(it, click.Option)]
    typed = {
        name: context.params[name]
        for name in names
        if name != "simgrid" and context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
    return command_line([context.info_name or "", str(source)], typed)


def trace_source(path: Path) -> str | Path:
    """The reader takes the string "-", and no path, for standard input."""
    return "-" if str(path) == "-" else path


def prepare_for_a_long_trace() -> None:
    """Settings of the whole process, which a library may not make. Call it before NumPy loads."""
    # NumPy's BLAS threads spin for a while once started, on the cores that reading needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    keep_freed_memory()


def require_one_format(json: bool, csv: bool) -> None:
    if json and csv:
        raise SmpiReproError("choose one of --json and --csv")
