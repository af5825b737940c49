"""The SimGrid options, the input and the environment variables that a command line sets."""

from __future__ import annotations

import os
import re
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.case import options
from smpi_repro.intake.launchers.launcher import CommandLine, Environment, Meaning


def options_of(line: CommandLine) -> dict[str, str]:
    """Those that a case can keep. The line gets a note on each of the others."""
    # SimGrid splits one --cfg into several at blanks and commas.
    items = re.findall(r"[^\s,]+", " ".join(line.values(Meaning.CFG)))
    line.notes += options.overridden(items)
    kept = {}
    for name, value in options.parse(items).items():
        if fault := options.fault(name, value):
            line.notes.append(f"left out: {fault.cause}")
        else:
            kept[name] = value
    line.notes += (f"translated: {it}" for it in options.translations(kept))
    return options.translated(kept)


def input_of(line: CommandLine) -> Path | None:
    """The file for the program's standard input, or None for our own."""
    choice = line.last(Meaning.INPUT, Meaning.INPUT_FILE) or "0"
    if choice == "none":
        return Path(os.devnull)
    if choice == "all":
        line.notes.append(
            "the ranks share one standard input, so each byte reaches only one of them"
        )
    if choice == "all" or choice.isdecimal():
        return None
    if not line.given(Meaning.INPUT_FILE) or "%" in choice:
        raise SmpiReproError(
            f"standard input cannot come from {excerpt(choice)}; "
            "the ranks share one, so redirect it with `<`"
        )
    return Path(choice)


def variables_of(line: CommandLine, environment: Environment = os.environ) -> dict[str, str]:
    """What the program gets on top of `environment`."""
    settings = line.values(Meaning.VARIABLE)
    for launcher in line.relatives:
        settings += launcher.exports(line, {**environment, **line.assignments})
    settings += line.values(Meaning.GLOBAL_VARIABLE) + line.values(Meaning.LOCAL_VARIABLE)

    variables = dict(line.assignments)
    for setting in settings:
        name, is_set, value = setting.partition("=")
        if is_set and not name:
            raise SmpiReproError(f"{excerpt(setting)} names no variable; write NAME=VALUE")
        # A bare name passes on a variable that the program inherits anyway.
        if is_set:
            variables[name] = value
    if variables.pop("TMPDIR", None) is not None:
        line.notes.append(
            "TMPDIR is left out: the program gets the scratch folder of the recording"
        )
    return variables
