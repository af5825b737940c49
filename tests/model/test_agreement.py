"""The model against ptask_L07 on random cases. MODEL_CASES sets how many, for a longer run."""

import os
from collections import Counter

import pytest
from random_cases import FEATURES, RandomCase
from support import older_than

from smpi_repro.judge.pipeline import judge_case
from smpi_repro.judge.request import Request

REQUEST = Request(tracer="solver", invariants=["matches-model"])
SEEDS = range(int(os.getenv("MODEL_CASES", "12")))


def test_the_cases_use_all_that_the_model_covers():
    assert set().union(*(RandomCase(seed, {}).features for seed in SEEDS)) == FEATURES


@pytest.mark.parametrize("solver", ["bmf", "fairbottleneck"])
def test_each_replay_agrees_or_shows_a_known_bug(simgrid, solver):
    if older_than("3.31"):
        pytest.skip("this release has no host/solver")
    endings = Counter()
    for seed in SEEDS:
        result = judge_case(RandomCase(seed, {"host/solver": solver}).case, simgrid, REQUEST)
        if result.verdict == "invalid" and "Eigen" in str(result.problems):
            pytest.skip("this build has no BMF solver")
        assert all(cause.known for cause in result.causes), f"seed {seed}"
        endings[result.causes[0].id if result.causes else result.verdict] += 1
    print(dict(endings))
    assert endings["pass"] > len(SEEDS) / 2
