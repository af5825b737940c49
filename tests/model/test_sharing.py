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
        for resource in task.uses:
            users.setdefault(resource, []).append(task)
    rates = max_min(users, {resource: resource.rate for resource in users})
    return [rates[task] for task in tasks]


def flow(*links, back=(), **figures):
    """Its acknowledgements put a twentieth of its rate on the links of the way `back`."""
    uses = {link: (link in links) + 0.05 * (link in back) for link in (*links, *back)}
    return Task((0, 1), 1, uses, links=links, **figures)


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


def test_shares_are_inverse_to_latencies():
    link = Resource("l", 100)
    assert rates_of([flow(link, latency=1), flow(link, latency=3)]) == pytest.approx([75, 25])


def test_each_link_of_a_route_adds_to_its_penalty():
    # 1 + 100/100 against 1 + 100/100 + 100/50.
    link, other = Resource("l", 100), Resource("m", 50)
    flows = [flow(*route, latency=1, weight_s=100) for route in ([link], [link, other])]
    assert rates_of(flows) == pytest.approx([200 / 3, 100 / 3])


@pytest.mark.parametrize("width", [1, FATPIPE_WIDTH])
def test_a_narrow_way_back_holds_a_flow_to_twenty_times_its_bandwidth(width):
    assert rates_of([flow(Resource("l", 100), back=[Resource("m", 2, width)])]) == [40]


def test_cross_traffic_evens_out_rates_and_not_loads():
    up, down = Resource("up", 105), Resource("down", 1000)
    assert rates_of([flow(up, back=[down]), flow(down, back=[up])]) == pytest.approx([100, 100])


@st.composite
def systems(draw):
    figures, widths = st.integers(0, 20), st.sampled_from([1, 1, 2, FATPIPE_WIDTH])
    resources = [Resource("r", draw(figures), draw(widths)) for _ in range(draw(st.integers(1, 5)))]
    routes = st.lists(st.sampled_from(resources), min_size=1, max_size=3, unique=True)
    windows, latencies = st.integers(1, 20) | st.just(math.inf), st.integers(1, 4)
    ways_back = st.just([]) | routes
    return [
        flow(
            *draw(routes), back=draw(ways_back), window_rate=draw(windows), latency=draw(latencies)
        )
        for _ in range(draw(st.integers(1, 8)))
    ]


@given(systems())
def test_each_task_is_at_its_ceiling_or_the_fastest_by_weight_on_a_full_resource(tasks):
    rates = dict(zip(tasks, rates_of(tasks), strict=True))
    for task, rate in rates.items():
        ceiling = min(task.window_rate, *(it.rate / load for it, load in task.uses.items()))
        assert 0 <= rate <= ceiling + 1e-9
        is_held = rate == pytest.approx(ceiling)
        for resource in task.uses:
            if resource.width != FATPIPE_WIDTH:
                there = [other for other in tasks if resource in other.uses]
                load = sum(rates[other] * other.uses[resource] for other in there)
                spare = resource.rate * resource.width - load
                assert spare >= -1e-9
                top = max(rates[other] * other.latency for other in there)
                is_held |= spare < 1e-9 and rate * task.latency >= top - 1e-9
        assert is_held
