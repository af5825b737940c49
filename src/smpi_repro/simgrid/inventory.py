"""A platform's hosts, links and routes, as SimGrid itself expands them."""

from __future__ import annotations

import re
import signal
import time
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import cache, partial

from smpi_repro.base.errors import AbortOnLoading, InputError, Problem, Unchecked, refusal
from smpi_repro.base.files import scratch_folder, write_files
from smpi_repro.base.records import record
from smpi_repro.case import limits
from smpi_repro.case.platform import LIBRARY_FILE, Platform
from smpi_repro.case.profile_targets import BANDWIDTH, EVERY_CONNECTION, SPEED
from smpi_repro.case.reading import Problems
from smpi_repro.mpi.demand import HostPair
from smpi_repro.simgrid import dialect, forks, library_server, log
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.profiles import CapacityProfile, Unknowable, parse_profile

Route = tuple[str, ...]  # the names of its links

_COMPILED = "a compiled platform may give it a profile that we cannot read"
_WIFI = "a WIFI link's rate depends on each station"
# In seconds. However short a timeout is, a small platform's faults are named.
_LEAST_PATIENCE, _MOST_PATIENCE = 3, 1e8


@record
class Resource:
    peak: float  # one core's flop/s in the pstate that the host starts in, or a link's bytes/s
    cores: int = 1
    profile: CapacityProfile | None = None  # scales a host's speed, and replaces a link's bandwidth
    fatpipe: bool = False
    unknowable: str | None = None  # why its capacity cannot be told


@record
class Inventory:
    hosts: Mapping[str, Resource]
    links: Mapping[str, Resource]
    routes: Mapping[HostPair, Route | None]  # None where there is no route
    # Of each route that exists, end to end, in seconds, before any profile or model's factor.
    latencies: Mapping[HostPair, float] = field(default_factory=dict)
    # The link that SimGrid adds for a host with no route to itself, before any option changes it.
    loopback: Resource | None = None
    # The pairs whose route may well exist, though SimGrid crashes in working it out.
    crashes_on: frozenset[HostPair] = frozenset()
    # Those, ways back included, that SimGrid does not survive being asked for. Some it loops on.
    fatal: frozenset[HostPair] = frozenset()
    loops_on: frozenset[HostPair] = frozenset()
    is_compiled: bool = False  # then each capacity is known only as it starts


def take_inventory(
    build: Build,
    platform: Platform,
    pairs: Sequence[HostPair] = (),
    ways_back: Sequence[HostPair] = (),
    timeout: float = 600,
) -> Inventory | None:
    """None if SimGrid's library cannot be loaded. Raises if SimGrid refuses the platform.

    Of `ways_back`, it tells only which are `fatal`. Raises `Unchecked` at the timeout.
    """
    if build.library is None:
        return None
    _require_its_own_release(build, platform)
    wanted = list(dict.fromkeys([*pairs, *ways_back]))
    routes: dict[HostPair, Route | None] = {}
    latencies: dict[HostPair, float] = {}
    fatal: dict[HostPair, int] = {}  # each with the exit status
    seconds = min(max(timeout, _LEAST_PATIENCE), _MOST_PATIENCE)
    deadline = time.monotonic() + seconds
    with scratch_folder() as folder:
        file = LIBRARY_FILE if platform.library else "platform.xml"
        write_files(folder, {file: platform.library or platform.without_config})
        write_files(folder, platform.attachments)
        for _ in range(limits.PROBLEMS_OF_A_KIND):
            asked = wanted[len(routes) :]
            left = max(deadline - time.monotonic(), 1e-3)
            latest, output = forks.ask(build, "inventory", folder, left, f"./{file}", asked)
            if "done" not in latest:
                return None
            [status] = latest["done"]
            if status == -signal.SIGALRM and fatal:
                break
            if status == -signal.SIGALRM:
                raise Unchecked(
                    f"SimGrid did not list this platform's hosts and routes in {seconds:g} s, so "
                    "they are not checked; raise `timeout` or pass --timeout"
                )
            answers = latest
            if "link" not in answers:
                line, cause = log.platform_fault(output)
                if not line and -answers["done"][0] in log.CRASH_SIGNALS:
                    message = f"SimGrid {build.name} crashes as it loads this platform: {cause}"
                    raise InputError(Problem(platform.file, None, message, "warning"))
                message = f"SimGrid {build.name} refuses this platform: {cause}"
                kind = Problem if line else AbortOnLoading
                raise InputError(kind(platform.file, line, message))
            # Most zones abort on a missing route, which is then the first one left unanswered.
            for pair, found in zip(asked, [*answers["route"], None], strict=False):
                routes[pair] = None
                if found is not None:
                    names, latencies[pair] = found
                    routes[pair] = tuple(names)
            fatal |= dict.fromkeys(asked[len(answers["route"]) :][:1], status)
            if len(routes) == len(wanted):
                break
    for pair in set(ways_back).difference(pairs):
        routes.pop(pair, None)
        latencies.pop(pair, None)

    def ended_by(number: int) -> frozenset[HostPair]:
        return frozenset(pair for pair, status in fatal.items() if status == -number)

    # A cluster has many thousands that are alike, and they share one object.
    resource = partial(Resource, unknowable=_COMPILED if platform.library else None)
    host = cache(lambda speed, cores: resource(speed, cores=cores))
    link = cache(lambda bandwidth, is_shared: resource(bandwidth, fatpipe=not is_shared))
    [(host_names, speeds, core_counts)] = answers["host"]
    [(link_names, bandwidths, are_shared)] = answers["link"]
    hosts = dict(zip(host_names, map(host, speeds, core_counts), strict=True))
    links = dict(zip(link_names, map(link, bandwidths, are_shared), strict=True))
    loopback = links.pop(library_server.LOOPBACK, None)
    _add_profiles(build, platform, hosts, links)
    for name in platform.wifi_links & links.keys():
        links[name] = Resource(links[name].peak, unknowable=_WIFI)
    is_its_own_fault = dialect.crashes_on_nested_gateways(build)
    return Inventory(
        hosts,
        links,
        routes,
        latencies,
        loopback,
        crashes_on=ended_by(signal.SIGSEGV) if is_its_own_fault else frozenset(),
        fatal=frozenset(fatal),
        loops_on=ended_by(signal.SIGPROF),
        is_compiled=bool(platform.library),
    )


def _require_its_own_release(build: Build, platform: Platform) -> None:
    """Code that is linked to another would load a second SimGrid beside the first."""
    assert build.library
    own = build.library.resolve().name
    linked = re.search(rb"libsimgrid\.so\.([0-9.]+)\0", platform.library or b"")
    if linked and own.startswith("libsimgrid.so.") and own != linked[0][:-1].decode():
        message = (
            f"it was compiled for SimGrid {linked[1].decode()}, and this is {build.name}; "
            "compile it again, or choose that one with --simgrid"
        )
        raise refusal(platform.file, None, message)


def _add_profiles(
    build: Build, platform: Platform, hosts: dict[str, Resource], links: dict[str, Resource]
) -> None:
    """SimGrid's API does not tell them, so we read them ourselves."""
    later = platform.later_connections if EVERY_CONNECTION in build.fixes else {}
    for (kind, name), source in {**later, **platform.profiles}.items():
        resources = {SPEED: hosts, BANDWIDTH: links}.get(kind, {})
        if name not in resources:
            continue
        match parse_profile(source, build, Problems()):  # lint reports the problems
            case Unknowable(reason):
                resources[name] = replace(resources[name], unknowable=reason)
            case profile:
                resources[name] = replace(resources[name], profile=profile)
