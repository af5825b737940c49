"""Replay SimGrid SMPI cases, and check their traces. docs/scripting.md describes this API."""

from __future__ import annotations

import importlib

from smpi_repro.version import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from smpi_repro.api import (
        Evidence,
        Explanation,
        InputError,
        Result,
        SmpiReproError,
        Trace,
        Unchecked,
        Usage,
        Violation,
        WrongFigures,
        check_trace,
        explain,
        invariant,
        read_paje,
        run_case,
        trace_case,
        usage,
    )

__all__ = [
    "Evidence",
    "Explanation",
    "InputError",
    "Result",
    "SmpiReproError",
    "Trace",
    "Unchecked",
    "Usage",
    "Violation",
    "WrongFigures",
    "check_trace",
    "explain",
    "invariant",
    "read_paje",
    "run_case",
    "trace_case",
    "usage",
]


def __getattr__(name: str) -> object:
    # On demand, because every pytest run and every `--help` imports this package.
    if name in __all__:
        return getattr(importlib.import_module("smpi_repro.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
