import pytest
from support import CASES, PAIR, cli, fake_smpirun, make_case

from smpi_repro import run_case
from smpi_repro.case.case import read_case
from smpi_repro.evidence.best_case import best_case
from smpi_repro.evidence.replaying import replaying
from smpi_repro.model.bounds import lower_bounds

pytestmark = pytest.mark.since("3.32", reason="the cases use later actions")

SLOW = PAIR.replace('latency="0s"', 'latency="0.5s"')
FAT = PAIR.replace('latency="0s"', 'latency="0s" sharing_policy="FATPIPE"')
FOUR_CORES = PAIR.replace('id="a"', 'id="a" core="4"')
SPEEDS_UP = PAIR.replace('id="a"', 'id="a" speed_file="s.txt"')
TWO_MESSAGES = ["send 1 0 1e8", "recv 0 0 1e8", "send 3 0 2e8", "recv 2 0 2e8"]


@pytest.fixture
def bounds(tmp_path, simgrid):
    """By resource, and for the chain by rank. Each case must also hold on the real replay."""

    def of(*arguments, **keys):
        folder = make_case(tmp_path, *arguments, **keys)
        result = run_case(folder, invariants=["time-possible"])
        assert result.invariants["time-possible"].status == "holds"
        with replaying(read_case(folder), simgrid) as evidence:
            found = lower_bounds(best_case(evidence), precision=0)
            return {bound.resource or bound.ranks[0]: bound.time for bound in found if bound.time}

    return of


def test_a_host_needs_its_work_over_its_cores(bounds):
    found = bounds(["compute 4e9", "compute 2e9"], "a a", FOUR_CORES)
    assert found == {"a": 1.5, 0: 4, 1: 2}


def test_a_host_is_taken_at_the_top_of_its_profile(bounds):
    assert bounds(["compute 4e9"], "a", SPEEDS_UP, files={"s.txt": "1 2\n"}) == {"a": 2, 0: 2}


@pytest.mark.parametrize(("zone", "of_the_link"), [(PAIR, {"l": 3}), (FAT, {})])
def test_only_a_shared_link_needs_the_sum_of_its_messages(bounds, zone, of_the_link):
    assert bounds(TWO_MESSAGES, "a b a b", zone) == {0: 1, 1: 1, 2: 2, 3: 2, **of_the_link}


@pytest.mark.parametrize(
    ("traces", "ends"),
    [
        (["sleep 2; send 1 0 1e6", "recv 0 0 1e6; sleep 1"], [2.51, 3.51]),
        (["sleep 2; send 1 0 1000", "recv 0 0 1000"], [2, 2.50001]),
        (["sleep 2; send 1 0 1e6", "irecv 0 0 1e6; sleep 2; wait 0 1 0"], [2.51, 2.51]),
        (["sleep 2; send 1 0 1e6", "recv -555 0 1e6; sleep 1"], [2, 1]),
        (["sleep 2; barrier", "barrier; sleep 1"], [2, 3]),
        (["sleep 1; bcast 8 0", "sleep 2; bcast 8 0"], [1, 2]),
        (["sleep 2; bcast 8 0", "bcast 8 0; sleep 1"], [2, 3]),
    ],
    ids=["rendezvous", "detached", "overlap", "wildcard", "barrier", "early root", "late root"],
)
def test_the_chain_follows_what_each_rank_must_wait_for(bounds, traces, ends):
    found = bounds(traces, "a b", SLOW)
    assert [found[0], found[1]] == pytest.approx(ends)


@pytest.mark.parametrize(
    ("action", "megabytes"),
    [
        ("bcast 1000000 0", 1),  # one copy serves both ranks of `b`
        ("allreduce 1000000 0", 2),  # one sum each way
        ("gather 1000000 1000000 0", 2),
        ("alltoall 1000000 1000000", 8),
    ],
)
def test_a_collective_needs_the_bytes_that_any_algorithm_must_move(bounds, action, megabytes):
    assert bounds([action] * 4, "a a b b")["l"] == pytest.approx(megabytes / 100)


@pytest.mark.parametrize(
    ("traces", "config", "ends"),
    [
        # 2.4 GB overflow the C int that SimGrid holds against its thresholds.
        (["send 1 0 3e8 0; sleep 1", "recv 0 0 3e8 0"], "", [1, 24]),
        (
            ["send 1 0 3e8 0; sleep 40", "sleep 10; recv 0 0 3e8 0"],
            '"smpi/async-small-thresh" = "1000"',
            [40, 24],
        ),
        (["sleep 2; bcast 8 0; reduce 8 0 0", "reduce 8 0 0; sleep 2; bcast 8 0"], "", [2, 2]),
    ],
    ids=["detached above 2 GiB", "eager above 2 GiB", "collectives out of step"],
)
def test_the_chain_has_no_wait_that_simgrid_does_without(bounds, traces, config, ends):
    found = bounds(traces, manifest=f"[config]\n{config}")
    assert [found[0], found[1]] == pytest.approx(ends)


def test_a_truncated_bcast_needs_only_the_bytes_that_are_passed_on(bounds):
    traces = ["bcast 1e8 0", "bcast 1e8 0", "bcast 1e6 0", "bcast 1e8 0"]
    found = bounds(traces, "a a a b", manifest='[config]\n"smpi/errors-are-fatal" = "no"')
    assert found["l"] == pytest.approx(1e6 / 100e6)


def test_a_message_that_beats_its_fatpipe_is_seen_with_no_flag_and_no_stated_time(tmp_path):
    zone = f"""{FAT.replace("<link ", '<host id="c" speed="1Gf"/><link ')}
    <route src="a" dst="c"><link_ctn id="l"/><link_ctn id="slow"/></route>"""
    zone = zone.replace("<link ", '<link id="slow" bandwidth="50MBps" latency="0s"/><link ')
    traces = ["send 1 0 1e8", "recv 0 0 1e8", "send 3 0 1e8", "recv 2 0 1e8"]
    result = run_case(make_case(tmp_path, traces, "a b a c", zone))
    worst = result.invariants["time-possible"].violations[0]
    assert (worst.kind, worst.value, worst.limit) == ("chain", pytest.approx(1e8 / 1.5e8), 1)
    [cause] = [cause for cause in result.causes if "time-possible" in cause.invariants]
    assert cause.id == "fatpipe-too-fast"


def test_a_bound_that_sees_the_expected_bug_needs_no_entry():
    result = run_case(CASES / "fatpipe-too-fast", invariants=["time-possible"])
    assert (result.verdict, result.invariants["time-possible"].status) == ("reproduced", "violated")


def test_a_reduced_case_still_ends_too_early(tmp_path):
    arguments = ["--invariant", "time-possible", "--out", tmp_path / "small"]
    assert cli("reduce", CASES / "fatpipe-too-fast", *arguments).returncode == 0
    result = run_case(tmp_path / "small")
    assert (result.verdict, list(result.expected)) == ("reproduced", ["time-possible"])


def test_a_simulator_with_faster_resources_breaks_each_kind_of_bound(tmp_path):
    faster = "sed -i 's/1Gf/4Gf/; s/100MBps/400MBps/' platform.xml"
    smpirun = fake_smpirun(tmp_path, f'{faster}; exec "$real" "$@"')
    case = make_case(tmp_path / "case", ["compute 1e9; send 1 0 1e8", "recv 0 0 1e8"])
    result = run_case(case, invariants=["time-possible"], simgrid=smpirun)
    found = {(v.kind, v.resource, v.limit) for v in result.invariants["time-possible"].violations}
    assert found == {("work", "a", 1), ("bytes", "l", 1), ("chain", None, 2)}
    assert not any(cause.known for cause in result.causes)


@pytest.mark.parametrize(
    ("work", "config", "reason"),
    [
        ("1e9", {"host/model": "default"}, "ptask_L07"),
        ("100", {"tracing/precision": "6"}, "a time that the trace can show"),
    ],
)
def test_it_never_holds_without_a_bound_to_hold_to(tmp_path, work, config, reason):
    case = make_case(tmp_path, [f"compute {work}"], "a")
    result = run_case(case, invariants=["time-possible"], config=config)
    assert result.verdict == "inconclusive"
    assert reason in result.invariants["time-possible"].reason
