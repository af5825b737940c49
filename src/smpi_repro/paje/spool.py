"""Events regrouped by series, in bounded memory.

An event may be stamped anywhere in the past, so no series is known before the file ends. Events are
sorted by series in runs, and all but the last run wait in a temporary file.
"""

from __future__ import annotations

import os
import tempfile
import weakref
from collections import defaultdict
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

RUN_LENGTH = 1 << 17  # events: few enough to be sorted in the processor's cache
EVENTS_PER_SERIES = 128  # in a run, so that a trace with very many series is not cut into crumbs

Columns = list[NDArray[Any]]


class Spool:
    def __init__(self) -> None:
        self._waiting: list[Columns] = []
        self._length = 0
        self._file: IO[bytes] | None = None
        self._types: list[np.dtype[Any]] = []
        self._on_disk: dict[int, list[tuple[list[int], int, int]]] = defaultdict(list)
        self._in_memory: dict[int, Columns] = {}

    def add(self, series: NDArray[np.int32], columns: Columns) -> None:
        if self._length >= max(RUN_LENGTH, EVENTS_PER_SERIES * len(self._on_disk)):
            self._spill()
        self._waiting.append([series, *columns])
        self._length += len(series)

    def finish(self) -> None:
        if self._waiting:
            columns, spans = self._sorted_run()
            self._in_memory = {
                series: [each[start:stop] for each in columns] for series, start, stop in spans
            }

    def __getitem__(self, series: int) -> Columns:
        """A series' columns, in the order of the file."""
        pieces = [self._load(*piece) for piece in self._on_disk.get(series, ())]
        if series in self._in_memory:
            pieces.append(self._in_memory[series])
        return (
            pieces[0]
            if len(pieces) == 1
            else [np.concatenate(each) for each in zip(*pieces, strict=True)]
        )

    def _sorted_run(self) -> tuple[Columns, list[tuple[int, int, int]]]:
        series, *columns = (np.concatenate(parts) for parts in zip(*self._waiting, strict=True))
        self._waiting, self._length = [], 0
        counts = np.bincount(series)
        # NumPy sorts the narrowest integers by radix, in linear time.
        order = np.argsort(series.astype(np.min_scalar_type(len(counts))), kind="stable")
        present, stops = np.flatnonzero(counts), np.cumsum(counts)
        spans = zip(
            present.tolist(),
            (stops - counts)[present].tolist(),
            stops[present].tolist(),
            strict=True,
        )
        return [column.take(order) for column in columns], list(spans)

    def _spill(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the spool
            weakref.finalize(self, self._file.close)
        columns, spans = self._sorted_run()
        self._types, offsets = [column.dtype for column in columns], []
        for column in columns:
            offsets.append(self._file.tell())
            self._file.write(column.data)
        self._file.flush()
        for series, start, stop in spans:
            self._on_disk[series].append((offsets, start, stop))

    def _load(self, offsets: list[int], start: int, stop: int) -> Columns:
        assert self._file
        descriptor = self._file.fileno()
        return [
            np.frombuffer(
                os.pread(descriptor, (stop - start) * each.itemsize, at + start * each.itemsize),
                each,
            )
            for each, at in zip(self._types, offsets, strict=True)
        ]
