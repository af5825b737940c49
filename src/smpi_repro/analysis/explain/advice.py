"""The one sentence. It advises only what a replay has shown to help."""

from __future__ import annotations

from collections.abc import Mapping

from smpi_repro.analysis.explain.anatomy import Anatomy
from smpi_repro.analysis.explain.critical_path import Part
from smpi_repro.analysis.explain.what_if import UPGRADES, WhatIf

_WORTH_HAVING = 0.05  # of the run's time
_NEARLY_AS_GOOD = 0.75  # of the best saving
_LARGE_SHARE = 1 / 3
_UNEVEN = 1.25  # times the mean work
_SUBJECTS = {Part.COMPUTE: "Computation", Part.TRANSFER: "Bandwidth", Part.LATENCY: "Latency"}
_REMEDIES = {
    Part.COMPUTE: "hosts twice as fast",
    Part.TRANSFER: "doubling it",
    Part.LATENCY: "halving it",
}
_ON_THE_PATH = {
    Part.COMPUTE: "computation",
    Part.TRANSFER: "transfer",
    Part.LATENCY: "latency",
    Part.OTHER: "neither computation, transfer nor latency",
}


def sentence(anatomy: Anatomy, time: float, times: Mapping[WhatIf, float]) -> str:
    if not time:
        return "This run takes no time."
    shares = {part: anatomy.seconds_in(part) / time for part in Part}
    savings = {part: 1 - times[it] / time for part, it in UPGRADES.items() if it in times}
    saving = max(savings.values(), default=0)
    longest = max(shares, key=shares.__getitem__)
    of_the_path = f"{shares[longest]:.0%} of the critical path is {_ON_THE_PATH[longest]}"

    # An upgrade that was not replayed may be the best. It would halve its part of the path.
    untried = [part for part in UPGRADES if part not in savings]
    if not savings or any(shares[part] / 2 > max(saving, _WORTH_HAVING) for part in untried):
        return f"{of_the_path}, but no replay could be made to tell what would help most."
    if saving < _WORTH_HAVING:
        return _no_upgrade_helps(anatomy, longest, of_the_path)

    best, *others = sorted(savings, key=lambda part: -savings[part])
    advice = f"{_SUBJECTS[best]} holds this run back: {_REMEDIES[best]} would save {saving:.0%}"
    if others and savings[others[0]] >= _NEARLY_AS_GOOD * saving:
        return f"{advice}, and {UPGRADES[others[0]].change} {savings[others[0]]:.0%}."
    return f"{advice}{_reason(anatomy, best)}."


def _no_upgrade_helps(anatomy: Anatomy, longest: Part, of_the_path: str) -> str:
    opening = f"No single upgrade would save {_WORTH_HAVING:.0%}"
    if longest is not Part.OTHER:
        return f"{opening}, though {of_the_path}: something else then takes as long."
    call = max(anatomy.by_call, key=lambda portion: portion.parts[Part.OTHER])
    return f"{opening}: {of_the_path}, most of all in its {call.owner['call']} calls."


def _reason(anatomy: Anatomy, part: Part) -> str:
    """A fact that points to a remedy in the program or its placement, if there is one."""
    seconds, shared = anatomy.seconds_in(part), anatomy.shared_in(part) or 0
    if shared > _LARGE_SHARE * seconds:
        who = "ranks share cores" if part is Part.COMPUTE else "messages share links"
        return f"; {who}, which costs {shared / anatomy.seconds.sum():.0%} of the critical path"
    work = anatomy.work
    if part is Part.COMPUTE and work.max() > _UNEVEN * work.mean():
        ratio = work.max() / work.mean()
        return f"; rank {work.argmax()} computes {ratio:.1f} times as long as the average rank"
    return ""
