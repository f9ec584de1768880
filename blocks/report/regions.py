"""From hits at points to regions with an area."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rigflow.blocks.acoustic.messages import Floats
from rigflow.blocks.acoustic.neighbours import REACH, located, pairs_within, places, spacing

PATCH = 5000
"""The cell is measured on at most this many places, since triangulating a large grid takes seconds."""


@dataclass(frozen=True)
class Region:
    """Defective hits that touch: how many, their area in square metres, their centre and their bounds in metres."""

    hits: int
    area: float
    x: float
    y: float
    x_min: float
    y_min: float
    x_max: float
    y_max: float


def cell_size(positions: Floats) -> Floats:
    """The width and height of the surface that one hit stands for. Zero if fewer than two places were hit."""
    points = places(positions)
    if len(points) > PATCH:
        points = points[np.argsort(np.linalg.norm(points - points[len(points) // 2], axis=1))[:PATCH]]
    square = np.full(2, spacing(points))
    if len(points) < 3 or _breadth(points) < square[0] / 2:
        return square
    from scipy.spatial import Delaunay, QhullError

    try:
        corners = points[Delaunay(points - points.mean(axis=0)).simplices]
    except QhullError:  # The hits are all in one line.
        return square
    # On any regular grid, turned or not, two triangles make a cell. Medians ignore those that span gaps.
    area = np.median(np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])))
    shape = np.median(np.ptp(corners, axis=1), axis=0)
    cell: Floats = shape * np.sqrt(area / shape.prod())
    return cell


def covered_area(positions: Floats, cell: Floats) -> float:
    """The area that hits stand for. A place that was hit again counts once."""
    return float(len(places(positions)) * cell.prod())


def find_regions(positions: Floats, defective: NDArray[np.bool_], cell: Floats) -> list[Region]:
    """Group the defective hits whose cells share an edge or a corner. The largest region is first."""
    points = positions[located(positions)][defective[located(positions)]]
    if not len(points) or not cell.all():
        return []
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pairs = pairs_within(points / cell, REACH)
    touching = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(points), len(points)))
    _, labels = connected_components(touching, directed=False)
    groups = np.split(points[np.argsort(labels, kind="stable")], np.bincount(labels).cumsum()[:-1])
    regions = [_region(group, cell) for group in groups]
    return sorted(regions, key=lambda region: -region.area)


def _breadth(points: Floats) -> float:
    """Across their main axis. A single scan line has a little, from rounding or an unsteady hand."""
    centred = points - points.mean(axis=0)
    return float(np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1][:, 0]))


def _region(points: Floats, cell: Floats) -> Region:
    geometry = np.concatenate([points.mean(axis=0), points.min(axis=0) - cell / 2, points.max(axis=0) + cell / 2])
    return Region(len(points), round(covered_area(points, cell), 9), *(geometry.round(6) + 0).tolist())
