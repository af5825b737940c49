"""Group violations by cause: one bug often violates several invariants."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from smpi_repro.case.options import is_on
from smpi_repro.evidence.evidence import Evidence, Missing
from smpi_repro.invariants.finding import Finding
from smpi_repro.simgrid.log import ranks_started


@dataclass(frozen=True)
class Cause:
    id: str  # for a known bug, the case that shows it; otherwise `invariant: kind`
    explanation: str | None = None  # for a known bug
    signs: tuple[tuple[str, str], ...] = ()  # each an invariant and a kind of violation

    @property
    def invariants(self) -> list[str]:
        return list(dict.fromkeys(invariant for invariant, _ in self.signs))


@dataclass(frozen=True)
class KnownBug:
    case: str
    signs: str  # a regex on `invariant: kind`
    explanation: str
    possible: Callable[[Evidence], bool] = lambda _: True


def _option(name: str) -> Callable[[Evidence], bool]:
    return lambda evidence: is_on(evidence.options.get(name, "no"))


def _action(pattern: str) -> Callable[[Evidence], bool]:
    def possible(evidence: Evidence) -> bool:
        traces = () if isinstance(evidence.case, Missing) else evidence.case.traces
        return any(
            re.match(pattern, str(action)) for trace in traces for action in set(trace.actions)
        )

    return possible


def _platform(pattern: bytes) -> Callable[[Evidence], bool]:
    def possible(evidence: Evidence) -> bool:
        platform = None if isinstance(evidence.case, Missing) else evidence.case.platform
        return platform is not None and bool(re.search(pattern, platform.text))

    return possible


def _at_start(condition: Callable[[Evidence], bool]) -> Callable[[Evidence], bool]:
    return lambda evidence: not ranks_started(evidence.output) and condition(evidence)


_UNSEALED = "The tracer draws the topology before the routes of the outermost zone are computed."

# The first that fits is taken.
KNOWN_BUGS = (
    KnownBug(
        "two-ranks",
        r"(host|link)-capacity: overlap|(work-conserved|trace-matches-solver): varying-rate",
        "The tracer books an activity once, when it ends, as if it had always run at its last rate.",
    ),
    KnownBug(
        "full-optim",
        r"(work-conserved|trace-matches-solver): steady-rate",
        "With cpu/optim:Full, the tracer books a computation from time 0, whenever it really started.",
        lambda evidence: evidence.options.get("cpu/optim") == "Full",
    ),
    KnownBug(
        "late-set-zero",
        r"time-ordered: variables-",
        "The tracer books an activity in the past, after later events have already been written.",
    ),
    KnownBug(
        "second-pstate",
        r"capacity-traced: speed",
        "When a host's speed changes, the tracer writes cores times the scale, not flop/s.",
    ),
    KnownBug(
        "bandwidth-profile",
        r"capacity-traced: bandwidth",
        "When a link's bandwidth changes, the tracer multiplies it by a factor that ptask_L07 does not use.",
    ),
    KnownBug(
        "link-capacities-missing",
        r"capacity-present: link",
        "Links' bandwidth never reaches the trace.",
    ),
    KnownBug(
        "fatpipe-too-fast",
        r"solver-capacity: fatpipe",
        "ptask_L07's solver lets a flow cross a FATPIPE faster than its bandwidth.",
    ),
    KnownBug(
        "display-sizes",
        r"well-formed: field-count",
        "With tracing/smpi/display-sizes, events are defined with a Size field that some of them omit.",
        _option("tracing/smpi/display-sizes"),
    ),
    KnownBug(
        "traced-internals",
        r"messages-paired: ",
        "With tracing/smpi/internals, the starts and ends of messages do not pair up.",
        _option("tracing/smpi/internals"),
    ),
    KnownBug(
        "waitall-tags",
        r"messages-paired: ",
        "`waitall` ends messages with tag 0, so those with another tag pair wrongly or never.",
        lambda evidence: _action("waitall")(evidence) and _action(r"irecv \S+ [1-9]")(evidence),
    ),
    KnownBug(
        "any-tag",
        r"messages-paired: no-",
        "A receive with MPI_ANY_TAG ends its message with the wildcard as its tag, so it never pairs.",
        _action(r"i?recv \S+ -444 "),
    ),
    KnownBug(
        "any-source",
        r"messages-paired: no-",
        "A nonblocking receive with MPI_ANY_SOURCE does not end its message under the sender's name.",
        _action("irecv -555 "),
    ),
    KnownBug(
        "proc-null",
        r"messages-paired: no-",
        "A message to or from MPI_PROC_NULL, which is no message, is traced all the same.",
        _action(r"i?(send|recv) -666 "),
    ),
    KnownBug(
        "test-ends-message",
        r"messages-paired: no-end",
        "A receive that completes in `test` is never traced as ending.",
        _action("test "),
    ),
    KnownBug(
        "alltoall-three-ranks",
        r"completes: .*alltoall pair algorithm can't be used",
        "For large messages, the default alltoall picks an algorithm that needs a power of two of ranks.",
    ),
    KnownBug(
        "full-optim-deadlock",
        r"completes: deadlock",
        "With network/optim:Full, a message can stay unfinished for ever, and the replay deadlocks.",
        lambda evidence: (
            evidence.options.get("network/optim") == "Full"
            and "in state RUNNING" in evidence.output
        ),
    ),
    KnownBug(
        "split-duplex",
        r"completes: .*with name X_UP not found",
        "The tracer has no containers for the two halves of a SPLITDUPLEX link, a <cluster>'s default.",
    ),
    KnownBug(
        "recv-unknown-size",
        r"completes: .*User bound not supported",
        "A receive of unknown size polls with a bounded computation, which ptask_L07 does not support.",
    ),
    KnownBug(
        "smpirun-network-model",
        r"completes: .*Changing the network or CPU model",
        "smpirun always sets network/model, which ptask_L07 refuses.",
    ),
    KnownBug(
        "dijkstra-topology",
        r"completes: .*(dynar is not that long|No route from)",
        _UNSEALED,
        _at_start(_platform(b'"Dijkstra|"Floyd')),
    ),
    KnownBug(
        "dijkstra-topology",
        r"completes: crashed with SIGSEGV",
        _UNSEALED,
        _at_start(lambda evidence: not _platform(b"<route|<cluster")(evidence)),
    ),
    KnownBug(
        "router",
        r"completes: crashed with SIGSEGV",
        "Tracing a router, and so any <cluster>, crashes.",
        _at_start(_platform(b"<cluster|<router")),
    ),
)


def causes(findings: Mapping[str, Finding], evidence: Evidence) -> tuple[Cause, ...]:
    grouped: dict[str, Cause] = {}
    for invariant, finding in findings.items():
        for kind in dict.fromkeys(violation.kind for violation in finding.violations):
            sign = f"{invariant}: {kind}"
            candidates = (
                KNOWN_BUGS if evidence.is_from_simgrid and finding.status == "violated" else ()
            )
            bug = next(
                (
                    each
                    for each in candidates
                    if re.match(each.signs, sign) and each.possible(evidence)
                ),
                None,
            )
            found = Cause(bug.case, bug.explanation) if bug else Cause(sign)
            cause = grouped.get(found.id, found)
            grouped[cause.id] = replace(cause, signs=(*cause.signs, (invariant, kind)))
    return tuple(grouped.values())
