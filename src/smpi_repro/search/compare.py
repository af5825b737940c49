"""Replay cases under several settings, and tell what changes from one to another."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from smpi_repro.analysis.figures import Figures
from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.base.records import record
from smpi_repro.case import options
from smpi_repro.judge.request import Request
from smpi_repro.judge.result import Result
from smpi_repro.search.executor import Pool
from smpi_repro.search.suite import tasks_for

_OF_THE_CLOCK = 1e-9  # both in seconds and relative: what rounding alone moves a time by
_OF_THE_LOG = 1e-6


@record
class Setting:
    simgrid: str | None
    platform: Path | None  # in place of the case's
    options: tuple[tuple[str, str], ...]

    def added_to(self, request: Request) -> Request:
        options = {**request.options, **dict(self.options)}
        return replace(request, platform=self.platform, options=options)


@record
class Row:
    setting: Setting
    result: Result
    figures: Figures

    @property
    def simulated_time(self) -> float | None:
        logged, exact = self.result.simulated_time, self.figures.exact_time
        return logged if logged is None or exact is None else exact


@record
class Change:
    invariant: str
    before: str  # a status
    after: str


@record
class Balance:
    """What the second of two builds does to the first one's cases. A case may be in several."""

    fixed: Sequence[str]
    broke: Sequence[str]
    changed_time: Sequence[str]
    not_compared: Sequence[str]  # skipped or invalid on a build


def _varied_options(items: Iterable[str], fixed: Mapping[str, str]) -> dict[str, list[str]]:
    """From `KEY:A,B`. A key that is given twice takes the values of both."""
    varied: dict[str, list[str]] = defaultdict(list)
    for item in items:
        name, _, listed = item.partition(":")
        values = [value.strip() for value in listed.split(",")]
        if not all(values):
            raise SmpiReproError(
                f"--vary {excerpt(item)}: write KEY:A,B, such as host/model:ptask_L07,default"
            )
        if name in fixed:
            raise SmpiReproError(f"{name} is given to both --cfg and --vary; keep one")
        for value in values:
            if fault := options.fault(name, value):
                raise SmpiReproError(f"--vary: {fault}")
        varied[name] += values
    return {name: list(dict.fromkeys(values)) for name, values in varied.items()}


def all_settings(
    simgrids: Sequence[str | None], platforms: Sequence[Path], vary: Iterable[str], request: Request
) -> list[Setting]:
    """Every combination, with the builds next to each other."""
    varied = _varied_options(vary, request.options)
    choices = [[(name, value) for value in values] for name, values in varied.items()]
    each_platform: list[Path | None] = list(dict.fromkeys(platforms)) or [None]
    settings = [
        Setting(simgrid, platform, chosen)
        for platform in each_platform
        for chosen in product(*choices)
        for simgrid in simgrids
    ]
    if len(settings) < 2:
        raise SmpiReproError(
            "there is nothing to compare; give --simgrid or --platform twice, or --vary KEY:A,B"
        )
    return settings


def replay_all(
    cases: Sequence[Path], settings: Sequence[Setting], request: Request, pool: Pool
) -> Iterator[Row]:
    """Case by case, and within a case in the order of `settings`."""
    tasks = (
        task
        for path, setting in product(cases, settings)
        for task in tasks_for(path, [setting.simgrid], setting.added_to(request), with_figures=True)
    )
    for answer, setting in zip(pool.perform(tasks), [*settings] * len(cases), strict=True):
        yield Row(setting, answer.result, answer.figures)


def by_case(rows: Iterable[Row]) -> dict[str, list[Row]]:
    grouped: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        grouped[row.result.case].append(row)
    return grouped


def with_changes(rows: Iterable[Row]) -> Iterator[tuple[Row, list[Change]]]:
    """Against the first build with the same setting or, on that build, the case's first row."""
    for own in by_case(rows).values():
        row_of = {row.setting: row for row in own}
        for row in own:
            on_first_build = row_of[replace(row.setting, simgrid=own[0].setting.simgrid)]
            yield row, changes(own[0] if on_first_build is row else on_first_build, row)


def changes(before: Row, after: Row) -> list[Change]:
    """Among the invariants that both were held to."""
    first, second = before.result.invariants, after.result.invariants
    return [
        Change(name, first[name].status, second[name].status)
        for name in first
        if name in second and first[name].status != second[name].status
    ]


def balance(rows: Sequence[Row]) -> Balance | None:
    """None unless there are exactly two builds.

    Only `holds` against `violated` counts. A crash that is cured can bare a violation that was
    `unchecked` behind it, and the cure did not break that.
    """
    if len({row.setting.simgrid for row in rows}) != 2:
        return None
    fixed, broke, changed_time, not_compared = [], [], [], []
    for case, own in by_case(rows).items():
        all_pairs = list(zip(own[::2], own[1::2], strict=True))
        pairs = [pair for pair in all_pairs if all(row.result.outcome for row in pair)]
        turns = {(change.before, change.after) for pair in pairs for change in changes(*pair)}
        if ("violated", "holds") in turns:
            fixed.append(case)
        if ("holds", "violated") in turns:
            broke.append(case)
        if any(_times_differ(*pair) for pair in pairs):
            changed_time.append(case)
        if pairs != all_pairs:
            not_compared.append(case)
    return Balance(fixed, broke, changed_time, not_compared)


def _times_differ(before: Row, after: Row) -> bool:
    if before.simulated_time is None or after.simulated_time is None:
        return False
    is_exact = None not in (before.figures.exact_time, after.figures.exact_time)
    return not math.isclose(
        before.simulated_time,
        after.simulated_time,
        rel_tol=_OF_THE_CLOCK,
        abs_tol=_OF_THE_CLOCK if is_exact else _OF_THE_LOG,
    )


def exit_status(rows: Sequence[Row]) -> int:
    if any(row.result.verdict == "invalid" for row in rows):
        return 2
    between_builds = balance(rows)
    return 1 if between_builds and between_builds.broke else 0
