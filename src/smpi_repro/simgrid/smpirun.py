"""One run of `smpirun` in a staged folder, and how it ended."""

from __future__ import annotations

import os
import shlex
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from smpi_repro.base.processes import process_group
from smpi_repro.case.options import L07
from smpi_repro.simgrid import dialect, log
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.watchdog import MEGABYTE, Limits, Watched, watch

if TYPE_CHECKING:
    from smpi_repro.case.manifest import Outcome

TRACE_FILE = "trace.paje"
WRAPPER_FILE = "drop-network-model.sh"
WRAPPER = """\
#!/bin/sh
# smpirun always passes --cfg=network/model:SMPI, and from SimGrid 3.34 on ptask_L07 aborts on it.
dropped=
for argument; do
    shift
    if [ -z "$dropped" ] && [ "$argument" = --cfg=network/model:SMPI ]; then
        dropped=yes
    else
        set -- "$@" "$argument"
    fi
done
exec "$@"
"""
WORKAROUNDS = {
    "drop-network-model": ["-wrapper", f"sh {WRAPPER_FILE}"],
    # Before 3.26 the replayer is copied next to itself, outside our folder and maybe in a read-only one.
    "no-privatize": ["-no-privatize"],
}

_refuse_network_model: set[Build] = set()


@dataclass(frozen=True)
class Launch:
    ranks: int
    options: Mapping[str, str]
    limits: Limits
    may_work_around: bool = True
    traced: bool = True
    extra: Sequence[str] = ()  # last on the command line, where a replayer of our own goes

    def untraced(self, *extra: str) -> Launch:
        options = {
            name: value for name, value in self.options.items() if not name.startswith("tracing")
        }
        return replace(self, options=options | {"tracing": "no"}, traced=False, extra=extra)


@dataclass(frozen=True)
class Execution:
    arguments: tuple[str, ...]  # of smpirun, without the workarounds
    workarounds: tuple[str, ...]
    outcome: Outcome
    output: str
    message: str = ""  # for a run that did not complete
    signal: str | None = None
    reached: float | None = None  # the simulated time at the end, or at the last sign of life
    backtrace: str | None = None
    out_of_memory: bool = False
    waiting: tuple[str, ...] = ()  # in a deadlock, what each blocked rank waits for

    @property
    def command(self) -> str:
        flags = [flag for name in self.workarounds for flag in WORKAROUNDS[name]]
        return shlex.join(["smpirun", *flags, *self.arguments])


def environment() -> dict[str, str]:
    """For a command that runs in a folder with a `tmp` in it.

    smpirun adds TMPDIR to the library path, and splits it at spaces. So it is relative, and holds no input.
    """
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("SMPI_")}
    return inherited | {"TMPDIR": "tmp", "LC_ALL": "C", "PYTHONSAFEPATH": "1"}


def execute(build: Build, folder: Path, launch: Launch) -> Execution:
    (folder / "tmp").mkdir(exist_ok=True)
    workarounds = ["no-privatize"] if launch.may_work_around and not build.has_tmpdir else []
    may_drop = launch.may_work_around and launch.options.get("host/model") == L07
    if not (may_drop and build in _refuse_network_model):
        execution = _attempt(build, folder, launch, workarounds)
        if not (may_drop and log.refuses_network_model(execution.output)):
            return execution
        # Learnt from SimGrid's own answer, so it is right for any commit.
        _refuse_network_model.add(build)
    (folder / WRAPPER_FILE).write_text(WRAPPER)
    return _attempt(build, folder, launch, [*workarounds, "drop-network-model"])


def _attempt(build: Build, folder: Path, launch: Launch, workarounds: list[str]) -> Execution:
    options = dialect.in_its_words(build, launch.options)
    arguments = (
        *("-replay", "trace_files.txt", "-np", str(launch.ranks)),
        *("-platform", "platform.xml", "-hostfile", "hostfile"),
        *(("-trace", "-trace-file", TRACE_FILE) if launch.traced else ()),
        *(
            f"--cfg={name}:{value}"
            for name, value in options.items()
            if (name, value) != ("host/model", "default")
        ),
        *launch.extra,
    )
    flags = [flag for name in workarounds for flag in WORKAROUNDS[name]]
    with process_group(
        [build.smpirun, *flags, *arguments], cwd=folder, env=environment()
    ) as process:
        watched = watch(process, launch.limits)
    finished = Execution(arguments, tuple(workarounds), "completed", watched.output)
    return _classified(finished, process.returncode, watched, launch.limits)


def _classified(execution: Execution, status: int, watched: Watched, limits: Limits) -> Execution:
    output = execution.output
    stopped = replace(
        execution, outcome="crash", reached=log.last_time(output), backtrace=watched.backtrace
    )
    # Some releases hang, and some exit 0, once they have reported a deadlock.
    if log.is_deadlock(output):
        return replace(
            stopped,
            outcome="deadlock",
            message=f"deadlock at simulated time {stopped.reached or 0:g} s",
        )
    if watched.exceeded == "time":
        reached = stopped.reached if "CTRL-C" in output else None
        progress = "" if reached is None else f", at simulated time {reached:g} s"
        message = (
            f"timed out after {limits.seconds:g} s{progress}; if it is only slow, raise `timeout`"
        )
        return replace(stopped, outcome="timeout", message=message, reached=reached)
    if watched.exceeded == "memory":
        message = f"stopped at the memory cap of {limits.bytes / MEGABYTE:,.0f} MB; if it needs more, raise `memory`"
        return replace(stopped, message=message, out_of_memory=True, reached=None)
    if status == 0:
        return replace(execution, reached=log.end_time(output))
    name = {each.value: each.name for each in signal.Signals}.get(
        -status if status < 0 else status - 128
    )
    said = log.fatal_message(output)
    how = f"crashed with {name}" if name else f"exited with status {status}"
    return replace(stopped, signal=name, message=f"{how}: {said}" if said else how)
