"""How much each host and link was used."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Literal

import numpy as np

from smpi_repro.base.errors import excerpt, listed, suggestion
from smpi_repro.case.options import is_l07
from smpi_repro.evidence.capacity import (
    HOST,
    KINDS,
    Capacities,
    Capacity,
    ResourceKind,
    variables,
)
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Missing, need
from smpi_repro.paje.reader import Series
from smpi_repro.paje.steps import TICKS_OF_ROUNDING, Steps, against
from smpi_repro.paje.timelines import levels
from smpi_repro.paje.tokens import Floats
from smpi_repro.simgrid.replayer import NO_HOST_LOAD, hosts_have_a_load

if TYPE_CHECKING:
    import polars as pl

# What a resource's figures are figures of.
Measure = Literal["work", "traffic", "fastest-flow", "all-flows", "reserved", "air-time"]
MEASURE_NOTES: dict[Measure, str] = {
    "fastest-flow": (
        "A FATPIPE or a loopback bounds each flow, and the solver gives only the fastest. "
        "Mean and peak are that flow's, and the total is not known."
    ),
    "all-flows": "A FATPIPE bounds each flow, so the sum of its flows may pass 100%.",
    "reserved": (
        "This model reserves bandwidth before its factors, and for cross-traffic too. "
        "Mean and peak are what it reserves, and the total is not known."
    ),
    "air-time": "For a WIFI link, mean and peak are shares of the air time.",
}
COLUMNS = ("name", "kind", "capacity", "total", "mean", "peak", "saturated", "measure")

_FULL = 1 - 1e-4  # the share of its capacity from which a resource counts as saturated
_OVER = 1 + 1e-4


@dataclass(frozen=True)
class ResourceUsage:
    """`mean`, `peak` and `saturated` are shares. Like `capacity`, they need a known capacity."""

    name: str
    kind: str
    measure: Measure
    total: float | None  # in flops or bytes
    load: Steps = field(repr=False, compare=False)
    limit: Steps | None = field(default=None, repr=False, compare=False)
    capacity: float | None = None  # its mean over the run, if it varies
    mean: float | None = None
    peak: float | None = None
    saturated: float | None = None  # of the run's time
    usable: float = 1  # the share that a host's ranks can use, at one core each

    @property
    def capacity_varies(self) -> bool:
        return self.limit is not None and bool(np.ptp(self.limit.value) > 0)

    def as_record(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in COLUMNS}

    def shares(self, edges: Floats) -> Floats:
        """Of the capacity, between each two neighbouring edges. NaN where there is none."""
        available = self.limit.integrals(edges) if self.limit else np.zeros(len(edges) - 1)
        shares = np.full(len(available), np.nan)
        np.divide(self.load.integrals(edges), available, out=shares, where=available > 0)
        return shares


@dataclass(frozen=True)
class Usage:
    """docs/python.md describes the frames."""

    simulated_time: float
    rows: Sequence[ResourceUsage]  # busiest first
    bottleneck: ResourceUsage | None  # among all, even if `rows` are only some
    warnings: tuple[str, ...] = ()

    def matching(self, patterns: Sequence[str]) -> Usage:
        """With only the resources whose names fit a glob, if any is given."""
        warnings = [
            f"no resource in use fits {excerpt(glob)}; "
            + suggestion(glob, (row.name for row in self.rows), "a glob is like 'node-*'")
            for glob in patterns
            if not any(is_chosen(row.name, [glob]) for row in self.rows)
        ]
        rows = [row for row in self.rows if is_chosen(row.name, patterns)]
        return replace(self, rows=rows, warnings=(*self.warnings, *warnings))

    @property
    def resources(self) -> pl.DataFrame:
        import polars as pl

        texts = ("name", "kind", "measure")
        schema = {name: pl.String if name in texts else pl.Float64 for name in COLUMNS}
        return pl.DataFrame([row.as_record() for row in self.rows], schema)

    @property
    def timeline(self) -> pl.DataFrame:
        import polars as pl

        figures = dict.fromkeys(("start", "end", "used", "capacity"), pl.Float64)
        schema = {"name": pl.String, "kind": pl.String, **figures}
        frames = [pl.DataFrame(schema=schema)]
        for row in self.rows:
            changes = np.append(row.load.start, row.limit.start if row.limit else [])
            edges = np.union1d(changes.clip(0, self.simulated_time), [self.simulated_time])
            columns = {
                "name": row.name,
                "kind": row.kind,
                "start": edges[:-1],
                "end": edges[1:],
                "used": row.load.at(edges[:-1]),
                "capacity": row.limit.at(edges[:-1]) if row.limit else None,
            }
            frames.append(pl.DataFrame(columns, schema))
        return pl.concat(frames)


def is_chosen(name: str, patterns: Sequence[str]) -> bool:
    """A name such as `n[1]` also stands for itself."""
    return not patterns or any(name == glob or fnmatchcase(name, glob) for glob in patterns)


def measure_usage(evidence: Evidence) -> Usage:
    rows = [row for kind in KINDS for row in _rows(evidence, kind)]
    rows.sort(key=_busiest_first)
    rated = [row for row in rows if row.mean is not None]
    bottleneck = max(rated, key=lambda row: round((row.mean or 0) / row.usable, 9), default=None)
    return Usage(need(evidence.paje).end, rows, bottleneck, tuple(_warnings(evidence, rated)))


def _warnings(evidence: Evidence, rated: Sequence[ResourceUsage]) -> Iterator[str]:
    if not evidence.is_from_solver:
        return
    if not hosts_have_a_load(evidence.options):
        yield NO_HOST_LOAD
    if overloaded := [row.name for row in rated if max(row.mean or 0, row.peak or 0) > _OVER]:
        yield f"SimGrid's solver exceeds the capacity of {listed(overloaded, 5)}; see `run --probe`"


def _busiest_first(row: ResourceUsage) -> tuple[float, float, str]:
    """Rounded, so that those that are equally busy come by name, with n2 before n10."""
    padded_name = re.sub(r"\d+", lambda digits: digits[0].zfill(9), row.name)
    return -round(row.mean or 0, 9), -round(row.peak or 0, 9), padded_name


def _rows(evidence: Evidence, kind: ResourceKind) -> Iterator[ResourceUsage]:
    trace, capacities = need(evidence.paje), Capacities(evidence, kind)
    wifi_links = variables(trace, ("is_wifi",))
    containers = trace.hierarchy.containers
    ranks_on = Counter(rank.parent for rank in containers if rank.type.name == "MPI")
    # In SimGrid's trace, a sliver between two activities is the rounding of times, not a peak.
    sliver = 0 if evidence.is_from_solver else TICKS_OF_ROUNDING * evidence.tick
    for series in trace.series("variables", kind.usage):
        if not series.value.any():
            continue
        name = series.container.name
        # Our trace has the capacities that the solver worked with, stochastic ones included.
        use_trace = evidence.is_from_solver or isinstance(evidence.inventory, Missing)
        capacity = (
            capacities.in_trace(name) if use_trace else capacities.in_platform(name, trace.end)
        )
        measure = _measure(evidence, kind, capacities.is_fatpipe(name), name in wifi_links)
        limit = capacity.steps if isinstance(capacity, Capacity) else None
        row = _row(series, kind, measure, limit, trace.end, sliver)
        ranks = ranks_on[series.container]
        yield replace(row, usable=ranks / max(capacities.cores(name), ranks)) if ranks else row


def _measure(evidence: Evidence, kind: ResourceKind, is_fatpipe: bool, is_wifi: bool) -> Measure:
    if kind is HOST:
        return "work"
    if not evidence.is_from_solver:
        return "all-flows" if is_fatpipe else "traffic"
    if is_wifi:
        return "air-time"
    if is_fatpipe:
        return "fastest-flow"
    return "traffic" if is_l07(evidence.options) else "reserved"


def _row(
    series: Series,
    kind: ResourceKind,
    measure: Measure,
    limit: Steps | None,
    end: float,
    sliver: float,
) -> ResourceUsage:
    used = levels(series)
    integral = float((used.value * (used.end - used.start)).sum())
    total = integral if measure in ("work", "traffic", "all-flows") else None
    # Once its container has ended, a resource is no longer in use.
    load = Steps(np.r_[-np.inf, used.start, used.end[-1]], np.r_[0, used.value, 0])
    row = ResourceUsage(series.container.name, kind.noun, measure, total, load, limit)
    available = float(limit.integrals(np.array([0, end]))[0]) if limit and end > 0 else 0
    if limit is None or available <= 0:
        return row

    pieces = against(used, limit)
    pieces = pieces[pieces.limit > 0]
    full = pieces[pieces.value >= _FULL * pieces.limit]
    lasting = pieces.longer_than(sliver)
    return replace(
        row,
        capacity=available / end if row.capacity_varies else float(limit.value[0]),
        mean=integral / available,
        peak=float((lasting.value / lasting.limit).max(initial=0)),
        saturated=float((full.end - full.start).sum()) / end,
    )
