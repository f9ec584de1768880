from itertools import product
from math import dist

import numpy as np
import pytest
from scipy.optimize import minimize

from rigflow.blocks.acoustic.clustering import FuzzyCMeans

GRID = np.array(list(product(range(6), range(6))), dtype=float)


def stripes(count, noise=0.25):
    kinds = (GRID[:, 0] * count // 6).astype(int)
    return np.eye(3)[kinds] + np.random.default_rng(0).normal(0, noise, (len(GRID), 3)), kinds


@pytest.mark.parametrize(("clusters", "m"), [(2, 2.0), (3, 1.5)])
def test_without_position_it_minimises_bezdeks_objective(clusters, m):
    features, _ = stripes(clusters)

    def objective(centres):
        squares = ((features[:, None] - centres.reshape(clusters, 3)) ** 2).sum(axis=2)
        return ((squares ** (1 / (1 - m))).sum(axis=1) ** (1 - m)).sum()

    best = minimize(objective, np.eye(3)[:clusters].ravel()).x.reshape(clusters, 3)
    centres = FuzzyCMeans(clusters, m).fit(features).centres_
    np.testing.assert_allclose(centres[centres.argmax(axis=1).argsort()], best, atol=1e-3)


@pytest.mark.parametrize(("clusters", "m", "p", "q"), [(2, 2.0, 1, 1), (3, 1.7, 2, 0.5)])
def test_with_position_it_is_a_fixed_point_of_equations_9_to_12(clusters, m, p, q):
    features, _ = stripes(clusters)
    model = FuzzyCMeans(clusters, m, p=p, q=q, tolerance=1e-10).fit(features, GRID)
    centres = model.centres_
    u = [[1 / sum((dist(x, c) / dist(x, o)) ** (2 / (m - 1)) for o in centres) for c in centres] for x in features]
    h = [np.mean([u[k] for k, other in enumerate(GRID) if dist(place, other) <= 1.5], axis=0) for place in GRID]
    joint = np.array(u) ** p * np.array(h) ** q
    joint /= joint.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.membership_, joint, atol=1e-7)
    np.testing.assert_allclose(centres, [np.average(features, axis=0, weights=w**m) for w in joint.T], atol=1e-7)


@pytest.mark.parametrize("unit", [1, 0.001])
def test_neighbours_correct_a_doubtful_hit_unless_it_has_no_position(unit):
    features, _ = stripes(2, noise=0.02)
    features[7] = [0.42, 0.58, 0]
    positions = GRID * unit
    assert np.ptp(FuzzyCMeans().fit_predict(features, positions)[[0, 7]]) == 0
    positions[7] = np.nan
    assert np.ptp(FuzzyCMeans().fit_predict(features, positions)[[0, 7]]) == 1


def test_there_are_never_more_clusters_than_distinct_hits():
    model = FuzzyCMeans(5).fit(np.array([[1.0], [0], [0]]), np.zeros((3, 2)))
    np.testing.assert_allclose(model.membership_, [[0, 1], [1, 0], [1, 0]], atol=1e-9)
