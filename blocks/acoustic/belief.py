"""What follows from a few answers, some of them wrong: a mixture of Gaussian processes.

No hit's class is taken as known. A *reading* calls each hit that was asked about sound (-1) or defective (1). It is
weighed by how well it fits the answers, for each sort of inspector, and by how well it fits the hits' likeness, under
each kernel. Each of the likeliest readings gives a map by Gaussian-process regression, and the maps are averaged.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from rigflow.blocks.acoustic.likeness import Kernel, Views, squared_distances
from rigflow.blocks.acoustic.messages import Floats, Integers

READINGS = 32
NEGLIGIBLE = 1e-4
MISTAKES = {0.01: 0.5, 0.1: 0.35, 0.25: 0.15}
"""How often an inspector may answer wrongly, with the prior probability of each rate."""
TOLERANCES = {np.inf: 0.6, 2.0: 0.2, 0.7: 0.2}
"""How far apart in sound two hits of one class may be before an inspector calls them different, with priors.

A crack and a void are both defects, yet they do not sound alike. So "different" says less than "same" does.
"""

_mistakes, _tolerances = np.array(list(product(MISTAKES, TOLERANCES))).T
RELIABILITY = 1 - 2 * _mistakes
"""For each sort of inspector: the share of right answers, less the share of wrong ones."""
_PRIOR = np.outer(list(MISTAKES.values()), list(TOLERANCES.values())).ravel()


@dataclass(frozen=True)
class Prior:
    """The learner's settings. The defaults are those that the benchmark's `choose` picks."""

    kernels: tuple[Kernel, ...] = (Kernel(1, 3, 1), Kernel(3, 1, 0.3), Kernel(1, 1, 3))
    noise: float = 0.2
    """The variance of a hit's class that its likeness to others cannot explain."""
    sharpness: float = 1.5
    """Classes are -1 or 1 and never between, so regression understates how sure they are by about this factor."""


class Statement(NamedTuple):
    """That one hit is defective or two are alike, or with `sign` -1 the opposite."""

    rows: tuple[int, ...]
    sign: int


class Forecast(NamedTuple):
    """What is expected of some hits. The first axis of each array is the kernel, and the last is the hit."""

    classes: Floats
    """The expected class, from -1 to 1, under each reading."""
    scores: Floats
    """The same, in standard deviations from the boundary. Infinite where the reading settles it."""
    links: Floats
    """The whitened covariance with each hit that was asked about."""
    spread: Floats


def alike(a: Views, b: Views) -> Floats:
    """For each pair and each sort of inspector: the chance that the two sound alike, if they are of one class."""
    chance: Floats = np.exp(-((squared_distances(a.sound, b.sound)[..., None] / _tolerances**2) ** 2))
    return chance


class Belief:
    """`readings` has a column for each row in `asked`. `weights` sum to 1 over kernels, readings and inspectors."""

    def __init__(self, views: Views, statements: Sequence[Statement], prior: Prior) -> None:
        self.views, self.prior = views, prior
        self.asked: Integers = np.array(list(dict.fromkeys(row for rows, _ in statements for row in rows)), np.int64)
        hits = views[self.asked]
        covariances = [kernel(hits, hits) + prior.noise * np.eye(len(hits)) for kernel in prior.kernels]
        self._whitening = np.linalg.inv(np.linalg.cholesky(covariances))
        self.readings, self.weights = self._read(statements)

    def _read(self, statements: Sequence[Statement]) -> tuple[Floats, Floats]:
        """A beam search: each new hit splits every reading in two, and each statement thins them out again."""
        from scipy.special import log_ndtr

        column = {row: index for index, row in enumerate(self.asked.tolist())}
        likeness = alike(self.views[self.asked], self.views[self.asked])
        readings, by_kernel, by_inspector = np.zeros((1, 0)), np.zeros((1, len(self._whitening))), np.log([_PRIOR])
        for rows, sign in statements:
            columns = [column[row] for row in rows]
            while (new := readings.shape[1]) <= max(columns):
                # A row of the inverse Cholesky factor is the regression of one hit on those before it.
                scores = -self.prior.sharpness * readings @ self._whitening[:, new, :new].T
                by_kernel = np.vstack([by_kernel + log_ndtr(scores), by_kernel + log_ndtr(-scores)])
                by_inspector = np.vstack([by_inspector, by_inspector])
                readings = np.column_stack([np.vstack([readings, readings]), np.repeat([1, -1], len(readings))])
            affirmed = (readings[:, columns].prod(axis=1, keepdims=True) > 0) * likeness[columns[0], columns[-1]]
            by_inspector = by_inspector + np.log((1 + sign * RELIABILITY * (2 * affirmed - 1)) / 2)
            merit = np.logaddexp.reduce(by_kernel, axis=1) + np.logaddexp.reduce(by_inspector, axis=1)
            best = np.argsort(-merit, kind="stable")[:READINGS]
            readings, by_kernel, by_inspector = readings[best], by_kernel[best], by_inspector[best]
        logs = by_kernel.T[:, :, None] + by_inspector
        weights = np.exp(logs - logs.max())
        kept = weights.sum(axis=(0, 2)) > NEGLIGIBLE
        return readings[kept], weights[:, kept] / weights[:, kept].sum()

    def forecast(self, rows: Integers, sharpness: float) -> Forecast:
        from scipy.special import erf

        hits, asked, kernels = self.views[rows], self.views[self.asked], self.prior.kernels
        links = self._whitening @ np.array([kernel(asked, hits) for kernel in kernels])
        spread = np.sqrt([kernel.variance(hits) + self.prior.noise for kernel in kernels] - (links**2).sum(axis=1))
        scores = self.readings @ self._whitening.mT @ (links * (sharpness / spread[:, None]))
        here, there = np.nonzero(rows[:, None] == self.asked)
        scores[:, :, here] = np.inf * self.readings[:, there]
        return Forecast(erf(scores / np.sqrt(2)), scores, links, spread)

    def mean(self, classes: Floats) -> Floats:
        """Average over kernels and readings."""
        return np.tensordot(self.weights.sum(axis=2), classes)
