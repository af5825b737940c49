"""The arithmetic on the tracer's bookings, each a start, an end and a rate."""

import numpy as np
import pytest
from written import booked, written

from smpi_repro.bugs.bookings import Bookings, end_at_equal_shares
from smpi_repro.paje.steps import Steps, StepsOfEach

ROUNDING, CLOSE = 0.125, 0.01


def bookings(*rows):
    start, end, rate = np.array(rows, float).T
    return Bookings(np.sort(start), end, rate)


def share_equally(rows, speed, cores, close=CLOSE):
    """After a host whose bookings do not."""
    events = "\n".join([booked("a", (0, 9, 7)), booked("b", *rows)])
    [batch] = written(events).paje.batches("variables")
    speeds = StepsOfEach.of([Steps.constant(100), speed])
    neighbour, fits = end_at_equal_shares(batch, speeds, np.array([1, cores]), ROUNDING, close)
    assert not neighbour
    return bool(fits)


def steps(first, changes):
    return Steps(np.array([-np.inf, *changes]), np.array([first, *changes.values()], float))


@pytest.mark.parametrize(
    ("events", "columns"),
    [
        (booked("a", (1, 2, 10)), ([1], [2], [10])),
        (booked("a", (1, 2, 10), (0, 2, 20), (0, 3, 30)), ([0, 0, 1], [2, 2, 3], [10, 20, 30])),
        (booked("a", (0, 3, 10), (1, 2.5, 20)), None),
        (booked("a"), None),
        (booked("a", (1, 2, 10)) + "add 2 used a 5", None),
        (booked("a", (1, 2, 10)) + "set 2 used a 5", None),
    ],
)
def test_only_pairs_that_end_in_order_are_bookings(events, columns):
    [series] = written(events).variables_of("a")
    found = Bookings.of(series)
    assert (found and (found.start.tolist(), found.end.tolist(), found.rate.tolist())) == columns


@pytest.mark.parametrize(
    ("rows", "cores", "fits"),
    [
        ([(0, 2, 50), (0, 3, 100)], 1, True),
        ([(0, 2, 49.6), (0, 3, 100.9)], 1, True),
        ([(0, 2, 49.4), (0, 3, 100)], 1, False),
        ([(0, 2, 50), (0, 3, 101.1)], 1, False),
        ([(0, 2, 100), (0, 3, 100)], 2, True),
        ([(0, 2, 100), (0, 3, 200)], 2, False),  # one activity has one core at most
        ([(0, 2, 200 / 3), (0, 3, 100), (0, 4, 100)], 2, True),
        ([(2, 2, 100)], 1, True),
        # Two that end within the rounding of each other may have shared, or not.
        ([(0, 2, 50), (0, 2.1, 50)], 1, True),
        ([(0, 2, 50), (0, 2.1, 100)], 1, True),
        ([(0, 2, 50), (0, 2.2, 50)], 1, False),
        # So may one that starts as another ends.
        ([(0, 2, 100), (1.9, 3, 100)], 1, True),
        ([(0, 2, 50), (1.9, 3, 100)], 1, True),
        ([(0, 2, 100), (1.8, 3, 100)], 1, False),
        ([(0, 2, 50), (2, 3, 100)], 1, False),
    ],
)
def test_each_ends_with_an_equal_share(rows, cores, fits):
    assert share_equally(rows, Steps.constant(100), cores) is fits


@pytest.mark.parametrize(("end", "rate"), [(2, 100), (2.1, 100), (2.2, 50)])
def test_the_share_is_of_the_speed_just_before_the_end(end, rate):
    assert share_equally([(0, end, rate)], steps(100, {2: 50}), 1, close=0)


@pytest.mark.parametrize(
    ("cores", "work"), [(1, 100 + 100 + 50 + 50), (2, 100 + 200 + 100 + 50), (4, 100 + 300 + 150)]
)
def test_work_at_equal_shares(cores, work):
    # In five seconds, 1, 3, 2, 0 and 1 are present. The speed is halved after the second.
    found = bookings((1, 2, 0), (0, 3, 0), (1, 3, 0), (4, 5, 0))
    assert found.work_at_equal_shares(steps(100, {2: 50}), cores) == work


LOAD = steps(0, {0: 100, 2: 40, 4: 80, 6: 0})


@pytest.mark.parametrize(
    ("rows", "fits"),
    [
        ([(0, 2, 100), (0, 3, 40), (0, 6, 80)], True),
        ([(0, 2, 100), (0, 3, 41), (0, 6, 80)], False),
        ([(0, 1, 101)], True),
        ([(0, 1, 101.1)], False),
        ([(0, 2.1, 100)], True),
        ([(0, 2.125, 100)], False),
        ([(0, 3.875, 80)], True),
        ([(0, 3.8, 80)], False),
        ([(0, 7, 0.5)], False),
    ],
)
def test_no_rate_is_above_the_load_as_it_ends(rows, fits):
    assert bookings(*rows).end_within(LOAD, ROUNDING, CLOSE) is fits


@pytest.mark.parametrize(
    ("rows", "fits"),
    [
        ([(0, 6, 80)], True),
        ([(0, 6, 79.3)], True),
        ([(0, 6, 79.1)], False),
        ([(0, 1, 1), (0, 2, 1), (0, 5.875, 40), (0, 6, 40)], True),
        ([(0, 5.8, 40), (0, 6, 40)], False),
        ([(0, 1, 99)], True),
    ],
)
def test_the_last_bookings_add_up_to_the_load(rows, fits):
    assert bookings(*rows).last_ones_fill(LOAD, ROUNDING, CLOSE) is fits
