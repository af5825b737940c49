"""The sentence names no cause that the run does not bear out."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from support import PAIR, make_case

from smpi_repro import explain
from smpi_repro.analysis.explain.critical_path import Part
from smpi_repro.analysis.explain.what_if import SPEED

FAST = '<cluster id="c" prefix="n" suffix="" radical="0-3" speed="1Gf" bw="100GBps" lat="0s"/>'
RELAY = [
    "compute 1e9; send 1 0 8 6",
    "recv 0 0 8 6; compute 1e9; send 2 0 8 6",
    "recv 1 0 8 6; compute 1e9",
]


@pytest.mark.parametrize(
    ("traces", "ending"),
    [
        # The busiest rank ends at 2.5 s, and the relay at 3 s.
        ([*RELAY, "compute 2.5e9"], "50%; ranks take turns to compute, and wait for one another."),
        (
            ["compute 1e9", "compute 2.99e9", "compute 3e9", "compute 1e9"],
            "50%; 2 ranks, such as rank 2, compute 1.5 times as long as the average rank.",
        ),
        (
            ["sleep 8; compute 2e9"],
            "Pauses hold this run back: 80% of the critical path is sleep; "
            "hosts twice as fast would save 10%.",
        ),
    ],
)
def test_it_blames_what_the_critical_path_is_made_of(tmp_path, traces, ending):
    assert explain(make_case(tmp_path, traces, "n0 n1 n2 n3", FAST)).sentence.endswith(ending)


def test_overheads_are_named_with_the_replay_that_has_none(tmp_path):
    case = make_case(tmp_path, ["send 1 0 8 6", "recv 0 0 8 6; compute 5e7"])
    run = explain(case, config={"host/model": "default", "smpi/os": "0:0.95:0"})
    assert run.sentence.endswith(
        "95% of the critical path is SMPI's overhead in send calls; "
        "an ideal network would save 95%."
    )


def test_the_tcp_window_is_blamed_and_not_a_link_that_has_room(tmp_path):
    # 4 MB for each round trip of 0.2 s is a fifth of the link's 100 MB/s.
    zone = PAIR.replace('latency="0s"', 'latency="100ms"')
    case = make_case(tmp_path, ["send 1 0 1e8 6", "recv 0 0 1e8 6"], zone=zone)
    run = explain(case, config={"network/TCP-gamma": "4e6"})
    assert run.sentence.endswith("TCP window (network/TCP-gamma) limits 98% of the critical path.")
    assert run.by_resource.select("kind", "transfer").rows() == [("route", approx(5))]
    wide = explain(case, config={"network/TCP-gamma": "4e7"})
    assert "TCP" not in wide.sentence
    assert wide.by_resource.select("kind", "transfer").row(0) == ("link", approx(1))


def test_messages_that_cannot_be_split_may_be_what_a_withheld_upgrade_would_shorten(tmp_path):
    run = explain(make_case(tmp_path, ["compute 25e7; send 1 0 1e8 6", "recv 0 0 1e8 6"]))
    # As SimGrid 3.25 leaves it, where ranks use the loopback.
    path = run.anatomy.path.copy()
    path["part"] = np.where(path["part"] == Part.COMPUTE, Part.COMPUTE, Part.OTHER)
    anatomy = replace(run.anatomy, path=path, splits_messages=False)
    old = replace(run, anatomy=anatomy, times={SPEED: run.times[SPEED]})
    assert old.sentence.startswith("80% of the critical path is messages, but no replay")
