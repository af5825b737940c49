"""Fixes as a series of unified diffs, for `git am`, `git apply` or `patch -p1`."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path

from smpi_repro.base.files import scratch_folder
from smpi_repro.simgrid.build.download import unpack
from smpi_repro.simgrid.build.edits import Draft
from smpi_repro.simgrid.build.fixes import BugFix
from smpi_repro.simgrid.build.releases import Release

# git knows its own mailbox by this date, which means nothing else.
_MESSAGE = """\
From {no_commit} Mon Sep 17 00:00:00 2001
From: smpi-repro <smpi-repro@invalid>
Subject: [PATCH {number}/{count}] {fix.subject}

{fix.body}

Fix: {fix.name}
---
"""


def release_patch(release: Release, fixes: Sequence[BugFix]) -> bytes:
    with scratch_folder() as scratch:
        needed = {name for fix in fixes for name in fix.files}
        return patch(unpack(release, scratch, only=needed), fixes)


def patch(source: Path, fixes: Sequence[BugFix]) -> bytes:
    draft, parts = Draft(source), []
    for number, fix in enumerate(fixes, 1):
        earlier = {name: draft.read(name) for name in fix.files if draft.has(name)}
        fix.apply(draft)
        message = _MESSAGE.format(no_commit="0" * 40, number=number, count=len(fixes), fix=fix)
        parts.append(message.encode())
        for name in fix.files:
            parts += _difference(name.encode(), earlier[name], draft.read(name))
        parts.append(b"\n")
    return b"".join(parts)


def _difference(name: bytes, old: bytes, new: bytes) -> Iterator[bytes]:
    yield b"diff --git a/%s b/%s\n" % (name, name)
    for line in difflib.diff_bytes(
        difflib.unified_diff,
        old.splitlines(keepends=True),
        new.splitlines(keepends=True),
        b"a/" + name,
        b"b/" + name,
    ):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
