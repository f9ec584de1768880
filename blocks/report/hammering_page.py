"""The hammering report: one page that needs no other file and no network."""

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np

from rigflow.blocks.acoustic.listening import audible, slowdown
from rigflow.blocks.acoustic.messages import Assessment, Floats, Integers, Spectra
from rigflow.blocks.acoustic.neighbours import located
from rigflow.blocks.report.axes import Axis, points
from rigflow.blocks.report.regions import Region, covered_area
from rigflow.drivers.audio import Sound, wav_bytes

MAP_SIZE = 440
LOWEST = 100.0
"""Hertz at the left of a spectrum."""


@dataclass(frozen=True)
class Map:
    """The cell of each hit in `rows`, by its top left corner, in pixels."""

    x: Axis
    y: Axis
    rows: Integers
    corners: Floats
    cell: Floats
    to_scale: bool


@dataclass(frozen=True)
class Cluster:
    """A cluster's card: its median spectrum, the band that holds the middle half, and hits to hear, as base64 WAV."""

    number: int
    hits: int
    verdict: str
    median: str
    band: str
    clips: dict[int, str]
    slowdown: int


def render_page(
    assessment: Assessment,
    spectra: Spectra,
    cell: Floats,
    regions: Sequence[Region],
    sounds: Mapping[int, Sound],
    **facts: Any,
) -> str:
    """The page's HTML. `sounds` holds the typical hits, and `facts` are `method`, `settings` and `stopped`."""
    import jinja2

    positions = assessment.survey.positions
    verdicts = [_verdict(defect) for defect in assessment.defect]
    top = max(spectra.frequencies[-1], 2 * LOWEST)
    frequency = Axis(LOWEST / 1000, top / 1000, 34, 464, logarithmic=True)
    level, clusters = _clusters(assessment, spectra, sounds, frequency)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["figure"] = _figure
    template = environment.from_string((files("rigflow.blocks.report") / "hammering.html.jinja").read_text("utf-8"))
    return template.render(
        facts,
        assessment=assessment,
        survey=assessment.survey,
        verdicts=verdicts,
        map=_map(positions, cell) if verdicts else None,
        area=covered_area(positions, cell),
        defective_area=sum(region.area for region in regions),
        cell=cell,
        regions=regions,
        frequency=frequency,
        level=level,
        clusters=clusters,
    )


def _verdict(defect: float) -> str:
    return {1.0: "defective", 0.0: "sound"}.get(defect, "undecided")


def _figure(value: float) -> str:
    """Three significant digits, never as a power of ten."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def _map(positions: Floats, cell: Floats) -> Map:
    to_scale = bool(cell.all())
    if not to_scale:  # Then the hits are laid out in their order, like words on a page.
        row, column = np.divmod(np.arange(len(positions)), 10 * math.ceil(math.sqrt(len(positions)) / 10))
        positions, cell = np.column_stack([column, -row]).astype(float), np.ones(2)
    rows = located(positions)
    low, high = positions[rows].min(axis=0) - cell / 2, positions[rows].max(axis=0) + cell / 2
    pixels = MAP_SIZE / (high - low).max()
    width, height = (high - low) * pixels
    x, y = Axis(low[0], high[0], 0, width), Axis(low[1], high[1], height, 0)
    corners = np.column_stack([x(positions[rows, 0] - cell[0] / 2), y(positions[rows, 1] + cell[1] / 2)])
    return Map(x, y, rows, corners, (cell * pixels).round(2), to_scale)


def _clusters(
    assessment: Assessment, spectra: Spectra, sounds: Mapping[int, Sound], frequency: Axis
) -> tuple[Axis, list[Cluster]]:
    """The clusters' cards, and the level axis that they share."""
    shown = spectra.frequencies >= LOWEST
    x = frequency(spectra.frequencies[shown] / 1000)
    labels = assessment.cluster[assessment.survey.heard]
    quartiles = [
        np.percentile(spectra.values[labels == index + 1], [25, 50, 75], axis=0)[:, shown]
        for index in range(len(assessment.typical))
    ]
    level = Axis(np.min(quartiles, initial=-1), 1.05 * np.max(quartiles, initial=1), 190, 8)
    cards = []
    for number, (typical, quartile) in enumerate(zip(assessment.typical, quartiles, strict=True), start=1):
        lower, median, upper = level(quartile)
        defects = assessment.defect[assessment.cluster == number]
        band = f"{points(x, upper)} {points(x[::-1], lower[::-1])}"
        clips = {hit: base64.b64encode(wav_bytes(audible([sounds[hit]]))).decode() for hit in typical}
        slower = max(slowdown([sounds[hit]]) for hit in typical)
        cards.append(Cluster(number, len(defects), _verdict(defects[0]), points(x, median), band, clips, slower))
    return level, cards
