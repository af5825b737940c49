"""Bundles as archives: the same files give the same bytes, and reading one touches no disk."""

from __future__ import annotations

import gzip
import io
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from smpi_repro.base.errors import excerpt, refusal
from smpi_repro.case.case import Outline, load_outline
from smpi_repro.case.reading import is_inside

TOP, CASE_FOLDER, RESULT_FILE = "smpi-repro-bundle", "case", "result.json"
UNPACKED_LIMIT = 1 << 30
MEMBER_LIMIT = 100_000

_DAMAGED = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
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


def read_bundle(path: Path) -> tuple[Outline, bytes]:
    """The case in a bundle, and the content of its result.json."""
    files = _unpack(path)
    results = [name for name in files if posixpath.basename(name) == RESULT_FILE]
    if not results:
        message = f"the archive has no {RESULT_FILE}; make bundles with `smpi-repro bundle`"
        raise refusal(path, None, message)
    outermost = min(results, key=len)
    prefix = posixpath.join(posixpath.dirname(outermost), CASE_FOLDER, "")
    inputs = {name.removeprefix(prefix): files[name] for name in files if name.startswith(prefix)}
    # The case is read from these bytes alone, so no path in it can lead outside the bundle.
    return load_outline(str(path), inputs.get), files[outermost]


def _unpack(path: Path) -> dict[str, bytes]:
    files, room = {}, UNPACKED_LIMIT
    try:
        for count, (name, size, content) in enumerate(_members(path)):
            room -= size
            if room < 0 or count >= MEMBER_LIMIT:
                message = "the bundle is over the limit of 1 GiB or 100,000 files; reduce the case"
                raise refusal(path, None, message)
            is_link = content is None and not name.endswith("/")
            if is_link or not is_inside(name):
                fault = f"{excerpt(name)} is a link, or a path outside the bundle"
                raise refusal(path, None, f"{fault}; ask for a new bundle")
            if content:
                files[posixpath.normpath(name)] = content.read(size)
    except _DAMAGED:
        message = "not a bundle, or a damaged one; give a case folder or a bundle"
        raise refusal(path, None, message) from None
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
