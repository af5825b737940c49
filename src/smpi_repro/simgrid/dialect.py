"""What an installation understands.

Commits between two releases share a version number, so each addition to SimGrid is looked up in
the library itself. The version decides only where the library cannot be found. What has no
name to look up is asked by a replay, in `behaviour.py`.
"""

from __future__ import annotations

import mmap
import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from packaging.version import Version

from smpi_repro.mpi.datatypes import SIZES_IN_EVERY_RELEASE
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.options import EARLIER_NAMES, Options, value_on


class _Addition(NamedTuple):
    marker: bytes  # the name of a type or of an option, which even a stripped library keeps
    since: str


_LATER_ACTIONS = {
    "sleep": _Addition(b"replay11SleepAction", "3.24"),
    "location": _Addition(b"replay14LocationAction", "3.24"),
    "scan": _Addition(b"replay10ScanAction", "3.29"),
    "exscan": _Addition(b"replay10ScanAction", "3.29"),
    "sendRecv": _Addition(b"replay14SendRecvAction", "3.32"),
}
_CXX_DATATYPES = _Addition(b"MPI_CXX_BOOL", "3.27")
_LOOPBACK_OPTIONS = _Addition(b"network/loopback-lat", "3.26")
_ENVELOPE = _LOOPBACK_OPTIONS  # it leaves no mark of its own, and came in the same release

_CONFIG = re.compile(rb"<config\b.*?</config>", re.DOTALL)
_OPTION = re.compile(rb'<prop id="([^"]*)" value="([^"]*)"')

# Bytes, for the datatypes whose numbers have changed.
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
    return SIZES_IN_EVERY_RELEASE + added + _LAST_DATATYPE_SIZES


def has_the_old_recorder(build: Build) -> bool:
    """Whether `smpirun -trace-ti` writes process ids and bytes, as `case.old_recorder` tells."""
    return build.version < Version("3.29")


def tells_of_pauses(build: Build) -> bool:
    """Whether it signals the delays that SMPI injects."""
    return build.version >= Version("3.28")


def scales_each_flow(build: Build) -> bool:
    """Whether a model's bandwidth factor applies to each flow, and not to each link's capacity."""
    return build.version >= Version("3.28")


def crashes_on_nested_gateways(build: Build) -> bool:
    """Other builds may crash on a route that is missing. These say so, and abort."""
    return build.version >= Version("4.1") and "nested-gateway" not in build.fixes


def has_loopback_options(build: Build) -> bool:
    return _has(build, _LOOPBACK_OPTIONS)


def envelope_size(build: Build) -> int:
    """The bytes that SMPI adds to each message."""
    return 16 if _has(build, _ENVELOPE) else 0


def in_its_words(build: Build, options: Mapping[str, str]) -> dict[str, str]:
    """The options as smpirun is to get them: under their old names, if it knows only those."""
    given = dict(_spelled(build, name, value) for name, value in options.items())
    # Once the default host model is named, old releases drop smpirun's network model for LV08.
    host_model = Options.host_model.name, Options.host_model.default
    return {name: value for name, value in given.items() if (name, value) != host_model}


def platform_in_its_words(build: Build, text: bytes) -> bytes:
    """Likewise for the <config> of a platform as it is staged."""

    def respelled(option: re.Match[bytes]) -> bytes:
        name, value = _spelled(build, option[1].decode(), option[2].decode())
        return f'<prop id="{name}" value="{value}"'.encode()

    return _CONFIG.sub(lambda config: _OPTION.sub(respelled, config[0]), text)


def _spelled(build: Build, name: str, value: str) -> tuple[str, str]:
    value = value_on(build.version, name, value)
    if name in EARLIER_NAMES:
        earlier, since = EARLIER_NAMES[name]
        return name if _has(build, _Addition(name.encode(), since)) else earlier, value
    return name, value
