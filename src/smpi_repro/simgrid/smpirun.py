"""The one way to run `smpirun`, and how a replay ended."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from smpi_repro.base.errors import MachineFault, listed
from smpi_repro.base.processes import process_group
from smpi_repro.base.records import record
from smpi_repro.simgrid import dialect, log, machine
from smpi_repro.simgrid.brief_replay import replayed_in_a_fork
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.progress import milestone
from smpi_repro.simgrid.watchdog import MEGABYTE, Limit, Limits, Watched, watch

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
DROP_NETWORK_MODEL = "drop-network-model"
# Before 3.26 the replayer is copied next to itself: outside our folder, maybe in a read-only one.
NO_PRIVATIZE = "no-privatize"
# Each rank's copy of it takes memory maps too, and Linux's usual limit ends at about 9,000 ranks.
MOST_PRIVATE_COPIES = 4096
WORKAROUNDS = {
    DROP_NETWORK_MODEL: ["-wrapper", f"sh {WRAPPER_FILE}"],
    NO_PRIVATIZE: ["-no-privatize"],
}

_refuse_network_model: set[Build] = set()


@record
class Launch:
    """How to replay a staged case."""

    ranks: int
    options: Options
    limits: Limits
    may_work_around: bool = True
    traced: bool = True
    platform: str = "platform.xml"
    # These serve our own observation, and are no part of the command that a report shows.
    extra: Sequence[str] = ()  # last on the command line, where a replayer of our own goes
    variables: Mapping[str, str] = field(default_factory=dict)
    # It is known to be brief, so it may run in a fork that has loaded SimGrid already.
    is_brief: bool = False
    on_glance: Callable[[int], None] | None = None  # told smpirun's process id while it runs

    def untraced(self, *extra: str) -> Launch:
        options = self.options.untraced() | {"tracing": "no"}
        return replace(self, options=options, traced=False, extra=extra)


@record
class Execution:
    """One replay by smpirun, once it is over."""

    arguments: tuple[str, ...]  # without the workarounds
    workarounds: tuple[str, ...]
    outcome: Outcome
    status: int
    output: str
    message: str = ""  # for a replay that did not complete
    signal: str | None = None
    reached: float | None = None  # the simulated time at the end, or at the last sign of life
    backtrace: str | None = None
    is_advancing: bool = False  # as it timed out, for certain
    waiting: tuple[str, ...] = ()  # in a deadlock, what each blocked rank waits for
    differing_replay: Execution | None = None  # made to find that out, and ended otherwise
    seconds: float = field(default=0, compare=False)  # that it took on this machine

    @property
    def completed(self) -> bool:
        return self.outcome == "completed"

    def ends_like(self, other: Execution) -> bool:
        if self.outcome != other.outcome:
            return False
        if self.outcome == "timeout":
            return True  # how far it gets depends on the machine
        if self.outcome == "crash":
            return log.without_particulars(self.message) == log.without_particulars(other.message)
        same_ranks = log.blocked_ranks(self.output) == log.blocked_ranks(other.output)
        return same_ranks and self.reached == other.reached

    @property
    def ending(self) -> str:
        """How it ended, in a few words."""
        if self.outcome == "deadlock":
            ranks = listed(list(map(str, log.blocked_ranks(self.output))), 8)
            return f"{self.message}; blocked ranks: {ranks}"
        if self.completed and self.reached is not None:
            return f"completed at {self.reached:g} s"
        return self.message or "exited 0 before its last rank had ended"

    @property
    def command(self) -> str:
        return shlex.join(["smpirun", *_flags_of(self.workarounds), *self.arguments])


_Run = TypeVar("_Run", Execution, Watched)


def environment() -> dict[str, str]:
    """For a command that runs in a folder with a `tmp` in it.

    smpirun adds TMPDIR to the library path, and splits it at spaces. So it is relative, and holds
    no input.
    """
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("SMPI_")}
    return inherited | {"TMPDIR": "tmp", "LC_ALL": "C", "PYTHONSAFEPATH": "1"}


def run_smpirun(
    build: Build,
    arguments: Sequence[str | Path],
    limits: Limits,
    *,
    folder: Path | None,
    variables: Mapping[str, str],
    on_glance: Callable[[int], None] | None = None,
    stdin: int = subprocess.DEVNULL,
) -> Watched:
    """Every simulation starts here, be it a replay or a program that is being recorded."""
    command = [build.smpirun, *arguments]
    env = environment() | dict(variables)
    with process_group(command, cwd=folder, env=env, stdin=stdin) as process:
        return watch(process, limits, on_glance, partial(milestone, folder) if folder else None)


def execute(build: Build, folder: Path, launch: Launch) -> Execution:
    """Replay the case that is staged in `folder`, with the workarounds that this build needs."""
    (folder / "tmp").mkdir(exist_ok=True)
    if not launch.may_work_around:
        return _attempt(build, folder, launch, [])
    can_copy_the_replayer = build.has_tmpdir and launch.ranks <= MOST_PRIVATE_COPIES
    workarounds = [] if can_copy_the_replayer else [NO_PRIVATIZE]

    def attempt(drops_network_model: bool) -> Execution:
        if not drops_network_model:
            return _attempt(build, folder, launch, workarounds)
        (folder / WRAPPER_FILE).write_text(WRAPPER, encoding="utf-8")
        return _attempt(build, folder, launch, [*workarounds, DROP_NETWORK_MODEL])

    return under_its_model(build, launch.options, attempt)


def under_its_model(build: Build, options: Options, attempt: Callable[[bool], _Run]) -> _Run:
    """`attempt` runs smpirun, and is told whether to do so through WRAPPER."""
    if not options.is_l07:
        return attempt(False)
    if build not in _refuse_network_model:
        run = attempt(False)
        if log.complaint(run.output) is not log.Complaint.NETWORK_MODEL_CHANGED:
            return run
        # Learnt from SimGrid's own answer, so it is right for any commit.
        _refuse_network_model.add(build)
    return attempt(True)


def _flags_of(workarounds: Sequence[str]) -> list[str]:
    return [flag for name in workarounds for flag in WORKAROUNDS[name]]


def _arguments(build: Build, launch: Launch) -> tuple[str, ...]:
    arguments = ["-replay", "trace_files.txt", "-np", str(launch.ranks)]
    arguments += ["-platform", launch.platform, "-hostfile", "hostfile"]
    if launch.traced:
        arguments += ["-trace", "-trace-file", TRACE_FILE]
    options = dialect.in_its_words(build, launch.options)
    return (*arguments, *(f"--cfg={name}:{value}" for name, value in options.items()))


def _attempt(build: Build, folder: Path, launch: Launch, workarounds: list[str]) -> Execution:
    arguments = _arguments(build, launch)
    started = time.monotonic()
    command, watched = [*_flags_of(workarounds), *arguments, *launch.extra], None
    if launch.is_brief:
        variables = environment() | dict(launch.variables)
        watched = replayed_in_a_fork(build, command, launch.ranks, folder, variables)
    watched = watched or run_smpirun(
        build,
        command,
        launch.limits,
        folder=folder,
        variables=launch.variables,
        on_glance=launch.on_glance,
    )
    execution = _ended(watched, arguments, workarounds, folder, launch)
    return replace(execution, seconds=time.monotonic() - started)


def script_environment(build: Build) -> dict[str, str]:
    return environment() | {"SMPIRUN": str(build.smpirun), "TMPDIR": "."}


def execute_script(build: Build, script: Path, launch: Launch) -> Execution:
    """Run a script that we have just written, with `sh` as its reader would."""
    variables = script_environment(build)
    with process_group(["sh", script.name], cwd=script.parent, env=variables) as process:
        watched = watch(process, launch.limits)
    return _ended(watched, _arguments(build, launch), [], script.parent, launch)


def _ended(
    watched: Watched,
    arguments: tuple[str, ...],
    workarounds: Sequence[str],
    folder: Path,
    launch: Launch,
) -> Execution:
    crashed = Execution(
        arguments,
        tuple(workarounds),
        "crash",
        watched.status,
        watched.output,
        reached=log.last_time(watched.output),
        backtrace=watched.backtrace,
        is_advancing=watched.is_advancing,
    )
    execution = _classified(crashed, watched.exceeded, launch.limits)
    if execution.outcome == "crash":
        machine.refuse_failure_of_the_machine(
            folder, launch.ranks, execution.signal, execution.output
        )
    if execution.completed and launch.traced:
        machine.require_room(folder)
    return execution


def _classified(crashed: Execution, exceeded: Limit | None, limits: Limits) -> Execution:
    """A replay counts as a crash until something shows that it ended in another way."""
    output = crashed.output
    # Some releases hang, and some exit 0, once they have reported a deadlock.
    if log.is_deadlock(output):
        message = f"deadlock at simulated time {crashed.reached or 0:g} s"
        return replace(crashed, outcome="deadlock", message=_with_corruption(message, output))
    if exceeded == "time":
        reached = crashed.reached if log.answered_ctrl_c(output) else None
        progress = "" if reached is None else f", at simulated time {reached:g} s"
        message = f"timed out after {limits.seconds:g} s{progress}"
        return replace(crashed, outcome="timeout", message=message, reached=reached)
    if exceeded == "memory":
        cap = f"{limits.bytes / MEGABYTE:,.0f} MB"
        remedy = "raise `memory` or pass --memory"
        if TRACE_FILE in crashed.arguments:
            remedy += ", or use --tracer solver, since SimGrid's tracer keeps all its events"
        raise MachineFault(f"the replay was stopped at our memory cap of {cap}; {remedy}")
    if crashed.status == 0:
        return replace(crashed, outcome="completed", reached=log.end_time(output))

    name = _signal_name(crashed.status)
    how = f"crashed with {name}" if name else f"exited with status {crashed.status}"
    said = log.fatal_message(output)
    message = _with_corruption(f"{how}: {said}" if said else how, output)
    return replace(crashed, signal=name, message=message)


def _with_corruption(message: str, output: str) -> str:
    said = log.corruption(output)
    if said is None or said == log.fatal_message(output):
        return message
    return f"{message}, and the C library aborted it: {said}"


def _signal_name(status: int) -> str | None:
    """Python gives a signal as a negative status, and a shell such as smpirun adds 128 to it."""
    number = -status if status < 0 else status - 128
    return {known.value: known.name for known in signal.Signals}.get(number)
