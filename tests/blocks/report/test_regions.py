from itertools import product

import numpy as np
import pytest

from rigflow.blocks.report.regions import Region, cell_size, covered_area, find_regions

GRID = np.array(list(product(range(8), range(6))), dtype=float)


@pytest.mark.parametrize(
    ("positions", "area"),
    [
        (GRID * [0.1, 0.5], 0.05),
        (GRID @ [[0.6, 0.8], [-0.8, 0.6]], 1),
        (GRID * 0.1 + 5e6, 0.01),
        (np.vstack([GRID, GRID + 100, GRID, [[np.nan, np.nan]]]), 1),
        (GRID[:6] * 0.2, 0.04),
        (GRID[[0, 0]], 0),
    ],
    ids=["oblong", "turned", "map coordinates", "gap, repeats and no position", "one line", "one place"],
)
def test_the_area_that_a_hit_stands_for(positions, area):
    assert cell_size(positions).prod() == pytest.approx(area)


@pytest.mark.parametrize("step", [(0.0866, 0.05), (0.1, 0)], ids=["slanting", "level"])
def test_a_scan_line_that_is_not_quite_straight_is_one_region(step):
    positions = np.outer(range(20), step) + np.random.default_rng(0).uniform(-0.002, 0.002, (20, 2))
    [region] = find_regions(positions, np.ones(20, bool), cell_size(positions))
    assert region.area == pytest.approx(0.2, rel=0.1)


def test_regions_join_at_corners_and_come_largest_first():
    positions = GRID * [0.1, 0.5]
    defective = np.array([place in ([0, 0], [4, 2], [5, 3], [6, 3]) for place in GRID.tolist()])
    assert find_regions(positions, defective, cell_size(positions)) == [
        Region(3, 0.15, 0.5, 1.333333, 0.35, 0.75, 0.65, 1.75),
        Region(1, 0.05, 0, 0, -0.05, -0.25, 0.05, 0.25),
    ]


def test_a_place_hit_twice_counts_once():
    assert covered_area(GRID[[0, 0, 1]], np.array([2, 3])) == 12
