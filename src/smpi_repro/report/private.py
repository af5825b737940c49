"""A page or a bundle gets passed around, so it says nothing of its author's machine."""

from __future__ import annotations

import getpass
import os
import re
import socket
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from smpi_repro.base.files import cache_folder
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.file import FileEvidence
from smpi_repro.evidence.replay import Replay
from smpi_repro.simgrid.log import without_particulars

Hider = Callable[[str], str]

_HIDDEN = "..."
# What comes before a path tells it from the slashes of "GB/s", "</title>" and "https://".
_START = r"""(?<![^\s'"`(\[{=:,])"""
_PART = r"""/[^\s/'"`()\[\]{}<>:;,]+"""
_ON_EVERY_MACHINE = ("root", "localhost")


def path_hider(known: Iterable[str | Path]) -> Hider:
    """A function that cuts each absolute path in a text down to its last part.

    A path with spaces or punctuation can be told from the text around it only if it is `known`,
    or lies in a folder that is. Of the machine's own folders, the last part goes too.
    """
    own = _spellings([os.path.expanduser("~"), tempfile.gettempdir(), cache_folder()])  # noqa: PTH111
    beginnings = [
        # One of several parts is no accident, wherever it stands: as in "-I/home/me".
        rf"{'' if path.count('/') > 1 else _START}{re.escape(path)}(?![\w-]|\.\w)"
        for path in sorted(own | _spellings(known), key=len, reverse=True)
    ]
    pattern = re.compile(f"(?:{'|'.join([*beginnings, _START + _PART])})(?:/*{_PART})*")

    def last_part(found: re.Match[str]) -> str:
        path = Path(found[0])
        # A scratch folder is named after the batch job, whose id may hold a host's name.
        is_scratch = str(path.parent) in own and path.name.startswith("smpi-repro-")
        return _HIDDEN if is_scratch or found[0].rstrip(".") in own else path.name

    return lambda text: pattern.sub(last_part, text)


def _spellings(paths: Iterable[str | Path]) -> set[str]:
    absolute = [path for path in map(Path, paths) if path.is_absolute() and path.name]
    whole = {*map(str, absolute), *map(os.path.realpath, absolute)} - {"/"}
    return whole | set(map(without_particulars, whole))  # as the kind of a crash has them


def paths_of(evidence: Evidence) -> Iterator[str | Path]:
    if isinstance(evidence, Replay):
        yield from (evidence.workspace.folder, evidence.build.prefix)
        yield from evidence.case.originals
    elif isinstance(evidence, FileEvidence) and evidence.platform_path:
        yield evidence.platform_path


def without_names(text: str, inputs: Collection[bytes] = ()) -> str:
    """Those of the user and the host, unless they are also words of the case."""
    host = socket.gethostname()
    names = [host, host.partition(".")[0]]
    with suppress(KeyError, OSError):  # a container's user may have no name
        names.append(getpass.getuser())
    for name in names:
        word = rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])"
        is_told = name and name not in _ON_EVERY_MACHINE and re.search(word, text)
        if is_told and not any(re.search(os.fsencode(word), content) for content in inputs):
            text = re.sub(word, _HIDDEN, text)
    return text


def throughout(value: Any, hide: Hider) -> Any:
    """A copy, with `hide` applied to each text in it but the keys of mappings."""
    if isinstance(value, str):
        return hide(value)
    if isinstance(value, tuple | frozenset):
        return type(value)(throughout(item, hide) for item in value)
    if isinstance(value, Mapping):
        return {key: throughout(item, hide) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        parts = {
            field.name: throughout(getattr(value, field.name), hide) for field in fields(value)
        }
        return replace(value, **parts)
    return value
