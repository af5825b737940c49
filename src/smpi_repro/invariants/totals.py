"""What a trace's usage adds up to, and how closely its digits tell."""

from __future__ import annotations

import math
from dataclasses import replace

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.records import record
from smpi_repro.evidence.capacity import ResourceKind
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.paje.header import Op
from smpi_repro.paje.reader import Batch
from smpi_repro.paje.timelines import levels

_MOST_UNCERTAINTY = 0.1  # of what is due; with more, a match proves nothing


@record
class Total:
    amount: float  # flops or bytes
    uncertainty: float
    blur: float  # of each end of an activity, in seconds
    why_too_coarse: str

    def blurred_by(self, rate: float, amount: float = 0) -> Total:
        """By an activity at that rate that is too brief to show at all, and by that amount."""
        return replace(self, uncertainty=self.uncertainty + rate * self.blur + amount)

    def is_too_coarse_for(self, due: float) -> bool:
        return self.uncertainty > _MOST_UNCERTAINTY * due > 0


def require_usage(evidence: Evidence) -> None:
    if not evidence.writer.has_usage:
        raise Unchecked("tracing/uncategorized is off, so the trace has no usage")


def nothing_traced(evidence: Evidence) -> Total:
    # An end can be off by the trace's last digit, by a double's, and by the solver's precision.
    end = evidence.paje.end
    blur = evidence.tick + 2 * math.ulp(end) + 2 * evidence.options.timing_precision
    return Total(0, 0, blur, f"its activities are too short for {evidence.writer.limit_of_digits}")


def traced_totals(evidence: Evidence, kind: ResourceKind) -> dict[str, Total]:
    nothing = nothing_traced(evidence)
    return {
        name: total
        for batch in evidence.paje.batches("variables", kind.usage)
        for name, total in zip(batch.names, _totals(batch, nothing, evidence.tick), strict=True)
    }


def _totals(batch: Batch, nothing: Total, tick: float) -> list[Total]:
    is_rate = batch.op != Op.SUB
    rates = batch.segments.kept(is_rate)
    from_times = rates.sum(batch.value[is_rate]) * nothing.blur
    from_values = rates.sizes * tick * batch.ends
    figures = levels(batch).integrals.tolist(), (from_times + from_values).tolist()
    return [
        Total(amount, uncertainty, nothing.blur, nothing.why_too_coarse)
        for amount, uncertainty in zip(*figures, strict=True)
    ]
