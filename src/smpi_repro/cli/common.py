"""The arguments and options that several commands share. Each means the same on all of them."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.case import options
from smpi_repro.cli.output import show, warn
from smpi_repro.invariants.plugins import load_plugin
from smpi_repro.judge.request import Request
from smpi_repro.report.json_report import json_document
from smpi_repro.report.summaries import Summary

Command = Callable[..., None]

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)
POSITIVE = click.FloatRange(min=0, min_open=True)


def _parsed_options(_: click.Context, __: click.Parameter, items: tuple[str, ...]) -> object:
    warn(*(f"warning: {warning}" for warning in options.overridden(items)))
    return options.parse(items)


def _loaded_plugins(_: click.Context, __: click.Parameter, files: tuple[Path, ...]) -> object:
    for file in files:
        load_plugin(file)
    return files


def _one_format(context: click.Context, _: click.Parameter, is_given: bool) -> bool:
    if is_given and True in (context.params.get("json"), context.params.get("csv")):
        raise SmpiReproError("choose one of --json and --csv")
    return is_given


_plugin_option = partial(
    click.option,
    "--plugin",
    "plugins",
    multiple=True,
    type=PATH,
    metavar="FILE",
    callback=_loaded_plugins,
    help="Run this Python file, such as a conftest.py, for its invariants. Repeatable.",
)

# By the argument of `Request.of` that each one gives.
REQUEST_OPTIONS = {
    "platform": click.option(
        "--platform",
        type=PATH,
        metavar="FILE",
        help="Replaces a case's platform. For a Paje file, the one that it was made on.",
    ),
    "config": click.option(
        "--cfg",
        "config",
        multiple=True,
        metavar="KEY:VALUE",
        callback=_parsed_options,
        help="An option of SimGrid. For a Paje file, one that it was made with. Repeatable.",
    ),
    "invariants": click.option(
        "--invariant",
        "invariants",
        multiple=True,
        metavar="ID",
        help="Check this invariant. Repeatable.",
    ),
    "plugins": _plugin_option(),
    "tracer": click.option(
        "--tracer",
        type=click.Choice(["simgrid", "solver"]),
        help="Judge SimGrid's trace, or our own from its solver. Default: the case's, or simgrid.",
    ),
    "probe": click.option(
        "--probe", is_flag=True, help="Also judge the solver's own load, to tell whose bug it is."
    ),
    "relations": click.option(
        "--relations", is_flag=True, help="Also replay variants whose times follow from the case's."
    ),
    "allow_known": click.option(
        "--allow-known", is_flag=True, help="Do not fail on a known bug of SimGrid, once confirmed."
    ),
    "repeat": click.option(
        "--repeat", type=COUNT, default=1, metavar="N", help="Replay N times, for `deterministic`."
    ),
    "timeout": click.option("--timeout", type=POSITIVE, metavar="SECONDS", help="For each replay."),
    "memory": click.option(
        "--memory", type=POSITIVE, metavar="MB", help="Cap each replay's memory."
    ),
}


def request_options(*names: str) -> Callable[[Command], Command]:
    """Give a command these options, which it gets as one argument, `request`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_request(**given: Any) -> None:
            command(request=Request.of(**{name: given.pop(name) for name in names}), **given)

        decorated: Command = with_request
        for name in reversed(names):
            decorated = REQUEST_OPTIONS[name](decorated)
        return decorated

    return decorate


def conclude(summary: Summary, json: bool) -> None:
    if json:
        sys.stdout.write(json_document(**summary.fields))
    else:
        show(*summary.lines)


def out_option(metavar: str, meaning: str) -> Callable[[Command], Command]:
    return click.option("--out", required=True, type=PATH, metavar=metavar, help=meaning)


case_argument = click.argument("case", type=PATH)
plugin_option = _plugin_option(expose_value=False)  # for a command that takes no request
_A_SIMGRID = "An installed release, a prefix or an smpirun. Default: that on PATH."
simgrid_option = click.option("--simgrid", metavar="VERSION|PATH", help=_A_SIMGRID)
simgrids_option = click.option(
    "--simgrid",
    "simgrids",
    multiple=True,
    metavar="VERSION|PATH",
    callback=lambda _context, _option, given: list(dict.fromkeys(given)) or [None],
    help=f"{_A_SIMGRID} Repeat it to compare builds, the older first.",
)
resource_option = click.option(
    "--resource", multiple=True, metavar="GLOB", help="Only these hosts and links. Repeatable."
)
json_option = click.option(
    "--json",
    is_flag=True,
    callback=_one_format,
    help="Write one JSON document to standard output, and nothing else.",
)
csv_option = click.option(
    "--csv", is_flag=True, callback=_one_format, help="Write CSV to standard output."
)
junit_option = click.option("--junit", type=PATH, metavar="FILE", help="Also write a JUnit report.")
jobs_option = click.option(
    "--jobs", "-j", type=COUNT, metavar="N", help="At a time. Default: one for each core."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Replay on this Dask scheduler's workers."
)
