"""The SimGrid options and the environment variables that a command line sets."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.case import options
from smpi_repro.intake.launchers.command_line import CommandLine
from smpi_repro.intake.launchers.options import Meaning

# A comma within quotes is part of a value of --export.
_EXPORTED = re.compile(r"""(?:'[^']*'|"[^"]*"|[^,])+""")


def options_of(line: CommandLine) -> tuple[dict[str, str], list[str]]:
    """The options that a case can keep, and a note on each that it cannot."""
    # SimGrid splits one --cfg into several at blanks and commas.
    items = re.findall(r"[^\s,]+", " ".join(line.values(Meaning.CFG)))
    given = options.parse(items)
    kept, notes = {}, list(options.overridden(items))
    for name, value in given.items():
        if fault := options.fault(name, value):
            notes.append(f"left out: {fault.cause}")
        else:
            kept[name] = value
    return kept, notes


def input_of(line: CommandLine) -> tuple[Path | None, list[str]]:
    """The file for the program's standard input, or None for our own; and notes."""
    choice = line.last(Meaning.INPUT) or "0"
    if choice == "none":
        return Path(os.devnull), []
    if choice == "all":
        return None, ["the ranks share one standard input, so each byte reaches only one of them"]
    if choice.isdecimal():
        return None, []
    if line.launcher != "srun" or "%" in choice:
        raise SmpiReproError(
            f"standard input cannot come from {excerpt(choice)}; "
            "the ranks share one, so redirect it with `<`"
        )
    return Path(choice), []


def variables_of(
    line: CommandLine, environment: Mapping[str, str] = os.environ
) -> tuple[dict[str, str], list[str]]:
    """What the program gets on top of `environment`, and notes."""
    settings = line.values(Meaning.VARIABLE)
    for parameter in line.values(Meaning.MCA):
        name, _, value = parameter.partition("=")
        if name == "mca_base_env_list":
            settings += value.split(";")
    settings += line.values(Meaning.GLOBAL_VARIABLE) + line.values(Meaning.LOCAL_VARIABLE)

    notes = []
    exported = _EXPORTED.findall(line.last(Meaning.EXPORT) or "ALL")
    if "ALL" in map(str.upper, exported):
        # With ALL, Slurm lets the caller's own values win.
        callers = {*environment, *line.assignments}
        for setting in exported:
            name, is_set, _ = setting.partition("=")
            if is_set and name in callers:
                notes.append(f"{name} keeps the caller's value, as it does under --export=ALL")
            else:
                settings.append(setting)
    else:
        settings += exported
        notes.append("--export has no ALL, but the program gets the rest of the environment too")

    variables = dict(line.assignments)
    for setting in settings:
        name, is_set, value = setting.partition("=")
        if is_set and not name:
            raise SmpiReproError(f"{excerpt(setting)} names no variable; write NAME=VALUE")
        # A bare name passes on a variable that the program inherits anyway.
        if is_set:
            variables[name] = value
    if variables.pop("TMPDIR", None) is not None:
        notes.append("TMPDIR is left out: the program gets the scratch folder of the recording")
    return variables, notes
