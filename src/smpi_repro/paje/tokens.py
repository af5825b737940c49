"""Cut a block of text into fields with array operations, never one event at a time.

A CSV reader builds a string for every field, which alone takes longer than a whole check may.
Here a field is two offsets, and only the distinct texts of a column that is wanted become values.
"""

from __future__ import annotations

import re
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
        return _decoded(self.texts.tolist())

    def at(self, rows: Ints) -> list[str]:
        return _decoded(self.texts[self.codes[rows]].tolist())

    def numbers(self) -> Floats:
        """Every row's number, NaN where the text is none."""
        values = _fixed_point(self.texts)
        if values is None:
            texts = self.texts.tolist()
            try:
                values = np.fromiter(map(float, texts), np.float64, len(texts))
            except ValueError:
                values = np.array([number_or_nan(text) for text in texts])
        return values.take(self.codes)


def _fixed_point(texts: NDArray[Any]) -> Floats | None:
    """For many numbers that are all laid out alike, as the times of one block usually are.

    Up to 15 digits make an exact integer, so one division rounds just as `float` does.
    """
    layout = len(texts) > 100 and re.fullmatch(rb"(\d+)\.(\d+)", texts[0])
    if not layout or texts.dtype == object or len(layout[0]) > 16:
        return None
    point, length = len(layout[1]), len(layout[0])
    characters = np.ascontiguousarray(texts.view(np.uint8).reshape(len(texts), -1).T)
    digits = np.delete(characters[:length], point, axis=0) - np.uint8(ord("0"))
    if digits.max() > 9 or characters[length:].any() or (characters[point] != ord(".")).any():
        return None
    whole = np.zeros(len(texts))
    for digit in digits:
        whole *= 10
        whole += digit
    return whole / float(10 ** len(layout[2]))


def _decoded(texts: list[bytes]) -> list[str]:
    return [text.decode(errors="replace") for text in texts]


def number_or_nan(text: str | bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


class Tokens:
    """The fields of a block of whole lines. Line `i` has `count[i]` of them, from number `first[i]` on."""

    def __init__(self, block: bytes) -> None:
        self._block = b"".join([b"\n", block, bytes(_WIDEST + 8)])
        data = np.frombuffer(self._block, np.uint8, len(block) + 1)
        blank = data <= ord(" ")
        if b'"' in block:
            blank &= ~_inside_quotes(data, blank)
        blanks = np.flatnonzero(blank)
        befores, ends = blanks[:-1], blanks[1:]  # the blanks around each field
        after_line = np.flatnonzero(data.take(ends) == ord("\n")) + 1
        if (blank[1:] & blank[:-1]).any():
            real = ends > befores + 1
            befores, ends = befores[real], ends[real]
            after_line = np.cumsum(real, dtype=np.int64).take(after_line - 1)
        self.first: Ints = np.concatenate(([0], after_line[:-1]))
        self.count: Ints = after_line - self.first
        if b"#" in block or b"%" in block:
            self._drop_comments_and_header(data[befores + 1], after_line)
        if b'"' in block:
            quoted = (
                (data[befores + 1] == ord('"'))
                & (data[ends - 1] == ord('"'))
                & (ends - befores > 2)
            )
            befores, ends = befores + quoted, ends - quoted
        self._befores, self._ends = befores, ends

    def _drop_comments_and_header(self, initials: NDArray[np.uint8], after_line: Ints) -> None:
        marks = np.flatnonzero((initials == ord("#")) | (initials == ord("%")))
        lines = np.searchsorted(after_line, marks, side="right")
        position: Ints = marks - self.first[lines]
        cuts = (initials[marks] == ord("#")) | (position == 0)
        np.minimum.at(self.count, lines[cuts], position[cuts])

    def line(self, index: int) -> list[str]:
        return _decoded(self._bytes(self.first[index] + np.arange(self.count[index])))

    def column(self, fields: Ints) -> Column:
        if not len(fields):
            return Column(np.empty(0, "S8"), fields, fields)
        words = self._words(fields)
        return _distinct_words(words) if words else distinct(np.array(self._bytes(fields), object))

    def pairs(self, left: Ints, right: Ints) -> tuple[list[str], list[str], Ints, Ints]:
        """Two columns coded as one: each distinct pair's two texts and first row, and every row's pair."""
        words = [
            self._words(each) or [self.column(each).codes.view(np.uint64)] for each in (left, right)
        ]
        columns = words[0] + words[1]
        if len(columns) == 2 and all(each.max() < 1 << 32 for each in columns):
            columns = [columns[0] | columns[1] << np.uint64(32)]
        first_rows, codes = group_rows(columns)
        return (
            _decoded(self._bytes(left[first_rows])),
            _decoded(self._bytes(right[first_rows])),
            first_rows,
            codes,
        )

    def _bytes(self, fields: Ints) -> list[bytes]:
        spans = zip((self._befores[fields] + 1).tolist(), self._ends[fields].tolist(), strict=True)
        return [self._block[start:end] for start, end in spans]

    def _words(self, fields: Ints) -> list[NDArray[np.uint64]]:
        """The fields as columns of machine words, padded with zeros. Empty if a field is too wide."""
        befores = self._befores.take(fields)
        lengths = self._ends.take(fields)
        lengths -= befores
        lengths -= 1
        shortest, width = int(lengths.min()), int(lengths.max())
        if width > _WIDEST:
            return []
        words = []
        for offset, word in zip(
            range(0, _WIDEST, 8), self._raw_words(befores, width), strict=False
        ):
            if shortest < offset + 8:
                word = word & _FIRST_BYTES.take(
                    (width if shortest == width else lengths) - offset, mode="clip"
                )
            words.append(np.ascontiguousarray(word))
        return words

    def _raw_words(self, befores: Ints, width: int) -> list[NDArray[np.uint64]]:
        """An unaligned read costs as much as six reads of a byte, whatever its width."""
        if width <= 2:
            data = np.frombuffer(self._block, np.uint8)
            return [
                np.stack([data[1:].take(befores), data[2:].take(befores)], 1)
                .view("<u2")[:, 0]
                .astype(np.uint64)
            ]
        size = -(-width // 8) * 8
        spans = np.ndarray(len(self._block) - size, f"V{size}", self._block, offset=1, strides=(1,))
        return list(spans[befores].view("<u8").reshape(len(befores), -1).T)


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
    if size > 1000 and len(columns) == 1 and columns[0].max() < 1 << 16:
        return _group_small(columns[0].view(np.int64))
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


def _group_small(keys: Ints) -> tuple[Ints, Ints]:
    """Keys of two bytes, such as event numbers, index a table directly."""
    table = np.full(1 << 16, -1)
    table[keys[::-1]] = np.arange(len(keys) - 1, -1, -1)
    first_rows = np.sort(table[table >= 0])
    table[keys[first_rows]] = np.arange(len(first_rows))
    return first_rows, table.take(keys)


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
