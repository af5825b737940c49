"""Max-min fair rates, against arithmetic and against their definition."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smpi_repro.model.sharing import max_min
from smpi_repro.model.tasks import FATPIPE_WIDTH, Resource, Task


def rates_of(tasks):
    users = {}
    for task in tasks:
        for resource in task.resources:
            users.setdefault(resource, []).append(task)
    rates = max_min(users, {resource: resource.rate for resource in users})
    return [rates[task] for task in tasks]


def flow(*resources, window_rate=math.inf):
    return Task((0, 1), 1, resources, window_rate=window_rate)


def test_what_some_flows_cannot_use_goes_to_the_others():
    wide = Resource("wide", 100)
    flows = [flow(wide, Resource("own", own)) for own in (10, 40, 1000)]
    assert rates_of(flows) == [10, 40, 50]


def test_a_long_flow_gets_its_share_of_the_fullest_link():
    first, second = Resource("first", 30), Resource("second", 100)
    assert rates_of([flow(first, second), flow(first), flow(first), flow(second)]) == [10] * 3 + [
        90
    ]


@pytest.mark.parametrize(
    ("width", "tasks", "rate"), [(4, 3, 60), (4, 4, 60), (4, 6, 40), (FATPIPE_WIDTH, 50, 60)]
)
def test_no_task_gets_more_than_one_core_or_one_bandwidth(width, tasks, rate):
    resource = Resource("r", 60, width)
    assert rates_of([flow(resource) for _ in range(tasks)]) == [rate] * tasks


def test_a_narrow_window_leaves_the_rest_to_others():
    link = Resource("l", 100)
    assert rates_of([flow(link, window_rate=20), flow(link)]) == [20, 80]


@st.composite
def systems(draw):
    figures, widths = st.integers(0, 20), st.sampled_from([1, 1, 2, FATPIPE_WIDTH])
    resources = [Resource("r", draw(figures), draw(widths)) for _ in range(draw(st.integers(1, 5)))]
    routes = st.lists(st.sampled_from(resources), min_size=1, max_size=3, unique=True)
    windows = st.integers(1, 20) | st.just(math.inf)
    count = draw(st.integers(1, 8))
    return [flow(*draw(routes), window_rate=draw(windows)) for _ in range(count)]


@given(systems())
def test_each_task_is_at_its_ceiling_or_the_fastest_on_a_full_resource(tasks):
    rates = dict(zip(tasks, rates_of(tasks), strict=True))
    for task, rate in rates.items():
        ceiling = min(task.window_rate, *(resource.rate for resource in task.resources))
        assert 0 <= rate <= ceiling + 1e-9
        is_held = rate == pytest.approx(ceiling)
        for resource in task.resources:
            if resource.width != FATPIPE_WIDTH:
                there = [rates[other] for other in tasks if resource in other.resources]
                spare = resource.rate * resource.width - sum(there)
                assert spare >= -1e-9
                is_held |= spare < 1e-9 and rate >= max(there) - 1e-9
        assert is_held
