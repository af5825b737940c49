"""What a user's invariant may look at. docs/python.md describes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from smpi_repro.analysis.measuring import usage_of
from smpi_repro.analysis.usage import Usage
from smpi_repro.case.options import as_text
from smpi_repro.evidence.evidence import Evidence, remembered

if TYPE_CHECKING:
    from smpi_repro.paje.tables import Trace


class UserEvidence:
    """Each piece is fetched on first use. One that cannot be had raises `Unchecked`."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    @property
    def trace(self) -> Trace:
        """The trace that is judged, as frames."""
        return _frames(self._evidence)

    @property
    def solver_trace(self) -> Trace:
        """The true trace, as frames."""
        evidence = self._evidence
        return _frames(evidence.replay.solver if evidence.writer.is_foreign else evidence)

    @property
    def usage(self) -> Usage:
        """The true use of each host and link; for a Paje file, the use that it states."""
        return usage_of(self._evidence)

    @property
    def simulated_time(self) -> float:
        return self._evidence.simulated_time

    @property
    def hosts(self) -> Sequence[str]:
        """Each rank's host."""
        return self._evidence.replay.case.hosts

    @property
    def log(self) -> str:
        """What smpirun printed."""
        return self._evidence.replay.log

    @property
    def options(self) -> dict[str, str]:
        """The options of SimGrid that the trace is known to have been made with."""
        return dict(self._evidence.options)

    def variant(self, *, config: Mapping[str, object]) -> UserEvidence:
        """The evidence of the same case, with these options changed."""
        return UserEvidence(self._evidence.replay.variant(as_text(config)))


@remembered
def _frames(evidence: Evidence) -> Trace:
    from smpi_repro.paje.tables import Tables  # loads Polars

    return Tables(evidence.paje_with_extras).whole()
