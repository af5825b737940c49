"""Group and sort the rows of a table, more quickly than NumPy's general functions do."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]  # one column of the table
Indices = NDArray[np.int64]

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it keeps unequal words unequal
_SMALL_KEYS = 1 << 16


def stable_order(keys: NDArray[Any]) -> Indices:
    """A stable `argsort` of small integers from 0 up."""
    # NumPy sorts the narrowest integers by radix, in linear time.
    narrowest = np.min_scalar_type(int(keys.max(initial=0)))
    return np.argsort(keys.astype(narrowest), kind="stable")


def runs(is_break: NDArray[np.bool_]) -> tuple[Indices, Indices]:
    """The first and the last row of each run, given whether one ends between each two rows."""
    breaks = np.flatnonzero(is_break)
    return np.concatenate(([0], breaks + 1)), np.concatenate((breaks, [len(is_break)]))


def ranges(firsts: Indices, lengths: Indices) -> Indices:
    """Laid end to end: from 5 for 2 and from 1 for 3 are [5, 6, 1, 2, 3]."""
    offsets: Indices = np.repeat(firsts - (np.cumsum(lengths) - lengths), lengths)
    return offsets + np.arange(len(offsets))


def group_rows(columns: list[Words]) -> tuple[Indices, Indices]:
    """The first row of each group of equal rows, and the group of every row.

    For the one column [7, 3, 7, 9], they are [0, 1, 3] and [0, 1, 0, 2].
    This is `np.unique` by hashing, without the cost of its sort.
    """
    size = len(columns[0])
    if size > 1000 and len(columns) == 1 and columns[0].max() < _SMALL_KEYS:
        return _group_small(columns[0].view(np.int64))

    # Write each row's number in its slot of a hash table. Going backwards leaves the first there.
    rows = np.arange(size)
    bits = max(size.bit_length(), 8)
    slots = _hash(columns, bits)
    table = np.empty(1 << bits, np.int64)
    table[slots[::-1]] = rows[::-1]
    leader = table.take(slots)

    # A row that differs from its slot's leader has collided. Such rows are grouped among
    # themselves, mixed so as to fall in new slots. Leaders never collide, so this ends.
    collided = columns[0].take(leader) != columns[0]
    for column in columns[1:]:
        collided |= column.take(leader) != column
    if collided.any():
        others = np.flatnonzero(collided)
        first_others, groups = group_rows([column.take(others) * _MIXER for column in columns])
        leader[others] = others.take(first_others).take(groups)

    # Number the leaders from 0, and give every row its leader's number.
    first_rows = np.flatnonzero(leader == rows)
    group_of_leader = np.empty_like(rows)
    group_of_leader[first_rows] = np.arange(len(first_rows))
    return first_rows, group_of_leader.take(leader)


def _hash(columns: list[Words], bits: int) -> Indices:
    hashes = columns[0] * _MIXER
    for column in columns[1:]:
        hashes = ((hashes >> np.uint64(29)) ^ hashes ^ column) * _MIXER
    # The top bits of a product are the best mixed.
    return (hashes >> np.uint64(64 - bits)).view(np.int64)


def _group_small(keys: Indices) -> tuple[Indices, Indices]:
    """Keys of two bytes, such as event numbers, index a table directly."""
    # First the table gives each key's first row, and then its group.
    table = np.full(_SMALL_KEYS, -1)
    table[keys[::-1]] = np.arange(len(keys) - 1, -1, -1)
    first_rows = np.sort(table[table >= 0])
    table[keys[first_rows]] = np.arange(len(first_rows))
    return first_rows, table.take(keys)
