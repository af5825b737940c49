"""Each action on its own: its name, and the number, form and range of its arguments."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from smpi_repro.base.errors import TimingProblem, counted, excerpt, suggestion
from smpi_repro.base.numbers import number
from smpi_repro.base.processes import check_not_stopped
from smpi_repro.case.reading import Problems
from smpi_repro.mpi.actions import (
    ANY_SOURCE,
    DOUBLE,
    PER_RANK,
    PROC_NULL,
    SIGNATURES,
    UNDEFINED_PEER,
    Action,
    Fields,
    RankTrace,
    parameters,
    usage,
)
from smpi_repro.mpi.datatypes import DefaultDatatypes, first_step

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

_INT_MAX = 2**31 - 1
_WHOLE = re.compile(r"[+-]?[0-9]{1,10}(\.0*)?")
_MOST_TYPED_ACTIONS = 100
_NEGATIVE = "which is negative; give 0 or more"


def check_arguments(case: Case, datatypes: int, problems: Problems) -> bool:
    """Whether every action can be understood. `datatypes` is how many the release has."""
    check = _ArgumentCheck(case.traces, datatypes, problems)
    for rank, trace in enumerate(case.traces):
        check_not_stopped()
        # An empty trace may only be one that could not be read, which has been reported.
        if trace.actions or not case.problems:
            check.check_trace(rank, trace)
    if check.found_fault or case.problems or not case.traces:
        return False
    if not case.manifest.verbatim and not _check_ends(case, problems):
        return False
    has_actions = any(trace.actions for trace in case.traces)
    if not has_actions:
        message = "the traces hold no action, so there is nothing to replay"
        problems.add("empty", case.traces[0].file, 1, message)
    return has_actions


def _check_ends(case: Case, problems: Problems) -> bool:
    """Whether the traces may be whole. SimGrid needs no `finalize`, and people leave it out."""
    finalizes = [
        any(it.name == "finalize" for it in reversed(trace.actions)) for trace in case.traces
    ]
    if all(finalizes) or not any(finalizes):
        return True
    is_long = any(len(trace.actions) > _MOST_TYPED_ACTIONS for trace in case.traces)
    unended = {case.shown(name) for name in case.trace_files if case.originals[name][-1:] > b"\r"}
    for rank, trace in enumerate(case.traces):
        # A short trace that lacks its last newline or all its lines has been told of already.
        if not finalizes[rank] and (is_long or (trace.actions and trace.file not in unended)):
            message = (
                f"rank {rank}'s trace stops with no `finalize`, where rank {finalizes.index(True)} "
                f"has one, so it seems cut; get the whole file, or end it with `{rank} finalize`"
            )
            line = trace.lines[-1] if trace.lines else 1
            problems.add("cut", trace.file, line, message, "error" if is_long else "warning")
    return not is_long


class _ArgumentCheck:
    def __init__(self, traces: Sequence[RankTrace], datatypes: int, problems: Problems) -> None:
        self.ranks = len(traces)
        self.defaults = DefaultDatatypes(traces)
        self.datatypes = datatypes
        self.problems = problems
        self.found_fault = False

    def check_trace(self, rank: int, trace: RankTrace) -> None:
        """A line that is repeated is checked, and reported, only where it first appears."""
        first_indices = trace.first_indices()
        untyped = []  # the indices of the actions that leave their datatype to `init`
        for action in trace.distinct:
            if _is_sound_computation(action):
                continue
            line = trace.lines[first_indices[action]]
            fields = action.fields(self.ranks)
            if faults := list(self._faults(action, fields)):
                self.found_fault = True
                for kind, message in faults:
                    self.problems.add(kind, trace.file, line, message)
                continue
            if _has_extra_arguments(action, fields):
                form = usage(action.name)
                message = f"SimGrid ignores the last arguments here; the form is `{form}`"
                self.problems.add("extra arguments", trace.file, line, message, "warning")
            if action.omits_a_datatype(self.ranks):
                untyped.append(first_indices[action])
        inits = (index for action, index in first_indices.items() if action.name == "init")
        own_init = min(inits, default=math.inf)
        if untyped and untyped[0] < own_init and not self.defaults.is_set_at(rank, untyped[0]):
            self._report_late_init(rank, trace, untyped[0])
        elif rank not in self.defaults.meant:
            self._report_no_init(rank, trace)
        elif overruled := [it for it in untyped if self.defaults.is_set_by_another(rank, it)]:
            self._report_other_init(rank, trace, overruled[0])

    def _report_late_init(self, rank: int, trace: RankTrace, index: int) -> None:
        """`init` sets the default datatype, and an action that needs it sooner crashes SimGrid."""
        message = (
            f"rank {rank} has no `init` before its first message; "
            f"start its trace with `{rank} init`"
        )
        place = trace.file, trace.lines[0]
        # Another rank's `init` would do, if it came in time.
        if index > first_step(rank, trace) and any(it != rank for it in self.defaults.meant):
            message = f"depending on timing, SimGrid crashes, as {message}"
            self.problems.add("no init", *place, message, "warning", TimingProblem)
        else:
            self.problems.add("no init", *place, message)

    def _report_other_init(self, rank: int, trace: RankTrace, index: int) -> None:
        means_doubles = self.defaults.meant[rank] == DOUBLE
        used, meant = ("bytes", "doubles") if means_doubles else ("doubles", "bytes")
        message = (
            f"SimGrid counts {used} here, not {meant}, since the last `init` of any rank "
            "sets the default datatype for all; give every `init` the same argument"
        )
        self.problems.add("other init", trace.file, trace.lines[index], message, "warning")

    def _report_no_init(self, rank: int, trace: RankTrace) -> None:
        lacks = "no `init`" if trace.actions else "no `init`, nor any action"
        line = trace.lines[0] if trace.lines else 1
        message = f"rank {rank} has {lacks}; start with `{rank} init`"
        self.problems.add("no init", trace.file, line, message, "warning")

    def _faults(self, action: Action, fields: Fields) -> Iterator[tuple[str, str]]:
        """The kind and the message of each."""
        if action.name not in SIGNATURES:
            known = f"the actions are {', '.join(SIGNATURES)}"
            remedy = suggestion(action.name.lower(), SIGNATURES, known)
            yield "unknown action", f"unknown action {excerpt(action.name)}; {remedy}"
            return
        if len(fields) < len(parameters(action.name).required):
            message = f"too few arguments for {action.name}; write `{usage(action.name)}`"
            if PER_RANK.intersection(parameters(action.name).names):
                message += f", with one count for each of the {self.ranks} ranks"
            yield "missing arguments", message
            return
        if action.name == "allgatherv" and (fault := self._allgatherv_fault(action)):
            yield "missing arguments", fault
            return
        for name, words in fields.items():
            for word in words:
                if fault := self._fault(action.name, name, word):
                    message = f"{action.name}: {name.upper()} is {excerpt(word)}, {fault}"
                    yield f"bad {name}", message
                    break

    def _allgatherv_fault(self, action: Action) -> str | None:
        """SimGrid tells from the length of the line whether it has datatypes and displacements."""
        after_counts = len(action.args) - 1 - self.ranks
        if after_counts != self.ranks + 1 and not 2 < after_counts < self.ranks:
            return None
        return (
            f"allgatherv has {after_counts} arguments after its counts, so SimGrid looks for a "
            f"displacement for each rank and aborts; write `{usage(action.name)}`, "
            f"with {counted(self.ranks, 'displacement')}"
        )

    def _fault(self, action_name: str, parameter: str, word: str) -> str | None:
        """What is wrong with one argument, as the end of a sentence."""
        if parameter in ("doubles", "ignored", "file"):
            return None
        value = number(word)
        if not math.isfinite(value):
            return "which is not a number; write it like 1000, 2.5 or 1e9"
        if parameter == "seconds":
            return None
        if parameter == "flops":
            return _NEGATIVE if value < 0 else None
        if parameter in ("count", "recv_count", "buffer", "recv_buffer"):
            return _count_fault(value, may_be_unknown=action_name in ("recv", "irecv"))
        if parameter in ("type", "recv_type"):
            return self._datatype_fault(word)
        # SimGrid reads all the other arguments as integers.
        if not _WHOLE.fullmatch(word) or abs(value) > _INT_MAX:
            return "of which SimGrid reads only the leading digits; write a whole number in full"
        if parameter in ("src", "dst", "root") and action_name not in ("wait", "test"):
            return self._peer_fault(parameter, int(value))
        if parameter in ("counts", "recv_counts") and value < 0:
            return _NEGATIVE
        return None

    def _datatype_fault(self, word: str) -> str | None:
        # SimGrid looks the text up, so `06` and `6.0` are not `6`.
        if word in map(str, range(self.datatypes)):
            return None
        last = self.datatypes - 1
        return f"which is no datatype; use 0 to {last}, such as 0 (double) or 6 (byte)"

    def _peer_fault(self, parameter: str, peer: int) -> str | None:
        if 0 <= peer < self.ranks:
            return None
        if peer == PROC_NULL and parameter != "root":
            return None
        if peer == ANY_SOURCE and parameter == "src":
            return None
        if peer == UNDEFINED_PEER:
            return (
                "which a recording gives for both MPI_ANY_SOURCE and MPI_PROC_NULL, and which does "
                f"not replay; write the real rank, {ANY_SOURCE} for any source, "
                f"or {PROC_NULL} for none"
            )
        return f"which is out of range; the ranks are 0 to {self.ranks - 1}"


def _is_sound_computation(action: Action) -> bool:
    """A short cut: these are nearly all the distinct lines of a long trace."""
    if action.name != "compute" or len(action.args) != 1:
        return False
    return 0 <= number(action.args[0]) < math.inf


def _has_extra_arguments(action: Action, fields: Fields) -> bool:
    if "ignored" in parameters(action.name).optional:
        return False
    return len(action.args) > sum(map(len, fields.values()))


def _count_fault(count: float, may_be_unknown: bool) -> str | None:
    if count > _INT_MAX:
        return (
            f"and SimGrid wraps counts above {_INT_MAX:,}; "
            "use a wider datatype (0 is 8 bytes) or split it"
        )
    return _NEGATIVE if count < 0 and not may_be_unknown else None
