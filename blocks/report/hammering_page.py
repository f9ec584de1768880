"""The hammering report: one page that needs no other file and no network."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rigflow.blocks.acoustic.assessment import Assessment
from rigflow.blocks.acoustic.listening import audible, slowdown
from rigflow.blocks.acoustic.messages import Floats, Spectra
from rigflow.blocks.report.axes import Axis, points
from rigflow.blocks.report.plans import plan_of
from rigflow.blocks.report.raster import Bytes
from rigflow.blocks.report.sections import DOUBT, Section, doubt, spots_to_hit_again
from rigflow.drivers.audio import Sound, wav_bytes

if TYPE_CHECKING:
    import jinja2

LOWEST = 100.0
"""Hertz at the left of a spectrum."""
MOST_CELLS = 2000
"""A survey with more hits is drawn as images, in which a cell cannot be pointed at."""
MOST_PLANS = 1000
COLOURS = {"sound": "#c9d8e4", "unsure": "#f5c542", "defective": "#c8372d", "undecided": "#8f8a80"}
PALETTE = ["#3b6ea5", "#e8a33d", "#4f9d7e", "#9a6fb0", "#8c6d4f", "#62b6cb", "#d77fa1", "#8a9a3b"]


class Samples(NamedTuple):
    """How the clusters sound: the spectra of all heard hits, and the typical hits by their numbers."""

    spectra: Spectra
    sounds: Mapping[int, Sound]


class Layer(NamedTuple):
    """One way to colour the hits."""

    colours: Bytes
    importance: Floats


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


def render_page(assessment: Assessment, sections: list[Section], samples: Samples | None, **facts: Any) -> str:
    """The page's HTML. `facts` are `method`, `settings`, `stopped` and `running`."""
    survey = assessment.survey
    top = max(samples.spectra.frequencies.max(initial=0) if samples else 0, 2 * LOWEST)
    frequency = Axis(LOWEST / 1000, top / 1000, 34, 464, logarithmic=True)
    level, clusters = _clusters(assessment, *samples, frequency) if samples else (None, [])
    worst = sorted(sections, key=lambda section: -np.nansum(assessment.defect[section.rows]))[:MOST_PLANS]
    drawn = {section.name for section in worst}
    regions = [
        (number, section.name, region)
        for section in sections
        for number, region in enumerate(section.regions, start=section.first_region)
    ]
    return _template().render(
        facts,
        assessment=assessment,
        survey=survey,
        verdicts=[_verdict(defect) for defect in assessment.defect.tolist()],
        unsure=doubt(assessment) >= DOUBT,
        faulty=[(row, faults) for row, faults in enumerate(survey.faults) if faults],
        spots=spots_to_hit_again(assessment, sections),
        sections=sections,
        plans=[plan_of(section, survey.positions) for section in sections if section.name in drawn],
        layers=_layers(assessment),
        as_images=len(survey) > MOST_CELLS,
        area=sum(section.area for section in sections),
        regions=sorted(regions, key=lambda entry: -entry[2].area),
        defective_area=sum(region.area for *_, region in regions),
        frequency=frequency,
        level=level,
        clusters=clusters,
    )


@cache
def _template() -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["figure"] = _figure
    source = (files("rigflow.blocks.report") / "hammering.html.jinja").read_text("utf-8")
    return environment.from_string(source, {"colours": COLOURS, "palette": PALETTE, "doubt": DOUBT})


def _layers(assessment: Assessment) -> dict[str, Layer]:
    sound, unsure, defective, undecided = _channels(*COLOURS.values())
    ramp = np.array([sound, sound, unsure, defective, defective]).T

    def shade(values: Floats) -> Bytes:
        colours = np.column_stack([np.interp(values, [0, 0.05, 0.5, 0.95, 1], channel) for channel in ramp])
        return np.where(np.isnan(colours), undecided, colours).round().astype(np.uint8)

    # Where a pixel covers several hits, the one likeliest to be defective is shown.
    importance = np.nan_to_num(assessment.probability, nan=-1)
    by_cluster = _channels(*PALETTE)[(assessment.cluster - 1) % len(PALETTE)]
    return {
        "verdict": Layer(shade(assessment.defect), importance),
        "probability": Layer(shade(assessment.probability.round(1)), importance),
        "cluster": Layer(np.where(assessment.cluster[:, None], by_cluster, undecided), importance),
    }


def _channels(*colours: str) -> Bytes:
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


def _verdict(defect: float) -> str:
    return {1.0: "defective", 0.0: "sound"}.get(defect, "undecided")


def _figure(value: float) -> str:
    """Three significant digits, never as a power of ten."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")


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
