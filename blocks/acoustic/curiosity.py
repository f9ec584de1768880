"""Which question is worth the most: the one whose answer is expected to turn the most verdicts.

Classes and replies are -1 or 1. Then the covariance of a reply with a hit's class is also how far that reply is
expected to move the hit, and a question is worth all that it moves hits beyond their distance from the boundary.
"""

from collections.abc import Collection

import numpy as np

from rigflow.blocks.acoustic.belief import RELIABILITY, Belief, alike
from rigflow.blocks.acoustic.messages import Floats, Integers

CANDIDATES = 100
TIE_BREAK = 1e-3
"""Where no verdict is likely to turn, the question that removes the most variance wins."""

Offer = tuple[float, tuple[int, ...]]
"""A question's worth, and the rows of its hits."""


class Curiosity:
    """Weighs questions about the hits already asked about and the first of `fresh`, by their effect on all of these."""

    def __init__(self, belief: Belief, fresh: Integers) -> None:
        self._belief = belief
        self._rows = np.concatenate([belief.asked, fresh])
        self._count = count = min(len(belief.asked) + CANDIDATES, len(self._rows))
        self._classes, scores, links, spread = belief.forecast(self._rows, belief.prior.sharpness)
        self._slopes = np.sqrt(2 / np.pi) * np.exp(-0.5 * scores**2)
        self._mean = belief.mean(self._classes)
        self._trust = belief.weights * RELIABILITY
        hits = belief.views[self._rows]
        covariance = np.array([kernel(hits[:count], hits) for kernel in belief.prior.kernels])
        self._correlation = (covariance - links[..., :count].mT @ links) / (spread[:, :count, None] * spread[:, None])

    def naming(self, spent: Collection[tuple[int, ...]]) -> Offer | None:
        """The best hit to ask "is it defective?" about, other than those in `spent`."""
        worth = self._worth(self._trust.sum(axis=2, keepdims=True), 0)
        offers = [(value, (row,)) for value, row in zip(worth.tolist(), self._rows.tolist(), strict=False)]
        return max((offer for offer in offers if offer[1] not in spent), default=None)

    def comparison(self, spent: Collection[tuple[int, ...]]) -> Offer | None:
        """The best pair: a candidate, and the hit already asked about that best reveals the candidate's class."""
        belief, count = self._belief, self._count
        if not len(belief.asked):
            return None
        likeness = alike(belief.views[self._rows[:count]], belief.views[belief.asked])
        merit = self._revealing(likeness)
        column = {row: index for index, row in enumerate(self._rows[:count].tolist())}
        for pair in spent:
            for a, b in (pair, pair[::-1]) if len(pair) == 2 else ():
                if a in column and b in belief.asked:
                    merit[column[a], column[b]] = -1
        np.fill_diagonal(merit, -1)
        partners = merit.argmax(axis=1)
        chosen = likeness[np.arange(count), partners].T
        worth = self._worth(self._trust @ chosen * belief.readings[:, partners], self._trust @ (chosen - 1))
        pairs = zip(self._rows.tolist(), belief.asked[partners].tolist(), strict=False)
        offers = zip(worth.tolist(), pairs, strict=True)
        return max((offer for offer, best in zip(offers, merit.max(axis=1), strict=True) if best >= 0), default=None)

    def _revealing(self, likeness: Floats) -> Floats:
        """For each candidate and partner, the variance of the candidate's class that comparing the two would remove.

        The expected reply is reliability x (likeness x (1 + class x partner's class) - 1).
        """
        trust, readings = self._trust.sum(axis=0), self._belief.readings
        trusted = np.einsum("krs,krc->crs", self._trust, self._classes[..., : self._count])
        reply = np.vecdot(likeness, readings.T @ trusted + trust.sum(axis=0)) - trust.sum()
        joint = np.vecdot(likeness, readings.T @ trust + trusted.sum(axis=1, keepdims=True))
        joint -= trusted.sum(axis=(1, 2))[:, None]
        removed: Floats = (joint - reply * self._mean[: self._count, None]) ** 2 / (1 - reply**2)
        return removed

    def _worth(self, gain: Floats, offset: Floats | float) -> Floats:
        """Of each candidate's question. `gain` x its class + `offset` is each reading's share of the expected reply."""
        reply = gain * self._classes[..., : self._count] + offset
        within_readings = self._correlation * ((gain * self._slopes[..., : self._count]).mT @ self._slopes)
        joint = (reply.mT @ self._classes + within_readings).sum(axis=0)
        moves = np.abs(joint - np.outer(reply.sum(axis=(0, 1)), self._mean))
        worth: Floats = (np.maximum(moves - np.abs(self._mean), 0) + TIE_BREAK * moves**2).sum(axis=1)
        return worth
