"""A trace's bytes in blocks of whole lines, from a file or standard input, gzipped or not."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import cast

import numpy as np

from smpi_repro.base.errors import refusal
from smpi_repro.base.otf2 import ANCHOR_SIGNATURE, how_to_import, refuse_otf2

BLOCK_SIZE = 2 << 20  # small enough for its arrays to stay in the processor's cache
LONGEST_LINE = 1 << 20
_GZIP = b"\x1f\x8b"


def _packed(what: str, command: str) -> str:
    return f"the file is {what}, which is not read; pipe it through `{command}`, and give `-`"


# By how such a file begins, once any gzip is undone.
_UNREAD_FORMATS = {
    ANCHOR_SIGNATURE: how_to_import(Path("traces.otf2")),
    rb"PK\x03\x04": _packed("a zip archive", "funzip"),
    rb"7z\xbc\xaf": "the file is a 7z archive, which is not read; use `7z x`",
    rb".{257}ustar *\x00": "the file is a tar archive, which is not read; use `tar -xf`",
    rb"\x28\xb5\x2f\xfd": _packed("compressed with zstd", "zstd -dc"),
    rb"\xfd7zXZ": _packed("compressed with xz", "xz -dc"),
    rb"\x5d\x00\x00": _packed("compressed with lzma", "lzma -dc"),
    rb"BZh\d": _packed("compressed with bzip2", "bzip2 -dc"),
    rb"\x04\x22\x4d\x18": _packed("compressed with lz4", "lz4 -dc"),
    rb"\x1f\x9d": _packed("compressed with compress", "gzip -dc"),
    _GZIP: _packed("gzipped twice", "gzip -dc"),
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "the file is UTF-32 text; save it as UTF-8",
    rb"\xff\xfe|\xfe\xff|\0?([^\0]\0){4}": "the file is UTF-16 text; save it as UTF-8",
    rb"[^\n]*\r%": "its lines end in CR alone; convert them with `tr '\\r' '\\n'`",
}

# Told the share of the file that has been read.
OnProgress = Callable[[float], None]


class Source:
    def __init__(self, path: str | Path, on_progress: OnProgress | None = None) -> None:
        self.name = "<stdin>" if path == "-" else str(path)
        self.lines = 0
        self.unfinished_line = b""  # what follows the last newline
        self.broken_off = False  # the compressed stream has no end
        self._path, self._on_progress = path, on_progress

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """Each block, with the number of its first line."""
        if self._path != "-":
            refuse_otf2(Path(self._path))
        for number, chunk in enumerate(self._chunks()):
            if number == 0:
                self._require_plain_text(chunk)
            end_of_lines = chunk.rfind(b"\n") + 1
            if end_of_lines:
                block = b"".join([self.unfinished_line, memoryview(chunk)[:end_of_lines]])
                self.unfinished_line = b""
                if not self.lines:
                    block = block.removeprefix(codecs.BOM_UTF8)
                yield self.lines + 1, block
                self.lines += _count_lines(block)
            self.unfinished_line += chunk[end_of_lines:]
            if len(self.unfinished_line) > LONGEST_LINE:
                message = "the line is over 1 MiB; is this a Paje trace?"
                raise refusal(self.name, self.lines + 1, message)

    def _require_plain_text(self, beginning: bytes) -> None:
        for signature, message in _UNREAD_FORMATS.items():
            if re.match(signature, beginning, re.DOTALL):
                raise refusal(self.name, None, message)

    def _chunks(self) -> Iterator[bytes]:
        try:
            with ExitStack() as stack:
                if self._path == "-":
                    raw = cast(io.BufferedReader, sys.stdin.buffer)
                else:
                    raw = stack.enter_context(Path(self._path).open("rb"))
                size = os.fstat(raw.fileno()).st_size if raw.seekable() else 0
                stream: io.BufferedIOBase = raw
                # A pipe may so far hold only the first byte.
                if raw.peek(2)[:2] in (_GZIP, _GZIP[:1]):
                    stream = stack.enter_context(gzip.GzipFile(fileobj=raw))
                while chunk := self._read(stream):
                    yield chunk
                    if size and self._on_progress:
                        self._on_progress(raw.tell() / size)
        except (gzip.BadGzipFile, zlib.error) as error:
            message = f"damaged gzip data ({error}); compress it again"
            raise refusal(self.name, None, message) from None
        except OSError as error:
            message = f"{error.strerror}; give the path of a Paje trace"
            raise refusal(self.name, None, message) from None

    def _read(self, stream: io.BufferedIOBase) -> bytes:
        # In pieces, because a plain `read` throws away what it has when a gzip stream breaks off.
        pieces, missing = [], BLOCK_SIZE
        try:
            while missing and not self.broken_off and (piece := stream.read1(missing)):
                pieces.append(piece)
                missing -= len(piece)
        except EOFError:
            self.broken_off = True
        return b"".join(pieces)


def _count_lines(block: bytes) -> int:
    # Several times quicker than `bytes.count`.
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
