"""How alike two hits are, in their own sound, in the sound around them and in their place."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rigflow.blocks.acoustic.cepstrum import cosine_basis
from rigflow.blocks.acoustic.messages import Floats, Integers
from rigflow.blocks.acoustic.neighbours import local_means, spacing
from rigflow.blocks.acoustic.timbre import Timbres

AXES = 24
SAMPLE = 2000
"""Scales and axes are measured on at most this many hits, so that the cost grows no faster than the survey."""


@dataclass(frozen=True)
class Views:
    """A row for each hit. Sounds are centred, with the median pair 1 apart, and places are in hit spacings."""

    sound: Floats
    around: Floats
    """The mean sound of the hit and its neighbours, in which the luck of a single blow evens out."""
    place: Floats
    """NaN where it is not known."""

    @classmethod
    def of(cls, features: Floats, positions: Floats | None = None) -> Self:
        sound = _scaled(features)
        if positions is None or not (gap := spacing(positions)):
            return cls(sound, sound, np.full((len(sound), 2), np.nan))
        place = (positions - np.nanmedian(positions, axis=0)) / gap
        return cls(sound, _scaled(local_means(sound, place)), place)

    def __len__(self) -> int:
        return len(self.sound)

    def __getitem__(self, rows: Integers | slice) -> Self:
        return type(self)(self.sound[rows], self.around[rows], self.place[rows])


@dataclass(frozen=True)
class Kernel:
    """The prior covariance of two hits' defectiveness. The four weights are relative."""

    sound: float
    around: float
    place: float
    common: float = 0.3
    """What all hits share: the more of it, the likelier that the whole surface is of one class."""
    span: float = 2.0
    """In hit spacings: how far place alone carries an answer."""

    def __call__(self, a: Views, b: Views) -> Floats:
        near = np.exp(-0.5 * squared_distances(a.place, b.place) / self.span**2)
        covariance: Floats = (
            self.sound * np.exp(-squared_distances(a.sound, b.sound))
            + self.around * np.exp(-squared_distances(a.around, b.around))
            + self.place * np.where(np.isnan(near), 0, near)
            + self.common
        )
        return covariance / self._total

    def variance(self, hits: Views) -> Floats:
        variance: Floats = 1 - np.isnan(hits.place[:, 0]) * self.place / self._total
        return variance

    @property
    def _total(self) -> float:
        return self.sound + self.around + self.place + self.common


def squared_distances(a: Floats, b: Floats) -> Floats:
    distances: Floats = np.maximum(np.vecdot(a, a)[:, None] + np.vecdot(b, b) - 2 * a @ b.T, 0)
    return distances


def sound_features(timbres: Timbres) -> Floats:
    """A row for each heard hit, in which five descriptions of its sound have equal say.

    No one of them does well on every sensor and structure, and a few answers are too few to choose between them.
    """
    bands, spans = timbres.shared_bands(), timbres.spans[timbres.survey.heard]
    if not bands.size:
        return np.zeros((len(bands), 1))
    energy = bands.sum(axis=1, keepdims=True) + 1e-30
    shares = bands / energy
    cepstrum = np.log(shares + 1e-6) @ cosine_basis(bands.shape[1])[1:13].T.astype(np.float32)
    descriptions = [
        shares**0.5,  # the strongest resonances
        shares**0.25,  # the weaker ones too
        cepstrum / (cepstrum.std(axis=0) + 1e-3),  # the spectrum's outline
        (spans / (spans.sum(axis=1, keepdims=True) + 1e-30)) ** 0.25,  # the decay
        np.log(energy),  # the loudness
    ]
    for description in descriptions:
        description -= description.mean(axis=0, dtype=float)
        description /= np.sqrt(np.vecdot(description, description).mean()) + 1e-3
    features = np.hstack(descriptions)
    sample = _sample(features).astype(float)
    axes = np.linalg.eigh(sample.T @ sample)[1][:, -AXES:]
    return np.asarray(features @ axes.astype(np.float32), float)


def _sample(rows: NDArray[np.floating]) -> NDArray[np.floating]:
    # Not every k-th row, which on a grid could be one column of it.
    return rows if len(rows) <= SAMPLE else rows[np.random.default_rng(0).choice(len(rows), SAMPLE, replace=False)]


def _scaled(features: Floats) -> Floats:
    if not len(features):
        return features
    features = features - features.mean(axis=0)
    sample = _sample(features).astype(float)
    distances = squared_distances(sample[::4], sample)
    distinct = distances[distances > 1e-9 * np.max(sample**2, initial=0)]
    scaled: Floats = features / np.sqrt(np.median(distinct)) if distinct.size else np.zeros_like(features)
    return scaled
