"""Which hosts and links the page plots."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from smpi_repro.analysis.usage import Usage, is_chosen
from smpi_repro.evidence.capacity import KINDS, ResourceKind
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.invariants.capacity import FATPIPE, OVERLAP, TOO_FAST
from smpi_repro.invariants.finding import Finding, Violation, by_ratio
from smpi_repro.report.page.curves import usage_series

_MOST_BY_DEFAULT = 4

Plotted = tuple[ResourceKind, str]


def resources_to_plot(
    findings: Iterable[Finding],
    usage: Usage | None,
    traces: Sequence[Evidence],
    globs: Sequence[str],
) -> list[Plotted]:
    """Hosts and links in turn: those with the worst violations, and then the busiest.

    With globs, it is all that fit them. Otherwise it is a few, and at least one of each kind.
    """
    blamed = _blamed(findings)
    queues = []
    for kind in KINDS:
        in_use = [row.name for row in usage.rows if row.kind == kind.noun] if usage else []
        wrong = [name for name in blamed if any(usage_series(on, kind, name) for on in traces)]
        names = dict.fromkeys([*wrong, *in_use])
        queues.append([(kind, name) for name in names if is_chosen(name, globs)])
    in_turn = [resource for turn in zip_longest(*queues) for resource in turn if resource]
    if globs:
        return in_turn
    first_of_each_kind = [queue[0] for queue in queues if queue]
    # Once something is wrong, more of what is right would only distract.
    others = [(kind, name) for kind, name in in_turn if name in blamed] or in_turn
    return list(dict.fromkeys([*first_of_each_kind, *others]))[:_MOST_BY_DEFAULT]


def _blamed(findings: Iterable[Finding]) -> dict[str, None]:
    """The resources that are wrong over some span of time, worst first."""
    violations = [violation for finding in findings for violation in finding.violations]
    return {
        violation.resource: None
        for violation in sorted(violations, key=_badness, reverse=True)
        if violation.resource and violation.end is not None
    }


def _badness(violation: Violation) -> tuple[bool, float]:
    """Usage above capacity comes first, since a plot shows it best."""
    return violation.kind in (OVERLAP, TOO_FAST, FATPIPE), by_ratio(violation)
