"""From hits at points to regions with an area."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rigflow.blocks.acoustic.messages import Floats
from rigflow.blocks.acoustic.neighbours import REACH, located, pairs_within, spacing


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
    places = np.unique(positions[located(positions)], axis=0)
    square = np.full(2, spacing(places))
    if len(places) < 3:
        return square
    from scipy.spatial import Delaunay, QhullError

    try:
        corners = places[Delaunay(places - places.mean(axis=0)).simplices]
    except QhullError:  # The hits are all in one line.
        return square
    # On any regular grid, turned or not, two triangles make a cell. Medians ignore those that span gaps.
    area = np.median(np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])))
    shape = np.median(np.ptp(corners, axis=1), axis=0)
    cell: Floats = shape * np.sqrt(area / shape.prod())
    return cell


def covered_area(positions: Floats, cell: Floats) -> float:
    """The area that hits stand for. A place that was hit again counts once."""
    return float(len(np.unique(positions[located(positions)], axis=0)) * cell.prod())


def find_regions(positions: Floats, defective: NDArray[np.bool_], cell: Floats) -> list[Region]:
    """Group the defective hits whose cells share an edge or a corner. The largest region is first."""
    places = positions[located(positions)][defective[located(positions)]]
    if not len(places) or not cell.all():
        return []
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pairs = pairs_within(places / cell, REACH)
    touching = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(places), len(places)))
    count, labels = connected_components(touching, directed=False)
    regions = [_region(places[labels == label], cell) for label in range(count)]
    return sorted(regions, key=lambda region: -region.area)


def _region(places: Floats, cell: Floats) -> Region:
    geometry = np.concatenate([places.mean(axis=0), places.min(axis=0) - cell / 2, places.max(axis=0) + cell / 2])
    return Region(len(places), round(covered_area(places, cell), 9), *(geometry.round(6) + 0).tolist())
