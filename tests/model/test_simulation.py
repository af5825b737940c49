"""The model's clock, and its comparison with given times. Nothing here runs SimGrid."""

import math
from itertools import count

import pytest

from smpi_repro.model.comparison import first_difference
from smpi_repro.model.simulation import Simulation
from smpi_repro.model.tasks import Change, Resource, Step, Task, TooLarge, Uncovered

HOST = Resource("a", 100)
FLICKERING = Resource("a", 100, changes=lambda: (Change(time, 100) for time in count(1)))


def blocking(task):
    return Step((task,), (task,))


def computing(*works, host=HOST):
    return [blocking(Task((0,), work, (host,))) for work in works]


def test_a_task_speeds_up_as_the_others_end():
    timeline = Simulation([computing(100), computing(200), computing(400)]).run()
    assert timeline.ends == [[pytest.approx(end)] for end in (3, 5, 7)]


def test_a_run_goes_on_from_where_it_stopped():
    simulation = Simulation([computing(100, 100)])
    assert simulation.run(until=1.5).ends == [[1, math.inf]]
    assert simulation.run().ends == [[1, 2]]


def test_a_deadlock_ends_the_run_though_a_profile_never_does():
    unsent = Task((1, 0), 1, (HOST,), posts_needed=2)
    program = [*computing(100, host=FLICKERING), blocking(unsent)]
    assert Simulation([program]).run().ends == [[1, math.inf]]


def test_the_effort_is_bounded():
    with pytest.raises(TooLarge, match="over 1,000 rates"):
        Simulation([computing(1e12, host=FLICKERING)], most_rates=1000).run()


@pytest.mark.parametrize("wrong", [0, 1, 40, 199])
@pytest.mark.parametrize("error", [-0.001, 0.001])
def test_one_wrong_action_is_found_wherever_it_is(wrong, error):
    observed = [index + 1 + error * (index >= wrong) for index in range(200)]
    found = first_difference([computing(*[100] * 200)], [observed])
    assert (found.index, found.predicted) == (wrong, wrong + 1)


@pytest.mark.parametrize(("error", "differs"), [(0.9e-5, False), (1.1e-5, True)])
def test_the_tolerance_is_on_the_action_and_not_on_the_clock(error, differs):
    found = first_difference([computing(1e5, 100)], [[1000, 1001 + error]])
    assert bool(found) == differs


def test_a_difference_is_seen_though_the_run_ends_on_time():
    found = first_difference([computing(100), computing(200)], [[1.5], [3]])
    assert (found.rank, found.observed, found.predicted) == (0, 1.5, 2)


def test_an_early_difference_spares_the_rest():
    observed = [index + 1.5 for index in range(200)]
    assert first_difference([computing(*[100] * 200)], [observed], most_rates=10).index == 0


def test_an_end_that_hangs_on_a_tie_is_not_guessed():
    pausing = Resource("a", 100, changes=lambda: iter([Change(1, 0), Change(5, 100)]))
    programs = [computing(100, host=pausing)]
    with pytest.raises(Uncovered, match="order of events"):
        first_difference(programs, [[5]])
    assert first_difference(programs, [[50]]).predicted == 1
