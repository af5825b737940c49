"""Random cases. Each has a theme, so that its platform, workload and options bear on each other."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from smpi_repro.case.case import Case, case_from_files
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.staging import case_files, trace_text
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.search.hunt import options, platforms, workloads
from smpi_repro.search.hunt.resources import weighted

_TIMEOUT = 10  # seconds, for cases that take a twentieth of one
_REGULAR_RANKS = 8  # a power of two that also makes a mesh of two or three dimensions
_SHARE_FOR_SIMGRIDS_TRACER = 0.5


class _Scenario(NamedTuple):
    platform: dict[str, bytes]
    hosts: list[str]  # by rank
    phases: list[workloads.Phase]
    algorithm: options.Config


def random_case(seed: int, index: int) -> Case:
    random = Random(f"{seed}/{index}")
    scenario = weighted(random, _THEMES)(random)
    config = options.random_model(random) | scenario.algorithm
    if random.random() < _SHARE_FOR_SIMGRIDS_TRACER:
        manifest = Manifest(timeout=_TIMEOUT, config=config | options.random_tracing(random))
    else:
        manifest = Manifest(timeout=_TIMEOUT, config=config, tracer="solver")
    workload = workloads.traces_of(len(scenario.hosts), scenario.phases)
    traces = [trace_text(rank, actions) for rank, actions in enumerate(workload)]
    files = case_files(manifest, scenario.platform, scenario.hosts, traces)
    return case_from_files(f"seed {seed}, case {index}", files)


def plainest_case() -> Case:
    """One that any SimGrid replays, with either tracer."""
    trace = trace_text(0, ["init", "compute 1e9", "finalize"])
    files = case_files(Manifest(), {"platform.xml": platforms.one_host("a")}, ["a"], [trace])
    return case_from_files("one computation", files)


def _mixture(random: Random) -> _Scenario:
    """A few phases of any kind, on any platform."""
    hosts, platform = platforms.random_platform(random)
    ranks = random.randint(2, 6)
    phases = workloads.random_phases(random, ranks, random.randint(1, 4))
    return _Scenario(platform, random.choices(hosts, k=ranks), phases, {})


def _contention(random: Random) -> _Scenario:
    """Flows that share one link, each with a bottleneck of its own."""
    hosts, platform = platforms.random_platform(random, platforms.bottlenecks)
    return _Scenario(platform, hosts, [workloads.flows_from_one_rank(random, len(hosts))], {})


def _crossing(random: Random) -> _Scenario:
    """Flows between any hosts, whose routes overlap in part."""
    hosts, platform = platforms.random_platform(random)
    return _Scenario(platform, hosts, [workloads.flows_between_any_ranks(random, len(hosts))], {})


def _one_collective(random: Random) -> _Scenario:
    """By any algorithm or selector, on ranks that may arrive at different times."""
    hosts, platform = platforms.random_platform(random)
    # Each stands as often as it has algorithms, and those with none a few times.
    weights = {name: len(options.ALGORITHMS.get(name, ())) + 4.0 for name in sorted(COLLECTIVES)}
    name = weighted(random, weights)
    algorithm = options.random_algorithm(random, name)
    if options.needs_regularity(algorithm):
        used = random.choice([count for count in (2, 4, 8) if count <= len(hosts)])
        placement = [host for host in hosts[:used] for _ in range(_REGULAR_RANKS // used)]
        phases = [
            workloads.computations(random, _REGULAR_RANKS),
            workloads.collective(random, _REGULAR_RANKS, name, is_regular=True),
        ]
    else:
        ranks = 2 if options.needs_two_ranks(algorithm) else random.randint(2, 8)
        placement = _placement(random, hosts, ranks)
        phases = workloads.random_phases(random, ranks, random.choice([0, 0, 1]))
        phases.append(workloads.collective(random, ranks, name))
    return _Scenario(platform, placement, phases, algorithm)


def _placement(random: Random, hosts: list[str], ranks: int) -> list[str]:
    """As a batch scheduler would: in blocks of one size, or dealt round the hosts."""
    block = random.choice([1, 1, 2, 4])
    return [hosts[rank // block % len(hosts)] for rank in range(ranks)]


_THEMES: dict[Callable[[Random], _Scenario], float] = {
    _mixture: 7,
    _one_collective: 6,
    _contention: 5,
    _crossing: 2,
}
