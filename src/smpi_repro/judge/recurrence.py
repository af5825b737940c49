"""What a bundle's author found, and whether a new result finds it again."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

from smpi_repro.base.errors import refusal
from smpi_repro.base.records import record
from smpi_repro.case.archive import RESULT_FILE
from smpi_repro.invariants.relations import relations_hold
from smpi_repro.invariants.solver import solver_capacity
from smpi_repro.invariants.timing import deterministic
from smpi_repro.judge.request import Request
from smpi_repro.judge.result import FORMAT, Result

_MOST_REPEATS = 100
_DAMAGED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


@record
class BundledResult:
    simgrid: str
    outcome: str
    violated: frozenset[str]
    probe: bool
    repeat: int
    relations: bool = False

    @staticmethod
    def parse(content: bytes, bundle: Path) -> BundledResult:
        try:
            document = json.loads(content)
            if document["format"] != FORMAT:
                message = f"the bundle is in format {document['format']!r}; upgrade smpi-repro"
                raise refusal(bundle, None, message)
            [result] = document["results"]
            findings = result["invariants"]
            outcomes = findings.get(deterministic.id, {}).get("outcomes", {})
            return BundledResult(
                simgrid=str(result["simgrid"]),
                outcome=str(result["outcome"]),
                violated=frozenset(id for id in findings if findings[id]["status"] == "violated"),
                probe=solver_capacity.id in findings,
                relations=relations_hold.id in findings,
                repeat=min(int(sum(outcomes.values())), _MOST_REPEATS),
            )
        except _DAMAGED:
            message = f"its {RESULT_FILE} is damaged; get the bundle again"
            raise refusal(bundle, None, message) from None

    def added_to(self, request: Request) -> Request:
        return replace(
            request,
            probe=request.probe or self.probe,
            relations=request.relations or self.relations,
            repeat=max(request.repeat, self.repeat),
        )

    def compared_with(self, result: Result) -> Result:
        recurs, news = self._recurrence(result)
        found = f" {', '.join(sorted(self.violated))} violated," if self.violated else ""
        sentence = f"{news} (bundled:{found} on SimGrid {self.simgrid})."
        return replace(result, recurs=recurs, recurrence=sentence)

    def _recurrence(self, result: Result) -> tuple[bool | None, str]:
        if not self.violated:
            return None, "The bundle records no violation"
        findings = result.invariants
        statuses = {findings[id].status if id in findings else None for id in self.violated}
        if statuses == {"violated"} and result.outcome == self.outcome:
            return True, "The finding recurs"
        ended_otherwise = result.outcome not in (None, self.outcome)
        if "holds" not in statuses and not ended_otherwise:
            return None, "Whether the finding recurs cannot be told here"
        if "violated" in statuses:
            return False, "The finding does not recur in full"
        return False, "The finding does not recur"
