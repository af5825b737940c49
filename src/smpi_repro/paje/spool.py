"""Events regrouped by series, in bounded memory.

An event may be stamped anywhere in the past, so no series is known before the file ends. Events
are sorted by series in batches, and all but the last batch wait in a temporary file.
"""

from __future__ import annotations

import os
import tempfile
import weakref
from collections import defaultdict
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from smpi_repro.base.processes import check_not_stopped
from smpi_repro.paje.grouping import ranges, stable_order
from smpi_repro.paje.tokens import Ints

RUN_LENGTH = 1 << 17  # events in a batch: few enough to be sorted in the processor's cache
EVENTS_PER_SERIES = 128  # in a batch, so that a trace with very many series is not cut into crumbs

Columns = list[NDArray[Any]]
# Where each column of a batch starts in the file, and a series' rows in that batch.
_Piece = tuple[list[int], slice]


class Spool:
    def __init__(self) -> None:
        self._waiting: list[Columns] = []
        self._length = 0
        self._file: IO[bytes] | None = None
        self._dtypes: list[np.dtype[Any]] = []
        self._on_disk: dict[int, list[_Piece]] = defaultdict(list)
        self._last_batch: Columns = []
        self._series_count = 0
        # For each series: how many rows it has in all, and which ones in the last batch.
        self.sizes: Ints = np.zeros(0, np.int64)
        self._last_firsts = self._last_sizes = self.sizes

    def add(self, series: NDArray[np.int32], columns: Columns) -> None:
        """`series` says to which series each row belongs."""
        check_not_stopped()
        if self._length >= max(RUN_LENGTH, EVENTS_PER_SERIES * self._series_count):
            self._spill()
        self._waiting.append([series, *columns])
        self._length += len(series)
        self._series_count = max(self._series_count, int(series.max()) + 1)

    def finish(self) -> None:
        if self._waiting:
            self._last_batch, self._last_firsts, self._last_sizes = self._sorted_batch()

    def gather(self, series: Ints) -> Columns:
        """The columns of these series, one after another, each in the order of the file."""
        check_not_stopped()  # every loop over resources or ranks comes by here
        if len(series) > 1 and not self._on_disk:
            rows = ranges(self._last_firsts[series], self._last_sizes[series])
            return [column.take(rows) for column in self._last_batch]
        pieces = [piece for one in series.tolist() for piece in self._pieces(one)]
        return pieces[0] if len(pieces) == 1 else _joined(pieces)

    def _pieces(self, series: int) -> list[Columns]:
        pieces = [self._load(*piece) for piece in self._on_disk.get(series, ())]
        first, size = self._last_firsts[series], self._last_sizes[series]
        if size:
            pieces.append([column[first : first + size] for column in self._last_batch])
        return pieces

    def _sorted_batch(self) -> tuple[Columns, Ints, Ints]:
        """All that waits, sorted by series. Then each series' first row, and its number of rows."""
        series, *columns = _joined(self._waiting)
        self._waiting, self._length = [], 0
        order = stable_order(series)
        sizes = np.bincount(series, minlength=self._series_count)
        self.sizes = sizes + np.pad(self.sizes, (0, len(sizes) - len(self.sizes)))
        return [column.take(order) for column in columns], np.cumsum(sizes) - sizes, sizes

    def _spill(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the spool
            weakref.finalize(self, self._file.close)
        columns, firsts, sizes = self._sorted_batch()
        self._dtypes = [column.dtype for column in columns]
        offsets = []
        for column in columns:
            offsets.append(self._file.tell())
            self._file.write(column.data)
        self._file.flush()
        for series, (first, size) in enumerate(zip(firsts.tolist(), sizes.tolist(), strict=True)):
            if size:
                self._on_disk[series].append((offsets, slice(first, first + size)))

    def _load(self, offsets: list[int], rows: slice) -> Columns:
        assert self._file
        descriptor, columns = self._file.fileno(), []
        for dtype, offset in zip(self._dtypes, offsets, strict=True):
            size = (rows.stop - rows.start) * dtype.itemsize
            # pread moves no file position, so several threads may load at once.
            content = os.pread(descriptor, size, offset + rows.start * dtype.itemsize)
            columns.append(np.frombuffer(content, dtype))
        return columns


def _joined(pieces: list[Columns]) -> Columns:
    return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]
