"""The page of `explain`: what holds a run back, and then the run itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smpi_repro.analysis.explain.anatomy import Anatomy, Waiting
from smpi_repro.analysis.explain.calls import Calls
from smpi_repro.analysis.explain.critical_path import PARTS
from smpi_repro.analysis.explain.efficiency import EFFICIENCIES
from smpi_repro.analysis.explain.explanation import Explanation
from smpi_repro.analysis.explain.scaling import Size, scaling_of
from smpi_repro.analysis.explain.what_if import WHAT_IFS
from smpi_repro.analysis.timeline import Spans, timeline_of_log
from smpi_repro.base.units import rounded
from smpi_repro.paje.grouping import runs, stable_order
from smpi_repro.report import explanation as wording
from smpi_repro.report.page.charts import Charts, charts_of
from smpi_repro.report.page.curves import busiest_loads
from smpi_repro.report.page.lanes import Route
from smpi_repro.report.page.packing import Data
from smpi_repro.report.page.rendering import render
from smpi_repro.report.private import paths_of
from smpi_repro.report.usage import percent, usage_table
from smpi_repro.report.wording import Table
from smpi_repro.search.explain import Explained
from smpi_repro.simgrid.activity import NONE
from smpi_repro.version import __version__

_MOST_WAITS, _MOST_RESOURCES = 10, 10
_MEANINGS = {
    "parallel": "the ranks' time that goes to computing; the product of the others",
    "load_balance": "the mean time in computation, over the greatest",
    "serialisation": "that greatest, over the run's time on an ideal network",
    "transfer": "the time on an ideal network, over the real time",
}


class Bar(NamedTuple):
    label: str
    share: float  # of the full length
    figures: Sequence[str]
    meaning: str = ""


class _Drawn(NamedTuple):
    run: Explanation
    title: str
    charts: Charts
    usage: Table


@dataclass
class ExplanationPage:
    """Of several runs, the one with the most ranks is drawn."""

    _paths: list[str] = field(default_factory=list)
    _drawn: _Drawn | None = None

    def add(self, explained: Explained) -> None:
        """While the files of its replay last."""
        run, seen = explained
        self._paths += [
            run.case,
            *map(str, paths_of(seen.asked)),
            *map(str, paths_of(seen.evidence)),
        ]
        if self._drawn and self._drawn.run.ranks > run.ranks:
            return
        timeline = timeline_of_log(seen.evidence.activity, seen.evidence.case)
        usage = replace(seen.usage, remark=None)  # the top of the page has that
        charts = charts_of(timeline, busiest_loads(usage), usage, route=_route(run.anatomy))
        title = seen.asked.case.manifest.title or run.case
        self._drawn = _Drawn(run, title, charts, usage_table(usage, _MOST_RESOURCES))

    def html(self, added: Sequence[Explanation], failed: Sequence[Path] = ()) -> bytes:
        """`failed` are the cases that were asked for too, and have no figures."""
        assert self._drawn, "no run was added"
        run, title, charts, usage = self._drawn
        sizes = scaling_of(added) if len(added) > 1 else []
        if sizes:
            charts.data["scaling"] = _scaling_plots(sizes)
        waitings = run.anatomy.waitings(_MOST_WAITS)
        return render(
            "explanation.html",
            charts,
            [*self._paths, *failed],
            failed=list(map(str, failed)),
            title=f"How {len(sizes)} runs scale" if sizes else title,
            scaling=wording.scaling_table(sizes) if sizes else None,
            runs=[_summary(size.run) for size in sizes],
            run=_summary(run),
            path=wording.path_table(run),
            waits=wording.waits_table(run, _MOST_WAITS),
            longest_waits=[_span_of(waiting, run.anatomy.calls) for waiting in waitings],
            usage=usage,
            version=__version__,
        )


def _summary(run: Explanation) -> dict[str, object]:
    whole, table = run.simulated_time, wording.what_if_table(run)
    longest = max(whole, *run.times.values(), 0) or 1
    what_ifs = [Bar("as it is", whole / longest, [rounded(whole, "s"), ""])] + [
        Bar(change, run.times.get(what_if, 0) / longest, figures)
        for what_if, (change, *figures) in zip(WHAT_IFS, table.rows, strict=True)
    ]
    return {
        "case": run.case,
        "sentence": run.sentence,
        "heading": wording.heading(run),
        "what_ifs": what_ifs,
        "efficiencies": [
            Bar(wording.efficiency_label(name), share or 0, [percent(share)], _MEANINGS[name])
            for name, share in run.efficiency.items()
        ],
        "parts": [
            Bar(
                part,
                seconds / (whole or 1),
                [rounded(seconds, "s"), percent(seconds / (whole or 1))],
            )
            for part, seconds in run.critical_path.items()
        ],
        "notes": wording.notes_on_the_figures(run),
    }


def _span_of(waiting: Waiting, calls: Calls) -> tuple[float, float, list[int]]:
    """Its longest call lasts until the next. After a rank's trace there is one more slot."""
    call = waiting.call
    slot = int(((calls.rank == call.rank) & (calls.line == call.line)).argmax())
    return float(calls.start[slot]), float(calls.start[slot + 1]), [call.rank, waiting.culprit.rank]


def _route(anatomy: Anatomy) -> Route | None:
    """A message belongs to the rank that waits for it, and is drawn from the one that was late."""
    path = anatomy.path
    if not len(path):
        return None
    lane, transfer = anatomy.calls.rank[path["call"]].astype(np.int64), path["transfer"]
    # The segments of one message, such as its latency and its transfer, make one straight line.
    firsts, lasts = runs((np.diff(transfer) != 0) | (transfer[1:] == NONE))
    first, last = (np.repeat(it, lasts - firsts + 1) for it in (firsts, lasts))
    comes_across = (transfer != NONE) & (np.append(NONE, lane)[first] != lane)
    away = np.where(comes_across, anatomy.peers - lane, 0)
    leaves, arrives = path["start"][first], path["end"][last]
    start_away, end_away = (
        away * (arrives - path[edge]) / (arrives - leaves) for edge in ("start", "end")
    )
    order = stable_order(lane)
    path = path[order]
    spans = Spans(lane[order], path["start"], path["end"], path["part"].astype(np.int64), PARTS)
    return Route(spans, start_away[order], end_away[order])


def _scaling_plots(sizes: Sequence[Size]) -> list[Data]:
    """In the order of the template's headings."""
    all_runs = [size.run for size in sizes]

    def line(name: str, values: Sequence[float | None], *, is_ideal: bool = False) -> Data:
        return {"name": name, "values": list(values), "isIdeal": is_ideal}

    ideal = [run.ranks / all_runs[0].ranks for run in all_runs]
    lines_by_unit = {
        "s": [line("time", [run.simulated_time for run in all_runs])],
        "times": [
            line("speed-up", [size.speed_up for size in sizes]),
            line("ideal, for the same work", ideal, is_ideal=True),
        ],
        "%": [
            line(wording.efficiency_label(name), [run.efficiency[name] for run in all_runs])
            for name in EFFICIENCIES
        ],
    }
    shared = {"cases": [run.case for run in all_runs], "ranks": [run.ranks for run in all_runs]}
    return [{**shared, "unit": unit, "lines": lines} for unit, lines in lines_by_unit.items()]
