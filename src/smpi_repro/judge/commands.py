"""Commands for the user to paste."""

from __future__ import annotations

import shlex
from collections.abc import Mapping

from smpi_repro.judge.request import Request


def command_line(
    command: str, source: object, request: Request | None = None, /, **flags: object
) -> str:
    """The command that asks for `request`, with any further flags."""
    looks_like_a_flag = str(source).startswith("-") and str(source) != "-"
    path = f"./{source}" if looks_like_a_flag else str(source)
    all_flags = _flags_of(request or Request()) | flags
    return f"smpi-repro {command} {shlex.quote(path)} {as_flags(all_flags)}".rstrip()


def as_flags(flags: Mapping[str, object]) -> str:
    """A flag with several values is repeated, and one that is unset is left out."""
    words = []
    for name, given in flags.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(given, Mapping):
            given = [f"{key}:{value}" for key, value in given.items()]
        for value in given if isinstance(given, tuple | list) else [given]:
            if value is True:
                words.append(flag)
            elif value:
                words += [flag, f"{value:.15g}" if isinstance(value, float) else str(value)]
    return shlex.join(words)


def _flags_of(request: Request) -> dict[str, object]:
    return {
        "platform": request.platform,
        "cfg": request.options,
        "invariant": request.invariants,
        "plugin": request.plugins,
        "tracer": request.tracer,
        "probe": request.probe,
        "relations": request.relations,
        "allow_known": request.allow_known,
        "repeat": request.repeat if request.repeat > 1 else None,
        "timeout": request.timeout,
        "memory": request.memory,
    }
