"""Fuzzy c-means with position (equations 9 to 12)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from rigflow.blocks.acoustic.messages import Floats, Integers
from rigflow.blocks.acoustic.neighbours import REACH, pairs_within, spacing
from rigflow.blocks.acoustic.parameters import Clusters, Seed, UsePosition
from rigflow.blocks.acoustic.survey import Survey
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
        """Equation 11: the membership around each hit, itself included. None if nothing is around any."""
        if positions is None or not (gap := spacing(positions)):
            return None
        from scipy.sparse import coo_array, eye_array

        count = len(positions)
        pairs = pairs_within(positions, REACH * gap if self.radius is None else self.radius)
        links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
        near = (links + links.T + eye_array(count)).tocsr()
        # Sums serve as well as means, since each hit's memberships are scaled to add up to 1 afterwards.
        return lambda membership: np.array([near @ cluster for cluster in membership])

    def _first_centres(self, features: Floats, rng: np.random.Generator) -> Floats:
        """As k-means++: hits drawn at random, each preferably far from those before it."""
        centres = features[[rng.integers(len(features))]]
        while len(centres) < self.clusters and (far := _squared_distances(features, centres).min(axis=1)).any():
            centres = np.vstack([centres, features[rng.choice(len(features), p=far / far.sum())]])
        return centres

    def _converge(
        self, features: Floats, centres: Floats, around: Callable[[Floats], Floats] | None
    ) -> tuple[float, Floats, Floats]:
        # A row for each cluster and each feature, so that every step runs along contiguous memory.
        middle = features.mean(axis=0)
        columns, centres = np.ascontiguousarray((features - middle).T), centres - middle
        lengths = (columns**2).sum(axis=0)
        membership = np.zeros((len(centres), len(features)))
        for _ in range(self.iterations):
            previous = membership
            distances = -2 * centres @ columns
            distances += lengths
            distances += np.vecdot(centres, centres)[:, None]
            np.maximum(distances, 1e-30, out=distances)
            # Relative to the nearest centre, so that a fuzziness close to 1 cannot overflow.
            membership = _shares(_power(distances.min(axis=0) / distances, 1 / (self.fuzziness - 1)))
            if around:
                membership = _shares(_power(around(membership), self.q) * _power(membership, self.p))
            weights = membership**self.fuzziness
            centres = np.array([columns @ cluster / cluster.sum() for cluster in weights])
            previous -= membership
            if max(previous.max(), -previous.min()) < self.tolerance:
                break
        return float((weights * distances).sum()), centres + middle, membership.T


def _squared_distances(features: Floats, centres: Floats) -> Floats:
    return np.column_stack([((features - centre) ** 2).sum(axis=1) for centre in centres])


def _power(values: Floats, exponent: float) -> Floats:
    return values if exponent == 1 else values**exponent


def _shares(weights: Floats) -> Floats:
    """Scale each column to add up to 1, in place."""
    weights /= weights.sum(axis=0)
    return weights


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
    return model.fit(features, survey.layout if use_position else None).membership_
