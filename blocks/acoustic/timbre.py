"""A few dozen numbers for each hit: how its energy is spread over frequency and over time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from numpy.typing import NDArray

from rigflow.blocks.acoustic.cepstrum import mel_edges, mel_filters
from rigflow.blocks.acoustic.messages import Spectra
from rigflow.blocks.acoustic.spectrum import HIGHEST, WINDOW, excerpt, normalise
from rigflow.blocks.acoustic.survey import Survey
from rigflow.drivers.survey import Hit
from rigflow.runtime import Block, Input, Output, Param

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Singles = NDArray[np.float32]

BANDS = 64
EDGES = mel_edges(HIGHEST, BANDS)
SPANS = np.array([0, 1, 1.5, 2, 3, 5, 9, 17, 33]) / 1000
"""Where each span of time starts. The blow lands at 1 ms, and the spans after it double in length."""
BATCH = 64
"""Hits transformed at once: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Timbres:
    """The energy of each hit of `survey`, heard or not, in mel bands and in spans of time."""

    survey: Survey
    bands: Singles
    """NaN above what the hit's sample rate can hold."""
    spans: Singles

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            Survey.joined([part.survey for part in parts]),
            np.concatenate([np.empty((0, BANDS), np.float32), *(part.bands for part in parts)]),
            np.concatenate([np.empty((0, len(SPANS)), np.float32), *(part.spans for part in parts)]),
        )

    def shared_bands(self) -> Singles:
        """The heard hits' energies in the bands that all have, since the others would only tell recorders apart."""
        bands = self.bands[self.survey.heard]
        return bands[:, ~np.isnan(bands).any(axis=0)]

    def spectra(self) -> Spectra:
        """The heard hits' normalised spectra, at the middles of the bands."""
        bands = self.shared_bands()
        edges = EDGES[: bands.shape[1] + 2]
        return Spectra(edges[1:-1], normalise(np.sqrt(bands / (edges[2:] - edges[:-2]))))


def energies(blows: Singles, rate: float) -> tuple[Singles, Singles]:
    """The bands and spans of blows that are already cut out, one to a row. They do not depend on the sample rate."""
    from scipy.fft import rfft

    points, filters = _filters(rate)
    power = np.abs(rfft(blows, points)[:, : filters.shape[1]])
    power *= power
    bands = (filters @ power.T).T
    bands[:, EDGES[2:].round() > rate / 2] = np.nan
    spans = np.split(blows, (SPANS[1:] * rate).round().astype(int), axis=1)
    return bands, np.column_stack([np.vecdot(span, span) for span in spans]) / np.float32(rate)


@cache
def _filters(rate: float) -> tuple[int, "csr_array"]:
    """The length of the transform, and a row for each band that turns its power into energy."""
    from scipy.sparse import csr_array

    points = 1 << max(round(WINDOW * rate) - 1, 1).bit_length()
    frequencies = np.arange(points // 2 + 1, dtype=float) * rate / points
    filters = mel_filters(frequencies[frequencies <= HIGHEST], BANDS, HIGHEST) / (rate * points)
    return points, csr_array(filters.astype(np.float32))


def _batch(hits: Sequence[Hit]) -> Timbres:
    bands, spans = np.empty((len(hits), BANDS), np.float32), np.empty((len(hits), len(SPANS)), np.float32)
    peaks, rates = np.empty(len(hits)), np.array([hit.sound.rate for hit in hits])
    for rate in set(rates.tolist()):
        rows = np.flatnonzero(rates == rate)
        blows = np.zeros((len(rows), max(round(WINDOW * rate), 1)), np.float32)
        for blow, row in zip(blows, rows.tolist(), strict=True):
            samples = excerpt(hits[row].sound, WINDOW).samples
            blow[: len(samples)] = samples
        bands[rows], spans[rows] = energies(blows, rate)
        peaks[rows] = np.abs(blows).max(axis=1)
    return Timbres(Survey.of(hits, peaks), bands, spans)


def in_batches(hits: Iterable[Hit], size: int) -> Iterator[Timbres]:
    """Batches go by count and never by arrival, so that not even the rounding depends on a machine's speed."""
    hits = iter(hits)
    while batch := list(islice(hits, size)):
        yield _batch(batch)


def survey_timbres(hits: Iterable[Hit]) -> Timbres:
    return Timbres.joined(list(in_batches(hits, BATCH)))


class MeasureTimbres(Block):
    """Measure each hit's energy in mel bands and in spans of time, and pass the hits on in batches."""

    hit: Input[Hit]
    timbres: Output[Timbres]
    batch: Annotated[int, Param("Hits in each message; with a live source, the learner's `pace`", min=1)] = BATCH

    def start(self) -> None:
        import scipy.fft  # loaded now, so that the first hits do not wait for them
        import scipy.sparse  # noqa: F401

    def run(self) -> None:
        for timbres in in_batches(self.hit, self.batch):
            self.timbres.send(timbres)
