"""Step functions, and the tolerances of docs/invariants.md."""

from types import SimpleNamespace

import numpy as np
import pytest

from smpi_repro.paje.segments import Segments
from smpi_repro.paje.steps import (
    Steps,
    StepsOfEach,
    Stretches,
    above,
    against,
    apart,
    below,
    rounding_slack,
    stretches,
)
from smpi_repro.paje.timelines import Levels


def levels(edges, values):
    edges = np.array(edges, float)
    return Levels(
        edges[:-1],
        edges[1:],
        np.array(values, float),
        np.zeros(len(values), int),
        Segments.of([values]),
    )


def steps(first, changes=None):
    changes = changes or {}
    return Steps(np.array([-np.inf, *changes]), np.array([first, *changes.values()], float))


def rows(found):
    return np.column_stack((found.start, found.end, found.value, found.limit)).tolist()


def stray(levels, limit, strays, tick=0):
    return rows(stretches(levels, StepsOfEach.of([limit]), strays, np.zeros(1), tick))


@pytest.mark.parametrize(
    ("value", "limit", "slack", "side"),
    [
        (1e9 + 90, 1e9, 0, None),  # a relative 1e-7 is 100
        (1e9 + 110, 1e9, 0, above),
        (1e9 - 90, 1e9, 0, None),
        (1e9 - 110, 1e9, 0, below),
        (1e9 + 140, 1e9, 50, None),
        (1e9 + 160, 1e9, 50, above),
        (1e9 - 140, 1e9, 50, None),
        (1e9 - 160, 1e9, 50, below),
        (0, 0, 0, None),
    ],
)
def test_a_value_may_pass_its_limit_by_a_relative_1e_7_and_the_slack(value, limit, slack, side):
    straying = {
        test for test in (above, below, apart) if test(np.array(value), np.array(limit), slack)
    }
    assert straying == ({side, apart} if side else set())


@pytest.mark.parametrize(
    ("values", "tick", "slack"),
    [
        ([0, 0, 0], 1e-3, 1.5e-3),  # half a tick a term
        ([0] * 200_000, 1, 50_000),  # for 100,000 terms at most
        ([1, -(2**10), 1], 0, 48 * 2**-42),  # 16 last digits of the largest, for each term
        ([1, -(2**52), 1], 0, 1e-6),  # but at most a millionth of the smallest
        ([1, -(2**52), 1], 2, 3 + 1e-6),
    ],
)
def test_the_slack_grows_with_the_terms_summed(values, tick, slack):
    series = SimpleNamespace(value=np.array(values, float), segments=Segments.of([values]))
    assert rounding_slack(series, tick) == pytest.approx([slack], rel=1e-12, abs=0)


def test_a_step_takes_effect_at_its_own_instant():
    times = np.array([-1, 1, 1.5, 2, 9])
    assert Steps.of(levels([1, 2, 3], [5, 7])).at(times).tolist() == [0, 5, 5, 7, 7]
    assert Steps.of(levels([1, 2], [5]), before=3).times(2).at(times[:2]).tolist() == [6, 10]
    assert Steps.constant(4).at(times).tolist() == [4] * 5
    assert Steps.constant(4).start.tolist() == [-np.inf]


@pytest.mark.parametrize(
    ("edges", "integrals"),
    [
        ([0, 5], [10 + 40 + 80]),
        ([0.5, 2, 2.5, 4], [5 + 20, 10, 10 + 40]),
        ([1, 3], [40]),
        ([3.5, 4], [20]),
    ],
)
def test_integrals(edges, integrals):
    assert steps(10, {1: 20, 3: 40}).integrals(np.array(edges, float)).tolist() == integrals


def test_levels_are_cut_where_the_limit_changes_within_them():
    limit = steps(9, {0: 8, 1.5: 7, 3: 6, 4: 5, 9: 4})
    pieces = against(levels([1, 2, 4], [10, 20]), StepsOfEach.of([limit]))
    assert rows(pieces) == [[1, 1.5, 10, 8], [1.5, 2, 10, 7], [2, 3, 20, 7], [3, 4, 20, 6]]


@pytest.mark.parametrize(
    ("edges", "values", "tick", "found"),
    [
        ([0, 10], [100], 1, []),
        ([0, 3], [200], 2, []),  # one and a half ticks
        ([0, 3.1], [200], 2, [[0, 3.1, 200, 100]]),
        ([0, 1, 2], [200, 300], 1, [[0, 1, 200, 100], [1, 2, 300, 100]]),  # one episode
        ([0, 1, 2, 3], [200, 200, 200], 1.8, [[0, 3, 200, 100]]),
        ([0, 1, 2, 3], [200, 0, 300], 1, []),  # two brief ones
        ([0, 1, 2, 5, 6, 7], [200, 0, 300, 0, 400], 1, [[2, 5, 300, 100]]),
        ([0, 2, 4, 6, 8], [200, 200, 300, 300], 1, [[0, 4, 200, 100], [4, 8, 300, 100]]),
        ([0, 2, 4, 6], [200, 0, 200], 1, [[0, 2, 200, 100], [4, 6, 200, 100]]),
        ([0, 2, 4], [200, 200 + 1e-11], 1, [[0, 4, 200, 100]]),  # a sum's rounding
        ([0, 2, 4], [200, 200 + 1e-8], 1, [[0, 2, 200, 100], [2, 4, 200 + 1e-8, 100]]),
        ([2**52, 2**52 + 4], [200], 0, []),  # four last digits of a double
        ([2**52, 2**52 + 5], [200], 0, [[2**52, 2**52 + 5, 200, 100]]),
    ],
)
def test_an_excess_must_outlast_the_rounding_of_times(edges, values, tick, found):
    assert stray(levels(edges, values), steps(100), above, tick) == found


def test_levels_of_zero_are_joined_too():
    assert stray(levels([0, 2, 4], [0, 0]), steps(100), below) == [[0, 4, 0, 100]]


def test_a_stretch_ends_where_its_limit_changes():
    found = stray(levels([0, 4], [200]), steps(100, {2: 50}), above)
    assert found == [[0, 2, 200, 100], [2, 4, 200, 50]]


@pytest.mark.parametrize(
    ("start", "length", "count"), [(5, 1.9, 0), (5, 2, 0), (5, 2.1, 1), (2**52, 6, 0)]
)
def test_longer_than_allows_for_a_doubles_rounding(start, length, count):
    stretch = Stretches(*np.array([[start], [start + length], [1], [1]], float), Segments.of([[1]]))
    assert len(stretch.longer_than(2)) == count
