"""Where the path runs, and what it is made of. Each expected value is arithmetic."""

from itertools import combinations
from random import Random

import pytest
from pytest import approx
from support import DEFAULT_MODEL, INPUTS, MB, PAIR, SMPI_FACTOR, make_case, older_than

from smpi_repro import explain, usage

SLOW_PAIR = PAIR.replace('"0s"', '"10ms"')


def parts(compute=0, transfer=0, latency=0, other=0):
    expected = {"compute": compute, "transfer": transfer, "latency": latency, "other": other}
    return approx(expected, abs=1e-5)


def stays(run):
    """The path's ranks, calls and seconds, but for the envelopes' nanoseconds."""
    rows = run.path.select("rank", "call", "start", "end").rows()
    return [
        (rank, call, round(end - start, 4)) for rank, call, start, end in rows if end - start > 1e-4
    ]


def test_a_late_barrier_hands_the_path_from_the_last_to_arrive_to_the_last_to_end():
    run = explain(INPUTS / "late-at-barrier")
    assert stays(run) == [(1, "compute", 4), (0, "compute", 3)]
    assert run.by_rank["rank"].to_list()[:2] == [1, 0]
    assert run.by_resource.select("name", "compute").rows()[:2] == [
        ("h1", approx(4)),
        ("h0", approx(3)),
    ]
    assert run.path.filter(call="compute")["line"].to_list() == [2, 4]


def test_a_message_that_is_hidden_behind_work_is_not_on_the_path(tmp_path):
    traces = [
        f"isend 1 0 {100 * MB} 6; compute 3e9; wait 0 1 0",
        f"irecv 0 0 {100 * MB} 6; compute 2e9; wait 0 1 0",
    ]
    assert explain(make_case(tmp_path, traces)).critical_path == parts(compute=3)


def test_a_message_that_outlasts_the_work_beside_it_takes_its_place(tmp_path):
    traces = [
        "compute 1e9; isend 1 0 399999984 6; compute 3e9; wait 0 1 0",
        "irecv 0 0 399999984 6; compute 2e9; wait 0 1 0",
    ]
    assert explain(make_case(tmp_path, traces)).critical_path == parts(compute=1, transfer=4)


@pytest.mark.parametrize(
    ("config", "latency", "transfer"),
    [({}, 0.01, 1), (DEFAULT_MODEL, 0.01 * 11.6436, 1.05 / SMPI_FACTOR)],
)
def test_latency_is_told_from_transfer_under_either_model(tmp_path, config, latency, transfer):
    if config and older_than("3.28"):
        pytest.skip("this release does not tell when latency ends")
    case = make_case(tmp_path, ["send 1 0 99999984 6", "recv 0 0 99999984 6"], zone=SLOW_PAIR)
    run = explain(case, config=config)
    assert run.critical_path == parts(transfer=transfer, latency=latency)
    assert run.lost_to_sharing == {"compute": 0, "transfer": 0}
    assert run.by_resource.select("name", "kind").rows() == [("l", "link"), ("a → b", "route")]


def test_latency_follows_its_profile(tmp_path):
    zone = SLOW_PAIR.replace('latency="10ms"', 'latency="10ms" latency_file="l.txt"')
    traces = ["send 1 0 8 6; compute 2e9; send 1 0 8 6", "recv 0 0 8 6; recv 0 0 8 6"]
    run = explain(make_case(tmp_path, traces, zone=zone, files={"l.txt": "0 0.01\n1 0.5\n"}))
    assert run.critical_path == parts(compute=2, latency=0.5)
    assert run.what_if["latency"] == approx(2.25, abs=1e-5)
    assert run.lost_to_sharing["transfer"] is None


def test_sharing_a_core_is_told_from_the_work(tmp_path):
    run = explain(make_case(tmp_path, ["compute 1e9", "compute 2e9"], hosts="a a"))
    assert (run.critical_path, run.lost_to_sharing["compute"]) == (parts(compute=3), approx(1))


def test_a_slower_host_is_no_sharing(tmp_path):
    # A flop at full speed by 1 s, and then half each of half the speed: 1 + 1 / 0.25 s.
    # Alone, the rank would have ended at 1 + 0.5 / 0.5 s.
    zone = '<host id="a" speed="1Gf" speed_file="s.txt"/>'
    files = {"s.txt": "0 1\n1 0.5\n"}
    run = explain(make_case(tmp_path, ["compute 1.5e9"] * 2, "a a", zone, files=files))
    assert (run.simulated_time, run.lost_to_sharing["compute"]) == approx((5, 3))


def test_sharing_is_laid_at_the_link_that_is_full_and_not_at_the_narrowest(tmp_path):
    zone = (
        "".join(f'<host id="{name}" speed="1Gf"/>' for name in "abc")
        + '<link id="own" bandwidth="80MBps" latency="0s"/>'
        + '<link id="common" bandwidth="100MBps" latency="0s"/>'
        + '<route src="a" dst="c"><link_ctn id="own"/><link_ctn id="common"/></route>'
        + '<route src="b" dst="c"><link_ctn id="common"/></route>'
    )
    traces = [
        "send 2 0 99999984 6; compute 1e9",
        "send 2 0 99999984 6",
        "irecv 0 0 99999984 6; irecv 1 0 99999984 6; waitall",
    ]
    run = explain(make_case(tmp_path, traces, "a b c", zone))
    [link] = run.by_resource.filter(kind="link").select("name", "transfer", "shared").rows()
    assert link == ("common", approx(2), approx(2 - 100 / 80))


def test_pauses_count_as_other(tmp_path):
    if older_than("3.28"):
        pytest.skip("this release's overheads are not checked")
    traces = ["sleep 2; send 1 0 8 6", "recv 0 0 8 6; compute 1e9"]
    run = explain(make_case(tmp_path, traces), config={"smpi/os": "0:0.5:0"})
    assert run.critical_path == parts(compute=1, other=2.5)
    assert run.ideal_time == approx(3)  # the overhead is the network's


def test_polling_is_waiting_and_no_work(tmp_path):
    if older_than("3.29"):
        pytest.skip("a negative size polls from 3.29")
    run = explain(
        make_case(tmp_path, ["compute 1e8; send 1 0 8 6", "recv 0 0 -1 6"]), config=DEFAULT_MODEL
    )
    assert stays(run)[0] == (0, "compute", 0.1)
    assert run.efficiency["load_balance"] == approx(0.5)
    assert run.waits.select("kind", "rank", "time").rows() == [("late-sender", 1, approx(0.1))]


def test_a_run_of_no_time_has_an_empty_path(tmp_path):
    run = explain(make_case(tmp_path, ["", ""]))
    assert (run.path.height, run.critical_path) == (0, parts())
    assert set(run.efficiency.values()) == {None}


class Unshared:
    """A host for each rank, a link each way for each pair, and one message at a time on it."""

    DELAY = 1000  # flops, or a microsecond

    def __init__(self, seed):
        random = Random(seed)
        ranks = range(random.randint(2, 6))
        self.hosts = " ".join(f"h{rank}" for rank in ranks)
        links, routes = [], []
        for first, second in combinations(ranks, 2):
            links.append(
                f'<link id="l{first}{second}" bandwidth="{random.uniform(50, 200)}MBps" '
                f'latency="{random.uniform(0.1, 3)}ms" sharing_policy="SPLITDUPLEX"/>'
            )
            routes.append(
                f'<route src="h{first}" dst="h{second}">'
                f'<link_ctn id="l{first}{second}" direction="UP"/></route>'
            )
        hosts = [f'<host id="h{rank}" speed="1Gf"/>' for rank in ranks]
        self.zone = "\n".join([*hosts, *links, *routes])
        self.programs = [[] for _ in ranks]
        for _ in range(12):
            self.add_round(random, ranks)

    def add_round(self, random, ranks):
        def work():
            return random.randint(10**6, 3 * 10**7)

        for program in self.programs:
            program.append(work())
        size, (sender, receiver) = random.choice([8, 30_000, 2_000_000]), random.sample(ranks, 2)
        match random.choice(["blocking", "overlapped", "collective"]):
            case "blocking":
                self.programs[sender].append(f"send {receiver} 0 {size} 6")
                self.programs[receiver].append(f"recv {sender} 0 {size} 6")
            case "overlapped":
                wait = f"wait {sender} {receiver} 0"
                self.programs[sender] += [f"isend {receiver} 0 {size} 6", work(), wait]
                self.programs[receiver] += [f"irecv {sender} 0 {size} 6", work(), wait]
            case "collective":
                call = random.choice(
                    ["barrier", f"bcast {size} {sender} 6", f"allreduce {size} 0 6"]
                )
                for program in self.programs:
                    program.append(call)

    def computations(self):
        """Each one's rank and line. The first line is `init`."""
        return {
            (rank, line)
            for rank, program in enumerate(self.programs)
            for line, step in enumerate(program, 2)
            if isinstance(step, int)
        }

    def case(self, folder, delayed=()):
        def text(rank, line, step):
            is_work = isinstance(step, int)
            return f"compute {step + self.DELAY * ((rank, line) in delayed)}" if is_work else step

        traces = [
            ";".join(text(rank, line, step) for line, step in enumerate(program, 2))
            for rank, program in enumerate(self.programs)
        ]
        return make_case(folder, traces, self.hosts, self.zone)


@pytest.mark.parametrize("seed", range(8))
def test_the_path_is_unbroken_and_only_a_delay_on_it_delays_the_run(tmp_path, seed):
    if seed % 2 and older_than("3.28"):
        pytest.skip("this release's default model is not covered")
    config = DEFAULT_MODEL | {"network/crosstraffic": "no"} if seed % 2 else {}
    program = Unshared(seed)
    run = explain(program.case(tmp_path / "plain"), config=config)
    path, time = run.path, run.simulated_time
    assert [0, *path["end"]] == [*path["start"], time]
    assert sum(run.critical_path.values()) == approx(time, rel=1e-12)
    for frame in (run.by_rank, run.by_call, run.by_resource):
        assert frame["time"].sum() == approx(time, rel=1e-12)
    assert run.lost_to_sharing == {"compute": 0, "transfer": 0}

    on_it = set(path.filter(part="compute").select("rank", "line").rows())
    off_it = program.computations() - on_it
    assert on_it and off_it
    for name, delayed, microseconds in (("on", on_it, len(on_it)), ("off", off_it, 0)):
        later = usage(program.case(tmp_path / name, delayed), config=config).simulated_time
        assert later - time == approx(microseconds * 1e-6, abs=1e-8)
