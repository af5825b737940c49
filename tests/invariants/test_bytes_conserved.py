"""`bytes-conserved` on the real SimGrid."""

import pytest
from support import (
    CASES,
    DEFAULT_MODEL,
    INPUTS,
    MB,
    PAIR,
    SMPI_FACTOR,
    bare,
    faulty_simgrid,
    make_case,
    statuses,
)

from smpi_repro import run_case

ID = "bytes-conserved"
LATE = CASES / "late-second-flow"
ONE_WAY = [f"send 1 0 {100 * MB}", f"recv 0 0 {100 * MB}"]
both_models = pytest.mark.parametrize("model", [{}, DEFAULT_MODEL], ids=["L07", "default"])


def causes(result):
    return [cause.id for cause in result.causes if cause.known]


@both_models
@pytest.mark.parametrize("traces", [ONE_WAY, ["bcast 100000000 0 6"] * 2], ids=["send", "bcast"])
def test_simgrids_trace_has_all_the_bytes_while_no_rate_changes(tmp_path, model, traces):
    result = run_case(make_case(tmp_path, traces), config=model)
    assert (result.verdict, statuses(result)[ID]) == ("pass", "holds")


@both_models
def test_our_trace_has_them_though_rates_change(tmp_path, model):
    result = run_case(bare(LATE.name, tmp_path), config=model, tracer="solver")
    assert (result.verdict, statuses(result)[ID]) == ("pass", "holds")


def test_a_flow_that_is_booked_at_its_last_rate_loses_bytes(tmp_path):
    result = run_case(bare(LATE.name, tmp_path))
    [found] = result.invariants[ID].violations
    assert (result.verdict, found.kind, found.resource) == ("fail", "too-few", "l")
    assert (found.value, found.limit) == pytest.approx((150e6, 200e6), rel=1e-5)
    assert causes(result) == ["two-ranks"]


def test_the_default_model_books_only_the_time_since_the_last_change():
    # The second flow is booked whole. Of the first, only what is left once the second has ended:
    # its 150 MB, less a second alone, less 50 MB beside the second.
    alone = 1e8 * SMPI_FACTOR / 1.05
    result = run_case(INPUTS / "late-second-flow-default")
    [found] = result.invariants[ID].violations
    assert (found.value, found.limit) == pytest.approx((1.05 * (150e6 - alone), 210e6), rel=1e-5)
    assert ("with the model's overheads" in found.message, causes(result)) == (True, ["two-ranks"])


@both_models
def test_bytes_that_the_known_bug_does_not_explain_are_not_put_down_to_it(
    tmp_path, monkeypatch, model
):
    # This tracer halves what it adds to a variable, and what it takes away.
    halve = """awk '$1 == 9 || $1 == 10 { $5 /= 2 } 1' trace.paje > halved; mv halved trace.paje"""
    body = f'"$real" "$@" || exit\n[ -f trace.paje ] || exit 0\n{halve}'
    smpirun = faulty_simgrid(tmp_path, body, monkeypatch)
    case = make_case(tmp_path / "case", ONE_WAY)
    result = run_case(case, simgrid=smpirun, config=model, invariants=[ID])
    [found] = result.invariants[ID].violations
    assert (found.ratio, causes(result)) == (pytest.approx(0.5, rel=1e-4), [])


def test_our_trace_of_a_fatpipe_has_no_total_to_hold(tmp_path):
    case = make_case(tmp_path, ONE_WAY, zone=PAIR.replace('"0s"', '"0s" sharing_policy="FATPIPE"'))
    finding = run_case(case, tracer="solver").invariants[ID]
    assert (finding.status, "FATPIPE" in finding.reason) == ("unchecked", True)


def test_a_case_that_expects_another_fault_fails_on_this_one(tmp_path):
    case = bare(LATE.name, tmp_path)
    (case / "case.toml").write_text(
        'simulated_time = 9\n[[expect]]\ninvariant = "simulated-time"\n', encoding="utf-8"
    )
    result = run_case(case)
    assert (result.verdict, statuses(result)[ID]) == ("fail", "violated")
    assert result.reasons == (f"{ID} is violated",)
