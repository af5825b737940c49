"""Ways to make the traces and options of a case smaller, while keeping it valid.

A pass yields its candidates boldest first. Each is a function that builds a draft, since many are
skipped unbuilt.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

from smpi_repro.base.numbers import number
from smpi_repro.case.draft import Draft
from smpi_repro.mpi.actions import PER_RANK, Action, integer
from smpi_repro.search.reduce.units import Unit, units

Item = TypeVar("Item")
Candidates = Iterator[Callable[[], Draft]]
Pass = Callable[[Draft], Candidates]

_AMOUNTS = ("flops", "seconds", "count", "recv_count")


def chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """All the items, then halves, quarters and so on, each from the end.

    >>> list(chunks("abcd"))
    ['abcd', 'cd', 'ab', 'd', 'c', 'b', 'a']
    """
    size = len(items)
    while size:
        for stop in range(len(items), 0, -size):
            yield items[max(stop - size, 0) : stop]
        if size == 1:
            return
        size = (size + 1) // 2


def cut_suffix(draft: Draft) -> Candidates:
    """Keep the first unit, then the first 2, 4 and so on: short cases are quick to replay."""
    ordered = units(draft.traces)
    kept = 1
    while kept < len(ordered):
        yield partial(_without_units, draft, ordered[kept:])
        kept *= 2


def drop_actions(draft: Draft) -> Candidates:
    """Drop whole phases, down to single messages, collectives and computations."""
    for chunk in chunks(units(draft.traces)):
        yield partial(_without_units, draft, chunk)


def _without_units(draft: Draft, dropped: Sequence[Unit]) -> Draft:
    gone = {position for unit in dropped for position in unit}
    traces = (
        tuple(action for index, action in enumerate(actions) if (rank, index) not in gone)
        for rank, actions in enumerate(draft.traces)
    )
    return replace(draft, traces=tuple(traces))


def drop_ranks(draft: Draft) -> Candidates:
    """Drop ranks with their messages. Collectives stay, among the ranks that are left.

    Without rank 0 of three, `send 2 0 8` becomes `send 1 0 8`, and `recv 0 0 8` goes.
    """
    ranks = range(len(draft.hosts))
    for chunk in chunks(ranks):
        if len(chunk) < len(ranks):
            yield partial(_without_ranks, draft, set(chunk))


def _without_ranks(draft: Draft, dropped: Collection[int]) -> Draft:
    ranks = len(draft.hosts)
    kept = [rank for rank in range(ranks) if rank not in dropped]
    new_number = {old: new for new, old in enumerate(kept)}

    @cache
    def renumbered(action: Action) -> Action | None:
        fields = action.fields(ranks)
        for name in ("src", "dst", "root"):
            rank = integer(fields, name, default=-1)
            if rank < 0:  # not given, MPI_ANY_SOURCE or MPI_PROC_NULL
                continue
            if rank in dropped and name != "root":
                return None
            fields[name] = (str(new_number.get(rank, 0)),)  # rank 0 stands in for a dropped root
        for name in PER_RANK.intersection(fields):
            fields[name] = tuple(fields[name][rank] for rank in kept)
        return action.with_fields(fields)

    hosts = tuple(draft.hosts[rank] for rank in kept)
    traces = tuple(tuple(filter(None, map(renumbered, draft.traces[rank]))) for rank in kept)
    return replace(draft, hosts=hosts, traces=traces)


def drop_options(draft: Draft) -> Candidates:
    for chunk in chunks(list(draft.config)):
        config = {name: value for name, value in draft.config.items() if name not in chunk}
        yield partial(replace, draft, config=config)


def shortened(text: str, digits: int) -> str:
    """The shortest way to write a number with that many significant digits.

    >>> shortened("123456", 1), shortened("123456", 2), shortened("0.0261", 1), shortened("17", 1)
    ('1e5', '1.2e5', '3e-2', '17')
    """
    scientific = f"{number(text):.{digits - 1}e}"
    mantissa, _, exponent = scientific.partition("e")
    with_exponent = f"{float(mantissa):g}e{int(exponent)}"
    plain = f"{float(scientific):g}"
    return min(text, with_exponent, plain, key=len)


def round_numbers(draft: Draft) -> Candidates:
    """Round work and sizes. A number changes everywhere at once, so that messages still fit."""
    distinct = dict.fromkeys(action for actions in draft.traces for action in actions)
    amounts = dict.fromkeys(
        words[0]
        for action in distinct
        for name, words in action.fields(len(draft.hosts)).items()
        if name in _AMOUNTS
    )
    for digits in (1, 2):
        too_long = [amount for amount in amounts if shortened(amount, digits) != amount]
        for chunk in chunks(too_long):
            shorter = {amount: shortened(amount, digits) for amount in chunk}
            yield partial(_with_amounts, draft, shorter)


def _with_amounts(draft: Draft, shorter: Mapping[str, str]) -> Draft:
    @cache
    def shortened(action: Action) -> Action:
        fields = action.fields(len(draft.hosts))
        for name in _AMOUNTS:
            if name in fields and fields[name][0] in shorter:
                fields[name] = (shorter[fields[name][0]],)
        return action.with_fields(fields)

    return replace(draft, traces=tuple(tuple(map(shortened, actions)) for actions in draft.traces))
