"""The platform file and the files that it refers to.

SimGrid itself expands the platform (see `simgrid.inventory`). Here we find only what its API does
not tell, and edit the text in place, so that the lines in SimGrid's messages are still the user's.
"""

from __future__ import annotations

import html
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from smpi_repro.base.errors import InputError, excerpt, refusal
from smpi_repro.case import limits, options
from smpi_repro.case.reading import Reader, fetch_from

PROLOGUE = "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"

_PROLOGUE_START = re.compile(r"(?P<blanks>\s*)(?P<declaration><\?xml[^>]*\?>)?")
_RADICAL_RANGE = re.compile(r"(\d{1,18})(?:\s*-\s*(\d{1,18}))?")
_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_CAPACITY_FILES = {"speed_file": "host", "availability_file": "host", "bandwidth_file": "link"}
_CONNECTED_KINDS = {"SPEED": "host", "BANDWIDTH": "link"}

Span = tuple[int, int]  # offsets in the text


@dataclass(frozen=True)
class ProfileSource:
    """The text of a profile of speed or bandwidth."""

    text: str
    periodicity: str = ""


@dataclass(frozen=True)
class Platform:
    file: str
    text: bytes
    without_config: bytes
    attachments: Mapping[str, bytes]  # by the names that `text` gives them
    config: Mapping[str, str]
    profiles: Mapping[tuple[str, str], ProfileSource]  # by "host" or "link", and name
    host_names: frozenset[str]  # those spelled out, so not a cluster's
    host_count: int  # with clusters expanded
    wifi_links: frozenset[str]

    def line_of_option(self, name: str) -> int:
        return self.text.count(b"\n", 0, self.text.find(name.encode())) + 1


def quoted(value: str) -> str:
    """As an attribute's value."""
    return '"' + html.escape(value, quote=False).replace('"', "&quot;") + '"'


def read_platform(name: str, reader: Reader, *, verbatim: bool = False) -> Platform:
    return _PlatformReader(name, reader, verbatim).read()


def read_platform_file(path: Path) -> Platform:
    reader = Reader(str(path.parent), fetch_from(path.parent))
    if not reader.find([path.name]):
        raise refusal(path, None, "no such file; give the path of a platform")
    return read_platform(path.name, reader)


def _blanked(edits: Mapping[Span, bytes], spans: list[Span]) -> dict[Span, bytes]:
    """The edits, with these spans cut out. An edit within one of them goes with it."""
    kept = dict.fromkeys(spans, b"")
    for (start, end), replacement in edits.items():
        if not any(cut_start <= start < cut_end for cut_start, cut_end in spans):
            kept[start, end] = replacement
    return kept


@dataclass
class _PlatformReader:
    name: str
    reader: Reader
    verbatim: bool
    edits: dict[Span, bytes] = field(default_factory=dict)  # what replaces each span
    config_spans: list[Span] = field(default_factory=list)
    open_tags: list[tuple[str, dict[str, str], int]] = field(default_factory=list)
    attachments: dict[str, str] = field(default_factory=dict)  # each file's staged name
    config: dict[str, str] = field(default_factory=dict)
    profiles: dict[tuple[str, str], ProfileSource] = field(default_factory=dict)
    traces: dict[str, ProfileSource] = field(default_factory=dict)  # <trace> elements, by id
    host_names: set[str] = field(default_factory=set)
    wifi_links: set[str] = field(default_factory=set)
    hosts: int = 0

    def read(self) -> Platform:
        self.text = self._with_plain_prologue(self.reader.text(self.name)).encode()
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.EntityDeclHandler = self._entity
        try:
            self.parser.Parse(self.text, True)
        except expat.ExpatError as error:
            message = f"not well-formed XML: {expat.ErrorString(error.code)}; fix the markup here"
            raise refusal(self.reader.shown(self.name), error.lineno, message) from None
        return Platform(
            file=self.reader.shown(self.name),
            text=self._edited(self.edits),
            without_config=self._edited(_blanked(self.edits, self.config_spans)),
            attachments={
                staged: self.reader.text(name).encode() for name, staged in self.attachments.items()
            },
            config=self.config,
            profiles=self.profiles,
            host_names=frozenset(self.host_names),
            host_count=self.hosts,
            wifi_links=frozenset(self.wifi_links),
        )

    def _with_plain_prologue(self, text: str) -> str:
        """SimGrid's parser needs a DOCTYPE and takes few forms of the XML declaration."""
        start = _PROLOGUE_START.match(text)
        assert start
        has_doctype = "<!DOCTYPE" in text
        declared = start["declaration"]
        is_unparsable = declared and (start["blanks"] or "standalone" in declared)
        if has_doctype and not is_unparsable:
            return text
        self.reader.repaired(self.name, "XML prologue")
        declaration, doctype = PROLOGUE.splitlines()
        prologue = declaration if has_doctype else declaration + doctype
        newlines_kept = "\n" * start[0].count("\n")
        return prologue + newlines_kept + text[start.end() :]

    def _edited(self, edits: Mapping[Span, bytes]) -> bytes:
        pieces, position = [], 0
        for (start, end), replacement in sorted(edits.items()):
            newlines_kept = b"\n" * self.text.count(b"\n", start, end)
            pieces += [self.text[position:start], replacement, newlines_kept]
            position = end
        return b"".join([*pieces, self.text[position:]])

    def _refusal(self, message: str) -> InputError:
        return refusal(self.reader.shown(self.name), self.parser.CurrentLineNumber, message)

    def _entity(self, *_: object) -> None:
        raise self._refusal(
            "SimGrid reads no XML entity declarations, so the limit is none; write the values out"
        )

    def _tag_end(self, start: int) -> int:
        found = _TAG.match(self.text, start)
        assert found
        return found.end()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        start, name = self.parser.CurrentByteIndex, attributes.get("id", "")
        if not self.open_tags:
            self._check_root(tag, attributes.get("version", "0"))
        self.open_tags.append((tag, attributes, start))
        if tag == "include":
            raise self._refusal("SimGrid dropped <include> in 3.18; paste the included file here")
        if tag in ("host", "peer"):
            self.host_names.add(name)
        if attributes.get("sharing_policy") == "WIFI":
            self.wifi_links.add(name)
        self._count_hosts(tag, attributes)
        kind = _CONNECTED_KINDS.get(attributes.get("kind", ""))
        if tag == "trace_connect" and kind and attributes.get("trace") in self.traces:
            self.profiles[kind, attributes.get("element", "")] = self.traces[attributes["trace"]]
        if files := self._file_attributes():
            staged_names = {key: self._attach(key, attributes) for key in files}
            self._rewrite_tag(start, tag, attributes | staged_names)

    def _file_attributes(self) -> list[str]:
        """Those of the element that is just starting."""
        tag, attributes, _ = self.open_tags[-1]
        keys = [key for key in attributes if key.endswith("file") or key == "content"]
        if tag == "prop" and attributes.get("id") == "content":
            parent, _, _ = self.open_tags[-2]
            keys = ["value"] if parent == "disk" else []
        return [key for key in keys if attributes.get(key)]

    def _rewrite_tag(self, start: int, tag: str, attributes: Mapping[str, str]) -> None:
        end = self._tag_end(start)
        written = "".join(f" {key}={quoted(value)}" for key, value in attributes.items())
        closing = "/>" if self.text.endswith(b"/>", start, end) else ">"
        self.edits[start, end] = f"<{tag}{written}{closing}".encode()

    def _end(self, tag: str) -> None:
        _, attributes, start = self.open_tags.pop()
        name = attributes.get("id", "")
        if tag == "trace" and not attributes.get("file"):
            body = self.text[self._tag_end(start) : self.parser.CurrentByteIndex].decode()
            self.traces[name] = ProfileSource(body, attributes.get("periodicity", ""))
        elif tag == "prop":
            parent, _, _ = self.open_tags[-1]
            if parent == "config":
                self._option(name, attributes.get("value", ""), self._span(start))
        elif tag == "config":
            span = self._span(start)
            self.config_spans.append(span)
            if not self.config:  # the oldest releases crash on an empty one
                self.edits = _blanked(self.edits, [span])

    def _span(self, start: int) -> Span:
        """Of the element that is just ending."""
        end = self._tag_end(start)
        if self.text.endswith(b"/>", start, end):
            return start, end
        return start, self._tag_end(self.parser.CurrentByteIndex)

    def _option(self, name: str, value: str, span: Span) -> None:
        if options.is_reserved(name) and not self.verbatim:
            self.edits[span] = b""
            self.reader.repaired(self.name, f"the option {name}, which is ours to set,")
        elif fault := options.fault(name, value):
            raise self._refusal(str(fault))
        else:
            self.config[name] = value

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

    def _count_hosts(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in ("host", "peer"):
            self.hosts += 1
        for first, last in _RADICAL_RANGE.findall(attributes.get("radical", "")):
            self.hosts += abs(int(last or first) - int(first)) + 1
        if self.hosts > limits.HOSTS:
            raise self._refusal(
                f"the platform is over the limit of {limits.HOSTS:,} hosts; narrow the radicals"
            )

    def _attach(self, key: str, attributes: Mapping[str, str]) -> str:
        """Take in the file that an attribute names, and give the name that it is staged under."""
        path, owner = attributes[key], attributes.get("id", "")
        beside_platform = posixpath.join(posixpath.dirname(self.name), path)
        found = self.reader.find([beside_platform, path])
        if found is None:
            what = owner if key == "value" else key
            fault = f"{what} names {excerpt(path, 200)}, which is not there"
            raise self._refusal(f"{fault}; put it beside the platform")
        if key in _CAPACITY_FILES:
            self.profiles[_CAPACITY_FILES[key], owner] = ProfileSource(self.reader.text(found))
        elif key == "file":
            periodicity = attributes.get("periodicity", "")
            self.traces[owner] = ProfileSource(self.reader.text(found), periodicity)
        return self.attachments.setdefault(found, f"profiles/{len(self.attachments)}.txt")
