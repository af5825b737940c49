"""The one sentence. It advises only what a replay has shown to help."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from smpi_repro.analysis.explain.anatomy import Anatomy
from smpi_repro.analysis.explain.critical_path import Part
from smpi_repro.analysis.explain.what_if import IDEAL, UPGRADES, WhatIf
from smpi_repro.paje.tokens import Mask
from smpi_repro.simgrid.activity import ACTION_NAMES, NONE

_WORTH_HAVING = 0.05  # of the run's time
_NEARLY_AS_GOOD = 0.75  # of the best saving
_LARGE_SHARE, _MOST = 1 / 3, 1 / 2
_UNEVEN = 1.25  # times the mean work
_NEARLY_ALL = 0.98
_SUBJECTS = {Part.COMPUTE: "Computation", Part.TRANSFER: "Bandwidth", Part.LATENCY: "Latency"}
_REMEDIES = {
    Part.COMPUTE: "hosts twice as fast",
    Part.TRANSFER: "doubling it",
    Part.LATENCY: "halving it",
}
_ON_THE_PATH = {Part.COMPUTE: "computation", Part.TRANSFER: "transfer", Part.LATENCY: "latency"}


def sentence(anatomy: Anatomy, time: float, times: Mapping[WhatIf, float]) -> str:
    if not time:
        return "This run takes no time."
    # Rounded, so that two savings are not told apart by the bytes of an envelope.
    saved = {what_if: round(1 - other / time, 5) for what_if, other in times.items()}
    savings = {part: saved[it] for part, it in UPGRADES.items() if it in saved}
    saving = max(savings.values(), default=0)
    kinds, pauses = _kinds_of_time(anatomy), _share(anatomy, _are_pauses(anatomy))
    longest = max(kinds, key=kinds.__getitem__)
    of_the_path = f"{kinds[longest]:.0%} of the critical path is {longest}"

    # An upgrade that was not replayed may be the best. It would halve its part of the path.
    untried = [_share(anatomy, _may_gain(anatomy, part)) for part in UPGRADES.keys() - savings]
    if not savings or max(untried, default=0) / 2 > max(saving, _WORTH_HAVING):
        return f"{of_the_path}, but no replay could be made to tell what would help most."

    best, *others = sorted(savings, key=lambda part: -savings[part])
    if pauses > _MOST:
        return f"Pauses hold this run back: {of_the_path}; {_despite_pauses(saved, best)}."
    if saving < _WORTH_HAVING:
        opening = f"No single upgrade would save {_WORTH_HAVING:.0%}"
        return f"{opening}, though {of_the_path}: something else then takes as long."
    advice = f"{_SUBJECTS[best]} holds this run back: {_REMEDIES[best]} would save {saving:.0%}"
    if others and savings[others[0]] >= max(_NEARLY_AS_GOOD * saving, _WORTH_HAVING):
        return f"{advice}, and {UPGRADES[others[0]].change} {savings[others[0]]:.0%}."
    reason = _reason(anatomy, best)
    return f"{advice}; {reason}." if reason else f"{advice}."


def _share(anatomy: Anatomy, segments: Mask) -> float:
    """Of the critical path."""
    return float(anatomy.seconds[segments].sum() / anatomy.seconds.sum())


def _are_unsplit(anatomy: Anatomy) -> Mask:
    """Messages that count as `OTHER`, though they are latency and transfer."""
    found: Mask = (anatomy.path["transfer"] != NONE) & (not anatomy.splits_messages)
    return found


def _are_pauses(anatomy: Anatomy) -> Mask:
    found: Mask = (anatomy.path["part"] == Part.OTHER) & ~_are_unsplit(anatomy)
    return found


def _kinds_of_time(anatomy: Anatomy) -> dict[str, float]:
    """The critical path's shares, by their wording."""
    path, pauses = anatomy.path, _are_pauses(anatomy)
    kinds = {name: _share(anatomy, path["part"] == part) for part, name in _ON_THE_PATH.items()}
    kinds["messages"] = _share(anatomy, _are_unsplit(anatomy))
    if pauses.any():
        by_name = np.bincount(anatomy.calls.name[path["call"][pauses]], anatomy.seconds[pauses])
        name = ACTION_NAMES[by_name.argmax()]
        what = "sleep" if name == "sleep" else f"SMPI's overhead in {name} calls"
        is_alone = by_name.max() >= _NEARLY_ALL * by_name.sum()
        kinds[what if is_alone else f"{what}, and the like"] = _share(anatomy, pauses)
    return kinds


def _may_gain(anatomy: Anatomy, part: Part) -> Mask:
    """The segments that the upgrade for this part could shorten."""
    found: Mask = anatomy.path["part"] == part
    if part is not Part.COMPUTE:
        found |= _are_unsplit(anatomy)
    if part is Part.LATENCY:
        found |= anatomy.fills_the_window
    return found


def _despite_pauses(saved: Mapping[WhatIf, float], best: Part) -> str:
    """The ideal network has no overheads either."""
    for what_if in (UPGRADES[best], IDEAL):
        if saved.get(what_if, 0) >= _WORTH_HAVING:
            return f"{what_if.change} would save {saved[what_if]:.0%}"
    return f"no single upgrade would save {_WORTH_HAVING:.0%}"


def _reason(anatomy: Anatomy, part: Part) -> str | None:
    """A fact that points to a remedy in the program, its placement or its options."""
    if part is Part.LATENCY:
        share = _share(anatomy, anatomy.fills_the_window)
        if share > _LARGE_SHARE * _share(anatomy, _may_gain(anatomy, part)):
            return f"the TCP window (network/TCP-gamma) limits {share:.0%} of the critical path"
        return None
    seconds, shared = anatomy.seconds_in(part), anatomy.shared_in(part) or 0
    if shared > _LARGE_SHARE * seconds:
        who = "ranks share cores" if part is Part.COMPUTE else "messages share links"
        return f"{who}, which costs {shared / anatomy.seconds.sum():.0%} of the critical path"
    return _on_the_work(anatomy) if part is Part.COMPUTE else None


def _on_the_work(anatomy: Anatomy) -> str | None:
    """Ranks are blamed for their work only if it is that which the critical path is made of."""
    work, path = anatomy.work, anatomy.path
    computes = path["part"] == Part.COMPUTE
    ranks = anatomy.calls.rank[path["call"][computes]]
    on_the_path = np.bincount(ranks, anatomy.seconds[computes], len(work))
    whole = on_the_path.sum()
    if not whole:
        return None
    busiest = np.flatnonzero(work >= _NEARLY_ALL * work.max())
    uneven, in_turns = work.max() / work.mean(), whole / work.max()
    are_to_blame = uneven > _UNEVEN and on_the_path[busiest].sum() > _MOST * whole
    if are_to_blame and uneven >= in_turns:
        one, count = f"rank {busiest[on_the_path[busiest].argmax()]}", len(busiest)
        who = f"{one} computes" if count == 1 else f"{count:,} ranks, such as {one}, compute"
        return f"{who} {uneven:.1f} times as long as the average rank"
    if whole > _UNEVEN * work[on_the_path > 0].max():
        return "ranks take turns to compute, and wait for one another"
    return None
