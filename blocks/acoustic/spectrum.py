"""From hits to normalised Fourier spectra (equations 1 to 3)."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import Annotated

import numpy as np

from rigflow.blocks.acoustic.messages import Floats, Spectra
from rigflow.blocks.acoustic.survey import Survey
from rigflow.drivers.audio import Sound
from rigflow.drivers.survey import Hit
from rigflow.runtime import Block, Input, Output, Param

WINDOW = 2048 / 44_100
"""What gives the paper's spectra of 1,024 points, in seconds, so that it means the same at every sample rate."""
HIGHEST = 22_050.0


def excerpt(sound: Sound, seconds: float) -> Sound:
    """Up to `seconds` from just before the blow, without any constant offset."""
    if not sound.samples.size:
        return sound
    # The median. For a few thousand samples, sorting is several times faster than `np.median`.
    ordered = np.sort(sound.samples)
    samples = sound.samples - (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
    level = np.abs(samples)
    peak = int(level.argmax())
    # A blow peaks within a few milliseconds, so anything earlier is handling noise.
    earliest = max(peak - round(0.01 * sound.rate), 0)
    onset = earliest + int(np.argmax(level[earliest:] >= 0.2 * level[peak]))
    start = max(onset - round(0.001 * sound.rate), 0)
    return replace(sound, samples=samples[start : start + round(seconds * sound.rate)])


def magnitudes(sound: Sound, window: float = WINDOW, highest: float = HIGHEST) -> Floats:
    """The Fourier spectrum of the first `window` seconds, every 1 / `window` hertz up to `highest` or Nyquist."""
    points = max(round(window * sound.rate), 1)
    spectrum: Floats = np.abs(np.fft.rfft(sound.samples.astype(float), points))
    return spectrum[: round(highest * window) + 1].copy()


def normalise(spectra: Floats) -> Floats:
    """Give each row zero mean and unit variance, which takes out the force of the blow."""
    centred = spectra - spectra.mean(axis=-1, keepdims=True)
    spread = np.sqrt((centred**2).sum(axis=-1, keepdims=True) / max(spectra.shape[-1] - 2, 1))
    normalised: Floats = centred / np.where(spread > 0, spread, 1)
    return normalised


def survey_spectra(hits: Iterable[Hit], window: float = WINDOW, highest: float = HIGHEST) -> tuple[Survey, Spectra]:
    """The survey that `hits` make up, and the normalised spectra of those that are not silent."""
    parts, rows = [], []
    for hit in hits:
        blow = excerpt(hit.sound, window)
        rows.append(magnitudes(blow, window, highest))
        parts.append(Survey.of([hit], [np.abs(blow.samples).max(initial=0)]))
    survey = Survey.joined(parts)
    rows = list(compress(rows, survey.heard))
    # With mixed sample rates only the band that all share is used, or the clusters would be the recorders.
    bins = min(map(len, rows), default=1)
    values = normalise(np.array([row[:bins] for row in rows]).reshape(-1, bins))
    return survey, Spectra(np.arange(bins) / window, values)


class NormalisedSpectra(Block):
    """Gather the hits into a survey, and take the normalised spectrum of each one that is not silent."""

    hit: Input[Hit]
    survey: Output[Survey]
    spectra: Output[Spectra]
    window: Annotated[float, Param("Seconds of each hit to analyse", min=0.001, max=1)] = WINDOW
    highest: Annotated[float, Param("Top of the band, in hertz", min=1000)] = HIGHEST

    def run(self) -> None:
        survey, spectra = survey_spectra(self.hit, self.window, self.highest)
        self.survey.send(survey)
        self.spectra.send(spectra)
