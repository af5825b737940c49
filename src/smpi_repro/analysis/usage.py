"""How much each host and link was used."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Literal

import numpy as np

from smpi_repro.base.errors import excerpt, suggestion
from smpi_repro.base.records import record
from smpi_repro.evidence.writers import Measure
from smpi_repro.paje.steps import Steps
from smpi_repro.paje.tokens import Floats

if TYPE_CHECKING:
    import polars as pl

# How far the simulated times can be trusted.
TimingCheck = Literal["holds", "cured", "negligible", "unchecked", "approximate"]
COLUMNS = (
    *("name", "kind", "capacity", "total", "mean", "peak", "saturated", "measure"),
    *("overhead", "energy"),
)


@record
class ResourceUsage:
    """`mean`, `peak` and `saturated` are shares. Like `capacity`, they need a known capacity."""

    name: str
    kind: str
    measure: Measure
    total: float | None  # in flops, or bytes of payload
    load: Steps = field(repr=False, compare=False)
    limit: Steps | None = field(default=None, repr=False, compare=False)
    capacity: float | None = None  # its mean over the run, if it varies
    mean: float | None = None
    peak: float | None = None
    saturated: float | None = None  # of the run's time
    overhead: float | None = None  # the bytes that the model reserves beyond the payload
    energy: float | None = None  # in joules, where the platform states a wattage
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
    """docs/scripting.md describes the frames."""

    simulated_time: float
    rows: Sequence[ResourceUsage]  # those in use, busiest first
    # The busiest of all, even if `rows` are only some. Users' scripts know it by this name, though
    # it need not be what holds the run back.
    bottleneck: ResourceUsage | None
    warnings: tuple[str, ...] = ()
    is_claim: bool = False  # the figures are those of a trace that is not ours
    is_refuted: bool = False  # and its trace itself shows that they are wrong
    timing: TimingCheck | None = None
    remark: str | None = None  # on either of these
    model: str | None = None  # None for a Paje file that does not tell
    approximations: tuple[str, ...] = ()  # where a recorded case is not what its program did
    unused: Sequence[ResourceUsage] = ()  # those never in use that state a wattage
    total_energy: float | None = None  # of all that state one, even if `rows` are only some

    @property
    def all_rows(self) -> list[ResourceUsage]:
        return [*self.rows, *self.unused]

    def without_energy(self) -> Usage:
        rows = [replace(row, energy=None) for row in self.rows]
        return replace(self, rows=rows, unused=(), total_energy=None)

    def matching(self, patterns: Sequence[str]) -> Usage:
        """With only the resources whose names fit a glob, if any is given."""
        names = [row.name for row in self.all_rows]
        warnings = [
            f"no resource in use fits {excerpt(glob)}; "
            + suggestion(glob, names, "a glob is like 'node-*'")
            for glob in patterns
            if not any(is_chosen(name, [glob]) for name in names)
        ]
        rows = [row for row in self.rows if is_chosen(row.name, patterns)]
        unused = [row for row in self.unused if is_chosen(row.name, patterns)]
        return replace(self, rows=rows, unused=unused, warnings=(*self.warnings, *warnings))

    @property
    def resources(self) -> pl.DataFrame:
        import polars as pl

        texts = ("name", "kind", "measure")
        schema = {name: pl.String if name in texts else pl.Float64 for name in COLUMNS}
        return pl.DataFrame([row.as_record() for row in self.all_rows], schema)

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
