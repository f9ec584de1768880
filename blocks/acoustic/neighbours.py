"""Which hits lie next to which (equation 10)."""

from collections.abc import Sequence

import numpy as np

from rigflow.blocks.acoustic.messages import Floats, Integers

REACH = 1.5
"""The radius of a neighbourhood in spacings. On a square grid it takes in the eight hits around."""
NEAREST = 21
"""The most hits in a local mean, which bounds its cost where hits crowd. On a square grid they are whole rings."""
GULF = 30
"""Spacings between two sections that are laid side by side: far more than any neighbourhood spans."""


def located(positions: Floats) -> Integers:
    """The rows that have a position."""
    return np.flatnonzero(np.isfinite(positions).all(axis=1))


def places(positions: Floats) -> Floats:
    """Each place that was hit, once."""
    known = positions[located(positions)]
    # Complex numbers sort several times faster than rows do.
    distinct = np.unique(known[:, 0] + 1j * known[:, 1])
    return np.column_stack([distinct.real, distinct.imag])


def spacing(positions: Floats) -> float:
    """The median distance from a place that was hit to the nearest other one, or 0 with fewer than two."""
    if len(points := places(positions)) < 2:
        return 0.0
    from scipy.spatial import KDTree

    return float(np.median(KDTree(points).query(points, k=2)[0][:, 1]))


def pairs_within(positions: Floats, radius: float) -> Integers:
    """Each pair of rows at most `radius` apart, once. A hit with no position is in none."""
    from scipy.spatial import KDTree

    rows = located(positions)
    pairs: Integers = rows[KDTree(positions[rows]).query_pairs(radius, output_type="ndarray")]
    return pairs


def local_means(values: Floats, positions: Floats) -> Floats:
    """Each row of `values` averaged with those around it, under a bell one unit of `positions` wide."""
    from scipy.sparse import csr_array
    from scipy.spatial import KDTree

    rows = located(positions)
    distances, nearest = KDTree(positions[rows]).query(positions[rows], k=NEAREST, distance_upper_bound=2.5)
    weights = np.exp(-0.5 * distances**2)
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(len(rows) + 1) * NEAREST
    means = values.copy()
    means[rows] = csr_array((weights.ravel(), nearest.ravel() % len(rows), starts), (len(rows),) * 2) @ values[rows]
    return means


def side_by_side(positions: Floats, sections: Sequence[Integers]) -> Floats:
    """Move the rows of each section clear of the others, and scale them to one spacing."""
    if len(sections) < 2:
        return positions
    gaps = [spacing(positions[rows]) for rows in sections]
    common = float(np.median([gap for gap in gaps if gap] or 1))
    moved, left = positions.copy(), 0.0
    for rows, gap in zip(sections, gaps, strict=True):
        if len(rows := rows[located(positions[rows])]):
            moved[rows] = (positions[rows] - positions[rows].min(axis=0)) * common / (gap or common) + [left, 0]
            left = moved[rows, 0].max() + GULF * common
    return moved
