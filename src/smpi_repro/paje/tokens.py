"""Cut a block of text into fields with array operations, never one event at a time.

A CSV reader builds a string for every field, which alone takes longer than a whole check may.
Here a field is two offsets, and only the distinct texts of a column that is wanted become values.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_WIDEST = 128  # bytes compared as machine words; a column with wider fields is compared as strings
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Column:
    """One field of many rows: row `i` holds `texts[codes[i]]`."""

    texts: NDArray[Any]
    first_rows: Ints  # where each text first occurs
    codes: Ints

    def strings(self) -> list[str]:
        return _decoded(self.texts)

    def at(self, rows: Ints) -> list[str]:
        return _decoded(self.texts[self.codes[rows]])

    def numbers(self) -> Floats:
        """Every row's number, NaN where the text is none."""
        texts = self.texts.tolist()
        try:
            values = np.fromiter(map(float, texts), np.float64, len(texts))
        except ValueError:
            values = np.array([number_or_nan(text) for text in texts])
        return values[self.codes]


def _decoded(texts: NDArray[Any]) -> list[str]:
    return [text.decode(errors="replace") for text in texts.tolist()]


def number_or_nan(text: str | bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


class Tokens:
    """The fields of a block of whole lines. Line `i` has `count[i]` of them, from number `first[i]` on."""

    def __init__(self, block: bytes) -> None:
        self._block = block + bytes(_WIDEST + 8)
        data = np.frombuffer(block, np.uint8)
        blank = data <= ord(" ")
        if b'"' in block:
            blank &= ~_inside_quotes(data, blank)
        ends = np.flatnonzero(blank)
        starts = np.empty_like(ends)
        starts[0] = 0
        np.add(ends[:-1], 1, out=starts[1:])
        after_line = np.flatnonzero(data.take(ends) == ord("\n")) + 1
        if blank[0] or (blank[1:] & blank[:-1]).any():
            real = ends > starts
            starts, ends = starts[real], ends[real]
            after_line = np.cumsum(real, dtype=np.int64).take(after_line - 1)
        self.first: Ints = np.concatenate(([0], after_line[:-1]))
        self.count: Ints = after_line - self.first
        if b"#" in block or b"%" in block:
            self._drop_comments_and_header(data[starts], after_line)
        if b'"' in block:
            quoted = (data[starts] == ord('"')) & (data[ends - 1] == ord('"')) & (ends - starts > 1)
            starts, ends = starts + quoted, ends - quoted
        self._starts, self._ends = starts, ends

    def _drop_comments_and_header(self, initials: NDArray[np.uint8], after_line: Ints) -> None:
        marks = np.flatnonzero((initials == ord("#")) | (initials == ord("%")))
        lines = np.searchsorted(after_line, marks, side="right")
        position: Ints = marks - self.first[lines]
        cuts = (initials[marks] == ord("#")) | (position == 0)
        np.minimum.at(self.count, lines[cuts], position[cuts])

    def line(self, index: int) -> list[str]:
        fields = slice(self.first[index], self.first[index] + self.count[index])
        spans = zip(self._starts[fields].tolist(), self._ends[fields].tolist(), strict=True)
        return [self._block[start:end].decode(errors="replace") for start, end in spans]

    def column(self, fields: Ints) -> Column:
        if not len(fields):
            return Column(np.empty(0, "S8"), fields, fields)
        starts = self._starts.take(fields)
        lengths = self._ends.take(fields) - starts
        width = int(lengths.max())
        if width > _WIDEST:
            texts = [self._block[start : start + n] for start, n in zip(starts, lengths, strict=True)]
            return distinct(np.array(texts, object))
        word_at = np.ndarray(len(self._block) - 7, "<u8", self._block, strides=(1,))
        words = [
            word_at[offset:][starts] & _FIRST_BYTES.take(lengths - offset if offset else lengths, mode="clip")
            for offset in range(0, max(width, 1), 8)
        ]
        return _distinct_words(words)


def distinct(texts: NDArray[Any]) -> Column:
    """Code an array of byte strings."""
    if texts.dtype == object or not len(texts):
        return Column(*np.unique(texts, return_index=True, return_inverse=True))
    return _distinct_words(list(texts.view("<u8").reshape(len(texts), -1).T))


def _distinct_words(words: list[NDArray[np.uint64]]) -> Column:
    chosen, codes = group_rows(words)
    texts = np.stack([word.take(chosen) for word in words], axis=1)
    return Column(texts.view(f"S{8 * len(words)}")[:, 0], chosen, codes)


def group_rows(columns: list[NDArray[np.uint64]]) -> tuple[Ints, Ints]:
    """The first row of each kind, and the kind of every row: `np.unique` by hashing, without its sort."""
    size = len(columns[0])
    rows = np.arange(size)
    hashes = columns[0] * _MIXER
    for column in columns[1:]:
        hashes = ((hashes >> np.uint64(29)) ^ hashes ^ column) * _MIXER
    bits = max(size.bit_length(), 8)
    slots = (hashes >> np.uint64(64 - bits)).view(np.int64)
    table = np.empty(1 << bits, np.int64)
    table[slots[::-1]] = rows[::-1]
    twin = table.take(slots)
    collided = columns[0].take(twin) != columns[0]
    for column in columns[1:]:
        collided |= column.take(twin) != column
    if collided.any():
        # Every slot's winner is settled, so this ends. The mixing sends the others to new slots.
        others = np.flatnonzero(collided)
        chosen, codes = group_rows([column.take(others) * _MIXER for column in columns])
        twin[others] = others.take(chosen).take(codes)
    chosen = np.flatnonzero(twin == rows)
    rows[chosen] = np.arange(len(chosen))
    return chosen, rows.take(twin)


def _inside_quotes(data: NDArray[np.uint8], blank: Mask) -> Mask:
    """A string opens at the start of a field and closes on the same line; other quotes are plain text."""
    quotes = np.flatnonzero(data == ord('"'))
    line = np.searchsorted(np.flatnonzero(data == ord("\n")), quotes)
    even = (np.arange(len(quotes)) - np.searchsorted(line, line)) % 2 == 0
    opens = np.flatnonzero(even[:-1] & (line[1:] == line[:-1]) & blank[quotes[:-1] - 1])
    steps = np.zeros(len(data), np.int8)
    steps[quotes[opens]] = 1
    steps[quotes[opens + 1]] = -1
    return np.cumsum(steps, dtype=np.int8).view(np.bool_)
