"""A whole case as one value, which needs no file system and so can travel to a worker."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from smpi_repro.base.errors import InputError, Problem, excerpt, refusal
from smpi_repro.case import options
from smpi_repro.case.hostfile import Slot, read_hostfile
from smpi_repro.case.manifest import FILE_NAME, Manifest, line_of, parse_manifest
from smpi_repro.case.platform import Platform, read_platform
from smpi_repro.case.reading import Fetch, Reader, fetch_from
from smpi_repro.case.traces import read_list, read_traces
from smpi_repro.mpi.actions import RankTrace

DEFAULT = Manifest()
_USUAL_FILES = (DEFAULT.platform, DEFAULT.hostfile, DEFAULT.traces)


@dataclass(frozen=True)
class Case:
    name: str
    manifest: Manifest
    manifest_text: str
    platform: Platform | None  # None if `problems` says why
    slots: Sequence[Slot]
    traces: Sequence[RankTrace]
    trace_files: Sequence[str]  # keys of `originals`, as listed
    originals: Mapping[str, bytes]
    mends: tuple[str, ...]
    problems: tuple[Problem, ...]  # found while reading; lint finds the rest

    @property
    def ranks(self) -> int:
        return self.manifest.ranks or len(self.traces)

    @property
    def hosts(self) -> list[str]:
        """Each rank's host. A short hostfile wraps around, as it does in SimGrid."""
        return [
            self.slots[rank % len(self.slots)].host
            for rank in range(self.ranks if self.slots else 0)
        ]

    @property
    def options(self) -> dict[str, str]:
        """What goes on the command line. The platform's own <config> beats our defaults."""
        in_platform = self.platform.config if self.platform else {}
        defaults = {name: in_platform.get(name, value) for name, value in options.DEFAULTS.items()}
        return defaults | self.manifest.config

    def shown(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.name, name))

    def manifest_problem(self, word: str, message: str) -> Problem:
        """A fault at the line of the manifest that has this key or string."""
        line = line_of(self.manifest_text, word)
        return Problem(self.shown(FILE_NAME) if line else self.name, line, message)

    def with_options(self, overrides: Mapping[str, str]) -> Case:
        for name, value in overrides.items():
            if fault := options.fault(name, value):
                raise refusal("--cfg", None, fault)
        return replace(
            self, manifest=self.manifest.changed(config=self.manifest.config | dict(overrides))
        )


def read_case(folder: Path) -> Case:
    if not folder.is_dir():
        raise refusal(folder, None, "no such folder; give a case folder or a bundle")
    if not any((folder / name).exists() for name in (FILE_NAME, *_USUAL_FILES)):
        raise refusal(
            folder, None, f"no case here; a case is a folder with {', '.join(_USUAL_FILES)}"
        )
    return load_case(str(folder), fetch_from(folder))


def case_from_files(name: str, files: Mapping[str, bytes]) -> Case:
    return load_case(name, files.get)


def load_case(name: str, fetch: Fetch, manifest: Manifest | None = None) -> Case:
    """Faults in the manifest raise. Those in the other files are gathered, to be shown all at once."""
    own_reader = Reader(
        name, fetch
    )  # SimGrid never sees the manifest, so its line endings are no mend
    text = own_reader.text(FILE_NAME) if not manifest and own_reader.find([FILE_NAME]) else ""
    manifest = manifest or parse_manifest(text, own_reader.shown(FILE_NAME))
    reader, found = Reader(name, fetch), {}
    for key in ("platform", "hostfile", "traces"):
        path = getattr(manifest, key)
        found[key] = reader.find([path])
        if found[key] is None:
            line = line_of(text, key)
            message = f"no file {excerpt(path, 200)}; add it, or set `{key}` in {FILE_NAME}"
            reader.error("missing file", FILE_NAME if line else path, line, message)

    platform, refusals = None, list[Problem]()
    slots, traces, trace_files = list[Slot](), list[RankTrace](), list[str]()
    try:
        if found["platform"]:
            platform = read_platform(found["platform"], reader, verbatim=manifest.verbatim)
    except InputError as error:
        refusals += error.problems
    if found["hostfile"]:
        slots = read_hostfile(found["hostfile"], reader, platform.host_names if platform else ())
    if found["traces"] and (trace_files := read_list(found["traces"], reader) or []):
        traces = read_traces(found["traces"], trace_files, manifest.ranks, reader)
    mends = () if manifest.verbatim else tuple(reader.mends())
    problems = (*refusals, *reader.problems)
    return Case(
        name,
        manifest,
        text,
        platform,
        slots,
        traces,
        trace_files,
        reader.originals,
        mends,
        problems,
    )


def is_case_folder(folder: Path) -> bool:
    """A folder that lacks just one of the usual files is a case too, so that it is refused, not passed over."""
    present = [name for name in _USUAL_FILES if (folder / name).is_file()]
    return (folder / FILE_NAME).is_file() or (len(present) > 1 and DEFAULT.traces in present)


def find_cases(path: Path) -> list[Path]:
    """The case at a path, or all those under it."""
    if path.name == FILE_NAME and path.is_file():
        return [path.parent]
    return (list(_walk(path)) if path.is_dir() else []) or [path]


def _walk(folder: Path) -> Iterator[Path]:
    if is_case_folder(folder):
        yield folder
        return
    for child in sorted(folder.iterdir()):
        visible = child.is_dir() and not child.name.startswith(".")
        if visible and (not child.is_symlink() or is_case_folder(child)):
            yield from _walk(child)
