"""When the replay ends, and whether it always goes the same way."""

from types import SimpleNamespace

import pytest
from support import make_case, statuses
from written import assert_status, figures, written

from smpi_repro import run_case
from smpi_repro.case.manifest import Manifest
from smpi_repro.evidence.repetition import Repetition

A_TRACE = "set 0 speed a 100"


def timed(ended, events=None, precision="12", **manifest):
    case = SimpleNamespace(manifest=Manifest(**manifest))
    evidence = written(
        events, case=case, simulated_time=ended, options={"tracing/precision": precision}
    )
    return evidence.finding("simulated-time")


@pytest.mark.parametrize(("stated", "status"), [(1.00005, "holds"), (1.001, "violated")])
def test_simulated_time(tmp_path, stated, status):
    case = make_case(tmp_path, ["compute 1e9"], manifest=f"simulated_time = {stated}")
    assert statuses(run_case(case))["simulated-time"] == status


@pytest.mark.parametrize(
    ("ended", "stated", "kind", "ratio"),
    [(2, 4, "early", 0.5), (6, 4, "late", 1.5), (2, 0, "late", None)],
)
def test_a_replay_is_early_or_late(ended, stated, kind, ratio):
    finding = timed(ended, simulated_time=stated)
    assert (finding.status, finding.count) == ("violated", 1)
    assert figures(finding) == [(kind, None, None, None, ended, stated, "s")]
    [violation] = finding.violations
    assert violation.ratio == ratio
    assert all(f" {time} s" in violation.message for time in (ended, stated))


@pytest.mark.parametrize(
    ("tolerance", "events", "precision", "slack"),
    [
        (0.01, None, "12", 0.04),
        (0, None, "12", 5e-7),  # half the last digit of the log
        (0, A_TRACE, "3", 5e-7),
        (0, A_TRACE, "9", 5e-10),  # or of the trace, if it has more
    ],
)
@pytest.mark.parametrize(("share", "status"), [(0.99, "holds"), (1.01, "violated")])
def test_the_tolerance_on_the_time(tolerance, events, precision, slack, share, status):
    finding = timed(4 + share * slack, events, precision, simulated_time=4, tolerance=tolerance)
    assert finding.status == status


@pytest.mark.parametrize(("own", "general", "status"), [(0.02, 0, "holds"), (0, 0.02, "violated")])
def test_a_tolerance_for_the_time_alone_comes_first(own, general, status):
    assert timed(4.04, simulated_time=4, time_tolerance=own, tolerance=general).status == status


def test_exactly_half_a_digit_is_within_the_tolerance():
    assert timed(5e-7, simulated_time=0).status == "holds"


def test_with_no_stated_time_it_is_unchecked():
    finding = timed(1)
    assert (finding.status, "simulated_time" in finding.reason) == ("unchecked", True)


@pytest.mark.parametrize(("events", "status"), [(A_TRACE, "holds"), (None, "unchecked")])
def test_replays_are_alike_only_if_there_are_events_to_compare(events, status):
    evidence = written(events, repetitions=[Repetition("completed", None)] * 2)
    finding = evidence.finding("deterministic")
    assert_status(finding, status)
    assert finding.outcomes == {"completed": 2}


def test_each_replay_that_differs_is_a_violation():
    repetitions = [
        Repetition("completed", None),
        Repetition("crash", "it crashes"),
        Repetition("completed", "line 9"),
    ]
    finding = written(A_TRACE, repetitions=repetitions).finding("deterministic")
    assert (finding.status, finding.count) == ("violated", 2)
    assert finding.outcomes == {"completed": 2, "crash": 1}
    assert [violation.kind for violation in finding.violations] == ["differs"] * 2
    assert finding.violations[0].message == "replay 2 of 3 (2 completed, 1 crash): it crashes"
