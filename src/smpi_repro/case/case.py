"""A whole case as one value, which needs no file system and so can travel to a worker."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from smpi_repro.base.errors import InputError, Problem, excerpt, refusal
from smpi_repro.base.records import record
from smpi_repro.case import cuts, options
from smpi_repro.case.hostfile import Slot, read_hostfile
from smpi_repro.case.manifest import FILE_NAME, Manifest, is_misnamed, line_of, parse_manifest
from smpi_repro.case.old_recorder import as_meant
from smpi_repro.case.old_syntax import modernised
from smpi_repro.case.platform import Platform
from smpi_repro.case.platform_reading import read_platform
from smpi_repro.case.reading import Fetch, Reader, fetch_from
from smpi_repro.case.traces import read_list, read_traces
from smpi_repro.mpi.actions import RankTrace
from smpi_repro.mpi.datatypes import with_first_steps_apart

DEFAULT = Manifest()
_USUAL_FILES = (DEFAULT.platform, DEFAULT.hostfile, DEFAULT.traces)


@record
class Case:
    name: str
    manifest: Manifest
    manifest_text: str
    platform: Platform | None  # None if `problems` says why
    slots: Sequence[Slot]
    traces: Sequence[RankTrace]
    trace_files: Sequence[str]  # keys of `originals`, as listed
    originals: Mapping[str, bytes]
    repairs: tuple[str, ...]  # what SimGrid gets repaired, such as "comments in hostfile"
    problems: tuple[Problem, ...]  # found while reading; lint finds the rest

    @property
    def ranks(self) -> int:
        return self.manifest.ranks or len(self.traces)

    @property
    def hosts(self) -> list[str]:
        """Each rank's host. A short hostfile wraps around, as it does in SimGrid."""
        if not self.slots:
            return []
        return [self.slots[rank % len(self.slots)].host for rank in range(self.ranks)]

    @property
    def options(self) -> dict[str, str]:
        """What goes on the command line. The platform's own <config> beats our defaults."""
        in_platform = self.platform.config if self.platform else {}
        defaults = {name: in_platform.get(name, value) for name, value in options.DEFAULTS.items()}
        return defaults | self.manifest.config

    @property
    def options_in_force(self) -> dict[str, str]:
        """With the platform's <config>. smpirun's own choice of network model beats that."""
        in_platform = self.platform.config if self.platform else {}
        return {**in_platform, "network/model": "SMPI", **self.options}

    def shown(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.name, name))

    def manifest_problem(self, word: str, message: str) -> Problem:
        """A fault at the line of the manifest that has this key or string."""
        lines = (line_of(self.manifest_text, spelling) for spelling in options.spellings(word))
        line = next(filter(None, lines), None)
        return Problem(self.shown(FILE_NAME) if line else self.name, line, message)

    def with_options(self, overrides: Mapping[str, str]) -> Case:
        for name, value in overrides.items():
            if fault := options.fault(name, value):
                raise refusal("--cfg", None, str(fault))
        config = self.manifest.config | options.translated(overrides)
        repairs = (*self.repairs, *(f"{it} in --cfg" for it in options.translations(overrides)))
        return replace(self, manifest=self.manifest.changed(config=config), repairs=repairs)


@record
class Outline:
    """A case whose files have been fetched, and whose traces may have yet to be parsed."""

    so_far: Case  # with no actions, if there is a `parse`
    parse: Callable[[], Case] | None = None  # to be called once

    def whole(self) -> Case:
        return self.parse() if self.parse else self.so_far

    def changed(self, change: Callable[[Case], Case]) -> Outline:
        """`change` may not depend on the actions."""
        return Outline(change(self.so_far), (lambda: change(self.whole())) if self.parse else None)


def read_case(folder: Path) -> Case:
    return read_outline(folder).whole()


def read_outline(folder: Path) -> Outline:
    if not folder.is_dir():
        raise refusal(folder, None, "no such folder; give a case folder or a bundle")
    if misnamed := _misnamed_manifest(folder):
        message = f"only a file named {FILE_NAME} is read; rename this one, or move it away"
        raise refusal(misnamed, None, f"this looks like the case's manifest, and {message}")
    if not any((folder / name).exists() for name in (FILE_NAME, *_USUAL_FILES)):
        raise refusal(
            folder, None, f"no case here; a case is a folder with {', '.join(_USUAL_FILES)}"
        )
    return load_outline(str(folder), fetch_from(folder))


def case_from_files(name: str, files: Mapping[str, bytes]) -> Case:
    return load_outline(name, files.get).whole()


def load_outline(name: str, fetch: Fetch, given: Manifest | None = None) -> Outline:
    """Faults in the manifest raise. Those in other files are gathered, to be shown all at once."""
    manifest, manifest_text = (given, "") if given else _read_manifest(name, fetch)
    reader = Reader(name, fetch)
    for translation in options.translations(manifest.config):
        reader.repaired(FILE_NAME, translation)
    manifest = manifest.changed(config=options.translated(manifest.config))

    def find(key: str, path: str) -> str | None:
        found = reader.find([path])
        if found is None:
            line = line_of(manifest_text, key)
            message = f"no file {excerpt(path, 200)}; add it, or set `{key}` in {FILE_NAME}"
            if key == "platform":
                message += "; for a compiled one, pass --platform FILE.so"
            reader.error("missing file", FILE_NAME if line else path, line, message)
        return found

    platform_file = find("platform", manifest.platform)
    hostfile = find("hostfile", manifest.hostfile)
    trace_list = find("traces", manifest.traces)

    platform = None
    platform_problems: Sequence[Problem] = ()
    if platform_file:
        try:
            platform = read_platform(platform_file, reader, verbatim=manifest.verbatim)
        except InputError as error:
            platform_problems = error.problems

    slots = read_hostfile(hostfile, reader, platform) if hostfile else []
    if hostfile and not manifest.verbatim:
        cuts.check_hostfile(hostfile, reader)

    trace_files = read_list(trace_list, reader) if trace_list else []

    def case_with(traces: Sequence[RankTrace], manifest: Manifest) -> Case:
        return Case(
            name=name,
            manifest=manifest,
            manifest_text=manifest_text,
            platform=platform,
            slots=slots,
            traces=traces,
            trace_files=trace_files,
            originals=reader.originals,
            repairs=() if manifest.verbatim else tuple(reader.repairs()),
            problems=(*platform_problems, *reader.problems),
        )

    def whole() -> Case:
        if not (trace_list and trace_files):
            return case_with([], manifest)
        return case_with(*_traces_in_todays_form(trace_list, trace_files, manifest, reader))

    return Outline(case_with([RankTrace(it, (), ()) for it in trace_files], manifest), whole)


def _traces_in_todays_form(
    trace_list: str, files: list[str], manifest: Manifest, reader: Reader
) -> tuple[list[RankTrace], Manifest]:
    """With the manifest that goes with them, so that a copy is not converted a second time."""
    written, names = read_traces(trace_list, files, manifest.ranks, reader)
    traces: Sequence[RankTrace] = written
    if not manifest.verbatim:
        cuts.check_traces(files, reader)
        if manifest.ranks is None:
            cuts.check_list(trace_list, files, len(written), reader)
        traces = as_meant(written, names, manifest.old_recorder, reader)
    if traces is not written:
        manifest = manifest.changed(old_recorder=False)
    return with_first_steps_apart(modernised(traces, names, reader)), manifest


def _misnamed_manifest(folder: Path) -> Path | None:
    try:
        files = {path.name: path for path in folder.iterdir() if path.is_file()}
    except OSError:
        return None  # it may be entered and not listed
    if FILE_NAME in files:
        return None
    return next((path for _, path in sorted(files.items()) if is_misnamed(path)), None)


def _read_manifest(name: str, fetch: Fetch) -> tuple[Manifest, str]:
    # With a reader of its own: SimGrid never sees the manifest, so nothing in it is a repair.
    reader = Reader(name, fetch)
    text = reader.text(FILE_NAME) if reader.find([FILE_NAME]) else ""
    return parse_manifest(text, reader.shown(FILE_NAME)), text


def is_case_folder(folder: Path) -> bool:
    """One that lacks a platform or a hostfile counts, so that it is refused, not passed over."""
    if (folder / FILE_NAME).is_file():
        return True
    present = [name for name in _USUAL_FILES if (folder / name).is_file()]
    return DEFAULT.traces in present and len(present) > 1


def find_cases(path: Path) -> list[Path]:
    """The case at a path, or all those under it."""
    if path.name == FILE_NAME and path.is_file():
        return [path.parent]
    if path.is_dir() and (cases := list(_walk(path))):
        return cases
    return [path]  # a bundle, or a mistake that opening it will explain


def _walk(folder: Path) -> Iterator[Path]:
    if is_case_folder(folder):
        yield folder
        return
    found: list[Path] = []
    for child in sorted(folder.iterdir()):
        visible = child.is_dir() and not child.name.startswith(".")
        # A link is followed only to a case, so that it cannot lead in a circle.
        if visible and (not child.is_symlink() or is_case_folder(child)):
            found += _walk(child)
    yield from found or ([folder] if _misnamed_manifest(folder) else [])
