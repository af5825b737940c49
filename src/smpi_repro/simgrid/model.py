"""What a run's options mean for its trace."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping

from smpi_repro.case.options import L07
from smpi_repro.mpi.actions import number
from smpi_repro.simgrid.dialect import SMPI_BANDWIDTH_FACTOR

DEFAULT_DECIMALS = 6


def options_in_header(comments: Iterable[str]) -> dict[str, str]:
    """Releases before 4.1 write their command line at the top of the trace."""
    lines = (comment for comment in comments if comment.startswith("#["))
    return {
        name: value for line in lines for name, value in re.findall(r"--cfg=([^\s:]+):(\S+)", line)
    }


def bandwidth_factor(options: Mapping[str, str]) -> float | None:
    """How far above a link's bandwidth the network model may take a flow. None if they do not tell the model."""
    if not options.keys() & {
        "host/model",
        "network/model",
        "smpi/bw-factor",
        "network/bandwidth-factor",
    }:
        return None
    if options.get("host/model") == L07:
        return 1.0
    stated = [
        options[name] for name in ("smpi/bw-factor", "network/bandwidth-factor") if name in options
    ]
    factors = [number(step.rpartition(":")[2]) for text in stated for step in text.split(";")]
    if "smpi/bw-factor" not in options and options.get("network/model", "SMPI") in ("SMPI", "IB"):
        factors.append(SMPI_BANDWIDTH_FACTOR)
    return max([1.0, *filter(math.isfinite, factors)])


def timing_precision(options: Mapping[str, str]) -> float:
    """Durations below this are nothing to the solver. smpirun sets 1e-9."""
    stated = number(options.get("precision/timing") or options.get("surf/precision") or "")
    return stated if stated > 0 else 1e-9
