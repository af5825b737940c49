"""Numbers in a platform. SimGrid's parser stops at the first character that is no part of one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from smpi_repro.base.errors import Severity, excerpt
from smpi_repro.base.numbers import leading_number

HOW_TO_WRITE = "write it in ASCII, with a decimal point and no separator of thousands"

_INTEGER = re.compile(r"\s*[+-]?\d+", re.ASCII)
_WHOLE = re.compile(r"\s*[+-]?\d+(?:\.0*)?\s*", re.ASCII)  # the DTD's own pstate is "0.0"
_UNIT = re.compile(r"[A-Za-z]*")  # SimGrid names an unknown one itself
_RANGE = re.compile(r"\s*(\d{1,18})\s*(?:-\s*(\d{1,18})\s*)?", re.ASCII)


class Misreading(NamedTuple):
    message: str
    severity: Severity = "error"


def numbers_in(radical: str) -> Iterator[range]:
    for found in filter(None, map(_RANGE.match, radical.split(","))):
        first, last = sorted((int(found[1]), int(found[2] or found[1])))
        yield range(first, last + 1)


def hosts_in(radical: str) -> int:
    return sum(map(len, numbers_in(radical)))


def misreadings(tag: str, attributes: Mapping[str, str]) -> Iterator[Misreading]:
    """The numbers of an element that SimGrid would not read as they are meant."""
    if tag == "link" and not attributes.get("latency"):
        yield Misreading(
            f"the link {excerpt(attributes.get('id', ''))} has no latency, and SimGrid aborts "
            'without one, though its DTD gives a default; add latency="0s"'
        )
    for name, value in attributes.items():
        if value and name in _CHECKS and (found := _CHECKS[name](value)):
            yield Misreading(f"{name}={excerpt(value)}: {found.message}", found.severity)


def _stops_at(rest: str, text: str, remedy: str = HOW_TO_WRITE) -> Misreading:
    read = text.removesuffix(rest).strip()
    if not read:
        return Misreading(f"SimGrid finds no number in {excerpt(text)}; {remedy}")
    return Misreading(f"SimGrid reads {excerpt(read)} and stops at {excerpt(rest)}; {remedy}")


def _real(text: str) -> Misreading | None:
    value, rest = leading_number(text)
    return _stops_at(rest, text) if value is None or rest.strip() else None


def _whole(text: str, remedy: str = "write a whole number, in digits alone") -> Misreading | None:
    if _WHOLE.fullmatch(text):
        return None
    found = _INTEGER.match(text)
    return _stops_at(text[found.end() :] if found else text, text, remedy)


def _quantity(text: str) -> Misreading | None:
    value, unit = leading_number(text)
    if value is None or not _UNIT.fullmatch(unit):
        examples = "2.5Gf, 2.5MBps or 2.5us"
        return _stops_at(unit, text, f"{HOW_TO_WRITE}, and its unit right after it: {examples}")
    return None


def _quantities(text: str) -> Misreading | None:
    """A host's pstates or a WIFI link's rates, between which a comma is in order."""
    items = re.split("[,;]", text)
    for item, following in pairwise(items):
        if _INTEGER.fullmatch(item) and following[:1].isdigit():
            message = (
                f"the comma makes a list, in which {excerpt(item.strip())} has no prefix or unit; "
                f"for one number, {HOW_TO_WRITE}; for a list, give each item its unit"
            )
            # Old platforms list their pstates with no unit at all.
            has_units = any(leading_number(item)[1].strip() for item in items)
            return Misreading(message, "error" if has_units else "warning")
    return next(filter(None, map(_quantity, map(str.strip, items))), None)


def _radical(text: str) -> Misreading | None:
    remedy = "write ranges like 0-3,7 with ASCII digits, hyphens and commas"
    warning = None
    for group in text.split(","):
        ends = group.split("-")
        if found := next(filter(None, (_whole(end, remedy) for end in ends)), None):
            return found
        if not (bounds := _RANGE.fullmatch(group)):
            continue  # SimGrid names it itself
        first, last = bounds[1], bounds[2] or bounds[1]
        if int(last) < int(first):
            message = f"SimGrid makes no host of {first}-{last}; write {last}-{first}"
            return Misreading(message)
        if first != str(int(first)):
            message = f"SimGrid drops the zeros of {first} from the hosts' names; remove them"
            warning = Misreading(message, "warning")
    return warning


def _coordinates(text: str) -> Misreading | None:
    return next(filter(None, map(_real, text.split(" "))), None)


def _topology(text: str) -> Misreading | None:
    remedy = "write whole numbers, between commas and semicolons"
    return next(filter(None, (_whole(item, remedy) for item in re.split("[,;]", text))), None)


# Every numeric attribute of the DTD that SimGrid reads, on whichever element.
_CHECKS: dict[str, Callable[[str], Misreading | None]] = {
    **dict.fromkeys(["speed", "bandwidth"], _quantities),
    **dict.fromkeys(["bw", "bw_in", "bw_out", "bb_bw", "loopback_bw", "limiter_link"], _quantity),
    **dict.fromkeys(["read_bw", "write_bw", "size"], _quantity),
    **dict.fromkeys(["latency", "lat", "bb_lat", "loopback_lat"], _quantity),
    **dict.fromkeys(["core", "pstate"], _whole),
    **dict.fromkeys(["version", "periodicity", "start_time", "kill_time"], _real),
    "radical": _radical,
    "coordinates": _coordinates,
    "topo_parameters": _topology,
}
