"""Fuzzy c-means with position (equations 9 to 12)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from rigflow.blocks.acoustic.messages import Floats, Integers, Survey
from rigflow.blocks.acoustic.neighbours import REACH, pairs_within, spacing
from rigflow.blocks.acoustic.parameters import Clusters, Seed, UsePosition
from rigflow.runtime import Param, block


@dataclass
class FuzzyCMeans:
    """Fuzzy c-means in which each hit leans towards the clusters of the hits around it.

    `p` and `q` weigh a hit's own sound and its neighbours', which are those within `radius`: by default 1.5 spacings.
    After `fit`, `membership_` has a column for each cluster, the largest first. There are fewer than `clusters`
    only if there are fewer distinct hits.
    """

    clusters: int = 2
    fuzziness: float = 2.0
    radius: float | None = None
    p: float = 1.0
    q: float = 1.0
    starts: int = 4
    iterations: int = 300
    tolerance: float = 1e-5
    seed: int = 0

    def fit(self, features: Floats, positions: Floats | None = None) -> Self:
        """Cluster the rows of `features`, keeping the tightest result of several random starts."""
        rng = np.random.default_rng(self.seed)
        around = self._neighbourhood(positions)
        fits = [self._converge(features, self._first_centres(features, rng), around) for _ in range(self.starts)]
        _, centres, membership = min(fits, key=lambda fit: fit[0])
        order = np.argsort(-np.bincount(membership.argmax(axis=1), minlength=len(centres)), kind="stable")
        self.centres_: Floats = centres[order]
        self.membership_: Floats = membership[:, order]
        self.labels_: Integers = self.membership_.argmax(axis=1)
        return self

    def fit_predict(self, features: Floats, positions: Floats | None = None) -> Integers:
        return self.fit(features, positions).labels_

    def _neighbourhood(self, positions: Floats | None) -> Callable[[Floats], Floats] | None:
        """Equation 11: the mean membership around each hit, itself included. None if nothing is around any."""
        if positions is None or not (gap := spacing(positions)):
            return None
        from scipy.sparse import coo_array, eye_array

        count = len(positions)
        pairs = pairs_within(positions, REACH * gap if self.radius is None else self.radius)
        links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
        near = (links + links.T + eye_array(count)).tocsr()
        sizes = near.sum(axis=1)[:, None]
        return lambda membership: near @ membership / sizes

    def _first_centres(self, features: Floats, rng: np.random.Generator) -> Floats:
        """As k-means++: hits drawn at random, each preferably far from those before it."""
        centres = features[[rng.integers(len(features))]]
        while len(centres) < self.clusters and (far := _squared_distances(features, centres).min(axis=1)).any():
            centres = np.vstack([centres, features[rng.choice(len(features), p=far / far.sum())]])
        return centres

    def _converge(
        self, features: Floats, centres: Floats, around: Callable[[Floats], Floats] | None
    ) -> tuple[float, Floats, Floats]:
        membership = np.zeros((len(features), len(centres)))
        for _ in range(self.iterations):
            previous = membership
            distances = np.maximum(_squared_distances(features, centres), 1e-30)
            # Relative to the nearest centre, so that a fuzziness close to 1 cannot overflow.
            membership = _shares((distances.min(axis=1, keepdims=True) / distances) ** (1 / (self.fuzziness - 1)))
            if around:
                membership = _shares(membership**self.p * around(membership) ** self.q)
            weights = membership**self.fuzziness
            centres = _shares(weights.T) @ features
            if np.abs(membership - previous).max() < self.tolerance:
                break
        return float((weights * distances).sum()), centres, membership


def _squared_distances(features: Floats, centres: Floats) -> Floats:
    return np.column_stack([((features - centre) ** 2).sum(axis=1) for centre in centres])


def _shares(weights: Floats) -> Floats:
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares


@block
def fuzzy_c_means(
    features: Floats,
    survey: Survey,
    *,
    clusters: Clusters = 2,
    use_position: UsePosition = True,
    fuzziness: Annotated[float, Param("How softly clusters overlap", min=1.1, max=5)] = 2.0,
    radius: Annotated[float | None, Param("Of a neighbourhood, in metres; by default 1.5 spacings", above=0)] = None,
    seed: Seed = 0,
) -> Floats:
    """Cluster the hits by sound and position. Each row of the result is one hit's membership of each cluster."""
    if not len(features):
        return np.zeros((0, 0))
    model = FuzzyCMeans(clusters, fuzziness, radius, seed=seed)
    return model.fit(features, survey.heard_positions if use_position else None).membership_
