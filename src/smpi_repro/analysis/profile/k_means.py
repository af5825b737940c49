"""Seeded k-means, by Lloyd's algorithm from several k-means++ starts that advance together."""

from __future__ import annotations

import numpy as np

from smpi_repro.paje.tokens import Floats, Ints

_STARTS, _MOST_STEPS = 12, 20


def k_means(points: Floats, weights: Ints, clusters: int, seed: int) -> Ints:
    """Each point's cluster. The points are distinct, and there are more of them than clusters."""
    points = points - points.mean(axis=0)  # so that products keep the digits of small differences
    centres = _first_centres(points, weights, clusters, seed)  # by start, cluster and axis
    # A cluster's sum of these is its sum of points, and then its size.
    weighted = np.column_stack([points * weights[:, None], weights])
    columns, is_nearest = np.ascontiguousarray(-2 * points.T), np.zeros(0, bool)
    for _ in range(_MOST_STEPS + 1):
        # Squared, and less the point's own square, which is the same for every centre.
        distances = centres @ columns
        distances += np.square(centres).sum(axis=2, keepdims=True)
        least = distances.min(axis=1, keepdims=True)
        earlier, is_nearest = is_nearest, distances == least
        if np.array_equal(is_nearest, earlier):
            break
        sums = is_nearest.astype(np.float64) @ weighted
        np.divide(sums[..., :-1], sums[..., -1:], out=centres, where=sums[..., -1:] > 0)
    best_start = (least @ weights).argmin()
    labels: Ints = distances[best_start].argmin(axis=0)
    return labels


def _first_centres(points: Floats, weights: Ints, clusters: int, seed: int) -> Floats:
    """Each is drawn with odds that are its squared distance from the nearest earlier one."""
    generator, centres = np.random.default_rng(seed), []
    nearest = np.full((_STARTS, len(points)), np.inf)
    odds: Floats = np.ones_like(nearest)
    for _ in range(clusters):
        shares = np.cumsum(odds * weights, axis=1)
        drawn = (shares > generator.random((_STARTS, 1)) * shares[:, -1:]).argmax(axis=1)
        centres.append(points[drawn])
        offsets = points - points[drawn, None]
        odds = nearest = np.minimum(nearest, np.einsum("spa,spa->sp", offsets, offsets))
    return np.stack(centres, axis=1)
