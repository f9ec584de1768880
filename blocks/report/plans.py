"""Drawing a section's hits as cells on a plan."""

import math
from dataclasses import dataclass

import numpy as np

from rigflow.blocks.acoustic.messages import Floats, Integers
from rigflow.blocks.acoustic.neighbours import located
from rigflow.blocks.report.axes import Axis
from rigflow.blocks.report.raster import Bytes, paint, png_address
from rigflow.blocks.report.sections import Section

SIZE = 440
WIDE_SIZE = 940
"""For a long surface, whose maps go one above the other."""
DETAIL = 4
"""The most pixels across a cell of an image. The browser enlarges them."""


@dataclass(frozen=True)
class Plan:
    """The cell of each of the survey's `rows`, by its top left corner, in pixels."""

    section: Section
    x: Axis
    y: Axis
    rows: Integers
    corners: Floats
    cell: Floats
    to_scale: bool
    wide: bool

    def image(self, colours: Bytes, importance: Floats) -> str:
        """The cells as a data URL, given a value for each row of the survey. Where they overlap, importance wins."""
        zoom = min(DETAIL / self.cell.max(), 1)
        order = np.argsort(importance[self.rows], kind="stable")
        size = np.array([self.x.end, self.y.start])
        return png_address(paint(self.corners[order] * zoom, self.cell * zoom, size * zoom, colours[self.rows[order]]))

    def middles(self, rows: list[int]) -> dict[int, Floats]:
        """Of those of `rows` that are on this plan."""
        return {int(self.rows[i]): self.corners[i] + self.cell / 2 for i in np.flatnonzero(np.isin(self.rows, rows))}


def plan_of(section: Section, positions: Floats) -> Plan:
    positions, cell = positions[section.rows], section.cell
    to_scale = bool(cell.all())
    if not to_scale:  # Then the hits are laid out in their order, like words on a page.
        row, column = np.divmod(np.arange(len(positions)), 10 * math.ceil(math.sqrt(len(positions)) / 10))
        positions, cell = np.column_stack([column, -row]).astype(float), np.ones(2)
    rows = located(positions)
    low, high = positions[rows].min(axis=0) - cell / 2, positions[rows].max(axis=0) + cell / 2
    extent = high - low
    wide = bool(extent[0] > 2 * extent[1] and extent[0] > 25 * cell[0])
    pixels = (WIDE_SIZE if wide else SIZE) / extent.max()
    x, y = Axis(low[0], high[0], 0, extent[0] * pixels), Axis(low[1], high[1], extent[1] * pixels, 0)
    corners = np.column_stack([x(positions[rows, 0] - cell[0] / 2), y(positions[rows, 1] + cell[1] / 2)])
    return Plan(section, x, y, section.rows[rows], corners, np.maximum((cell * pixels).round(2), 0.01), to_scale, wide)
