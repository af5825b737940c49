"""`reduce` on a replay that ends at the wrong time."""

import pytest
from support import CASES, cli, make_case, statuses

from smpi_repro import run_case
from smpi_repro.case.case import read_case

BOTTLENECKS = read_case(CASES / "three-bottlenecks")


def padded(folder, time):
    """The senders first compute for 2 s, and a seventh rank too. Fair shares end it at 12 s."""
    messages = [str(trace.actions[1]) for trace in BOTTLENECKS.traces]
    traces = [message.replace("send", "compute 2e9; send") for message in messages]
    platform = BOTTLENECKS.platform.text.replace(b"<host ", b'<host id="x" speed="1Gf"/><host ', 1)
    return make_case(
        folder,
        [*traces, "compute 1e9"],
        " ".join([*BOTTLENECKS.hosts, "x"]),
        manifest=f"simulated_time = {time}",
        files={"platform.xml": platform},
    )


def reduce(case, invariant):
    return cli("reduce", case, "--invariant", invariant, "--out", case.parent / "small")


@pytest.mark.parametrize("invariant", ["matches-model", "simulated-time"])
def test_the_three_flows_are_all_that_is_left(tmp_path, invariant):
    assert reduce(padded(tmp_path / "case", 12), invariant).returncode == 0
    small = read_case(tmp_path / "small")
    assert [len(trace.actions) for trace in small.traces] == [3] * 6
    result = run_case(tmp_path / "small")
    assert (result.verdict, statuses(result)[invariant]) == ("reproduced", "violated")
    assert [cause.id for cause in result.causes] == ["three-bottlenecks"]
    stated = pytest.approx(10) if invariant == "simulated-time" else None
    assert small.manifest.simulated_time == stated


def test_a_stated_time_that_is_wrong_too_is_refused(tmp_path):
    done = reduce(padded(tmp_path / "case", 11), "simulated-time")
    assert (done.returncode, "not when the reference model ends either" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("trace", "config", "words"),
    [
        ("compute 1e9", "", "check the case's simulated_time"),
        ("compute 1e9; barrier", "", "check the case's simulated_time"),
        ("compute 1e9", '"smpi/iprobe-cpu-usage" = "0.5"', "does not cover the option"),
    ],
)
def test_a_right_replay_is_not_reduced_for_a_wrong_statement(tmp_path, trace, config, words):
    manifest = f"simulated_time = 5\n[config]\n{config}"
    case = make_case(tmp_path / "case", [trace], manifest=manifest)
    done = reduce(case, "simulated-time")
    assert (done.returncode, words in done.stderr) == (2, True)
    assert not (tmp_path / "small").exists()


def test_where_the_model_cannot_state_a_time_another_invariant_is_followed(tmp_path):
    """16,000 bytes take 160 µs, and this bcast sends only 8,192 of them."""
    manifest = 'simulated_time = 1.6e-4\n[config]\n"smpi/bcast" = "flattree_pipeline"\n'
    case = make_case(tmp_path / "case", ["bcast 16000 0 6"] * 2, manifest=manifest)
    done = reduce(case, "simulated-time")
    assert (done.returncode, "Following time-possible" in done.stderr) == (0, True)
    assert [cause.id for cause in run_case(tmp_path / "small").causes] == ["bcast-too-short"]
