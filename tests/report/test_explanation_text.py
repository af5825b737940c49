from dataclasses import replace

import pytest
from support import make_case

from smpi_repro import explain
from smpi_repro.analysis.explain.what_if import IDEAL
from smpi_repro.report.explanation_text import NO_SCREEN, Screen, scaling_to_text, to_text

CLUSTER = (
    '<cluster id="a-cluster-with-a-long-name" prefix="node-" suffix=".example.org" radical="0-3" '
    'speed="1Gf" bw="1GBps" lat="1us"/>'
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    traces = [f"compute {rank}e8; reducescatter {'100000 ' * 4}0 6" for rank in range(4)]
    hosts = " ".join(f"node-{rank}.example.org" for rank in range(4))
    found = explain(make_case(tmp_path_factory.mktemp("case"), traces, hosts, CLUSTER))
    return replace(found, remark="A remark that is longer than a line. " * 3)


def plain(lines):
    return [line.plain for line in lines]


@pytest.mark.parametrize("columns", [80, 100])
def test_it_fits_a_screen_with_its_sentence_and_a_wait(run, columns):
    lines = plain(to_text(run, Screen(columns, 24)))
    assert len(lines) <= 22 and max(map(len, lines)) <= columns
    assert " ".join(lines).startswith(run.sentence)
    assert any(line.startswith("collective") for line in lines)


def test_a_pipe_gets_everything_and_whole_sentences(run):
    lines = plain(to_text(run, NO_SCREEN))
    assert lines[0] == run.sentence
    assert sum("reducescatter, t/3.txt:3" in line for line in lines) == 3


def test_an_efficiency_above_all_is_accounted_for(run):
    slower = replace(run, times={**run.times, IDEAL: 1.5 * run.simulated_time})
    assert "passes 100%" in to_text(slower, NO_SCREEN)[-1].plain
    assert "passes 100%" not in to_text(run, NO_SCREEN)[-1].plain


def test_a_scaling_table_fits_and_says_each_thing_once(run):
    runs = [replace(run, case=f"/a/long/way/down/is-{size}") for size in (4, 8)]
    lines = plain(scaling_to_text(runs, Screen(80, 24)))
    assert max(map(len, lines)) <= 80
    assert sum(line.startswith("is-4, is-8: A remark") for line in lines) == 1
    assert not any("The runs" in line for line in lines)


@pytest.mark.parametrize(
    ("change", "note"), [({"flops": 0}, "unequal work"), ({"model": "CM02"}, "unlike models")]
)
def test_a_speed_up_that_is_due_to_something_else_says_so(run, change, note):
    other = replace(run, case="other", **change)
    for runs in ([run, other], [other, run]):
        assert any(note in line for line in plain(scaling_to_text(runs, NO_SCREEN)))
