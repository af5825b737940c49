"""How a network model's figures turn a message into a task."""

import math

from smpi_repro.model.rules import Factors, Rules
from smpi_repro.model.tasks import Resource

LINK = Resource("l", 100)


def transfer(rules, size=1000, latency=2):
    return rules.transfer((0, 1), size, [LINK], {LINK: 1}, latency)


def test_a_factor_is_for_messages_above_its_size():
    factors, sizes = Factors(((10, 0.5), (20, 3))), [5, 10, 11, 20, 21]
    assert list(map(factors.of, sizes)) == factors.of_each(sizes).tolist() == [1, 1, 0.5, 0.5, 3]


def test_factors_lengthen_the_latency_and_what_is_reserved_but_not_the_window():
    task = transfer(Rules(Factors(((0, 3),)), Factors(((0, 0.5),)), tcp_window=40))
    assert (task.delay, task.amount, task.window_rate) == (6, 2000, 10)


def test_there_is_no_window_without_a_latency_or_a_size_for_it():
    tasks = transfer(Rules(), latency=0), transfer(Rules(tcp_window=0))
    assert [task.window_rate for task in tasks] == [math.inf] * 2


def test_a_penalty_is_about_a_nanosecond_unless_the_model_weighs_by_latency():
    rules = Rules(), Rules(weighs_by_latency=True), Rules(weighs_by_latency=True, weight_s=50)
    assert [transfer(each).penalty({LINK: 100}) for each in rules] == [2**-30, 2, 2.5]
