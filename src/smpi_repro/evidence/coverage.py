"""The options and the parts of a platform that our model covers, and the rules that they give it.

An option that is not listed here may change the timing, so the model makes no prediction with it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from xml.etree import ElementTree

from packaging.version import Version

from smpi_repro.base.errors import excerpt
from smpi_repro.case.options import is_l07
from smpi_repro.case.platform import Platform
from smpi_repro.case.profile_targets import LATENCY, Target
from smpi_repro.model.rules import Factors, Rules
from smpi_repro.model.tasks import Uncovered
from smpi_repro.mpi.actions import COLLECTIVES, number
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.options import timing_precision

EAGER = "smpi/async-small-thresh"
DETACHED = "smpi/send-is-detached-thresh"
TCP_WINDOW = "network/TCP-gamma"
WEIGHT_S = "network/weight-S"
LOOPBACK_BANDWIDTH = "network/loopback-bw"
LOOPBACK_LATENCY = "network/loopback-lat"

_SMPI_LATENCY_FACTORS = (
    "0:2.01467;257:1.95341;732:1.9503;1426:1.61075;3484:1.88101;"
    "5776:2.18796;9376:2.59299;15424:3.48845;65472:11.6436"
)
_SMPI_BANDWIDTH_FACTORS = (
    "0:0.812084;257:0.338112;732:0.341987;1426:0.608902;3484:0.77493;"
    "5776:1.08739;9376:0.58729;15424:0.697866;65472:0.940694"
)
# By network model: its latency factors, its bandwidth factors and its weight-S.
_DEFAULTS = {
    "SMPI": (_SMPI_LATENCY_FACTORS, _SMPI_BANDWIDTH_FACTORS, 8775),
    "LV08": ("13.01", "0.97", 20537),
    "CM02": ("1", "1", 0),
    "raw": ("1", "1", 0),
}

_NUMBER = r"(0|[1-9][0-9]*)(\.[0-9]+)?(e[+-]?[0-9]+)?"  # SimGrid reads 010 as 8
_FACTORS = rf"{_NUMBER}|[0-9]+:{_NUMBER}(;[0-9]+:{_NUMBER})*;?"
_OVERHEADS = "smpi/(os|ois|or)"
# Each family of options, with the values that are covered.
_COVERED = {
    f"{EAGER}|{DETACHED}|{TCP_WINDOW}|{WEIGHT_S}": _NUMBER,
    "smpi/(bw|lat)-factor|network/(bandwidth|latency)-factor": _FACTORS,
    "(network|cpu)/solver": "maxmin",
    "cpu/model": "Cas01",
    "smpi/iprobe-cpu-usage": r"1(\.0*)?",
    "plugin": "(host|link)_(energy|load)",
    # The log has their outcome: the routes, and what each rank posts and when.
    f"{LOOPBACK_BANDWIDTH}|{LOOPBACK_LATENCY}": _NUMBER,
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


def rules_of(options: Mapping[str, str], build: Build) -> Rules:
    """Raises `Uncovered` for options that the model does not cover."""
    for name, value in options.items():
        if not _is_covered(name, value, build):
            raise Uncovered(f"the model does not cover the option {name}:{value}")
    network = options.get("network/model", "SMPI")
    usual_window = 0 if network == "raw" and not is_l07(options) else Rules.tcp_window
    rules = Rules(
        tcp_window=float(options.get(TCP_WINDOW, usual_window)),
        eager_below=float(options.get(EAGER, Rules.eager_below)),
    )
    if is_l07(options):
        return rules
    if network not in _DEFAULTS:
        raise Uncovered(f"the model does not cover network/model:{network}")
    if not dialect.scales_each_flow(build):
        raise Uncovered(f"on SimGrid {build.name} the model covers only ptask_L07")
    latency_factors, bandwidth_factors = _factors_in_force(options, build)
    return replace(
        rules,
        latency_factors=_factors(latency_factors),
        bandwidth_factors=_factors(bandwidth_factors),
        weighs_by_latency=True,
        weight_s=float(options.get(WEIGHT_S, _DEFAULTS[network][2])),
    )


def same_factors_on(other: Version, options: Mapping[str, str], build: Build) -> dict[str, str]:
    """The options that give another release the factors of this one, which may ignore some."""
    network = options.get("network/model", "SMPI")
    if is_l07(options) or network not in _DEFAULTS:
        return {}
    families = zip(
        dialect.factor_options(other, network), _factors_in_force(options, build), strict=True
    )
    return {
        name: text for names, text in families for name in names if options.get(name, text) != text
    }


def _factors_in_force(options: Mapping[str, str], build: Build) -> list[str]:
    """Those of latency, and those of bandwidth. Of two names for one option, the last wins."""
    network = options.get("network/model", "SMPI")
    latency, bandwidth, _ = _DEFAULTS[network]
    latency_names, bandwidth_names = dialect.factor_options(build.version, network)
    for name, value in options.items():
        if name in latency_names:
            latency = value
        elif name in bandwidth_names:
            bandwidth = value
    return [latency, bandwidth]


def _factors(text: str) -> Factors:
    """One factor, or steps such as "65472:0.94;15424:0.7"."""
    if ":" not in text:
        return Factors.always(float(text))
    steps = (step.split(":") for step in text.split(";") if step)
    return Factors(tuple(sorted((float(size), float(factor)) for size, factor in steps)))


def _is_covered(name: str, value: str, build: Build) -> bool:
    if name in ("precision/work-amount", "maxmin/precision"):
        return number(value) <= _COARSEST_WORK
    if re.fullmatch(_OVERHEADS, name) and not dialect.tells_of_pauses(build):
        return False
    return any(
        re.fullmatch(names, name) and re.fullmatch(values, value)
        for names, values in _COVERED.items()
    )


def require_a_fine_clock(options: Mapping[str, str]) -> None:
    if (precision := timing_precision(options)) > _COARSEST_TIMING:
        raise Uncovered(f"the model does not cover a timing precision of {precision:g} s")


def require_a_steady_latency(platform: Platform, link: str) -> None:
    latency = Target(LATENCY, link)
    if latency in platform.profiles or latency in platform.later_connections:
        raise Uncovered(f"the model does not cover the profile of latency of {excerpt(link)}")


def require_covered_platform(platform: Platform, build: Build) -> None:
    """State profiles need no word: a replay that an outage breaks into is not judged."""
    for element in ElementTree.fromstring(platform.without_config.decode()).iter():
        name = element.get("id", "")
        is_an_option = element.tag == "prop" and name.startswith("smpi/")
        if is_an_option and not _is_covered(name, element.get("value", ""), build):
            raise Uncovered(f"the model does not cover the property {name}")
        if element.tag in ("actor", "process"):
            raise Uncovered("the model does not cover the platform's own actors")
