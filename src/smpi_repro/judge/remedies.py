"""Other ways to replay a case, which may avoid a bug of SimGrid's and change nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from smpi_repro.bugs import cures
from smpi_repro.bugs.bug import known_bug
from smpi_repro.case.case import Case
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.judge import trust
from smpi_repro.simgrid.build.installed import Build

_L07_SOLVERS = ("bmf", "fairbottleneck")
_LAZY_CPU = {"cpu/optim": "Lazy"}
_LAZY_NETWORK = {"network/optim": "Lazy", "network/maxmin-selective-update": "yes"}
_TRANSFERS_OF_A_SMALL_RUN = 1000  # the BMF solver can be thirty times as slow on a larger one


class Remedy(NamedTuple):
    case: Case
    build: Build
    how: str


def loadable(case: Case) -> Case:
    """The same hosts, links and routes, in a form that every release can load."""
    if not (case.platform and case.platform.has_bare_topology):
        return case
    [cure] = known_bug("bare-topology").cures
    return cure.apply(case) or case


def remedies(asked: SolverReplay, fixed: Build | None) -> list[Remedy]:
    """Those that keep the user's SimGrid come first, unless they would take far longer."""
    case, build, changes = asked.case, asked.build, []
    for fix in trust.misread_profiles(asked):
        [cure] = known_bug(fix).cures
        case = cure.apply(case) or case
        changes.append(cure.wording)
    by_the_platform = [Remedy(case, build, f"with {' and '.join(changes)}")] if changes else []
    by_options = []
    for options in _other_ways_to_solve(asked):
        flags = " ".join(f"--cfg {name}:{value}" for name, value in options.items())
        how = f"with {' and '.join([*changes, flags])}"
        by_options.append(Remedy(case.with_options(options), build, how))
    by_the_fixes = [with_the_fixes(asked, fixed)] if fixed and fixed.id != build.id else []
    if len(asked.activity.transfers) > _TRANSFERS_OF_A_SMALL_RUN:
        return by_the_platform + by_the_fixes + by_options
    return by_the_platform + by_options + by_the_fixes


def with_the_fixes(asked: SolverReplay, fixed: Build) -> Remedy:
    same_factors = asked.options.same_factors(asked.build.version, on=fixed.version)
    return Remedy(asked.case.with_options(same_factors), fixed, f"on {fixed.label}")


def _other_ways_to_solve(asked: SolverReplay) -> Iterator[dict[str, str]]:
    """Each has only the options that it changes."""
    present = {"host/solver": "fairbottleneck", **_LAZY_CPU, **_LAZY_NETWORK, **asked.options}
    if asked.options.is_l07:
        ways = [{"host/solver": solver} for solver in _L07_SOLVERS]
    else:
        ways = [_LAZY_CPU | _LAZY_NETWORK, _LAZY_CPU | cures.FULL_UPDATE_OPTIONS]
    for way in ways:
        if changed := {name: value for name, value in way.items() if present[name] != value}:
            yield changed
