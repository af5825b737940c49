"""A replay with every resource at its fastest, for bounds on its time."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache

from smpi_repro.base.errors import Unchecked
from smpi_repro.case.options import PTASK_L07
from smpi_repro.case.platform_tree import PlatformTree
from smpi_repro.evidence.replay import Replay
from smpi_repro.model.bounds import Route, Scenario
from smpi_repro.model.tasks import FATPIPE_WIDTH, Resource
from smpi_repro.simgrid.inventory import Inventory
from smpi_repro.simgrid.library_server import LOOPBACK
from smpi_repro.simgrid.options import Options


def best_case(replay: Replay) -> Scenario:
    case, options = replay.case, replay.options
    if not options.is_l07:
        raise Unchecked(f"the bounds are those of host/model:{PTASK_L07}")
    if "plugin" in options:
        raise Unchecked("a plugin may change the hosts' speeds")
    if case.manifest.verbatim:
        raise Unchecked("with verbatim = true, SimGrid may not read the actions that we do")

    graph, inventory = replay.graph, replay.inventory
    eager, detached = _at_most(options.eager_below), _at_most(options.detached_below)
    graph = replace(graph, rules=replace(graph.rules, eager_below=eager, detached_below=detached))
    hosts = {name: _host(inventory, name, options) for name in set(case.hosts)}
    routes = _routes(inventory, options, with_latency=not PlatformTree(case).has_latency_profile)
    return Scenario(graph, [hosts[name] for name in case.hosts], routes)


def _at_most(stated: float) -> float:
    """An option that we cannot read may be any figure."""
    return math.inf if math.isnan(stated) else stated


def _host(inventory: Inventory, name: str, options: Options) -> Resource:
    host = inventory.hosts[name]
    highest_share = max([1, *host.profile.values]) if host.profile else 1
    may_take_no_time = host.unknowable or not options.simulates_computation
    speed = math.inf if may_take_no_time else host.peak * highest_share
    return Resource(name, speed or math.inf, host.cores)


def _routes(
    inventory: Inventory, options: Options, *, with_latency: bool
) -> dict[tuple[str, str], Route]:
    @cache
    def link(name: str) -> Resource:
        if name == LOOPBACK:
            usual = inventory.loopback.peak if inventory.loopback else math.inf
            is_stated = Options.loopback_bandwidth.name in options
            bandwidth = _at_most(options.loopback_bandwidth) if is_stated else usual
            return Resource(name, bandwidth or math.inf, FATPIPE_WIDTH)
        found = inventory.links[name]
        highest = max([found.peak, *found.profile.values]) if found.profile else found.peak
        bandwidth = math.inf if found.unknowable else highest
        return Resource(name, bandwidth or math.inf, FATPIPE_WIDTH if found.fatpipe else 1)

    return {
        pair: Route(
            links=tuple(map(link, dict.fromkeys(names))),
            latency=inventory.latencies[pair] if with_latency else 0,
        )
        for pair, names in inventory.routes.items()
        if names is not None
    }
