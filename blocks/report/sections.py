"""What was found on each separate surface of a survey, and where to hit again."""

from dataclasses import dataclass

import numpy as np

from rigflow.blocks.acoustic.assessment import Assessment
from rigflow.blocks.acoustic.messages import Floats, Integers
from rigflow.blocks.report.regions import Region, cell_size, covered_area, find_regions

DOUBT = 0.25
"""A hit is unsure if its verdict is at least this likely to be wrong."""
APART = 2.5
"""Cells between two places to hit again, so that each stands for another patch of doubt."""
SPOTS = 8


@dataclass(frozen=True)
class Section:
    """A wall or a ring: its rows of the survey, the cell that each hit stands for, and the area that they cover."""

    name: str
    rows: Integers
    cell: Floats
    area: float
    regions: list[Region]
    first_region: int
    """Regions are numbered through the whole survey."""


def sections_of(assessment: Assessment) -> list[Section]:
    sections, number = [], 1
    for name, rows in assessment.survey.section_rows.items():
        positions = assessment.survey.positions[rows]
        cell = cell_size(positions)
        regions = find_regions(positions, assessment.defect[rows] == 1, cell)
        sections.append(Section(name, rows, cell, covered_area(positions, cell), regions, number))
        number += len(regions)
    return sections


def doubt(assessment: Assessment) -> Floats:
    """The probability that each verdict is wrong; NaN where there is none."""
    wrong: Floats = np.abs(assessment.defect - assessment.probability)
    return wrong


def spots_to_hit_again(assessment: Assessment, sections: list[Section]) -> list[int]:
    """The rows of the most unsure hits, worst first, and no two of them close together."""
    survey, left = assessment.survey, np.nan_to_num(doubt(assessment))
    by_name = {section.name: section for section in sections}
    spots: list[int] = []
    while len(spots) < SPOTS and left.max(initial=0) >= DOUBT:
        spots.append(row := int(left.argmax()))
        section = by_name[survey.sections[row]]
        left[row] = 0
        if section.cell.all():
            cells = np.linalg.norm((survey.positions[section.rows] - survey.positions[row]) / section.cell, axis=1)
            left[section.rows[cells < APART]] = 0
    return spots
