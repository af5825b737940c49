"""What a relation is."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from smpi_repro.base.records import record
from smpi_repro.evidence.solver_replay import SolverReplay

if TYPE_CHECKING:
    from smpi_repro.case.case import Case


class DoesNotApply(Exception):
    """Raised with the reason, where the variant's times need not follow from the original's."""


@record
class Variant:
    case: Case
    change: str  # such as "with an idle host added"


@record
class Relation:
    """Each action of the variant must end when the original's does, divided by `speedup`."""

    name: str
    vary: Callable[[SolverReplay], Variant]
    speedup: float = 1
    # Whether SimGrid does the same sums in the same order, so that even a tie ends the same way.
    is_exact: bool = False
