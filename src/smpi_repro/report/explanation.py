"""An explanation as tables or JSON."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from smpi_repro.analysis.explain.anatomy import Portion, Waiting
from smpi_repro.analysis.explain.calls import Call
from smpi_repro.analysis.explain.critical_path import PARTS, Part
from smpi_repro.analysis.explain.efficiency import EFFICIENCIES
from smpi_repro.analysis.explain.explanation import Explanation
from smpi_repro.analysis.explain.scaling import Size, scaling_of
from smpi_repro.analysis.explain.what_if import WHAT_IFS
from smpi_repro.base.errors import counted, listed
from smpi_repro.base.units import rounded
from smpi_repro.report.json_report import json_document
from smpi_repro.report.usage import UNKNOWN, percent
from smpi_repro.report.wording import Table, on_the_recording, shortened, under

_LONGEST_NAME, _LONGEST_NARROW_NAME = 28, 18
_ABOVE_ALL = 1.0005  # a share that shows as over 100%
_SAME_WORK = 0.1  # of the smallest run's flops


def heading(run: Explanation) -> str:
    ranks, time = counted(run.ranks, "rank"), rounded(run.simulated_time, "s")
    return f"{run.case}: {ranks} over {time}, SimGrid {run.simgrid}{under(run.model)}"


def what_if_table(run: Explanation) -> Table:
    rows = []
    for what_if in WHAT_IFS:
        if (time := run.times.get(what_if)) is None:
            rows.append([what_if.change, UNKNOWN, UNKNOWN])
        else:
            saving = round(_share(run.simulated_time - time, run), 3) + 0.0  # never "-0%"
            rows.append([what_if.change, rounded(time, "s"), percent(saving)])
    changes_by_reason = defaultdict(list)
    for what_if, reason in run.withheld.items():
        changes_by_reason[reason].append(what_if.change)
    notes = [
        f"Unknown for {'any of these' if len(changes) == len(rows) else listed(changes, 3)}: {why}"
        for why, changes in changes_by_reason.items()
    ]
    return Table(["what if", "time", "saves"], rows, notes)


def path_table(run: Explanation, *, is_narrow: bool = False) -> Table:
    """Each part, with the rank, the call and the resource that have most of it."""
    anatomy, rows = run.anatomy, []
    losses = {
        name: UNKNOWN if lost is None else rounded(lost, "s")
        for name, lost in run.lost_to_sharing.items()
    }
    for part, name in zip(Part, PARTS, strict=True):
        seconds = run.critical_path[name]
        leaders = [
            _leader(portions, part, seconds, is_narrow)
            for portions in (anatomy.by_rank, anatomy.by_call, anatomy.by_resource)
        ]
        time, share = rounded(seconds, "s"), percent(_share(seconds, run))
        rows.append([name, time, share, losses.get(name, ""), *leaders])
    headings = ["critical path", "time", "share", "lost to sharing", "top rank", "call", "resource"]
    if is_narrow:
        headings[0], headings[3] = "path", "sharing"
    return Table(headings, rows, anatomy.notes)


def _leader(portions: Sequence[Portion], part: Part, seconds: float, is_narrow: bool) -> str:
    leader = max(portions, key=lambda portion: portion.parts[part], default=None)
    if leader is None or not leader.parts[part]:
        return ""
    name = str(next(iter(leader.owner.values())))
    if is_narrow:
        return shortened(name, _LONGEST_NARROW_NAME)
    return f"{shortened(name, _LONGEST_NAME)} ({leader.parts[part] / seconds:.0%})"


def on_the_efficiency(run: Explanation) -> str:
    if not run.anatomy.work.any():
        return "No rank computes, so the parallel efficiency is 0%."
    parallel, *factors = (percent(run.efficiency[name]) for name in EFFICIENCIES)
    named = zip(map(efficiency_label, EFFICIENCIES[1:]), factors, strict=True)
    return f"Parallel efficiency {parallel}: {', '.join(map(' '.join, named))}."


def efficiency_label(name: str) -> str:
    return name.replace("_", " ")


def waits_table(run: Explanation, most: int, *, is_narrow: bool = False) -> Table:
    """The pairs of ranks that wait longest."""
    anatomy = run.anatomy
    if not len(anatomy.waits):
        return Table((), (), ["No rank waits for another to arrive."])

    def place(call: Call) -> str:
        """A rank has one trace, so its line is enough."""
        if is_narrow:
            return f"{call.rank}: {call.name}:{call.line}"
        return f"{call.rank}: {call.name}, {posixpath.relpath(call.file, run.case)}:{call.line}"

    rows = [
        [kind, place(call), place(culprit), f"{calls:,}", rounded(time, "s")]
        for kind, time, calls, call, culprit in anatomy.waitings(most)
    ]
    blame = np.bincount(anatomy.calls.rank[anatomy.waits["culprit"]], anatomy.waits["time"])
    note = (
        f"Ranks wait for {percent(_share(blame.sum() / run.ranks, run))} of the run on average, "
        f"and {blame.max() / blame.sum():.0%} of that is for rank {blame.argmax()}."
    )
    headings = ["wait", "of rank (its longest)", "for rank", "calls", "time"]
    if is_narrow:
        headings[1] = "of rank: call:line"
    return Table(headings, rows, [note], left=3)


def scaling_table(sizes: Sequence[Size], *, is_narrow: bool = False) -> Table:
    names = [size.run.case for size in sizes]
    labels = list(map(efficiency_label, EFFICIENCIES))
    if is_narrow:
        names, labels = without_their_folder(names), ["parallel", "balance", "serial.", "transfer"]
    rows = [
        [
            name,
            f"{run.ranks:,}",
            rounded(run.simulated_time, "s"),
            *(UNKNOWN if ratio is None else f"{ratio:.2f}" for ratio in (speed_up, work)),
            *(percent(run.efficiency[name]) for name in EFFICIENCIES),
        ]
        for name, (run, speed_up, work) in zip(names, sizes, strict=True)
    ]
    return Table(["case", "ranks", "time", "speed-up", "work", *labels], rows, _unlike(sizes))


def without_their_folder(names: Sequence[str]) -> list[str]:
    """Of "runs/is/8" and "runs/ft/8", "is/8" and "ft/8"."""
    folder = posixpath.commonprefix(list(names)).rpartition("/")[0]
    return [name.removeprefix(f"{folder}/") if folder else name for name in names]


def _unlike(sizes: Sequence[Size]) -> list[str]:
    """What, besides the number of ranks, the speed-up is due to."""
    notes, flops = [], [size.run.flops for size in sizes if size.run.flops is not None]
    if any(abs(other - flops[0]) > _SAME_WORK * flops[0] for other in flops):
        notes.append("The runs do unequal work, so speed-up is only the ratio of their times.")
    if len(models := sorted({size.run.model or UNKNOWN for size in sizes})) > 1:
        notes.append(
            f"The runs are under unlike models, {listed(models, 3)}, so their times do not "
            "compare; choose one, as with --cfg host/model:default."
        )
    return notes


def notes_on(run: Explanation) -> list[str]:
    """How far its figures can be trusted."""
    notes = [*filter(None, [run.remark]), *on_the_recording(run.approximations)]
    if any((share or 0) > _ABOVE_ALL for share in run.efficiency.values()):
        notes.append("An efficiency passes 100%, as work falls at other times on an ideal network.")
    return notes


def notes_on_the_figures(run: Explanation) -> list[str]:
    """Where the what-ifs and the efficiencies stand with no text of their own."""
    no_work = [] if run.anatomy.work.any() else [on_the_efficiency(run)]
    return [*what_if_table(run).notes, *no_work, *notes_on(run)]


def _share(seconds: float, run: Explanation) -> float:
    return seconds / run.simulated_time if run.simulated_time else 0


def to_json(runs: Sequence[Explanation]) -> str:
    scaling = [
        {
            "case": run.case,
            "ranks": run.ranks,
            "simulated_time": run.simulated_time,
            "speed_up": speed_up,
            "work": work,
            **run.efficiency,
        }
        for run, speed_up, work in scaling_of(runs)
    ]
    several = {"scaling": scaling} if len(runs) > 1 else {}
    return json_document(results=list(map(_record, runs)), **several)


def _record(run: Explanation) -> dict[str, object]:
    anatomy = run.anatomy
    portions = {
        "by_rank": anatomy.by_rank,
        "by_call": anatomy.by_call,
        "by_resource": anatomy.by_resource,
    }
    return {
        "case": run.case,
        "simgrid": run.simgrid,
        "model": run.model,
        "ranks": run.ranks,
        "simulated_time": run.simulated_time,
        "sentence": run.sentence,
        "what_if": run.what_if,
        "ideal_time": run.ideal_time,
        "withheld": {what_if.name: reason for what_if, reason in run.withheld.items()},
        "efficiency": run.efficiency,
        "critical_path": run.critical_path,
        "lost_to_sharing": run.lost_to_sharing,
        **{key: [{**it.owner, **it.figures} for it in own] for key, own in portions.items()},
        "waits": list(map(_of_a_waiting, anatomy.waitings())),
        "timing": run.timing,
        "approximations": run.approximations,
        "notes": [*anatomy.notes, *filter(None, [run.remark])],
    }


def _of_a_waiting(waiting: Waiting) -> dict[str, object]:
    call, culprit = waiting.call, waiting.culprit
    return {
        "kind": waiting.kind,
        "rank": call.rank,
        "culprit": culprit.rank,
        "time": waiting.time,
        "calls": waiting.calls,
        "call": call.name,
        "file": call.file,
        "line": call.line,
        "culprit_call": culprit.name,
        "culprit_file": culprit.file,
        "culprit_line": culprit.line,
    }
