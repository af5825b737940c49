"""Cut a block of text into fields with array operations, never one event at a time.

A CSV reader builds a string for every field, which alone takes longer than a whole check may.
Here a field is two offsets, and only the distinct texts of a column that is wanted become values.
Texts are compared eight bytes at a time, as machine words.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smpi_repro.base.numbers import number
from smpi_repro.base.records import record
from smpi_repro.paje.grouping import Words, group_rows

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

_WIDEST = 128  # bytes compared as machine words; a column with wider fields is compared as strings
# Item n is the mask that keeps the first n bytes of a word.
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_EXACT_DIGITS = 15  # an integer of this many is exact as a float
_NEWLINE, _SPACE, _QUOTE, _HASH, _PERCENT, _POINT, _ZERO = b'\n "#%.0'


@record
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
            try:  # Python's own reading is far quicker, and differs only by taking 1_000
                values = np.fromiter(map(float, texts), np.float64, len(texts))
            except ValueError:
                values = np.array([number(text) for text in _decoded(texts)])
        return values.take(self.codes)


def distinct(texts: NDArray[Any]) -> Column:
    """An array of byte strings as a column."""
    if texts.dtype == object or not len(texts):
        return Column(*np.unique(texts, return_index=True, return_inverse=True))
    return _column_of_words(_as_words(texts))


class Tokens:
    """The fields of a block of whole lines, numbered from 0 through the block.

    Line `i` has `count[i]` of them, from number `first[i]` on.
    """

    def __init__(self, block: bytes) -> None:
        # The newline puts a blank before the first field. The zeros let us read past the last.
        self._block = b"".join([b"\n", block, bytes(_WIDEST + 8)])
        data = np.frombuffer(self._block, np.uint8, len(block) + 1)
        has_quotes = b'"' in block
        is_blank = data <= _SPACE
        if has_quotes:
            is_blank &= ~_inside_quotes(data, is_blank)

        # A field lies between two blanks, and ends its line if the second is a newline.
        blanks = np.flatnonzero(is_blank)
        befores, afters = blanks[:-1], blanks[1:]
        next_lines_first = np.flatnonzero(data.take(afters) == _NEWLINE) + 1

        # Two blanks in a row have no field between them: drop those, and number the rest anew.
        if (is_blank[1:] & is_blank[:-1]).any():
            is_field = afters > befores + 1
            befores, afters = befores[is_field], afters[is_field]
            next_lines_first = np.cumsum(is_field, dtype=np.int64).take(next_lines_first - 1)

        self.first: Ints = np.concatenate(([0], next_lines_first[:-1]))
        self.count: Ints = next_lines_first - self.first
        if b"#" in block or b"%" in block:
            self._drop_comments_and_header(data[befores + 1], next_lines_first)

        # Leave a string's quotes out of its field.
        if has_quotes:
            starts_with_quote = data[befores + 1] == _QUOTE
            ends_with_quote = data[afters - 1] == _QUOTE
            is_string = starts_with_quote & ends_with_quote & (afters - befores > 2)
            befores, afters = befores + is_string, afters - is_string
        self._befores, self._afters = befores, afters

    def _drop_comments_and_header(self, initials: Bytes, next_lines_first: Ints) -> None:
        """End each line at its first field that starts with #. One that starts with % has none."""
        marked = np.flatnonzero((initials == _HASH) | (initials == _PERCENT))
        lines = np.searchsorted(next_lines_first, marked, side="right")
        position: Ints = marked - self.first[lines]
        ends_line = (initials[marked] == _HASH) | (position == 0)
        np.minimum.at(self.count, lines[ends_line], position[ends_line])

    def lines(self, indices: Ints) -> Iterator[list[str]]:
        """The fields of some lines, as strings."""
        # List the numbers of all their fields end to end, fetch those, and cut the list up again.
        counts = self.count[indices]
        bounds = np.concatenate(([0], np.cumsum(counts)))
        fields = np.arange(bounds[-1]) + np.repeat(self.first[indices] - bounds[:-1], counts)
        texts = self.strings(fields)
        return (texts[start:stop] for start, stop in pairwise(bounds.tolist()))

    def strings(self, fields: Ints) -> list[str]:
        return _decoded(self._bytes(fields))

    def column(self, fields: Ints) -> Column:
        if not len(fields):
            return Column(np.empty(0, "S8"), fields, fields)
        if words := self._words(fields):
            return _column_of_words(words)
        return distinct(np.array(self._bytes(fields), object))

    def group_pairs(self, left: Ints, right: Ints) -> tuple[Ints, Ints]:
        """The first row of each distinct pair of texts, and the pair of every row."""
        columns = []
        for fields in (left, right):
            columns += self._words(fields) or [self.column(fields).codes.view(np.uint64)]
        # Two texts of up to four bytes fit in one word, which is quicker to group.
        if len(columns) == 2 and all(column.max() < 1 << 32 for column in columns):
            columns = [columns[0] | columns[1] << np.uint64(32)]
        return group_rows(columns)

    def _bytes(self, fields: Ints) -> list[bytes]:
        starts, stops = (self._befores[fields] + 1).tolist(), self._afters[fields].tolist()
        return [self._block[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def _words(self, fields: Ints) -> list[Words]:
        """The fields as columns of machine words, padded with zeros. Empty if one is too wide."""
        befores = self._befores.take(fields)
        lengths = self._afters.take(fields)
        lengths -= befores
        lengths -= 1
        shortest, longest = int(lengths.min()), int(lengths.max())
        if longest > _WIDEST:
            return []
        words = []
        for index, word in enumerate(self._raw_words(befores, longest)):
            # Where a field ends within this word, zero the bytes that follow it.
            offset = 8 * index
            if shortest < offset + 8:
                bytes_left = longest - offset if shortest == longest else lengths - offset
                word = word & _FIRST_BYTES.take(bytes_left, mode="clip")
            words.append(np.ascontiguousarray(word))
        return words

    def _raw_words(self, befores: Ints, width: int) -> list[Words]:
        """At least `width` bytes from the start of each field, wherever it ends."""
        if width <= 2:
            # An unaligned read costs as much as six reads of a byte, so read the two bytes apart.
            data = np.frombuffer(self._block, np.uint8)
            two_bytes = np.stack([data[1:].take(befores), data[2:].take(befores)], axis=1)
            return [two_bytes.view("<u2")[:, 0].astype(np.uint64)]
        # See the block as overlapping windows of whole words, one after each byte.
        size = (width + 7) // 8 * 8
        count = len(self._block) - size
        windows = np.ndarray(count, f"V{size}", self._block, offset=1, strides=(1,))
        return _as_words(windows[befores])


def _as_words(texts: NDArray[Any]) -> list[Words]:
    """Bytes 0 to 7 of every text, then bytes 8 to 15, and so on."""
    return list(texts.view("<u8").reshape(len(texts), -1).T)


def _column_of_words(words: list[Words]) -> Column:
    first_rows, codes = group_rows(words)
    # Put the words of each distinct text side by side again, and see them as one string.
    side_by_side = np.stack([word.take(first_rows) for word in words], axis=1)
    return Column(side_by_side.view(f"S{8 * len(words)}")[:, 0], first_rows, codes)


def _inside_quotes(data: Bytes, is_blank: Mask) -> Mask:
    """A string opens at the start of a field and closes on its line. Other quotes are text."""
    quotes = np.flatnonzero(data == _QUOTE)
    line = np.searchsorted(np.flatnonzero(data == _NEWLINE), quotes)

    # A line's first, third, fifth... quote may open a string, which the next one closes.
    turn_on_line = np.arange(len(quotes)) - np.searchsorted(line, line)
    may_open = turn_on_line[:-1] % 2 == 0
    is_closed = line[1:] == line[:-1]
    starts_field = is_blank[quotes[:-1] - 1]
    opening = np.flatnonzero(may_open & is_closed & starts_field)

    # Step up at each opening quote and down at each closing one: the running sum is 1 inside.
    steps = np.zeros(len(data), np.int8)
    steps[quotes[opening]] = 1
    steps[quotes[opening + 1]] = -1
    return np.cumsum(steps, dtype=np.int8).view(np.bool_)


def _fixed_point(texts: NDArray[Any]) -> Floats | None:
    """Read many numbers that are all laid out alike, as the times of one block usually are."""
    if len(texts) <= 100 or texts.dtype == object:
        return None
    layout = re.fullmatch(rb"(\d+)\.(\d+)", texts[0])
    if not layout or len(layout[0]) > _EXACT_DIGITS + 1:
        return None
    point, decimals, length = len(layout[1]), len(layout[2]), len(layout[0])

    # Row n holds the n-th character of every text. All must fit the layout of the first.
    characters = np.ascontiguousarray(texts.view(np.uint8).reshape(len(texts), -1).T)
    digits = np.delete(characters[:length], point, axis=0) - np.uint8(_ZERO)
    if digits.max() > 9 or characters[length:].any() or (characters[point] != _POINT).any():
        return None

    # The digits make an exact integer, so the one division rounds just as `float` does.
    integers = np.zeros(len(texts))
    for digit in digits:
        integers *= 10
        integers += digit
    return integers / float(10**decimals)


def _decoded(texts: list[bytes]) -> list[str]:
    """No field holds a line break."""
    return b"\n".join(texts).decode(errors="replace").split("\n") if texts else []
