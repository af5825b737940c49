"""Results as JSON. Fields may be added here, and never renamed or removed."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from smpi_repro.bugs.causes import Cause
from smpi_repro.invariants.finding import Finding
from smpi_repro.judge.result import FORMAT, Result

_ALWAYS = (
    "case",
    "title",
    "simgrid",
    "build",
    "fixes",
    "model",
    "verdict",
    "reasons",
    "simulated_time",
    "diagnosis",
    "workarounds",
    "mends",
    "approximations",
)
_OF_A_REPLAY = (
    "outcome",
    "tracer",
    "tracer_crashed",
    "left_out",
    "expected",
    "command",
    "signal",
    "reached",
    "waiting",
    "backtrace",
)
_IF_SET = ("recurs", "recurrence", "kept_in", "second_replay", "script_ended")


def to_json(results: Iterable[Result]) -> str:
    return json_document(results=[_result(result) for result in results])


def json_document(**fields: object) -> str:
    return json.dumps(_finite({"format": FORMAT, **fields}), indent=2) + "\n"


def _finite(value: Any) -> Any:
    """JSON has no infinity and no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _result(result: Result) -> dict[str, object]:
    names = [*_ALWAYS, *(_OF_A_REPLAY if result.is_replay else ())]
    return {
        **{name: getattr(result, name) for name in names},
        **{name: getattr(result, name) for name in _IF_SET if getattr(result, name) is not None},
        **({"outages": [asdict(outage) for outage in result.outages]} if result.outages else {}),
        "problems": [asdict(problem) for problem in result.problems],
        "causes": [_cause(cause) for cause in result.causes],
        "invariants": {name: _finding(finding) for name, finding in result.invariants.items()},
    }


def _cause(cause: Cause) -> dict[str, object]:
    return {
        "id": cause.id,
        "known": cause.known,
        "explanation": cause.explanation,
        "root": cause.root and asdict(cause.root),
        "invariants": cause.invariants,
    }


def _relations(finding: Finding) -> dict[str, object]:
    return {
        name: {"status": outcome.status, "reason": outcome.reason}
        for name, outcome in finding.relations.items()
    }


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "status": finding.status,
        "count": finding.count,
        "reason": finding.reason,
        "assumptions": finding.assumptions,
        "unchecked_resources": list(finding.unchecked_resources),
        "unchecked_reasons": dict(finding.unchecked_resources),
        **({"outcomes": dict(finding.outcomes)} if finding.outcomes else {}),
        **({"relations": _relations(finding)} if finding.relations else {}),
        "violations": [vars(it) | {"message": it.message} for it in finding.violations],
    }
