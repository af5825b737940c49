"""The power that a host or a link draws, as the properties of a platform state it.

A property means the same on every release, though SimGrid's plugins each read only some.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from smpi_repro.base.errors import counted, excerpt, suggestion
from smpi_repro.base.numbers import leading_number
from smpi_repro.base.records import record
from smpi_repro.case.misreadings import HOW_TO_WRITE, numbers_in

# Of each pair, the second is the name from before 3.24. Where both are stated, the first holds.
_PER_STATE = ("wattage_per_state", "watt_per_state")
_RANGE = ("wattage_range", "watt_range")
_OFF = ("wattage_off", "watt_off")
_WIFI = "wifi_watt_values"
PROPERTY_NAMES = (*_PER_STATE, *_RANGE, *_OFF, _WIFI)

_OF_A_HOST, _OF_A_LINK = (*_PER_STATE, *_OFF), (*_RANGE, *_OFF, _WIFI)
_BY_ELEMENT = {"host": _OF_A_HOST, "cluster": _OF_A_HOST, "link": _OF_A_LINK}
_MOST_WATTS = 1e100  # so that no sum of joules overflows
_MAYBE_A_DECIMAL_COMMA = re.compile(r"(?<![.\d])\d+,\d+(?![.\d])")


class Power(NamedTuple):
    """Watts. In use, it goes in a straight line from `epsilon`, at next to no load, to `full`."""

    idle: float
    epsilon: float
    full: float


class Wattage(NamedTuple):
    pstates: tuple[Power, ...]  # a link has one
    off: float


class BadWattage(Exception):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name, self.cause = name, cause  # the property at fault, and what to do


@record
class WattageProperty:
    """A <prop> that states a wattage, or seems meant to."""

    name: str
    value: str
    line: int
    element: str  # the tag of the one that it is in
    attributes: Mapping[str, str]  # and that one's

    def is_of(self, resource: str) -> bool:
        """Whether its element makes a host or a link of this name."""
        attributes = self.attributes
        if self.element != "cluster":
            name = attributes.get("id")
            return resource in (name, f"{name}_UP", f"{name}_DOWN")
        prefix, suffix = (re.escape(attributes.get(key, "")) for key in ("prefix", "suffix"))
        found = re.fullmatch(rf"{prefix}([0-9]{{1,18}}){suffix}", resource)
        numbers = numbers_in(attributes.get("radical", ""))
        return found is not None and any(int(found[1]) in some for some in numbers)

    @property
    def misplacement(self) -> str | None:
        """Why no host or link gets it, if none does."""
        if self.element not in _BY_ELEMENT:
            return f"a <{self.element}> passes it on to nothing; put it in each host or link"
        if self.name in _BY_ELEMENT[self.element] or self.name not in PROPERTY_NAMES:
            return None
        if self.element == "cluster":
            return "a <cluster> gives its properties only to its hosts; write its links out"
        return f"a <{self.element}> takes {_BY_ELEMENT[self.element][0]}"


@lru_cache(maxsize=256)  # each of many thousand hosts may have the same few properties
def is_meant_as_a_wattage(name: str) -> bool:
    return bool(difflib.get_close_matches(name.lower(), PROPERTY_NAMES, cutoff=0.85))


def host_wattage(stated: Mapping[str, str], cores: int, pstates: int) -> Wattage | None:
    """None if it has only a link's properties. Raises `BadWattage`."""
    name = _main_property(stated, _PER_STATE)
    if name is None:
        return None
    groups = stated[name].split(",")
    is_old = name != _PER_STATE[0]
    form = f"Idle:{'OneCore' if is_old else 'Epsilon'}:AllCores or Idle:AllCores"
    if len(groups) != pstates or any(group.count(":") not in (1, 2) for group in groups):
        remedy = f"write {form} for each, with commas between them"
        raise _misshapen(name, stated, f"the host has {counted(pstates, 'pstate')}; {remedy}")
    watts = [[_watts(name, text) for text in group.split(":")] for group in groups]
    powers = (_old_power(it, cores) if is_old else _power(it) for it in watts)
    return Wattage(tuple(powers), _off(stated))


def link_wattage(stated: Mapping[str, str]) -> Wattage | None:
    """None if it has only a host's properties. Raises `BadWattage`."""
    name = _main_property(stated, (*_RANGE, _WIFI))
    if name is None:
        return None
    if name == _WIFI:
        cause = "it is for each station, and SimGrid does not tell how many a link has"
        raise BadWattage(name, f"{cause}; state the whole link's Idle:Busy, as {_RANGE[0]}")
    if "," in stated[name] or stated[name].count(":") != 1:
        raise _misshapen(name, stated, "a link has two figures; write Idle:Busy")
    watts = [_watts(name, text) for text in stated[name].split(":")]
    return Wattage((_power(watts),), _off(stated))


def _main_property(stated: Mapping[str, str], names: tuple[str, ...]) -> str | None:
    for name in stated:
        if name not in PROPERTY_NAMES:
            remedy = suggestion(name.lower(), PROPERTY_NAMES, "rename it")
            raise BadWattage(name, f"SimGrid knows no such property; {remedy}")
    main, off = _first_of(names, stated), _first_of(_OFF, stated)
    if off and not main:
        raise BadWattage(off, f"nothing tells what is drawn while it is on; add {names[0]}")
    return main


def _first_of(names: tuple[str, ...], stated: Mapping[str, str]) -> str | None:
    return next((name for name in names if name in stated), None)


def _misshapen(name: str, stated: Mapping[str, str], cause: str) -> BadWattage:
    if found := _MAYBE_A_DECIMAL_COMMA.search(stated[name]):
        cause += f"; if {found[0]} is one number, write {found[0].replace(',', '.')}"
    return BadWattage(name, cause)


def _power(watts: list[float]) -> Power:
    """With two figures, epsilon is the idle power."""
    return Power(watts[0], watts[-2], watts[-1])


def _old_power(watts: list[float], cores: int) -> Power:
    """The middle figure was that of one busy core. This is how 3.24 converts it."""
    if cores == 1:
        return Power(watts[0], watts[-1], watts[-1])
    if len(watts) == 2:
        return _power(watts)
    idle, one_core, full = watts
    return Power(idle, one_core - (full - one_core) / (cores - 1), full)


def _off(stated: Mapping[str, str]) -> float:
    name = _first_of(_OFF, stated)
    return _watts(name, stated[name]) if name else 0


def _watts(name: str, text: str) -> float:
    value, rest = leading_number(text)
    shown = excerpt(text.strip())
    if value is not None and rest.strip().isalpha():
        raise BadWattage(name, f"{shown} has a unit; write the number of watts alone")
    if value is None or rest.strip():
        raise BadWattage(name, f"{shown} is no number; {HOW_TO_WRITE}")
    if not 0 <= value <= _MOST_WATTS:
        raise BadWattage(name, f"{shown} is no power; write from 0 to {_MOST_WATTS:g} watts")
    return value
