"""Read a platform file and the files that it refers to.

SimGrid itself expands the platform (see `simgrid.inventory`). Here we find only what its API does
not tell, and edit the text in place, so that the lines in SimGrid's messages are still the user's.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.parsers import expat

from smpi_repro.base.errors import InputError, excerpt, refusal
from smpi_repro.case import limits, misreadings, options
from smpi_repro.case.platform import PROLOGUE, Platform, quoted
from smpi_repro.case.platform_decoding import decoded, encoding_of, for_the_parser
from smpi_repro.case.profile_targets import (
    PROFILE_FILES,
    ProfileSource,
    ProfileTargets,
)
from smpi_repro.case.reading import Problems, Reader, fetch_from, from_disk, typography_fault
from smpi_repro.case.wattages import WattageProperty, is_meant_as_a_wattage

_ELF = b"\x7fELF"
_NOTHING_READ = f'{PROLOGUE}<platform version="4.1"/>\n'.encode()
_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_ZONES = ("zone", "AS")
# The attributes that name a file, by element.
_FILE_ATTRIBUTES = {
    **PROFILE_FILES,
    "trace": ["file"],
    "storage": ["content"],
    "storage_type": ["content"],
}

Span = tuple[int, int]  # offsets in the text


def read_platform(
    name: str, reader: Reader, *, verbatim: bool = False, keeps_bytes: bool = False
) -> Platform:
    """`keeps_bytes` spells names as plain SimGrid does, which ignores the declared encoding."""
    if not reader.find([name]):
        raise refusal(reader.shown(name), None, "no such file; give the path of a platform")
    if is_code(reader.originals[name]):
        message = (
            "this is a compiled platform, which is code, and is never loaded from a case; if you "
            "trust it, pass it with --platform, under a name that ends in .so"
        )
        raise refusal(reader.shown(name), None, message)
    return _PlatformReader(name, reader, verbatim, keeps_bytes or verbatim).read()


def read_platform_file(path: Path, *, keeps_bytes: bool = False) -> Platform:
    """For a path from the command line, which alone may name a compiled platform."""
    if compiled := read_compiled_platform(path):
        return compiled
    reader = Reader(str(path.parent), fetch_from(path.parent))
    return read_platform(path.name, reader, keeps_bytes=keeps_bytes)


def is_code(content: bytes) -> bool:
    return content.startswith(_ELF)


def read_compiled_platform(path: Path) -> Platform | None:
    """None unless it is one, and its name shows that to whoever types it."""
    code = from_disk(str(path)) if path.suffix == ".so" else None
    if code is None or not is_code(code):
        return None
    name = os.path.normpath(path)
    nothing = read_platform(name, Reader("", {name: _NOTHING_READ}.get))
    return replace(nothing, library=code)


def _outermost_first(edit: tuple[Span, bytes]) -> tuple[int, int]:
    (start, end), _ = edit
    return start, -end


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str]
    start: int
    line: int
    content: list[str] = field(default_factory=list)  # of a <trace>
    files: dict[str, ProfileSource] = field(default_factory=dict)  # by attribute


@dataclass
class _PlatformReader:
    name: str
    reader: Reader
    verbatim: bool
    keeps_bytes: bool
    edits: dict[Span, bytes] = field(default_factory=dict)  # what replaces each span
    config_spans: list[Span] = field(default_factory=list)
    added_zones: dict[Span, bytes] = field(default_factory=dict)  # edits, around bare topologies
    open_elements: list[_Element] = field(default_factory=list)
    # The staged name and the text of each file, by its path as written.
    attachments: dict[str, tuple[str, str]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)  # from the option `path`
    config: dict[str, str] = field(default_factory=dict)
    problems: Problems = field(default_factory=Problems)
    host_names: set[str] = field(default_factory=set)
    wifi_links: set[str] = field(default_factory=set)
    wattages: list[WattageProperty] = field(default_factory=list)
    hosts: int = 0
    zone_depth: int = 0

    def read(self) -> Platform:
        self.file = self.reader.shown(self.name)
        self.targets = ProfileTargets(self.file, self.problems)
        encoding = "utf-8" if self.keeps_bytes else encoding_of(self.name, self.reader)
        text = decoded(self.name, self.reader, encoding)
        self.text = for_the_parser(text)
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._content
        self.parser.CommentHandler = lambda text: self._content("\n" * text.count("\n"))
        self.parser.EntityDeclHandler = self._entity
        try:
            self.parser.Parse(self.text, True)
        except expat.ExpatError as error:
            remedy = typography_fault(text, error.lineno) or "fix the markup here"
            message = f"not well-formed XML: {expat.ErrorString(error.code)}; {remedy}"
            raise refusal(self.file, error.lineno, message) from None
        self.targets.finish()
        return Platform(
            file=self.file,
            encoding=encoding,
            text=self._edited(self.edits),
            without_config=self._edited(
                self.edits | self.added_zones | dict.fromkeys(self.config_spans, b"")
            ),
            has_bare_topology=bool(self.added_zones),
            attachments={staged: text.encode() for staged, text in self.attachments.values()},
            config=self.config,
            profiles=self.targets.profiles,
            later_connections=self.targets.later_connections,
            profile_sources=self.targets.sources,
            host_names=frozenset(self.host_names),
            host_count=self.hosts,
            wifi_links=frozenset(self.wifi_links),
            wattages=tuple(self.wattages),
            problems=tuple(self.problems),
            ignored_until_fixed=dict(self.targets.ignored),
        )

    def _edited(self, edits: Mapping[Span, bytes]) -> bytes:
        pieces, position = [], 0
        for (start, end), replacement in sorted(edits.items(), key=_outermost_first):
            if start < position:  # within a span that is already replaced
                continue
            newlines_kept = b"\n" * self.text.count(b"\n", start, end)
            pieces += [self.text[position:start], replacement, newlines_kept]
            position = end
        return b"".join([*pieces, self.text[position:]])

    def _refusal(self, message: str) -> InputError:
        return refusal(self.file, self.parser.CurrentLineNumber, message)

    def _entity(self, *_: object) -> None:
        raise self._refusal(
            "SimGrid reads no XML entity declarations, so the limit is none; write the values out"
        )

    def _tag_end(self, start: int) -> int:
        found = _TAG.match(self.text, start)
        assert found
        return found.end()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name = attributes.get("id", "")
        element = _Element(
            tag, attributes, self.parser.CurrentByteIndex, self.parser.CurrentLineNumber
        )
        if not self.open_elements:
            self._check_root(tag, attributes.get("version", "0"))
        self.open_elements.append(element)
        if tag == "include":
            raise self._refusal("SimGrid dropped <include> in 3.18; paste the included file here")
        if attributes.get("sharing_policy") == "WIFI":
            self.wifi_links.add(name)
        if "\ufffd" in name and not self.keeps_bytes:
            message = (
                f"the name {excerpt(name)} has lost a letter that is not in the file's encoding; "
                'save it as UTF-8, or declare one, such as encoding="ISO-8859-1"'
            )
            self.problems.add("encoding", self.file, element.line, message, "warning")
        self._count_within_limits(tag, attributes)
        for misreading in misreadings.misreadings(tag, attributes):
            self.problems.add("number", self.file, element.line, *misreading)

        staged = {key: self._attach(key, element) for key in self._file_attributes()}
        if tag in PROFILE_FILES:
            self.targets.resource(tag, attributes, element.files, element.line)
        elif tag == "trace_connect":
            self.targets.connect(attributes, element.line)
        if staged or self._has_wide_reference(element):
            self._rewrite_tag(element, staged)

    def _content(self, text: str) -> None:
        if self.open_elements and self.open_elements[-1].tag == "trace":
            self.open_elements[-1].content.append(text)
        elif not text.isascii() and (fault := typography_fault(text)):
            self.problems.add("stray text", self.file, self.parser.CurrentLineNumber, fault)

    def _file_attributes(self) -> list[str]:
        """Those of the element that is just starting."""
        element = self.open_elements[-1]
        keys = _FILE_ATTRIBUTES.get(element.tag, ())
        if element.tag == "prop" and element.attributes.get("id") == "content":
            keys = ["value"] if self.open_elements[-2].tag == "disk" else []
        return [key for key in keys if element.attributes.get(key)]

    def _has_wide_reference(self, element: _Element) -> bool:
        """SimGrid makes one byte of a reference such as &#233;, which is then no UTF-8."""
        if all(map(str.isascii, element.attributes.values())):
            return False
        found = b"&#" in self.text[element.start : self._tag_end(element.start)]
        if found:
            self.reader.repaired(self.name, "character references")
        return found

    def _rewrite_tag(self, element: _Element, changes: Mapping[str, str]) -> None:
        start, end = element.start, self._tag_end(element.start)
        attributes = {**element.attributes, **changes}
        written = "".join(f" {key}={quoted(value)}" for key, value in attributes.items())
        closing = "/>" if self.text.endswith(b"/>", start, end) else ">"
        self.edits[start, end] = f"<{element.tag}{written}{closing}".encode()

    def _end(self, tag: str) -> None:
        element = self.open_elements.pop()
        if tag in _ZONES:
            self.zone_depth -= 1
        elif tag == "trace":
            self._end_trace(element)
        elif len(self.open_elements) == 1 and element.attributes.get("topology", "FLAT") != "FLAT":
            self._add_zone_around(element)
        elif tag == "prop" and self.open_elements[-1].tag == "config":
            name, value = (element.attributes.get(key, "") for key in ("id", "value"))
            self._option(name, value, self._span(element.start))
        elif tag == "prop" and is_meant_as_a_wattage(element.attributes.get("id", "")):
            self._wattage(element, self.open_elements[-1])
        elif tag == "config":
            span = self._span(element.start)
            self.config_spans.append(span)
            if not self.config:  # the oldest releases crash on an empty one
                self.edits[span] = b""

    def _wattage(self, prop: _Element, owner: _Element) -> None:
        if owner.tag != "disk":  # whose power is no part of a replay
            name, value = prop.attributes["id"], prop.attributes.get("value", "")
            stated = WattageProperty(name, value, prop.line, owner.tag, owner.attributes)
            self.wattages.append(stated)

    def _add_zone_around(self, cluster: _Element) -> None:
        start, end = self._span(cluster.start)
        span = start, self._tag_end(start)
        tag = self.edits.get(span) or self.text[slice(*span)].replace(b"\n", b" ")
        self.added_zones[span] = b'<zone id="around-%d" routing="Full">%s' % (start, tag)
        self.added_zones[end, end] = b"</zone>"

    def _end_trace(self, element: _Element) -> None:
        text, periodicity = "".join(element.content), element.attributes.get("periodicity", "")
        tag_lines = self.text.count(b"\n", element.start, self._tag_end(element.start))
        own = ProfileSource(text, self.file, element.line + tag_lines, periodicity)
        self.targets.trace(element.attributes, own, element.files.get("file"), element.line)

    def _span(self, start: int) -> Span:
        """Of the element that is just ending."""
        end = self._tag_end(start)
        if self.text.endswith(b"/>", start, end):
            return start, end
        return start, self._tag_end(self.parser.CurrentByteIndex)

    def _option(self, name: str, value: str, span: Span) -> None:
        if name == "path":
            self.folders.append(value)
        if options.is_reserved(name) and not self.verbatim:
            self.edits[span] = b""
            self.reader.repaired(self.name, f"the option {name}, which is ours to set,")
        elif fault := options.fault(name, value):
            raise self._refusal(str(fault))
        elif self.verbatim:
            self.config[name] = value
        else:
            for translation in options.translations({name: value}):
                self.reader.repaired(self.name, translation)
            name, value = options.translation(name, value)
            self.config[name] = value
            self.edits[span] = f'<prop id="{name}" value="{value}"/>'.encode()

    def _check_root(self, tag: str, version: str) -> None:
        if tag not in ("platform", "platform_description"):
            raise self._refusal(
                f"the root element is {excerpt(tag)}; a platform starts with <platform>"
            )
        if version < "4":
            raise self._refusal(
                f"this platform is in version {version} of the format, and SimGrid reads 4 and "
                "later. Convert a copy, in place, with "
                f"`simgrid_update_xml {posixpath.basename(self.name)}`"
            )

    def _count_within_limits(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in ("host", "peer"):
            self.host_names.add(attributes.get("id", ""))
            self.hosts += 1
        elif "radical" in attributes:
            self.hosts += misreadings.hosts_in(attributes["radical"])
        elif tag in _ZONES:
            self.zone_depth += 1
        if self.hosts > limits.HOSTS:
            raise self._refusal(
                f"the platform is over the limit of {limits.HOSTS:,} hosts; narrow the radicals"
            )
        if self.zone_depth > limits.ZONE_DEPTH:
            raise self._refusal(
                f"zones are nested over the limit of {limits.ZONE_DEPTH} deep; "
                "look for a missing </zone>, or put them side by side"
            )

    def _attach(self, key: str, element: _Element) -> str:
        """Take in the file that an attribute names. Gives its staged name."""
        path = element.attributes[key]
        # In SimGrid's order, with the case's folder as the working directory.
        folders = ["", *self.folders, posixpath.dirname(self.name)]
        if posixpath.isabs(self.name):  # a platform from elsewhere prefers its own files
            folders.insert(0, folders.pop())
        found = self.reader.find(posixpath.join(folder, path) for folder in folders)
        if found is None:
            what = element.attributes["id"] if key == "value" else key
            fault = f"{what} names {excerpt(path, 200)}, which is not there"
            raise self._refusal(f"{fault}; put it beside the platform")
        if path not in self.attachments:
            # SimGrid takes a file twice if its path is spelled in two ways, so each gets a copy.
            staged = f"profiles/{len(self.attachments)}.txt"
            self.attachments[path] = staged, self.reader.text(found)
        staged, text = self.attachments[path]
        element.files[key] = ProfileSource(text, self.reader.shown(found))
        return staged
