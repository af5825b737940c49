"""The model's clock. Nothing here runs SimGrid."""

import math
from itertools import count

import pytest

from smpi_repro.model.prediction import Step, predict
from smpi_repro.model.simulation import Simulation
from smpi_repro.model.tasks import FATPIPE_WIDTH, Change, Resource, Task, Uncovered

HOST = Resource("a", 100)
FLICKERING = Resource("a", 100, changes=lambda: (Change(time, 100) for time in count(1)))


def computation(work, host=HOST):
    return Task((0,), work, {host: 1})


def message(size, link, delay=0):
    return Task((0, 1), size, {link: 1}, delay)


def started(*tasks):
    simulation = Simulation()
    for task in tasks:
        simulation.start(task, 0)
    return simulation


def test_a_task_speeds_up_as_the_others_end():
    tasks = [computation(work) for work in (100, 200, 400)]
    simulation = started(*tasks)
    assert simulation.run()
    assert list(map(simulation.end_of, tasks)) == pytest.approx([3, 5, 7])


def test_a_run_goes_on_from_where_it_stopped():
    short, long = computation(100), computation(200)
    simulation = started(short, long)
    simulation.run(until=2.5)
    assert (simulation.now, simulation.unfinished) == (2, 1)
    simulation.run()
    assert (simulation.now, simulation.unfinished) == (3, 0)


def test_a_message_takes_no_share_during_its_latency():
    link = Resource("l", 100)
    near, far = message(150, link), message(100, link, delay=1)
    simulation = started(near, far)
    simulation.run()
    assert (simulation.end_of(near), simulation.end_of(far)) == (2, 2.5)


def test_a_message_starts_once_both_sides_have_posted_it():
    sent = message(100, Resource("l", 100))
    sender = [Step(sent, awaits=False), Step(computation(100)), Step(sent, posts=False)]
    receiver = [Step(Task((1,), delay=3)), Step(sent)]
    prediction = predict([sender, receiver], math.inf)
    assert (prediction.end, sorted(prediction.task_ends.values())) == (4, [1, 3, 4])


@pytest.mark.parametrize(("width", "loads"), [(2, [200, 100, 0]), (FATPIPE_WIDTH, [100, 100, 0])])
def test_the_load_is_the_sum_or_on_a_fatpipe_the_fastest_flow(width, loads):
    link = Resource("l", 100, width)
    prediction = predict([[Step(message(size, link))] for size in (100, 200)], math.inf)
    assert prediction.loads[link] == list(enumerate(loads))


def test_a_deadlock_ends_the_run_though_a_profile_never_does():
    first, second = message(1, HOST), message(1, HOST)
    work = computation(100, FLICKERING)
    programs = [[Step(work), Step(first), Step(second)], [Step(second), Step(first)]]
    prediction = predict(programs, math.inf)
    assert (prediction.end, prediction.task_ends) == (math.inf, {work: 1})


def test_the_effort_is_bounded():
    with pytest.raises(Uncovered, match="over 1,000 rates"):
        predict([[Step(computation(1e12, FLICKERING))]], 1000)
