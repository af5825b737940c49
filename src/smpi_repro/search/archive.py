"""Bundles as archives: the same files give the same bytes, and reading one touches no disk."""

from __future__ import annotations

import gzip
import io
import json
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from smpi_repro.base.errors import excerpt, refusal
from smpi_repro.case.model import Case, case_from_files
from smpi_repro.case.reading import is_inside
from smpi_repro.judge.pipeline import Request
from smpi_repro.judge.verdict import Result
from smpi_repro.report.json_report import FORMAT

TOP, CASE_FOLDER, RESULT_FILE = "smpi-repro-bundle", "case", "result.json"
UNPACKED_LIMIT = 1 << 30
MEMBER_LIMIT = 100_000


@dataclass(frozen=True)
class Recorded:
    """What the bundle's author found."""

    simgrid: str
    outcome: str
    violated: frozenset[str]
    probe: bool
    repeat: int

    def added_to(self, request: Request) -> Request:
        return replace(
            request, probe=request.probe or self.probe, repeat=max(request.repeat, self.repeat)
        )

    def compared_with(self, result: Result) -> Result:
        statuses = {
            result.invariants[name].status if name in result.invariants else ""
            for name in self.violated
        }
        if not self.violated:
            recurs, news = None, "The bundle records no violation"
        elif statuses == {"violated"} and result.outcome == self.outcome:
            recurs, news = True, "The finding recurs"
        elif "holds" in statuses or (result.outcome and result.outcome != self.outcome):
            recurs, news = (
                False,
                "The finding does not recur" + (" in full" if "violated" in statuses else ""),
            )
        else:
            recurs, news = None, "Whether the finding recurs cannot be told here"
        found = f" {', '.join(sorted(self.violated))} violated," if self.violated else ""
        return replace(
            result, recurs=recurs, recurrence=f"{news} (bundled:{found} on SimGrid {self.simgrid})."
        )


def pack(files: Mapping[str, bytes], *, as_zip: bool) -> bytes:
    buffer = io.BytesIO()
    entries = [
        (f"{TOP}/{name}", 0o755 if name.endswith(".sh") else 0o644, files[name])
        for name in sorted(files)
    ]
    if as_zip:
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, mode, content in entries:
                entry = zipfile.ZipInfo(name)
                entry.external_attr = (stat.S_IFREG | mode) << 16
                archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()
    with (
        gzip.GzipFile("", "wb", 6, buffer, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as tar,
    ):
        for name, mode, content in entries:
            member = tarfile.TarInfo(name)
            member.mode, member.size = mode, len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def is_archive(path: Path) -> bool:
    return path.is_file() and (zipfile.is_zipfile(path) or _is_tar(path))


def _is_tar(path: Path) -> bool:
    try:
        return tarfile.is_tarfile(path)
    except (OSError, EOFError, zlib.error):
        return False


def read_bundle(path: Path) -> tuple[Case, Recorded]:
    files = _unpack(path)
    tops = sorted((name for name in files if posixpath.basename(name) == RESULT_FILE), key=len)
    if not tops:
        raise refusal(
            path, None, f"the archive has no {RESULT_FILE}; make bundles with `smpi-repro bundle`"
        )
    prefix = posixpath.join(posixpath.dirname(tops[0]), CASE_FOLDER, "")
    inputs = {
        name.removeprefix(prefix): content
        for name, content in files.items()
        if name.startswith(prefix)
    }
    # The case is read from these bytes alone, so no path in it can lead outside the bundle.
    return case_from_files(str(path), inputs), _recorded(path, files[tops[0]])


def _recorded(path: Path, content: bytes) -> Recorded:
    try:
        document = json.loads(content)
        if document["format"] != FORMAT:
            raise refusal(
                path, None, f"the bundle is in format {document['format']!r}; upgrade smpi-repro"
            )
        [result] = document["results"]
        findings = result["invariants"]
        return Recorded(
            str(result["simgrid"]),
            str(result["outcome"]),
            frozenset(
                name for name, finding in findings.items() if finding["status"] == "violated"
            ),
            probe="solver-capacity" in findings,
            repeat=min(
                int(sum(findings.get("deterministic", {}).get("outcomes", {}).values())), 100
            ),
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        raise refusal(path, None, f"its {RESULT_FILE} is damaged; get the bundle again") from None


def _unpack(path: Path) -> dict[str, bytes]:
    files, room = {}, UNPACKED_LIMIT
    try:
        for count, (name, size, content) in enumerate(_members(path)):
            room -= size
            if room < 0 or count >= MEMBER_LIMIT:
                raise refusal(
                    path,
                    None,
                    "the bundle is over the limit of 1 GiB or 100,000 files; reduce the case",
                )
            if not is_inside(name) or (content is None and not name.endswith("/")):
                message = (
                    f"{excerpt(name)} is a link, or a path outside the bundle; ask for a new bundle"
                )
                raise refusal(path, None, message)
            if content:
                files[posixpath.normpath(name)] = content.read(size)
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        RuntimeError,
        ValueError,
    ):
        raise refusal(
            path, None, "not a bundle, or a damaged one; give a case folder or a bundle"
        ) from None
    return files


def _members(path: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    """A folder's name ends in a slash. Only regular files have content."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                regular = not entry.is_dir() and not stat.S_ISLNK(entry.external_attr >> 16)
                yield entry.filename, entry.file_size, archive.open(entry) if regular else None
        return
    with tarfile.open(path) as tar:
        for member in tar:
            name = member.name + ("/" if member.isdir() else "")
            yield name, max(member.size, 0), tar.extractfile(member) if member.isreg() else None
