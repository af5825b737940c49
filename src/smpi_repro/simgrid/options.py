"""What a run's options mean for its trace, and what a trace's first lines tell of its run."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping

from smpi_repro.case.options import is_l07, is_on
from smpi_repro.mpi.actions import number
from smpi_repro.simgrid.dialect import SMPI_BANDWIDTH_FACTOR

DEFAULT_DECIMALS = 6
_FACTOR_OPTIONS = ("smpi/bw-factor", "network/bandwidth-factor")


def options_in_header(comments: Iterable[str]) -> dict[str, str]:
    """Releases before 4.1 write their command line at the top of the trace, and so do we."""
    command = " ".join(comment for comment in comments if comment.startswith("#["))
    return dict(re.findall(r"--cfg=([^\s:]+):(\S+)", command))


def release_in_header(comments: Iterable[str]) -> str | None:
    """From SimGrid's "using SimGrid-3.32.0", or from our own "solver of SimGrid 3.32"."""
    pattern = r"(?:using SimGrid-|solver of SimGrid )(\d+\.\d+(?:\.[1-9]\d*)?)"
    found = re.search(pattern, "\n".join(comments))
    return found[1] if found else None


def rank_number(container: str) -> int | None:
    found = re.fullmatch(r"rank-([0-9]{1,9})", container)
    return int(found[1]) if found else None


def algorithm(options: Mapping[str, str], collective: str) -> str:
    """The algorithm that is named for it, or else the selector."""
    return options.get(f"smpi/{collective}", options.get("smpi/coll-selector", "default"))


def collectives_that_poll(options: Mapping[str, str]) -> set[str]:
    """Those that serve ranks as they arrive. `automatic` tries such an algorithm first."""
    polling = ("arrival_", "automatic")
    return {name for name in ("bcast", "reduce") if algorithm(options, name).startswith(polling)}


def bandwidth_factor(options: Mapping[str, str]) -> float | None:
    """How far above its bandwidth the model may take a flow. None if the model is not told."""
    if not options.keys() & {"host/model", "network/model", *_FACTOR_OPTIONS}:
        return None
    if is_l07(options):
        return 1.0
    # An option is one factor, or steps such as "65472:0.94;15424:0.7".
    steps = [step for name in _FACTOR_OPTIONS for step in options.get(name, "").split(";")]
    factors = [number(step.rpartition(":")[2]) for step in steps]
    is_smpi_model = options.get("network/model", "SMPI") in ("SMPI", "IB")
    if is_smpi_model and "smpi/bw-factor" not in options:
        factors.append(SMPI_BANDWIDTH_FACTOR)
    return max([1.0, *filter(math.isfinite, factors)])


def has_routes(options: Mapping[str, str]) -> bool:
    """The Constant network model has no links. ptask_L07 brings a network model of its own."""
    return is_l07(options) or options.get("network/model") != "Constant"


def cross_traffic(options: Mapping[str, str]) -> float:
    """The share of each flow that the model adds on the way back, for its acknowledgements."""
    usually = "no" if options.get("network/model") == "raw" else "yes"
    is_added = not is_l07(options) and is_on(options.get("network/crosstraffic", usually))
    return 0.05 if is_added else 0


def timing_precision(options: Mapping[str, str]) -> float:
    """Durations below this are nothing to the solver. smpirun sets 1e-9."""
    stated = number(options.get("precision/timing") or options.get("surf/precision") or "")
    return stated if stated > 0 else 1e-9
