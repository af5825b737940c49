"""Each action on its own: its name, and the number, form and range of its arguments."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from smpi_repro.base.errors import excerpt, suggestion
from smpi_repro.case.reading import Problems
from smpi_repro.mpi.actions import (
    ANY_SOURCE,
    PROC_NULL,
    SIGNATURES,
    UNDEFINED_PEER,
    Action,
    Fields,
    RankTrace,
    integer,
    number,
    parameters,
    usage,
)

if TYPE_CHECKING:
    from smpi_repro.case.model import Case

_INT_MAX = 2**31 - 1
_DOUBLE, _BYTE = 0, 6
_WHOLE = re.compile(r"[+-]?[0-9]{1,10}(\.0*)?")


@dataclass(frozen=True, slots=True)
class Call:
    """An action whose arguments are sound."""

    fields: Fields
    unit: int  # bytes in one element that it sends
    recv_unit: int

    def __getitem__(self, name: str) -> int:
        return integer(self.fields, name)

    def sent(self, to: int = 0) -> int:
        return self._count("count", to) * self.unit

    def accepted(self, source: int = 0) -> int:
        return self._count("recv_count", source) * self.recv_unit

    def _count(self, name: str, rank: int) -> int:
        return self[name] if name in self.fields else int(number(self.fields[name + "s"][rank]))


Calls = dict[Action, Call]


def check_arguments(case: Case, sizes: Sequence[int], problems: Problems) -> Calls | None:
    """Every distinct action, parsed; or None if any is at fault."""
    calls: Calls = {}
    sound, ranks = bool(case.traces) and not case.problems, len(case.traces)
    for rank, trace in enumerate(case.traces):
        # The last pair for a key wins, so backwards gives each action's first line.
        first_lines = dict(zip(reversed(trace.actions), reversed(trace.lines), strict=True))
        init = next((action for action in first_lines if action.name == "init"), None)
        default_type, needs_default = _DOUBLE if init and init.args else _BYTE, []
        for action, line in sorted(first_lines.items(), key=lambda item: item[1]):
            fields = action.fields(ranks)
            faults = list(_faults(action, fields, ranks, len(sizes)))
            for kind, message in faults:
                problems.add(kind, trace.file, line, message)
            if faults:
                sound = False
                continue
            every = parameters(action.name)[0]
            if len(action.args) > sum(map(len, fields.values())) and "ignored" not in every:
                message = (
                    f"SimGrid ignores the last arguments here; the form is `{usage(action.name)}`"
                )
                problems.add("extra arguments", trace.file, line, message, "warning")
            if any(name.endswith("type") and name not in fields for name in every):
                needs_default.append(line)
            units = (sizes[integer(fields, name, default_type)] for name in ("type", "recv_type"))
            calls[action] = Call(fields, *units)
        if trace.actions or not case.problems:
            _check_init(rank, trace, first_lines[init] if init else None, needs_default, problems)
    if sound and not calls:
        problems.add(
            "empty",
            case.traces[0].file,
            1,
            "the traces hold no action, so there is nothing to replay",
        )
    return calls if sound and calls else None


def _check_init(
    rank: int, trace: RankTrace, init: int | None, needs_default: list[int], problems: Problems
) -> None:
    """`init` sets the datatype of the actions that give none. Without one, they crash SimGrid."""
    if needs_default and (init is None or needs_default[0] < init):
        message = f"rank {rank} has no `init` before its first message; start its trace with `{rank} init`"
        problems.add("no init", trace.file, trace.lines[0], message)
    elif init is None:
        message = f"rank {rank} has no `init`{'' if trace.actions else ', nor any action'}; start with `{rank} init`"
        problems.add(
            "no init", trace.file, trace.lines[0] if trace.lines else 1, message, "warning"
        )


def _faults(
    action: Action, fields: Fields, ranks: int, datatypes: int
) -> Iterator[tuple[str, str]]:
    if action.name not in SIGNATURES:
        remedy = suggestion(
            action.name.lower(), SIGNATURES, f"the actions are {', '.join(SIGNATURES)}"
        )
        yield "unknown action", f"unknown action {excerpt(action.name)}; {remedy}"
    elif len(fields) < len(parameters(action.name)[1]):
        form = usage(action.name)
        each = f", with one count for each of the {ranks} ranks" if "..." in form else ""
        yield "missing arguments", f"too few arguments for {action.name}; write `{form}`{each}"
    else:
        for name, texts in fields.items():
            for text in texts:
                if fault := _fault(name, text, action.name, ranks, datatypes):
                    yield (
                        f"bad {name}",
                        f"{action.name}: {name.upper()} is {excerpt(text)}, {fault}",
                    )
                    break


def _fault(name: str, text: str, action: str, ranks: int, datatypes: int) -> str | None:
    if name in ("doubles", "ignored", "file"):
        return None
    value = number(text)
    if not math.isfinite(value):
        return "which is not a number; write it like 1000, 2.5 or 1e9"
    if name in ("flops", "seconds"):
        return "which is negative; give 0 or more" if value < 0 and name == "flops" else None
    if name.endswith(("count", "buffer")):
        if value > _INT_MAX:
            return f"and SimGrid wraps counts above {_INT_MAX:,}; use a wider datatype (0 is 8 bytes) or split it"
        return (
            "which is negative; give 0 or more"
            if value < 0 and action not in ("recv", "irecv")
            else None
        )
    if name.endswith("type"):
        known = text.isdecimal() and str(int(text)) == text and value < datatypes
        return (
            None
            if known
            else f"which is no datatype; use 0 to {datatypes - 1}, such as 0 (double) or 6 (byte)"
        )
    if not _WHOLE.fullmatch(text) or abs(value) > _INT_MAX:
        return "of which SimGrid reads only the leading digits; write a whole number in full"
    if name in ("src", "dst", "root") and action not in ("wait", "test"):
        return _peer_fault(name, int(value), ranks)
    return "which is negative; give 0 or more" if value < 0 and name.endswith("counts") else None


def _peer_fault(name: str, peer: int, ranks: int) -> str | None:
    if (
        0 <= peer < ranks
        or (name != "root" and peer == PROC_NULL)
        or (name == "src" and peer == ANY_SOURCE)
    ):
        return None
    if peer == UNDEFINED_PEER:
        return (
            "which a recording gives for both MPI_ANY_SOURCE and MPI_PROC_NULL, and which does not replay; "
            f"write the real rank, {ANY_SOURCE} for any source, or {PROC_NULL} for none"
        )
    return f"which is out of range; the ranks are 0 to {ranks - 1}"
