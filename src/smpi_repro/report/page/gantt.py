"""The ranks' states over time. It is drawn as pixels, so its size does not grow with the trace."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from smpi_repro.analysis.profile.occupancy import occupancies, slice_edges
from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.tokens import Ints
from smpi_repro.report.figures import as_png, label, name_ticks, new_figure, time_axis

_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#7a5195"]
_GAP, _OTHERS = "#dfe3e8", "#555555"
_ABSENT = -1  # the pixel of a rank that has not started, or has ended
_COLUMNS = 900
_MOST_INCHES = 8.2  # for all the ranks: a row of pixels each for 1,024
_MOST_NAMES, _MOST_SEPARATED_RANKS = 32, 64


def gantt_chart(file: PajeFile, stride: int) -> bytes | None:
    """Of one rank in `stride`. Each pixel shows the state that takes most of its time."""
    edges = slice_edges(file, _COLUMNS)
    number_of_state: dict[str, int] = {}
    gaps: set[str] = set()
    ranks, rows = [], []
    for occupancy in occupancies(file, edges, stride):
        if not occupancy.states:
            continue
        # Each rank has its own list of states, and the picture needs one for all.
        numbers = np.array(
            [number_of_state.setdefault(name, len(number_of_state)) for name in occupancy.states]
        )
        longest_state = numbers[occupancy.time.argmax(axis=0)]
        rows.append(np.where(occupancy.time.any(axis=0), longest_state, _ABSENT))
        ranks.append(occupancy.rank.name)
        gaps |= occupancy.gaps
    if not rows or edges[-1] == edges[0]:
        return None
    pixels, states = np.array(rows), list(number_of_state)
    colour_of = _colours(pixels, states, gaps)

    with new_figure(1.3 + min(0.2 * len(ranks), _MOST_INCHES)) as figure:
        axes = figure.add_subplot()
        start, end = edges[[0, -1]] / time_axis(axes, edges[-1])
        axes.imshow(
            pixels,
            ListedColormap(["white", *(colour_of.get(state, _OTHERS) for state in states)]),
            vmin=_ABSENT - 0.5,
            vmax=len(states) - 0.5,
            aspect="auto",
            interpolation="nearest",
            extent=(start, end, len(ranks) - 0.5, -0.5),
        )
        name_ticks(axes.yaxis, ranks, _MOST_NAMES)
        if len(ranks) <= _MOST_SEPARATED_RANKS:
            axes.hlines(np.arange(len(ranks) - 1) + 0.5, start, end, color="white", lw=1)
        legend = {colour: state for state, colour in colour_of.items()}
        if _OTHERS in legend:
            legend[_OTHERS] = "others"
        figure.legend(
            [Patch(color=colour) for colour in legend],
            # The space keeps Matplotlib from hiding a name that starts with an underscore.
            [f" {label(state, 30)}" for state in legend.values()],
            loc="outside upper center",
            ncols=5,
            frameon=False,
        )
        return as_png(figure)


def _colours(pixels: Ints, states: Sequence[str], gaps: Collection[str]) -> dict[str, str]:
    """For the states that can be seen. Those that cover most get a colour of their own."""
    numbers, areas = np.unique(pixels[pixels != _ABSENT], return_counts=True)
    spare = iter(_COLOURS)
    colour_of = {}
    for number in numbers[np.argsort(-areas, kind="stable")]:
        state = states[number]
        colour_of[state] = _GAP if state in gaps else next(spare, _OTHERS)
    return colour_of
