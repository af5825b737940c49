"""The functions that a `bug.toml` names. No module is loaded until one of its own is asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, Literal

from smpi_repro.base.errors import refusal
from smpi_repro.simgrid.build.fixes import bug_file


@cache
def function_named(name: str, folder: str, own: Literal["predict", "cure"]) -> Callable[..., Any]:
    """A bare name is in the folder's `own` module. `bugs.profiles.a_host_pauses` is shared."""
    module, _, attribute = name.rpartition(".")
    path = module or f"bugs.{folder}.{own}"
    try:
        function: Callable[..., Any] = getattr(import_module(f"smpi_repro.{path}"), attribute)
    except (ImportError, AttributeError) as error:
        raise refusal(bug_file(folder), None, f"there is no function {name}: {error}") from error
    return function
