"""The options and platforms that the reference model covers, and the rules that they give it.

An option that is not listed here may change the timing, so the model makes no prediction with it.
"""

from __future__ import annotations

import re
from dataclasses import replace
from xml.etree import ElementTree

from smpi_repro.base.errors import excerpt
from smpi_repro.base.numbers import DECIMAL, number
from smpi_repro.case.platform import NO_XML, Platform
from smpi_repro.case.profile_targets import LATENCY, Target
from smpi_repro.model.rules import Factors, Rules
from smpi_repro.model.tasks import Uncovered
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.options import FLOW_MODELS, Options, factor_steps

_NUMBER = f"(?!0[0-9]){DECIMAL}"  # SimGrid reads 010 as 8
_FACTORS = rf"{_NUMBER}|[0-9]+:{_NUMBER}(;[0-9]+:{_NUMBER})*;?"
_OVERHEADS = "smpi/(os|ois|or)"
# Each family of options, with the values that are covered.
_COVERED = {
    "smpi/(async-small|send-is-detached)-thresh|network/(TCP-gamma|weight-S)": _NUMBER,
    "smpi/(bw|lat)-factor|network/(bandwidth|latency)-factor": _FACTORS,
    "(network|cpu)/solver": "maxmin",
    "cpu/model": "Cas01",
    "smpi/iprobe-cpu-usage": r"1(\.0*)?",
    "plugin": "(host|link)_(energy|load)",
    # The log has their outcome: the routes, and what each rank posts and when.
    "network/loopback-(bw|lat)": _NUMBER,
    f"network/crosstraffic|{_OVERHEADS}|smpi/(init|test|iprobe|wtime|grow-injected-times)": ".*",
    "smpi/(simulate-computation|barrier-.*|finalization-barrier|coll-selector)": ".*",
    f"smpi/({'|'.join(sorted(COLLECTIVES))}|reduce[-_]scatter)": ".*",
    # These choose what is written, or how the same result is computed, or bear on real code.
    "tracing(/.*)?|contexts/.*|debug/.*|bmf/max-iterations|host/(model|solver)": ".*",
    "(cpu|network)/(optim|maxmin-selective-update)|network/model": ".*",
    "smpi/(display-.*|list-leaks|privatization|(auto-)?shared-malloc.*|trace-call-.*)": ".*",
    "precision/timing|surf/precision": _NUMBER,  # the rates are the same, if not the ends
    "smpi/(host-speed|cpu-threshold|errors-are-fatal|pedantic)": ".*",
}
_COARSEST_TIMING, _COARSEST_WORK = 1e-9, 1e-5


def rules_of(options: Options, build: Build) -> Rules:
    """Raises `Uncovered` for options that the reference model does not cover."""
    for name, value in options.items():
        if not _is_covered(name, value, build):
            raise Uncovered(f"the reference model does not cover the option {name}:{value}")
    rules = Rules(tcp_window=options.tcp_window, eager_below=options.eager_below)
    if options.is_l07:
        return rules
    if options.model not in FLOW_MODELS:
        raise Uncovered(
            f"the reference model does not cover network/model:{options['network/model']}"
        )
    if not dialect.scales_each_flow(build):
        raise Uncovered(f"on SimGrid {build.name} the reference model covers only ptask_L07")
    latency_factors, bandwidth_factors = (
        Factors(tuple(factor_steps(options.factors_on(factors, build.version))))
        for factors in (Options.latency_factors, Options.bandwidth_factors)
    )
    return replace(
        rules,
        latency_factors=latency_factors,
        bandwidth_factors=bandwidth_factors,
        weighs_by_latency=True,
        weight_s=options.weight_s,
    )


def _is_covered(name: str, value: str, build: Build) -> bool:
    if name in Options.work_precision.names:
        return number(value) <= _COARSEST_WORK
    if re.fullmatch(_OVERHEADS, name) and not dialect.tells_of_pauses(build):
        return False
    return any(
        re.fullmatch(names, name) and re.fullmatch(values, value)
        for names, values in _COVERED.items()
    )


def require_a_fine_clock(options: Options) -> None:
    if (precision := options.timing_precision) > _COARSEST_TIMING:
        raise Uncovered(f"the reference model does not cover a timing precision of {precision:g} s")


def require_a_steady_latency(platform: Platform, link: str) -> None:
    latency = Target(LATENCY, link)
    if latency in platform.profiles or latency in platform.later_connections:
        raise Uncovered(
            f"the reference model does not cover the profile of latency of {excerpt(link)}"
        )


def require_covered_platform(platform: Platform, build: Build) -> None:
    """State profiles need no word: a replay that an outage breaks into is not judged."""
    if platform.library:
        raise Uncovered(NO_XML)
    for element in ElementTree.fromstring(platform.without_config.decode()).iter():
        name = element.get("id", "")
        is_an_option = element.tag == "prop" and name.startswith("smpi/")
        if is_an_option and not _is_covered(name, element.get("value", ""), build):
            raise Uncovered(f"the reference model does not cover the property {name}")
        if element.tag in ("actor", "process"):
            raise Uncovered("the reference model does not cover the platform's own actors")
