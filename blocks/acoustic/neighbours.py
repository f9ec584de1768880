"""Which hits lie next to which (equation 10)."""

import numpy as np

from rigflow.blocks.acoustic.messages import Floats, Integers

REACH = 1.5
"""The radius of a neighbourhood in spacings. On a square grid it takes in the eight hits around."""


def located(positions: Floats) -> Integers:
    """The rows that have a position."""
    return np.flatnonzero(np.isfinite(positions).all(axis=1))


def spacing(positions: Floats) -> float:
    """The median distance from a place that was hit to the nearest other one, or 0 with fewer than two."""
    places = np.unique(positions[located(positions)], axis=0)
    if len(places) < 2:
        return 0.0
    from scipy.spatial import KDTree

    return float(np.median(KDTree(places).query(places, k=2)[0][:, 1]))


def pairs_within(positions: Floats, radius: float) -> Integers:
    """Each pair of rows at most `radius` apart, once. A hit with no position is in none."""
    from scipy.spatial import KDTree

    rows = located(positions)
    pairs: Integers = rows[KDTree(positions[rows]).query_pairs(radius, output_type="ndarray")]
    return pairs
