"""The model against SimGrid on random cases. MODEL_CASES sets how many, for a longer run."""

import os
from collections import Counter

import pytest
from random_cases import FEATURES, RandomCase
from support import DEFAULT_MODEL, older_than

from smpi_repro.judge.pipeline import judge_case
from smpi_repro.judge.request import Request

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
