"""What a build does, as a tiny replay shows it.

A question is asked only when a case needs its answer, which is then kept in the cache.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from packaging.version import Version

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import (
    atomic_output,
    cache_folder,
    scratch_folder,
    short_digest,
    write_files,
)
from smpi_repro.case.platform import PROLOGUE
from smpi_repro.mpi.rules import Fault, ReplayRules
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.smpirun import Execution, Launch, execute
from smpi_repro.simgrid.watchdog import Limits

# These change which actions take time.
_TIMING_OPTIONS = ("smpi/os", "smpi/or", "smpi/ois", "smpi/test", "smpi/simulate-computation")
_LIMITS = Limits(seconds=10)

# Two ranks' actions, and the first release that aborts on them.
_FAULTY = {
    Fault.RECEIVER_GONE: (("compute 1e9;send 1 0 1 1", ""), "3.24"),
    Fault.TRUNCATION: (("send 1 0 2 1", "recv 0 0 1 1"), "3.27"),
    Fault.OTHER_DATATYPE: (("send 1 0 1 1", "recv 0 0 1 5"), "3.28"),
}
_SOUND = ("send 1 0 1 1", "recv 0 0 1 1")
# 2.5 Gflop take 3 s if this repeats every 2 s, and 3.5 s if it repeats 2 s after its last event.
_PERIODIC = "0 1\n1 0.5\nPERIODICITY 2\n"


def replay_rules(build: Build, options: Options) -> ReplayRules:
    return ReplayRules(
        datatype_sizes=dialect.datatype_sizes(build),
        empty_receive_polls=build.version < Version("3.32"),
        queues_requests=build.version >= Version("3.31"),
        aborts_on=partial(aborts_on, build),
        errors_are_fatal=options.errors_are_fatal,
        detached_below=options.detached_below,
        eager_below=options.eager_below,
        default_algorithms=options.has_default_algorithms,
        final_barrier=options.ends_in_a_barrier,
        usual_timing=options.keys().isdisjoint(_TIMING_OPTIONS),
    )


@cache
def aborts_on(build: Build, fault: Fault) -> bool:
    actions, since = _FAULTY[fault]

    def ask() -> bool | None:
        outcome = _replay(build, actions).outcome
        # A build that crashes on anything tells nothing.
        if outcome == "crash" and _replay(build, _SOUND).completed:
            return True
        return False if outcome == "completed" else None

    answer = _answer(build, actions, ask)
    return build.version >= Version(since) if answer is None else answer


@cache
def periodicity_is_a_pause(build: Build) -> bool:
    """Whether a profile's PERIODICITY counts from its last event, like LOOPAFTER."""

    def ask() -> bool | None:
        execution = _replay(build, ["compute 2.5e9"], _PERIODIC)
        return {3.5: True, 3: False}.get(execution.reached or 0) if execution.completed else None

    answer = _answer(build, _PERIODIC, ask)
    return build.version < Version("3.31") if answer is None else answer


def _answer(build: Build, question: object, ask: Callable[[], bool | None]) -> bool | None:
    """None if the replay gives none. That is not kept, as the machine may be to blame."""
    path = cache_folder() / "answers" / f"{build.id}-{short_digest(question)}"
    with suppress(OSError, KeyError):
        return {b"True": True, b"False": False}[path.read_bytes()]
    answer = None
    with suppress(OSError, SmpiReproError):
        answer = ask()
        if answer is not None:
            _keep(answer, path)
    return answer


def _keep(answer: bool, path: Path) -> None:
    with atomic_output(path, replace=True) as draft:
        draft.write_text(str(answer), encoding="ascii")


def _replay(build: Build, traces: Sequence[str], speeds: str = "0 1\n") -> Execution:
    """On one host of 1 Gflop/s. A trace is its actions, between semicolons."""
    host = '<host id="a" speed="1Gf" speed_file="speeds.txt"/>'
    zone = f'<zone id="z" routing="Full">{host}</zone>'
    files = {
        "platform.xml": f'{PROLOGUE}<platform version="4.1">{zone}</platform>\n',
        "speeds.txt": speeds,
        "hostfile": "a\n" * len(traces),
        "trace_files.txt": "".join(f"{rank}.txt\n" for rank in range(len(traces))),
    }
    for rank, trace in enumerate(traces):
        actions = ["init", *filter(None, trace.split(";")), "finalize"]
        files[f"{rank}.txt"] = "".join(f"{rank} {action}\n" for action in actions)
    with scratch_folder() as folder:
        write_files(folder, {name: text.encode() for name, text in files.items()})
        return execute(build, folder, Launch(len(traces), Options(), _LIMITS, traced=False))
