"""The model's ends, held against given times. Nothing here runs SimGrid."""

import math
from itertools import pairwise

import pytest

from smpi_repro.model.comparison import Observed, Window, first_difference
from smpi_repro.model.tasks import Change, Resource, Task, Uncovered
from smpi_repro.mpi.actions import Place

HOST = Resource("a", 100)
PAUSING = Resource("a", 100, changes=lambda: iter([Change(1, 0), Change(5, 100)]))


def computing(works, ends, rank=0, host=HOST):
    """One after the other, from time 0."""
    spans = zip(works, pairwise([0, *ends]), strict=True)
    return [
        Observed(Task((rank,), work, {host: 1}), start, end, Place(rank, index), True)
        for index, (work, (start, end)) in enumerate(spans)
    ]


def window(tasks, start=0, observe=None, **keys):
    starts, ends = [seen.start for seen in tasks], sorted(seen.end for seen in tasks)
    last = max(end for end in ends if end < math.inf)
    return Window(start, last, starts, ends, observe or tasks.__getitem__, **keys)


@pytest.mark.parametrize("wrong", [0, 1, 40, 199])
@pytest.mark.parametrize("error", [-0.001, 0.001])
def test_one_wrong_action_is_found_wherever_it_is(wrong, error):
    ends = [index + 1 + error * (index >= wrong) for index in range(200)]
    found = first_difference(window(computing([100] * 200, ends)))
    assert (found.seen.place.action, found.predicted) == (wrong, wrong + 1)


@pytest.mark.parametrize(("error", "differs"), [(0.9e-5, False), (1.1e-5, True)])
def test_the_tolerance_is_on_the_action_and_not_on_the_clock(error, differs):
    found = first_difference(window(computing([1e5, 100], [1000, 1001 + error])))
    assert bool(found) == differs


def test_a_difference_is_seen_though_the_run_ends_on_time():
    found = first_difference(window(computing([100], [1.5]) + computing([200], [3], rank=1)))
    assert (found.seen.place.rank, found.observed, found.predicted) == (0, 1.5, 2)


def test_an_early_difference_spares_the_rest():
    tasks, asked = computing([100] * 200, [index + 1.5 for index in range(200)]), []

    def observe(index):
        asked.append(index)
        return tasks[index]

    assert first_difference(window(tasks, observe=observe)).seen.place.action == 0
    assert len(asked) < 50


@pytest.mark.parametrize(("left", "predicted"), [(200, None), (100, 9)])
def test_a_window_takes_up_a_task_with_what_is_left_of_it(left, predicted):
    [seen] = computing([1e6], [10])
    found = first_difference(window([seen._replace(left=left)], start=8))
    assert (found and found.predicted) == predicted


def test_a_task_that_the_run_cuts_short_takes_its_share_and_is_not_judged():
    tasks = computing([100], [2]) + computing([150], [math.inf], rank=1)
    assert first_difference(window(tasks)) is None


def test_an_end_that_hangs_on_a_tie_is_not_guessed():
    tie = computing([100], [5], host=PAUSING)
    with pytest.raises(Uncovered, match="order of events"):
        first_difference(window(tie))
    assert first_difference(window(tie, has_wrong_rates=True)).predicted == 1
    assert first_difference(window(computing([100], [50], host=PAUSING))).predicted == 1
