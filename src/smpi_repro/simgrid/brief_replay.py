"""Do what `smpirun` would, in a fork that has loaded SimGrid's library already."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from smpi_repro.base.processes import capture
from smpi_repro.simgrid import forks, log
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.watchdog import Watched

_SECONDS = 3
_PRINT_THE_COMMAND = r"printf %s\0"

_of_smpimain: dict[tuple[Build, tuple[str, ...]], Sequence[str]] = {}  # by smpirun's arguments


def replayed_in_a_fork(
    build: Build, arguments: Sequence[str], ranks: int, folder: Path, variables: Mapping[str, str]
) -> Watched | None:
    """None unless it completes. Whatever else happens is left for smpirun itself to show."""
    key = build, tuple(arguments)
    if key not in _of_smpimain:
        _of_smpimain[key] = _asked_of_smpirun(build, arguments, folder, variables)
    if not _of_smpimain[key]:
        return None
    variables = {**variables, "SMPI_GLOBAL_SIZE": str(ranks)}
    answers, output = forks.ask(build, "simulate", folder, _SECONDS, _of_smpimain[key], variables)
    if answers["done"] == [0] and log.end_time(output) is not None:
        return Watched(0, output)
    _of_smpimain[key] = ()  # old releases need files that smpirun writes and then removes
    return None


def _asked_of_smpirun(
    build: Build, arguments: Sequence[str], folder: Path, variables: Mapping[str, str]
) -> Sequence[str]:
    """The arguments that `smpimain` would get, from any wrapper too. Empty if it does not tell."""
    asking = list(arguments)
    if "-wrapper" in asking:
        asking[asking.index("-wrapper") + 1] += f" {_PRINT_THE_COMMAND}"
    else:
        asking = ["-wrapper", _PRINT_THE_COMMAND, *asking]
    status, output = capture([build.smpirun, *asking], timeout=_SECONDS, cwd=folder, env=variables)
    return output.split("\0")[1:-1] if status == 0 and build.library else ()
