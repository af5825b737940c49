"""A platform as a value: its text, and what we know of it without SimGrid."""

from __future__ import annotations

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import field

from smpi_repro.base.errors import Problem
from smpi_repro.base.records import record
from smpi_repro.case.profile_targets import (
    Ignored,
    ProfileSource,
    Target,
)
from smpi_repro.case.wattages import PROPERTY_NAMES, WattageProperty

PROLOGUE = "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"

LIBRARY_FILE = "./platform.so"  # as SimGrid gets it; with no slash, it would search its own paths
NO_XML = "a compiled platform has no XML to read"

_ONE_WAY = re.compile(rb"""symmetrical\s*=\s*["'](NO|no)""")


@record
class Platform:
    file: str
    encoding: str  # of the user's file
    text: bytes  # in UTF-8
    without_config: bytes  # and with a zone around each bare topology, for the inventory
    has_bare_topology: bool  # a fat tree, torus or dragonfly in no zone, which 4.1 cannot load
    attachments: Mapping[str, bytes]  # by the names that `text` gives them
    config: Mapping[str, str]
    profiles: Mapping[Target, ProfileSource]
    later_connections: Mapping[Target, ProfileSource]  # of a <trace>, which SimGrid drops
    profile_sources: Sequence[ProfileSource]  # those that drive nothing too
    host_names: frozenset[str]  # those spelled out, so not a cluster's
    host_count: int  # with clusters expanded
    wifi_links: frozenset[str]
    wattages: Sequence[WattageProperty]
    problems: tuple[Problem, ...]  # what every release would misread, ignore or abort on
    ignored_until_fixed: Mapping[str, Sequence[Ignored]]  # by the name of our fix
    # A compiled platform's code. The rest is then empty, though the code may set any of it.
    library: bytes | None = field(default=None, repr=False)

    def encoding_of_names_in(self, hostfile: bytes) -> str:
        """SimGrid compares bytes, so a hostfile that it takes is in the platform's encoding."""
        words = re.split(r"[\s:]", hostfile.decode(self.encoding, errors="replace"))
        is_same = not all(map(str.isascii, self.host_names.intersection(words)))
        return self.encoding if is_same else "utf-8"

    @property
    def may_be_one_way(self) -> bool:
        return bool(self.library or _ONE_WAY.search(self.text))

    @property
    def wattage_names(self) -> Sequence[str]:
        """The properties that are worth asking each host and link for."""
        return PROPERTY_NAMES if self.library else sorted({it.name for it in self.wattages})

    def line_of_option(self, name: str) -> int:
        return self.text.count(b"\n", 0, self.text.find(name.encode())) + 1


def quoted(value: str) -> str:
    """As an attribute's value."""
    return '"' + html.escape(value, quote=False).replace('"', "&quot;") + '"'
