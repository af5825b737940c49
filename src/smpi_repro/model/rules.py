"""The figures by which a network model turns a message and its route into a task."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smpi_repro.base.records import record
from smpi_repro.model.tasks import Resource, Task


@record
class Factors:
    """Each step is a size in bytes, and the factor for larger messages. Below the first it is 1."""

    steps: tuple[tuple[float, float], ...] = ()

    def of(self, size: float) -> float:
        return next((factor for above, factor in reversed(self.steps) if size > above), 1)

    def __str__(self) -> str:
        return " ".join(f"{above!r} {factor!r}" for above, factor in self.steps)

    def of_each(self, sizes: ArrayLike) -> NDArray[np.float64]:
        factors = np.array([1.0, *(factor for _, factor in self.steps)])
        return factors.take(np.searchsorted([above for above, _ in self.steps], sizes))


@record
class Rules:
    """The defaults are those of ptask_L07. native/certificate.hpp applies them too."""

    latency_factors: Factors = Factors()
    bandwidth_factors: Factors = Factors()
    weighs_by_latency: bool = False
    weight_s: float = 0  # bytes; each link adds their time on it to a message's penalty
    tcp_window: float = 4_194_304  # bytes; 0 for no limit
    eager_below: float = 0  # bytes; such a message leaves before its receive is posted

    def as_settings(self) -> dict[str, str]:
        return {
            "LATENCY_FACTORS": str(self.latency_factors),
            "BANDWIDTH_FACTORS": str(self.bandwidth_factors),
            "WEIGHS_BY_LATENCY": "yes" if self.weighs_by_latency else "no",
            "WEIGHT_S": repr(self.weight_s),
            "TCP_WINDOW": repr(self.tcp_window),
        }

    def transfer(
        self,
        ranks: tuple[int, int],
        size: float,
        links: Sequence[Resource],
        uses: Mapping[Resource, float],
        latency: float,
    ) -> Task:
        """`size` has the envelope. `uses` has the links of cross-traffic too."""
        if not size:  # an empty message with no envelope, in old releases, takes no route
            return Task(ranks)
        factor = self.bandwidth_factors.of(size)
        is_windowed = self.tcp_window and latency
        return Task(
            ranks,
            amount=size / factor if uses else 0,
            uses=uses,
            delay=latency * self.latency_factors.of(size),
            window_rate=self.tcp_window / (2 * latency) if is_windowed else math.inf,
            factor=factor,
            links=tuple(links),
            latency=latency if self.weighs_by_latency else 0,
            weight_s=self.weight_s,
        )
