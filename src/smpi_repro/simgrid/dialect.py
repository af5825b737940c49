"""What an installation understands.

Commits between two releases share a version number, so each addition to SimGrid is looked up in
the library itself. The version decides only where the library cannot be found.
"""

from __future__ import annotations

import mmap
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from packaging.version import Version

from smpi_repro.mpi.rules import ReplayRules
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.options import Options


class _Addition(NamedTuple):
    marker: bytes  # a C++ type's name or a message, which even a stripped library keeps
    since: str


_LATER_ACTIONS = {
    "sleep": _Addition(b"replay11SleepAction", "3.24"),
    "location": _Addition(b"replay14LocationAction", "3.24"),
    "scan": _Addition(b"replay10ScanAction", "3.29"),
    "exscan": _Addition(b"replay10ScanAction", "3.29"),
    "sendRecv": _Addition(b"replay14SendRecvAction", "3.32"),
}
_PRECISION_FAMILY = _Addition(b"precision/timing", "3.34")
_CXX_DATATYPES = _Addition(b"MPI_CXX_BOOL", "3.27")
_TRUE_PERIODICITY = _Addition(b"Profile loop conditions are not realizable", "3.31")
# The envelope leaves no mark of its own. This option came in the same release.
_ENVELOPE = _Addition(b"network/loopback-lat", "3.26")
_FATAL_ERRORS = _Addition(b"recv - returned", "3.27")
_DATATYPE_CHECK = _Addition(b"Mismatched datatypes", "3.28")
_RECEIVER_CHECK = _Addition(b"is gone??", "3.28")

_PRECISIONS = (Options.timing_precision, Options.work_precision)
# These change which actions take time.
_TIMING_OPTIONS = ("smpi/os", "smpi/or", "smpi/ois", "smpi/test", "smpi/simulate-computation")

# Bytes, by the number that a trace gives the type, on a 64-bit machine.
_DATATYPE_SIZES = [
    *(8, 4, 1, 2, 8, 4, 1, 8, 1, 1),  # 0 to 9
    *(2, 4, 8, 8, 16, 4, 1, 1, 2, 4),  # 10 to 19
    *(8, 1, 2, 4, 8, 8, 16, 32, 8, 8),  # 20 to 29
    *(8, 16, 16, 8, 8, 8, 16, 16, 4, 4),  # 30 to 39
    *(8, 16, 8, 16, 16, 4, 2, 4, 8, 16),  # 40 to 49
    32,
]
_CXX_DATATYPE_SIZES = [1, 8, 16, 32]
_LAST_DATATYPE_SIZES = [0, 0, 1, 8, 8]


@cache
def _has(build: Build, addition: _Addition) -> bool:
    if build.library is None:
        return build.version >= Version(addition.since)
    with (
        build.library.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as code,
    ):
        return code.find(addition.marker) >= 0


def lacking_action(build: Build, name: str) -> str | None:
    """Why this installation cannot replay an action, if it cannot."""
    addition = _LATER_ACTIONS.get(name)
    if addition is None or _has(build, addition):
        return None
    return f"SimGrid {build.name} has no `{name}` action, which came in {addition.since}"


def datatype_sizes(build: Build) -> list[int]:
    added = _CXX_DATATYPE_SIZES if _has(build, _CXX_DATATYPES) else []
    return _DATATYPE_SIZES + added + _LAST_DATATYPE_SIZES


def replay_rules(build: Build, options: Options) -> ReplayRules:
    return ReplayRules(
        datatype_sizes=datatype_sizes(build),
        empty_receive_polls=build.version < Version("3.32"),
        queues_requests=build.version >= Version("3.31"),
        checks_datatypes=_has(build, _DATATYPE_CHECK),
        needs_its_receiver=_has(build, _RECEIVER_CHECK),
        misfits_are_fatal=_has(build, _FATAL_ERRORS) and options.errors_are_fatal,
        detached_below=options.detached_below,
        eager_below=options.eager_below,
        default_algorithms=options.has_default_algorithms,
        final_barrier=options.ends_in_a_barrier,
        usual_timing=options.keys().isdisjoint(_TIMING_OPTIONS),
    )


def tells_of_pauses(build: Build) -> bool:
    """Whether it signals the delays that SMPI injects."""
    return build.version >= Version("3.28")


def scales_each_flow(build: Build) -> bool:
    """Whether a model's bandwidth factor applies to each flow, and not to each link's capacity."""
    return build.version >= Version("3.28")


def crashes_on_nested_gateways(build: Build) -> bool:
    """Other builds may crash on a route that is missing. These say so, and abort."""
    return build.version >= Version("4.1") and "nested-gateway" not in build.fixes


def periodicity_is_a_pause(build: Build) -> bool:
    """Whether a profile's PERIODICITY counts from its last event, like LOOPAFTER."""
    return not _has(build, _TRUE_PERIODICITY)


def envelope_size(build: Build) -> int:
    """The bytes that SMPI adds to each message."""
    return 16 if _has(build, _ENVELOPE) else 0


def in_its_words(build: Build, options: Mapping[str, str]) -> dict[str, str]:
    """The options as smpirun is to get them: under their old names, if it knows only those."""
    # Once the default host model is named, old releases drop smpirun's network model for LV08.
    host_model = Options.host_model.name, Options.host_model.default
    given = {name: value for name, value in options.items() if (name, value) != host_model}
    former = {option.name: option.former_name for option in _PRECISIONS}
    if given.keys() & former and not _has(build, _PRECISION_FAMILY):
        return {former.get(name, name): value for name, value in given.items()}
    return given
