"""Tell a failure of the machine from one of SimGrid, which alone belongs in a bug report."""

from __future__ import annotations

import resource
import shutil
from pathlib import Path
from tempfile import TemporaryFile

from smpi_repro.base.errors import MachineFault
from smpi_repro.simgrid import log
from smpi_repro.simgrid.log import Shortage
from smpi_repro.simgrid.watchdog import MEGABYTE

_FROM_OUTSIDE = "the simulator was ended from outside, by {}"
_BY_SIGNAL = {
    "SIGXFSZ": "the replay met this machine's limit on the size of a file; raise `ulimit -f`",
    "SIGXCPU": "the replay met this machine's limit on processor time; raise `ulimit -t`",
    "SIGKILL": _FROM_OUTSIDE.format("SIGKILL, as when memory or a job's time runs out"),
    **{name: _FROM_OUTSIDE.format(name) for name in ("SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT")},
}
_FILES_BESIDES_TRACES = 16


def refuse_failure_of_the_machine(
    folder: Path, ranks: int, signal: str | None, output: str
) -> None:
    """For a replay that seems to have crashed."""
    if signal in _BY_SIGNAL:
        raise MachineFault(_BY_SIGNAL[signal])
    require_room(folder)
    match log.shortage(output):
        case Shortage.DISK:
            raise no_room(folder)
        case Shortage.FILE_SIZE:
            raise MachineFault(_BY_SIGNAL["SIGXFSZ"])
        case Shortage.STACKS:
            raise MachineFault(
                f"this machine has no room for the stacks of {ranks:,} ranks; "
                "raise `ulimit -v` or vm.max_map_count, or lower contexts/stack-size"
            )
        case Shortage.COPIES:
            raise MachineFault(
                f"this machine cannot load a copy of the replayer for each of the {ranks:,} ranks; "
                "raise `ulimit -v` or vm.max_map_count, or set TMPDIR to where programs may run"
            )
        # With no limit, an allocation that fails is an absurd one, and SimGrid's own doing.
        case Shortage.MEMORY if _limit(resource.RLIMIT_AS) or _limit(resource.RLIMIT_DATA):
            raise MachineFault("the replay met this machine's limit on memory; raise `ulimit -v`")
        case Shortage.FILES if 0 < _limit(resource.RLIMIT_NOFILE) < ranks + _FILES_BESIDES_TRACES:
            raise MachineFault(
                f"SimGrid keeps a file open for each of the {ranks:,} ranks, and this machine "
                f"allows {_limit(resource.RLIMIT_NOFILE):,}; raise `ulimit -n`"
            )


def require_room(folder: Path) -> None:
    """SimGrid does not notice that a write has failed, and leaves a trace that is cut off."""
    # The little that smpirun removes on its way out is free again.
    if shutil.disk_usage(folder).free < MEGABYTE:
        raise no_room(folder)
    try:
        with TemporaryFile(dir=folder) as probe:  # a quota does not show in the free space
            probe.write(bytes(512))
    except OSError:
        raise no_room(folder) from None


def no_room(folder: Path) -> MachineFault:
    return MachineFault(
        f"the trace cannot be written under {folder.parent}; make room there, or set TMPDIR"
    )


def _limit(which: int) -> int:
    """Zero if there is none."""
    soft, _ = resource.getrlimit(which)
    return 0 if soft == resource.RLIM_INFINITY else soft
