"""Which profile drives which host or link, by the rules of SimGrid's parser."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from smpi_repro.base.errors import Severity, excerpt
from smpi_repro.base.numbers import leading_number
from smpi_repro.base.records import record
from smpi_repro.case.reading import Problems

# The kinds of <trace_connect>.
SPEED, BANDWIDTH, LATENCY = "SPEED", "BANDWIDTH", "LATENCY"
HOST_STATE, LINK_STATE = "HOST_AVAIL", "LINK_AVAIL"

_HOST_FILES = {"speed_file": SPEED, "availability_file": SPEED, "state_file": HOST_STATE}
_LINK_FILES = {"bandwidth_file": BANDWIDTH, "latency_file": LATENCY, "state_file": LINK_STATE}
PROFILE_FILES = {"host": _HOST_FILES, "peer": _HOST_FILES, "link": _LINK_FILES}

_SPLIT = ("SPLITDUPLEX", "FULLDUPLEX")

# Our fixes that change how SimGrid reads a platform.
EVERY_CONNECTION = "trace-many-resources"
FILE_PERIODICITY = "trace-file-periodicity"


@record
class ProfileSource:
    text: str
    file: str
    first_line: int = 1
    periodicity: str = ""  # of the <trace> that holds the text
    periodicity_beside_file: str = ""  # which counts only with FILE_PERIODICITY
    is_trace: bool = False  # as opposed to a file that a host or a link names


class Target(NamedTuple):
    kind: str
    resource: str  # by SimGrid's name, so each half of a split link has its own


class Ignored(NamedTuple):
    """What SimGrid passes over in a platform, until one of our fixes."""

    line: int
    cause: str
    remedy: str


class _Connection(NamedTuple):
    element: str
    line: int


@dataclass
class ProfileTargets:
    """Is told of a platform's elements in order, and then finished."""

    file: str
    problems: Problems
    sources: list[ProfileSource] = field(default_factory=list)  # SimGrid parses the unused too
    profiles: dict[Target, ProfileSource] = field(default_factory=dict)
    later_connections: dict[Target, ProfileSource] = field(default_factory=dict)
    ignored: dict[str, list[Ignored]] = field(default_factory=lambda: defaultdict(list))  # by fix
    _names: dict[str, int] = field(default_factory=dict)  # the line that defines each profile
    _traces: dict[str, tuple[ProfileSource, int]] = field(default_factory=dict)  # with the line
    _connections: dict[tuple[str, str], _Connection] = field(default_factory=dict)  # kind, trace
    _split_links: set[str] = field(default_factory=set)

    def resource(
        self, tag: str, attributes: Mapping[str, str], files: Mapping[str, ProfileSource], line: int
    ) -> None:
        """A host or a link, with the profiles that its attributes name."""
        name = attributes.get("id", "")
        resources = [name]
        if attributes.get("sharing_policy") in _SPLIT:
            self._split_links.add(name)
            resources = [f"{name}_UP", f"{name}_DOWN"]
        for key, source in files.items():
            self._define(attributes[key], source, line)
            if key == "availability_file" and "speed_file" in files:
                self._report(
                    line,
                    "SimGrid ignores availability_file beside speed_file; remove it",
                    "warning",
                )
                continue
            for resource in resources:
                self.profiles[Target(PROFILE_FILES[tag][key], resource)] = source

    def trace(
        self,
        attributes: Mapping[str, str],
        own: ProfileSource,
        file: ProfileSource | None,
        line: int,
    ) -> None:
        """A <trace>, with its own text and the file that it may name."""
        name, source = attributes.get("id", ""), replace(file or own, is_trace=True)
        if file:
            source = replace(source, periodicity_beside_file=own.periodicity)
        self._define(attributes.get("file") or name, source, line)
        if name in self._traces:
            self._report(
                line,
                f"SimGrid ignores a second <trace> named {excerpt(name)}; rename it",
                "warning",
            )
        else:
            self._traces[name] = source, line
        period, _ = leading_number(source.periodicity_beside_file)
        if period is not None and period > 0:
            cause = "SimGrid ignores periodicity beside file"
            remedy = f"to repeat the profile, write PERIODICITY {period:g} in that file"
            self.ignored[FILE_PERIODICITY].append(Ignored(line, cause, remedy))
        if file and own.text.strip():
            message = "SimGrid ignores the text of a <trace> that names a file; keep one of the two"
            self.problems.add("ignored", self.file, line, message, "warning")

    def connect(self, attributes: Mapping[str, str], line: int) -> None:
        kind, trace = attributes.get("kind", HOST_STATE), attributes.get("trace", "")
        connection = _Connection(attributes.get("element", ""), line)
        if "kind" not in attributes:
            message = (
                "with no kind, SimGrid takes the trace for when the host is on, not for its speed; "
                f'add kind="{SPEED}" or kind="{HOST_STATE}"'
            )
            self._report(line, message)
        first = self._connections.setdefault((kind, trace), connection)
        if first.element != connection.element:
            cause = (
                f"SimGrid connects the trace {excerpt(trace)} to {excerpt(first.element)} alone, "
                f"and not to {excerpt(connection.element)}"
            )
            remedy = "give each a <trace> of its own"
            self.ignored[EVERY_CONNECTION].append(Ignored(line, cause, remedy))
            if trace in self._traces:
                self.later_connections[Target(kind, connection.element)], _ = self._traces[trace]

    def finish(self) -> None:
        for (kind, trace), (element, line) in self._connections.items():
            target = Target(kind, element)
            if kind in _LINK_FILES.values() and element in self._split_links:
                message = (
                    f"SimGrid cannot connect a trace to the split link {excerpt(element)}; "
                    "connect one to each of its halves, whose names end in _UP and _DOWN"
                )
                self._report(line, message, "error")
            elif target in self.profiles:
                message = (
                    f"SimGrid aborts on a second {kind} profile for {excerpt(element)}; keep one"
                )
                self._report(line, message, "error")
            elif trace in self._traces:  # SimGrid names an unknown one itself
                self.profiles[target], _ = self._traces[trace]
        connected = {trace for _, trace in self._connections}
        for name, (_, line) in self._traces.items():
            if name not in connected:
                self._report(
                    line,
                    f"the trace {excerpt(name)} has no effect; add a <trace_connect>",
                    "warning",
                )

    def _define(self, name: str, source: ProfileSource, line: int) -> None:
        """SimGrid knows a profile by its path as written, or else by its id."""
        if name in self._names:
            message = (
                f"SimGrid aborts on a second use of the profile {excerpt(name, 200)}, which line "
                f"{self._names[name]} has too; use a copy under another name"
            )
            self._report(line, message, "error")
        else:
            self._names[name] = line
            self.sources.append(source)

    def _report(self, line: int, message: str, severity: Severity = "warning") -> None:
        self.problems.add("use of a profile", self.file, line, message, severity)
