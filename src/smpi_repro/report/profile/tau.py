"""A profile in the format of TAU, which ParaProf and Hatchet read."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from smpi_repro.analysis.profile.ranks import Stacks, stacks_in_rank_order
from smpi_repro.analysis.profile.statistics import Cluster
from smpi_repro.base.files import atomic_output, write_files
from smpi_repro.paje.hierarchy import Container
from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.tokens import Floats
from smpi_repro.simgrid.traces import rank_number

# The names of a state and of those that it is nested in, outermost first.
_CallPath = tuple[str, ...]
# For each path, how often it is entered and its seconds, with those of the states nested in it.
_Timers = Mapping[_CallPath, Floats]

_ROOT = (".TAU application",)
_DEEPEST = 32  # a state that lies deeper counts as its ancestor's own time
_MICROSECONDS = 1e6
_COLUMNS = (
    "# Name Calls Subrs Excl Incl ProfileCalls # <metadata><attribute>"
    "<name>Metric Name</name><value>TIME</value></attribute></metadata>"
)
# Hatchet takes the profiles in every folder under the one that it is given for further metrics of
# the same ranks. It follows no link, and it finds files by a glob, which these brackets defeat.
_SUMMARIES = ".[summaries]"


def write_tau(folder: Path, file: PajeFile, clusters: Sequence[Cluster]) -> None:
    """The ranks' own profiles, and a folder for their mean and for each cluster's."""
    ranks = [(rank.name, timers) for rank, timers in _timers_by_rank(file).items()]
    numbers: Sequence[int | None] = [rank_number(name) for name, _ in ranks]
    if None in numbers or len(set(numbers)) < len(numbers):
        numbers = range(len(ranks))
    # Hatchet fails, under pandas 3, on a call path that some ranks lack. So they get zeros.
    unvisited = {path: np.zeros(2) for _, timers in ranks for path in timers}
    files = {}
    for number, (_, timers) in zip(numbers, ranks, strict=True):
        files[f"profile.{number}.0.0"] = _profile_file({**unvisited, **timers})

    summaries = {"mean": [name for name, _ in ranks]}
    summaries |= {f"cluster-{index}": cluster.members for index, cluster in enumerate(clusters)}
    for summary, members in summaries.items():
        wanted = set(members)
        mean = _mean([timers for name, timers in ranks if name in wanted])
        files[f"{_SUMMARIES}/{summary}/profile.0.0.0"] = _profile_file(mean)
        files[f"{_SUMMARIES}/{summary}/ranks.txt"] = _text_file(members)

    with atomic_output(folder) as draft:
        write_files(draft, files)
        for summary in summaries:
            (draft / summary).symlink_to(f"{_SUMMARIES}/{summary}")


def _timers_by_rank(file: PajeFile) -> Mapping[Container, _Timers]:
    by_rank: dict[Container, dict[_CallPath, Floats]] = {}
    for stacks in stacks_in_rank_order(file):
        names = [_timer_name(name) for name in stacks.names]
        each = zip(stacks.ranks, stacks.ends, stacks.states.segments.slices(), strict=True)
        for rank, end, rows in each:
            timers = by_rank.setdefault(rank, defaultdict(lambda: np.zeros(2)))
            timers[_ROOT] = np.array([1, max(end - rank.start, 0)])
            for path, calls, seconds in _call_paths(stacks, rows, names):
                timers[path] += (calls, seconds)
    return by_rank


def _call_paths(
    stacks: Stacks, own: slice, names: Sequence[str]
) -> Iterator[tuple[_CallPath, int, float]]:
    """Of the one stack whose states are these."""
    states, depths, name_index = stacks.states, stacks.states.depth[own], stacks.name_index[own]
    duration = np.maximum(states.end[own] - states.start[own], 0)
    # Go down a depth at a time. Above the outermost states is the root, before any of them.
    parent_rows, path_of_parent = np.array([-1]), np.array([0])
    parent_paths: list[_CallPath] = [_ROOT]
    for depth in range(min(depths.max(initial=-1) + 1, _DEEPEST)):
        rows = np.flatnonzero(depths == depth)
        # A state is nested in the last one that opened before it, one depth above.
        parent = np.searchsorted(parent_rows, rows) - 1
        # Its path is its parent's and its own name, which make one number.
        numbers = path_of_parent[parent] * len(names) + name_index[rows]
        distinct, path_of_row = np.unique(numbers, return_inverse=True)
        paths = [
            (*parent_paths[number // len(names)], names[number % len(names)]) for number in distinct
        ]
        calls, seconds = np.bincount(path_of_row), np.bincount(path_of_row, duration[rows])
        yield from zip(paths, calls.tolist(), seconds.tolist(), strict=True)
        parent_rows, path_of_parent, parent_paths = rows, path_of_row, paths


def _timer_name(state: str) -> str:
    """Without what the format reads as the name's end, a call path or a place in the source."""
    return re.sub(r'"|=>|\[\{|\[@\]|[\x00-\x1f]', "_", state).strip() or "_"


def _mean(ranks: Sequence[_Timers]) -> _Timers:
    """A rank that never enters a path counts as zero."""
    totals: dict[_CallPath, Floats] = defaultdict(lambda: np.zeros(2))
    for timers in ranks:
        for path, figures in timers.items():
            totals[path] += figures
    return {path: total / len(ranks) for path, total in totals.items()}


def _profile_file(timers: _Timers) -> bytes:
    """As TAU does, give each name a row of its own, and then each call path."""
    nested: dict[_CallPath, Floats] = defaultdict(lambda: np.zeros(2))
    for path, figures in timers.items():
        nested[path[:-1]] += figures

    by_name: dict[str, Floats] = defaultdict(lambda: np.zeros(4))
    path_rows = []
    for path, (calls, inclusive) in timers.items():
        nested_calls, nested_time = nested[path]
        # States of several types overlap, so together they can outlast their rank.
        exclusive = max(inclusive - nested_time, 0)
        row = np.array([calls, nested_calls, exclusive * _MICROSECONDS, inclusive * _MICROSECONDS])
        if path == _ROOT:
            root_row = _row(path[0], row.round(), "TAU_DEFAULT")  # Hatchet takes no fraction here
            continue
        path_rows.append(_row(" => ".join(path), row, "TAU_CALLPATH"))
        if path[-1] in path[:-1]:
            row[-1] = 0  # it is nested in itself, and the outer one has this time already
        by_name[path[-1]] += row

    name_rows = [_row(name, row, "TAU_USER") for name, row in by_name.items()]
    rows = [root_row, *name_rows, *path_rows]
    heading = f"{len(rows)} templated_functions_MULTI_TIME"
    return _text_file([heading, _COLUMNS, *rows, "0 aggregates", "0 userevents"])


def _row(name: str, figures: Floats, group: str) -> str:
    numbers = " ".join(f"{figure:.15g}" for figure in figures)
    return f'"{name}" {numbers} 0 GROUP="{group}"'


def _text_file(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")
