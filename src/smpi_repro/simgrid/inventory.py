"""A platform's hosts, links and routes, as SimGrid itself expands them."""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smpi_repro.base.errors import refusal
from smpi_repro.base.files import scratch_folder, write_files
from smpi_repro.base.processes import check_not_stopped, process_group
from smpi_repro.case import limits
from smpi_repro.case.platform import Platform
from smpi_repro.simgrid import dialect, inventory_server, log
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.profiles import CapacityProfile, parse_profile

Pair = tuple[str, str]


@dataclass(frozen=True)
class Resource:
    peak: float  # one core's flop/s in the pstate that the host starts in, or a link's bytes/s
    cores: int = 1
    profile: CapacityProfile | None = None  # scales a host's speed, and replaces a link's bandwidth
    fatpipe: bool = False
    unknowable: str | None = None  # why its capacity cannot be told


@dataclass(frozen=True)
class Inventory:
    hosts: Mapping[str, Resource]
    links: Mapping[str, Resource]
    routes: Mapping[Pair, tuple[str, ...] | None]  # None where there is no route


def take_inventory(
    build: Build, platform: Platform, pairs: Sequence[Pair] = ()
) -> Inventory | None:
    """None if SimGrid's library cannot be found or loaded. Raises if SimGrid refuses the platform."""
    if build.library is None:
        return None
    routes: dict[Pair, tuple[str, ...] | None] = {}
    with scratch_folder() as folder:
        write_files(folder, {"platform.xml": platform.without_config, **platform.attachments})
        for _ in range(limits.PROBLEMS_OF_A_KIND):
            asked = pairs[len(routes) :]
            answers, output = _ask(build, folder, asked)
            if "done" not in answers:
                return None
            if "link" not in answers:
                line, cause = log.platform_fault(output)
                raise refusal(
                    platform.file, line, f"SimGrid {build.name} refuses this platform: {cause}"
                )
            # Most zones abort on a missing route, which is then the first one left unanswered.
            found = [None if names is None else tuple(names) for names in answers["route"]]
            routes.update(zip(asked, [*found, None], strict=False))
            if len(routes) == len(pairs):
                break

    def resource(kind: str, name: str, peak: float, **traits: Any) -> Resource:
        # A SPLITDUPLEX link becomes two, which share its profile.
        declared = name.removesuffix("_UP").removesuffix("_DOWN") if kind == "link" else name
        source = platform.profiles.get((kind, name)) or platform.profiles.get((kind, declared))
        if kind == "link" and name in platform.wifi_links:
            return Resource(peak, unknowable="a WIFI link's rate depends on each station")
        if source is None:
            return Resource(peak, **traits)
        profile = parse_profile(
            source, periodicity_is_a_pause=dialect.periodicity_is_a_pause(build)
        )
        return Resource(
            peak,
            profile=profile,
            unknowable=None if profile else "its profile is stochastic",
            **traits,
        )

    return Inventory(
        {
            name: resource("host", name, speed, cores=cores)
            for name, speed, cores in answers["host"][0]
        },
        {
            name: resource("link", name, bandwidth, fatpipe=not shared)
            for name, bandwidth, shared in answers["link"][0]
            if name != inventory_server.LOOPBACK
        },
        routes,
    )


# Starting Python and loading the library costs as much as a small replay, so servers are reused.
_idle: dict[Build, list[subprocess.Popen[bytes]]] = defaultdict(list)
_servers = ExitStack()
atexit.register(_servers.close)
os.register_at_fork(after_in_child=_idle.clear)


def _server(build: Build) -> subprocess.Popen[bytes]:
    try:
        while (server := _idle[build].pop()).poll() is not None:
            pass
    except IndexError:
        command = [sys.executable, "-I", "-S", inventory_server.__file__, str(build.library)]
        return _servers.enter_context(process_group(command, cwd=Path("/"), stdin=subprocess.PIPE))
    return server


def _ask(build: Build, folder: Path, pairs: Sequence[Pair]) -> tuple[dict[str, list[Any]], str]:
    server, output = _server(build), []
    answers: dict[str, list[Any]] = defaultdict(list)
    assert server.stdin and server.stdout
    try:
        server.stdin.write(json.dumps([str(folder), pairs]).encode() + b"\n")
        server.stdin.flush()
    except BrokenPipeError:
        return answers, ""
    for line in (each.decode(errors="replace") for each in server.stdout):
        if not line.startswith(inventory_server.MARK):
            output.append(line)
            continue
        kind, value = json.loads(line.removeprefix(inventory_server.MARK))
        answers[kind].append(value)
        if kind == "done":
            _idle[build].append(server)
            break
    check_not_stopped()
    return answers, "".join(output)
