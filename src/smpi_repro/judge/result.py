"""The judgement of a case or a trace. docs/scripting.md describes the fields."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from smpi_repro.base.errors import InputError, Problem, SmpiReproError
from smpi_repro.bugs.causes import Cause
from smpi_repro.invariants.finding import VARIANTS_FOLDER, Finding
from smpi_repro.simgrid.build.fixes import label

if TYPE_CHECKING:
    from smpi_repro.case.manifest import Outcome, Tracer
    from smpi_repro.simgrid.outages import Outage

FORMAT = 1  # of the JSON that holds results

Verdict = Literal["pass", "reproduced", "skipped", "inconclusive", "fail", "fixed", "invalid"]
# The first that applies decides, within a case and across cases.
EXIT_STATUS: dict[Verdict, int] = {"invalid": 2, "fail": 1, "fixed": 1, "inconclusive": 3}


@dataclass(frozen=True, kw_only=True)
class Result:
    case: str
    verdict: Verdict
    reasons: tuple[str, ...] = ()
    invariants: Mapping[str, Finding] = field(default_factory=dict)

    # What was judged, and on which SimGrid
    title: str = ""
    simgrid: str | None = None
    build: str | None = None
    fixes: tuple[str, ...] = ()  # ours, that the build has
    model: str | None = None  # None for a Paje file that does not tell
    tracer: Tracer | None = None
    is_replay: bool = True
    mends: tuple[str, ...] = ()
    approximations: tuple[str, ...] = ()  # where a recorded case is not what its program did
    problems: tuple[Problem, ...] = ()
    expected: Mapping[str, str] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()

    # How the replay was run, and how it ended
    command: str | None = None
    workarounds: tuple[str, ...] = ()
    outcome: Outcome | None = None
    simulated_time: float | None = None
    failure: str | None = None  # how it ended, without the ranks that are `waiting`
    signal: str | None = None
    reached: float | None = None
    waiting: tuple[str, ...] = ()
    backtrace: str | None = None
    outages: tuple[Outage, ...] = ()
    second_replay: str | None = None  # how it ended, if it ended otherwise

    # Whose fault the violations are
    causes: tuple[Cause, ...] = ()
    diagnosis: str | None = None
    tracer_crashed: bool = False
    no_replayer: str | None = None  # why this machine could not consult the solver

    # What became of the result
    recurs: bool | None = None
    recurrence: str | None = None
    kept_in: str | None = None
    script_ended: str | None = None  # how a bundle's own script did, if otherwise than the replay

    @property
    def ok(self) -> bool:
        return self.verdict not in EXIT_STATUS

    @property
    def simgrid_label(self) -> str | None:
        """A build with our fixes must not pass for the release."""
        return self.simgrid and label(self.simgrid, self.fixes)

    @property
    def causes_in_order(self) -> tuple[Cause, ...]:
        """The first is what a report is about: if the case expects a violation, that one's."""
        return tuple(
            sorted(self.causes, key=lambda it: self.expected.keys().isdisjoint(it.invariants))
        )

    @property
    def variant_files(self) -> dict[str, bytes]:
        """The variants that violate a relation, to be kept beside their original."""
        return {
            f"{VARIANTS_FOLDER}/{name}/{file}": content
            for finding in self.invariants.values()
            for name, outcome in finding.relations.items()
            for file, content in outcome.variant.items()
        }


def refused(name: str, problems: Iterable[Problem]) -> Result:
    return Result(case=name, verdict="invalid", problems=tuple(problems))


def require_valid(result: Result) -> None:
    """For a caller that cannot go on with a refused input, or a user's invariant that raised."""
    if result.verdict != "invalid":
        return
    if result.reasons:
        raise SmpiReproError("; ".join(result.reasons))
    raise InputError(*result.problems)


def exit_status(results: Iterable[Result]) -> int:
    verdicts = {result.verdict for result in results}
    return next((status for verdict, status in EXIT_STATUS.items() if verdict in verdicts), 0)
