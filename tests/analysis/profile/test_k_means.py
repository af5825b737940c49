from itertools import product

import numpy as np
import pytest

from smpi_repro.analysis.profile.k_means import k_means


def squared_distances(points, labels):
    groups = (points[labels == label] for label in set(labels))
    return sum(np.square(group - group.mean(axis=0)).sum() for group in groups)


@pytest.mark.parametrize("seed", range(5))
def test_it_finds_the_best_of_all_partitions(seed):
    points = np.random.default_rng(seed).random((7, 2))
    best = min(squared_distances(points, np.array(it)) for it in product(range(3), repeat=7))
    found = k_means(points, np.ones(7, int), 3, seed)
    assert squared_distances(points, found) == pytest.approx(best)


def test_a_point_counts_once_for_each_of_its_ranks():
    points = np.array([[0.0], [1.0], [3.0]])
    # Together, 0 and 1 cost 0.5 or, at 100 ranks each, 50. 1 and 3 cost under 4.
    light, heavy = (k_means(points, np.array([ranks, ranks, 1]), 2, 0) for ranks in (1, 100))
    assert light[0] == light[1] != light[2]
    assert heavy[0] != heavy[1] == heavy[2]


def test_the_seed_decides():
    points, weights = np.random.default_rng(0).random((300, 8)), np.ones(300, int)
    first, again, other = (k_means(points, weights, 6, seed).tolist() for seed in (1, 1, 2))
    assert first == again != other
