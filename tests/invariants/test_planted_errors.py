"""`matches-model` on replays that are made wrong on purpose."""

import pytest
from support import DEFAULT_MODEL, MB, PAIR, SMPI_FACTOR, make_case, smpirun_that_adds

from smpi_repro.case.case import read_case
from smpi_repro.evidence.replaying import replaying
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.matches_model import matches_model
from smpi_repro.simgrid.build.installed import find_build

FAR = PAIR.replace('"0s"', '"50ms"')  # the TCP window of 4 MiB allows 42 MB/s of its 100


@pytest.mark.parametrize(
    ("options", "zone", "planted", "ratio"),
    [
        ({}, FAR, f"network/TCP-gamma:{0.99 * 2**22}", 0.99),
        (DEFAULT_MODEL, FAR, f"network/TCP-gamma:{1.01 * 2**22}", 1.01),
        (DEFAULT_MODEL, PAIR, f"smpi/bw-factor:0:0.812084;65472:{0.99 * SMPI_FACTOR}", 0.99),
    ],
)
def test_a_rate_that_is_off_by_a_hundredth_in_a_collective(
    tmp_path, monkeypatch, options, zone, planted, ratio
):
    traces = [f"compute 1e9; bcast {MB} 0 6; compute 1e9"] * 2
    case = read_case(make_case(tmp_path / "case", traces, zone=zone)).with_options(options)
    build = find_build(str(smpirun_that_adds(planted, tmp_path, monkeypatch)))
    with replaying(case, build, tracer="solver") as evidence:
        [found] = evaluate(matches_model, evidence).violations
        assert (evidence.activity.is_certified, len(evidence.activity.doubts)) == (True, 1)
    assert (found.resource, found.ranks, found.ratio) == ("l", (0, 1), pytest.approx(ratio))
    assert (found.kind, "`bcast " in found.message) == ("late" if ratio < 1 else "early", True)


@pytest.fixture
def evidence(tmp_path, simgrid):
    """The receive is posted at 1 s, and the message arrives at 2 s. Rank 0 then sleeps until 5."""
    traces = ["send 1 0 99999984; sleep 3", "compute 1e9; recv 0 0 99999984"]
    with replaying(read_case(make_case(tmp_path, traces)), simgrid, tracer="solver") as found:
        yield found


@pytest.mark.parametrize(("start", "kind"), [(1.5, "late"), (0.5, "early")])
def test_a_transfer_that_does_not_start_when_both_sides_have_posted_it(evidence, start, kind):
    evidence.activity.transfers["start"] = start
    [found] = evaluate(matches_model, evidence).violations
    assert (found.kind, found.ranks) == (kind, (0, 1))
    assert "to rank 1 of rank 0's `send 1 0 99999984`" in found.message
    assert found.message.endswith("in the reference model at 1 s")


@pytest.mark.parametrize(
    ("name", "rank", "due"), [("compute", 1, 1), ("recv", 1, 2), ("send", 0, 2), ("sleep", 0, 5)]
)
def test_an_action_that_ends_after_all_that_it_waits_for(evidence, name, rank, due):
    log = evidence.activity
    log.actions["end"][log.are_named(name)] += 0.5
    [found] = evaluate(matches_model, evidence).violations
    assert (found.kind, found.ranks, f"`{name} " in found.message) == ("late", (rank,), True)
    assert found.message.endswith(f"ends at {due}.5 s, and in the reference model at {due} s")
