"""Why a run takes as long as it does, and what would shorten it. docs/explain.md has the terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from smpi_repro.analysis.explain import advice, frames
from smpi_repro.analysis.explain.anatomy import Anatomy
from smpi_repro.analysis.explain.critical_path import PARTS, Part
from smpi_repro.analysis.explain.efficiency import efficiencies
from smpi_repro.analysis.explain.what_if import IDEAL, UPGRADES, WhatIf
from smpi_repro.analysis.usage import TimingCheck

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Explanation:
    case: str
    simgrid: str
    model: str | None
    simulated_time: float
    flops: float | None  # of all ranks
    anatomy: Anatomy = field(repr=False)
    times: Mapping[WhatIf, float] = field(repr=False)  # of those that could be replayed
    withheld: Mapping[WhatIf, str] = field(repr=False)  # why the others could not
    timing: TimingCheck
    remark: str | None = None  # on that
    approximations: tuple[str, ...] = ()

    @property
    def ranks(self) -> int:
        return len(self.anatomy.work)

    @property
    def sentence(self) -> str:
        return advice.sentence(self.anatomy, self.simulated_time, self.times)

    @property
    def critical_path(self) -> dict[str, float]:
        return {name: self.anatomy.seconds_in(part) for name, part in zip(PARTS, Part, strict=True)}

    @property
    def lost_to_sharing(self) -> dict[str, float | None]:
        return {PARTS[part]: self.anatomy.shared_in(part) for part in (Part.COMPUTE, Part.TRANSFER)}

    @property
    def efficiency(self) -> dict[str, float | None]:
        return efficiencies(self.anatomy.work, self.simulated_time, self.ideal_time)

    @property
    def ideal_time(self) -> float | None:
        return self.times.get(IDEAL)

    @property
    def what_if(self) -> dict[str, float | None]:
        return {upgrade.name: self.times.get(upgrade) for upgrade in UPGRADES.values()}

    @property
    def path(self) -> pl.DataFrame:
        return frames.path(self.anatomy)

    @property
    def by_rank(self) -> pl.DataFrame:
        return frames.by_rank(self.anatomy)

    @property
    def by_call(self) -> pl.DataFrame:
        return frames.by_call(self.anatomy)

    @property
    def by_resource(self) -> pl.DataFrame:
        return frames.by_resource(self.anatomy)

    @property
    def waits(self) -> pl.DataFrame:
        return frames.waits(self.anatomy)
