"""Changes to a case that make a known bug vanish."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from smpi_repro.case import editing
from smpi_repro.case.platform_tree import PlatformTree
from smpi_repro.mpi.actions import Action
from smpi_repro.simgrid.options import is_on

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

_ZERO = re.compile(r"[0.]+[a-z]*")  # with any unit
_EVENT_OF_ZERO = re.compile(r"^([ \t]*[\d.]\S*[ \t]+)[0.]+(?=\s|$)", re.MULTILINE)

FULL_UPDATE_OPTIONS = {"network/optim": "Full", "network/maxmin-selective-update": "no"}


@dataclass(frozen=True)
class Cure:
    change: str  # as docs/known-bugs.md words it
    apply: Callable[[Case], Case | None]  # None where the case has nothing of the kind


def _option(case: Case, name: str, default: str) -> str:
    assert case.platform
    return {**case.platform.config, **case.options}.get(name, default)


def turning_off(name: str, default: str = "no") -> Cure:
    def apply(case: Case) -> Case | None:
        return case.with_options({name: "no"}) if is_on(_option(case, name, default)) else None

    return Cure(f"`{name}:no`", apply)


def setting(name: str, value: str) -> Cure:
    return Cure(f"`{name}:{value}`", lambda case: case.with_options({name: value}))


def algorithms(**by_collective: str) -> Cure:
    options = {f"smpi/{collective}": name for collective, name in by_collective.items()}
    change = " and ".join(f"`{option}:{name}`" for option, name in options.items())
    return Cure(change, lambda case: case.with_options(options))


def _replacing(name: str, old: str, new: str) -> Cure:
    def apply(case: Case) -> Case | None:
        return case.with_options({name: new}) if _option(case, name, "") == old else None

    return Cure(f"`{name}:{new}`", apply)


def _without_platform_tracing(case: Case) -> Case:
    names = (
        "tracing/uncategorized",
        "tracing/categorized",
        "tracing/platform",
        "tracing/smpi/group",
    )
    return case.with_options(dict.fromkeys(names, "no"))


def _without_eager_sends(case: Case) -> Case | None:
    name = "smpi/async-small-thresh"
    return None if _option(case, name, "0") == "0" else case.with_options({name: "0"})


def _without_automatic(case: Case) -> Case | None:
    names = [name for name, value in case.options_in_force.items() if value == "automatic"]
    return case.with_options(dict.fromkeys(names, "default")) if names else None


def without_detached_sends(case: Case) -> Case:
    names = ("smpi/send-is-detached-thresh", "smpi/async-small-thresh")
    return case.with_options(dict.fromkeys(names, "0"))


def _with_hosts_grouped_first(case: Case) -> Case | None:
    """That barrier calls Comm::init_smp, and lets no rank go until all have left it."""
    case = without_detached_sends(case).with_options({"smpi/barrier": "mpich_smp"})
    return editing.with_actions(
        case, lambda action: [action, Action("barrier")] if action.name == "init" else None
    )


def _with_workarounds(case: Case) -> Case | None:
    if case.manifest.workarounds:
        return None
    return replace(case, manifest=case.manifest.changed(workarounds=True))


def _with_shared_links(case: Case) -> Case | None:
    assert case.platform
    return editing.with_platform(case, case.platform.text.replace(b"FATPIPE", b"SHARED"))


def _with_some_latency(case: Case) -> Case | None:
    tree = PlatformTree(case)
    links = tree.elements("link")
    instant = [link for link in links if _ZERO.fullmatch(link.get("latency", "0"))]
    for link in instant:
        link.set("latency", "1ns")
    return tree.case() if instant else None


def _with_some_latency_and_full_updates(case: Case) -> Case | None:
    delayed = _with_some_latency(case)
    return delayed and with_full_updates(delayed)


def _with_some_speed(case: Case) -> Case | None:
    tree = PlatformTree(case)
    hosts = [host for host in tree.elements("host") if host.get("speed_file")]
    for host in hosts:
        profile = tree.files[host.attrib["speed_file"]].decode("utf-8", "replace")
        tree.attach(host, "speed_file", _EVENT_OF_ZERO.sub(r"\g<1>1e-12", profile))
    return tree.case() if hosts else None


def with_full_updates(case: Case, selective: str = "no") -> Case:
    return case.with_options(FULL_UPDATE_OPTIONS | {"network/maxmin-selective-update": selective})


NO_TOPOLOGY = turning_off("tracing/platform/topology", default="yes")
NO_PLATFORM_TRACING = Cure("tracing no host or link", _without_platform_tracing)
LAZY_NETWORK = _replacing("network/optim", "Full", "Lazy")
FULL_UPDATES = Cure("`network/optim:Full` with no selective update", with_full_updates)
NO_CROSS_TRAFFIC = turning_off("network/crosstraffic", default="yes")
NO_WEIGHT_S = setting("network/weight-S", "0")
SOME_LATENCY = Cure("a latency of 1 ns in place of none", _with_some_latency)
SOME_LATENCY_AND_FULL_UPDATES = Cure(
    f"{SOME_LATENCY.change}, and {FULL_UPDATES.change}", _with_some_latency_and_full_updates
)
SOME_SPEED = Cure("1e-12 in place of each 0 in a `speed_file`", _with_some_speed)
NO_AUTOMATIC = Cure("`default` in place of `automatic`", _without_automatic)
NO_EAGER_SENDS = Cure("`smpi/async-small-thresh:0`", _without_eager_sends)
NO_DETACHED_SENDS = Cure("`smpi/send-is-detached-thresh:0`", without_detached_sends)
HOSTS_GROUPED_FIRST = Cure(
    "a first barrier by `mpich_smp`, and no detached sends", _with_hosts_grouped_first
)
WORKAROUNDS = Cure("the `drop-network-model` workaround", _with_workarounds)
SHARED_LINKS = Cure("SHARED in place of FATPIPE", _with_shared_links)
EXPLICIT_WAITS = Cure(
    "a `wait` for each request in place of `waitall`", editing.with_explicit_waits
)
WAITALL_FOR_WAIT = Cure("`waitall` in place of `wait`", editing.with_waitall_for_wait)
EXACT_TAGS = Cure("the real tag in place of the wildcard", editing.with_exact_tags)
EXACT_SOURCES = Cure("the real source in place of the wildcard", editing.with_exact_sources)
NO_NULL_PEERS = Cure("dropping those messages", editing.without_null_peers)
NO_TESTS = Cure("`wait` alone in place of `test`", editing.without_tests)
KNOWN_SIZES = Cure("the real size in place of -1", editing.with_known_sizes)
