"""Ways to make a case smaller that keep it valid. Each yields its candidates, boldest first, unbuilt."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

from smpi_repro.case.editing import Draft
from smpi_repro.mpi.actions import PER_RANK, Action, integer, number
from smpi_repro.search.reduce.units import Position, units

Item = TypeVar("Item")
Candidates = Iterator[Callable[[], Draft]]

_SIZES = ("flops", "seconds", "count", "recv_count")


def chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """All the items, then halves, quarters and so on, each from the end."""
    size = len(items)
    while size:
        yield from (items[max(stop - size, 0) : stop] for stop in range(len(items), 0, -size))
        size = 0 if size == 1 else (size + 1) // 2


def _without(draft: Draft, dropped: Sequence[Sequence[Position]]) -> Draft:
    gone = {position for unit in dropped for position in unit}
    traces = (
        tuple(action for index, action in enumerate(actions) if (rank, index) not in gone)
        for rank, actions in enumerate(draft.traces)
    )
    return replace(draft, traces=tuple(traces))


def cut_suffix(draft: Draft) -> Candidates:
    """Short prefixes first: they are the quickest to replay, and the most gain."""
    ordered, kept = units(draft.traces), 1
    while kept < len(ordered):
        yield partial(_without, draft, ordered[kept:])
        kept *= 2


def drop_actions(draft: Draft) -> Candidates:
    """Phases, down to single messages, collectives and computations."""
    for chunk in chunks(units(draft.traces)):
        yield partial(_without, draft, chunk)


def drop_ranks(draft: Draft) -> Candidates:
    for chunk in chunks(range(len(draft.hosts))):
        if len(chunk) < len(draft.hosts):
            yield partial(_without_ranks, draft, set(chunk))


def _without_ranks(draft: Draft, dropped: set[int]) -> Draft:
    """Their messages go with them. Collectives stay, among the ranks that are left."""
    ranks = len(draft.hosts)
    kept = [rank for rank in range(ranks) if rank not in dropped]
    renumbered = {old: new for new, old in enumerate(kept)}

    @cache
    def rewritten(action: Action) -> Action | None:
        fields = action.fields(ranks)
        if any(integer(fields, name, -1) in dropped for name in ("src", "dst")):
            return None
        for name, values in fields.items():
            if name in ("src", "dst", "root") and integer(fields, name) >= 0:
                fields[name] = (str(renumbered.get(integer(fields, name), 0)),)
            elif name in PER_RANK:
                fields[name] = tuple(values[rank] for rank in kept)
        return action.with_fields(fields)

    traces = tuple(tuple(filter(None, map(rewritten, draft.traces[rank]))) for rank in kept)
    return replace(draft, hosts=tuple(draft.hosts[rank] for rank in kept), traces=traces)


def drop_options(draft: Draft) -> Candidates:
    for chunk in chunks(list(draft.config)):
        yield partial(
            replace,
            draft,
            config={name: value for name, value in draft.config.items() if name not in chunk},
        )


def rounded(text: str, digits: int) -> str:
    """As short as that many significant digits can be written."""
    mantissa, _, exponent = f"{number(text):.{digits - 1}e}".partition("e")
    return min(
        text,
        f"{float(mantissa):g}e{int(exponent)}",
        f"{float(f'{mantissa}e{exponent}'):g}",
        key=len,
    )


def round_numbers(draft: Draft) -> Candidates:
    """A number changes everywhere at once, so that sends still fit their receives."""
    ranks = len(draft.hosts)
    distinct = dict.fromkeys(action for actions in draft.traces for action in actions)
    texts = dict.fromkeys(
        each[0]
        for action in distinct
        for name, each in action.fields(ranks).items()
        if name in _SIZES
    )
    for digits in (1, 2):
        for chunk in chunks([text for text in texts if rounded(text, digits) != text]):
            yield partial(_with_numbers, draft, {text: rounded(text, digits) for text in chunk})


def _with_numbers(draft: Draft, shorter: dict[str, str]) -> Draft:
    @cache
    def rewritten(action: Action) -> Action:
        fields = action.fields(len(draft.hosts))
        changed = {
            name: (shorter.get(fields[name][0], fields[name][0]),)
            for name in _SIZES
            if name in fields
        }
        return action.with_fields(fields | changed)

    return replace(draft, traces=tuple(tuple(map(rewritten, actions)) for actions in draft.traces))
