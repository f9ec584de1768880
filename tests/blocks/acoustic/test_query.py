from collections import Counter
from itertools import combinations, islice

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import chisquare

from rigflow.blocks.acoustic import query
from rigflow.blocks.acoustic.query import draw_pairs

SOUNDS = np.array([[0.0], [0.1], [0.3], [5]])
MILLIMETRES = np.array([[0.0, 0], [900, 0], [0, 100], [50, 50]])


@pytest.mark.parametrize("spaces", [[], [SOUNDS], [SOUNDS, MILLIMETRES]], ids=["random", "sound", "both"])
def test_pairs_are_drawn_as_equation_6_says(spaces, monkeypatch):
    monkeypatch.setattr(query, "BATCH", 512)
    rng = np.random.default_rng(0)
    counts = Counter(next(draw_pairs(4, spaces, rng)) for _ in range(1000))
    weights = sum(pdist(space) / pdist(space).mean() for space in spaces) if spaces else np.ones(6)
    assert chisquare([counts[pair] for pair in combinations(range(4), 2)], 1000 * weights / weights.sum()).pvalue > 0.01


@pytest.mark.parametrize("space", [np.zeros((5, 2)), np.full((5, 2), np.nan), np.array([[0], [0], [0], [1], [np.nan]])])
def test_every_pair_comes_once_even_of_identical_or_unplaced_hits(space):
    assert sorted(draw_pairs(5, [space], np.random.default_rng(0))) == list(combinations(range(5), 2))


def test_a_survey_too_large_for_a_table_of_pairs():
    rng = np.random.default_rng(0)
    assert len(set(islice(draw_pairs(500_000, [rng.normal(size=(500_000, 2))], rng), 20))) == 20
