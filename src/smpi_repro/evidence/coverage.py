"""The options and the parts of a platform that our model covers.

An option that is not listed here may change the timing, so the model makes no prediction with it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from xml.etree import ElementTree

from smpi_repro.case.options import L07, is_l07, is_on
from smpi_repro.case.platform import Platform
from smpi_repro.model.tasks import Uncovered
from smpi_repro.mpi.actions import COLLECTIVES, number
from smpi_repro.simgrid.model import timing_precision

EAGER = "smpi/async-small-thresh"
DETACHED = "smpi/send-is-detached-thresh"
TCP_WINDOW = "network/TCP-gamma"
LOOPBACK_BANDWIDTH = "network/loopback-bw"
LOOPBACK_LATENCY = "network/loopback-lat"

_MODELLED = {EAGER, DETACHED, TCP_WINDOW, LOOPBACK_BANDWIDTH, LOOPBACK_LATENCY}
_PLAIN_NUMBER = re.compile(r"(0|[1-9][0-9]*)(\.[0-9]+)?(e[+-]?[0-9]+)?")  # SimGrid reads 010 as 8
_WITHOUT_EFFECT = re.compile(
    # These choose what is written, or how the same result is computed.
    r"tracing(/.*)?|contexts/.*|debug/.*|bmf/max-iterations|host/(model|solver)|(cpu|network)/optim"
    r"|smpi/(display-.*|list-leaks|privatization|shared-malloc.*|trace-call-.*)"
    # ptask_L07 has a network model of its own.
    r"|network/model"
    # These bear on real code, or on actions that the model lacks anyway.
    r"|smpi/(host-speed|cpu-threshold|wtime|test|iprobe.*|grow-injected-times|coll-selector)"
    rf"|smpi/({'|'.join(sorted(COLLECTIVES))}|reduce[-_]scatter)"
)
_FINEST_COVERED = 1e-9  # seconds

_COVERED_FILES = {"speed_file", "availability_file", "bandwidth_file", "file"}
_COVERED_PROFILES = {"SPEED", "BANDWIDTH"}


def require_covered_options(options: Mapping[str, str]) -> None:
    if not is_l07(options):
        raise Uncovered(f"the model covers only host/model:{L07}")
    for name, value in options.items():
        if not _is_covered(name, value):
            raise Uncovered(f"the model does not cover the option {name}:{value}")


def _is_covered(name: str, value: str) -> bool:
    if name in _MODELLED:
        return bool(_PLAIN_NUMBER.fullmatch(value))
    if name in ("precision/timing", "surf/precision"):
        return timing_precision({name: value}) <= _FINEST_COVERED
    if name == "smpi/simulate-computation":
        return is_on(value)
    if name == "smpi/init":
        return number(value) == 0
    return bool(_WITHOUT_EFFECT.fullmatch(name))


def require_covered_platform(platform: Platform) -> None:
    """For what the inventory does not tell."""
    for element in ElementTree.fromstring(platform.without_config.decode()).iter():
        for name, value in element.items():
            if name.endswith("file") and value and name not in _COVERED_FILES:
                raise Uncovered(f"the model does not cover the platform's {name}")
        if element.tag == "trace_connect":
            kind = element.get("kind", "HOST_AVAIL")
            if kind not in _COVERED_PROFILES:
                raise Uncovered(f"the model does not cover a profile of {kind}")
        if element.tag == "prop" and element.get("id", "").startswith("smpi/"):
            raise Uncovered(f"the model does not cover the property {element.get('id')}")
        if element.tag in ("actor", "process"):
            raise Uncovered("the model does not cover the platform's own actors")
