import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import fractional_matrix_power
from scipy.sparse.csgraph import connected_components
from sklearn.covariance import ledoit_wolf

from rigflow.blocks.acoustic.metric import RCA, chunklets

FEATURES = np.random.default_rng(0).normal(size=(40, 4)) @ np.random.default_rng(1).normal(size=(4, 4))
CHUNKS = [[0, 1, 2], [5, 9], list(range(20, 32))]


@given(st.lists(st.lists(st.integers(0, 11), min_size=2, max_size=2, unique=True), max_size=12))
def test_chunklets_are_the_connected_components(links):
    graph = np.zeros((12, 12))
    for a, b in links:
        graph[a, b] = 1
    count, labels = connected_components(graph, directed=False)
    components = [np.flatnonzero(labels == label).tolist() for label in range(count)]
    assert chunklets(links) == sorted(component for component in components if len(component) > 1)


def test_rca_follows_equations_7_and_8():
    covariance = sum(len(chunk) * np.cov(FEATURES[chunk].T, bias=True) for chunk in CHUNKS) / sum(map(len, CHUNKS))
    expected = FEATURES @ fractional_matrix_power(covariance, -0.5)
    np.testing.assert_allclose(RCA(shrinkage=0).fit(FEATURES, CHUNKS).transform(FEATURES), expected)


def test_default_shrinkage_agrees_with_scikit_learn():
    within = np.concatenate([FEATURES[chunk] - FEATURES[chunk].mean(axis=0) for chunk in CHUNKS])
    np.testing.assert_allclose(RCA().fit(FEATURES, CHUNKS).covariance_, ledoit_wolf(within, assume_centered=True)[0])


def test_one_link_draws_its_pair_together():
    def relative(features):
        return np.linalg.norm(features[0] - features[1]) / features.std()

    assert relative(RCA().fit(FEATURES, [[0, 1]]).transform(FEATURES)) < 0.3 * relative(FEATURES)


@pytest.mark.parametrize("chunks", [[], [[3, 3]]])
def test_with_nothing_to_learn_from_nothing_changes(chunks):
    np.testing.assert_array_equal(RCA().fit(FEATURES, chunks).transform(FEATURES), FEATURES)
