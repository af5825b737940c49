"""Figures as people read them."""

import math

import pytest

from smpi_repro.base.units import quantity


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (1.5e9, "flop/s", "1.5 Gflop/s"),
        (-1000, "B", "-1 kB"),
        (0.5, "B", "0.5 B"),
        (2e-6, "s", "2 µs"),
        (1300, "s", "1300 s"),
        (0, "s", "0 s"),
        (math.inf, "B", "inf B"),
        (2000, "", "2000"),
    ],
)
def test_a_quantity_takes_the_prefix_that_suits_it(value, unit, text):
    assert quantity(value, unit) == text
