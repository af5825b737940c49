"""The model against SimGrid on random cases. MODEL_CASES sets how many, for a longer run."""

import os
from collections import Counter

import pytest
from random_cases import FEATURES, RandomCase
from support import DEFAULT_MODEL, PAIR, make_case, older_than

from smpi_repro.evidence.delivery import first_shortfall
from smpi_repro.judge.pipeline import judge_case, judging
from smpi_repro.judge.request import Request
from smpi_repro.search.suite import open_case
from smpi_repro.simgrid.build.installed import fixed_build

REQUEST = Request(tracer="solver", invariants=["matches-model", "bytes-conserved"])
QUICK = range(16)
SEEDS = range(int(os.getenv("MODEL_CASES", len(QUICK))))
MODELS = {"ptask_L07": {}, "bmf": {"host/solver": "bmf"}, "default": DEFAULT_MODEL}


def test_the_cases_use_all_that_the_model_covers():
    assert set().union(*(RandomCase(seed, {}).features for seed in QUICK)) == FEATURES


@pytest.mark.parametrize("model", MODELS)
def test_each_replay_agrees_or_shows_a_known_bug(simgrid, model):
    if older_than("3.32"):
        pytest.skip("this release has no sendRecv")
    endings = Counter()
    for seed in SEEDS:
        result = judge_case(RandomCase(seed, MODELS[model]).case, simgrid, REQUEST)
        if result.verdict in ("invalid", "skipped") and model == "bmf":
            pytest.skip("this build has no BMF solver")
        assert all(cause.known for cause in result.causes), f"seed {seed}"
        # Only a tie may leave the timing undecided.
        timing = result.invariants["matches-model"]
        is_tie = "within nanoseconds" in (timing.reason or "")
        assert result.causes or timing.status == "holds" or is_tie, f"seed {seed}"
        endings[result.causes[0].id if result.causes else timing.status] += 1
    print(dict(endings))
    assert endings["holds"] > len(SEEDS) / 3


def test_a_one_sided_collective_agrees(tmp_path):
    """Nothing tells of the end of such a send, whatever its size, and its sender posts for both."""
    build = fixed_build() or pytest.skip("only our fixes let a replay use a window")
    traces = ["compute 1e6; " * rank + "alltoall 100000 100000 6 6" for rank in range(4)]
    manifest = '[config]\n"smpi/alltoall" = "pair_rma"\n'
    case = open_case(make_case(tmp_path, traces, "a a b b", manifest=manifest)).case
    with judging(case, build, REQUEST) as (result, evidence):
        transfers = evidence.activity.transfers
        puts = transfers[transfers["bytes"] == 100_000]
        assert (len(puts), puts["is_detached"].all()) == (4 * 3, True)
        assert (result.verdict, first_shortfall(evidence)) == ("pass", None)


@pytest.mark.parametrize("profile", ["0 0.05", "0.5 0.05", "0.5 0.05\n1 0.1"])
def test_rates_are_not_called_unfair_after_a_change_of_latency(tmp_path, simgrid, profile):
    # The TCP window allows 4 MiB / 0.2 s = 21 MB/s of the 100, and 42 MB/s with half the latency.
    zone = PAIR.replace('latency="0s"', 'latency="100ms" latency_file="l.txt"')
    traces, files = ["send 1 0 1e8", "recv 0 0 1e8"], {"l.txt": f"{profile}\n"}
    case = open_case(make_case(tmp_path, traces, zone=zone, files=files)).case
    with judging(case, simgrid, REQUEST) as (_, evidence):
        assert not evidence.activity.doubts["is_clear"].any()
