"""The joules of each host and link that states a wattage, from the start of a run to its end."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from smpi_repro.base.errors import excerpt, listed
from smpi_repro.base.records import record
from smpi_repro.case.platform import Platform
from smpi_repro.case.wattages import BadWattage, Power, Wattage, host_wattage, link_wattage
from smpi_repro.paje.grouping import stable_order
from smpi_repro.paje.steps import Steps
from smpi_repro.paje.tokens import Floats
from smpi_repro.simgrid.activity import NONE, ActivityLog, Table

_MOST_NAMED, _MOST_FAULTS = 3, 10
_UNKNOWN_POWER = Power(math.nan, math.nan, math.nan)


@record
class Energy:
    """The figures are by a consumer's place in the log."""

    joules: Mapping[int, float | None]  # None where it is withheld
    capacities: Floats  # the mean of each, for those that usage has no row for
    warnings: Sequence[str]  # why any is withheld

    @property
    def total(self) -> float | None:
        """None unless every wattage of the platform is in it."""
        if self.warnings or not self.joules:
            return None
        return math.fsum(filter(None, self.joules.values()))


class _Fault(NamedTuple):
    name: str  # of the property
    value: str
    cause: str


def energy_of(log: ActivityLog, platform: Platform, loads: Mapping[int, Steps | None]) -> Energy:
    """`loads` are those of the resources in use, by their place in the log. None is unknown."""
    read = list(_wattages(log))
    states = _States(log)
    joules = states.joules([it if isinstance(it, Wattage) else None for it in read], loads)

    at_fault: dict[_Fault, list[str]] = defaultdict(list)
    with_no_load: list[str] = []
    found: dict[int, float | None] = {}
    for number, (wattage, figure) in enumerate(zip(read, joules.tolist(), strict=True)):
        if wattage is not None:
            found[number] = None if math.isnan(figure) else figure
        if isinstance(wattage, _Fault):
            at_fault[wattage].append(log.consumer_names[number])
        elif wattage and math.isnan(figure):
            with_no_load.append(log.consumer_names[number])
    warnings = list(_warnings(platform, at_fault))
    if with_no_load:
        warnings.append(f"{_none_for(with_no_load)}: SimGrid tells no load under this model")
    return Energy(found, states.mean_capacities(), warnings)


class _States:
    """The spans over which a consumer's pstate and capacity hold, a consumer after another."""

    def __init__(self, log: ActivityLog) -> None:
        self._log = log
        self._table: Table = log.power_states[stable_order(log.power_states["consumer"])]
        self._consumer = self._table["consumer"]
        self._bounds = np.searchsorted(self._consumer, np.arange(len(log.consumers) + 1))
        self._starts = self._table["time"].clip(0, log.end)
        ends = np.roll(self._starts, -1)
        ends[self._bounds[1:] - 1] = log.end
        self._seconds = ends - self._starts

    def mean_capacities(self) -> Floats:
        first: Floats = self._table["capacity"][self._bounds[:-1]]
        # From the first one, so that a capacity that never changes keeps all its digits.
        changes = self._by_consumer(
            (self._table["capacity"] - first[self._consumer]) * self._seconds
        )
        return first + changes / (self._log.end or 1)

    def joules(
        self, wattages: Sequence[Wattage | None], loads: Mapping[int, Steps | None]
    ) -> Floats:
        """NaN where a wattage or a load is unknown."""
        idle, epsilon, full = self._powers(wattages).T
        busy, at_full_load = self._seconds_of_work(loads)
        return self._by_consumer(
            idle * (self._seconds - busy) + epsilon * busy + (full - epsilon) * at_full_load
        )

    def _powers(self, wattages: Sequence[Wattage | None]) -> Floats:
        """A `Power` for each state."""
        powers: list[Power] = []
        first_pstates = []
        for wattage, count in zip(wattages, self._log.consumers["pstates"].tolist(), strict=True):
            # A consumer that is off has the pstate NONE, which is the one before its first.
            powers.append(Power(*[wattage.off] * 3) if wattage else _UNKNOWN_POWER)
            first_pstates.append(len(powers))
            powers += wattage.pstates if wattage else [_UNKNOWN_POWER] * count
        places = np.array(first_pstates, np.int64)[self._consumer] + self._table["pstate"]
        chosen: Floats = np.array(powers).reshape(-1, 3)[places]
        return chosen

    def _seconds_of_work(self, loads: Mapping[int, Steps | None]) -> tuple[Floats, Floats]:
        """In each state: the time with any load, and the time that it would take at full load."""
        consumers, full_load = self._log.consumers, self._table["full_load"]
        busy, work = np.zeros((2, len(self._table)))
        for number in np.flatnonzero(consumers["resource"] != NONE).tolist():
            resource = int(consumers["resource"][number])
            own = slice(self._bounds[number], self._bounds[number + 1])
            if load := loads.get(resource):
                edges = np.append(self._starts[own], self._log.end)
                busy[own] = Steps(load.start, np.sign(load.value)).integrals(edges)
                work[own] = load.integrals(edges)
            elif resource in loads:
                busy[own] = math.nan
        traits = consumers["traits"][self._consumer]
        at_full_load = np.divide(work, full_load, out=np.zeros_like(work), where=full_load > 0)
        # By SimGrid's convention, a pstate of no speed stands for booting, at the full power.
        is_booting = ~traits["is_link"] & (full_load <= 0)
        busy[is_booting] = at_full_load[is_booting] = self._seconds[is_booting]
        busy[traits["is_link"] & ~traits["has_load"]] = math.nan
        return busy, at_full_load

    def _by_consumer(self, amounts: Floats) -> Floats:
        return np.bincount(self._consumer, amounts, len(self._log.consumers)).astype(np.float64)


def _wattages(log: ActivityLog) -> Iterator[Wattage | _Fault | None]:
    @cache  # a cluster has many thousands that are alike
    def read(
        properties: tuple[tuple[str, str], ...], is_link: bool, cores: int, pstates: int
    ) -> Wattage | _Fault | None:
        stated = dict(properties)
        try:
            return link_wattage(stated) if is_link else host_wattage(stated, cores, pstates)
        except BadWattage as bad:
            return _Fault(bad.name, stated[bad.name], bad.cause)

    traits = log.consumers["traits"]
    columns = traits["is_link"], traits["cores"], log.consumers["pstates"]
    return map(read, log.consumer_properties, *(column.tolist() for column in columns))


def _warnings(platform: Platform, at_fault: Mapping[_Fault, Sequence[str]]) -> Iterator[str]:
    misplaced = [(it, cause) for it in platform.wattages if (cause := it.misplacement)]
    for stray, cause in misplaced[:_MOST_FAULTS]:
        yield f"no total energy: {platform.file}:{stray.line}: {stray.name}: {cause}"
    for fault, names in list(at_fault.items())[:_MOST_FAULTS]:
        stated = f"{fault.name}={excerpt(fault.value)}"
        yield f"{_none_for(names)}: {_place(platform, fault, names[0])}: {stated}: {fault.cause}"
    if more := len(misplaced[_MOST_FAULTS:]) + max(len(at_fault) - _MOST_FAULTS, 0):
        yield f"and {more:,} more of the platform's wattages cannot be used"


def _none_for(names: Sequence[str]) -> str:
    return f"no energy for {listed(names, _MOST_NAMED)}, and no total"


def _place(platform: Platform, fault: _Fault, resource: str) -> str:
    """A compiled platform has no lines."""
    alike = [it for it in platform.wattages if (it.name, it.value) == (fault.name, fault.value)]
    own = [it for it in alike if it.is_of(resource)] or alike
    return f"{platform.file}:{own[0].line}" if own else platform.file
