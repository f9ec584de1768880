"""The default method's estimator: it chooses each question, and gives every hit a probability of being defective."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from rigflow.blocks.acoustic.belief import Belief, Prior, Statement
from rigflow.blocks.acoustic.curiosity import Curiosity
from rigflow.blocks.acoustic.likeness import Views
from rigflow.blocks.acoustic.messages import Answer, Floats, Question, Reply

SIGNS = {Reply.SAME: 1, Reply.YES: 1, Reply.DIFFERENT: -1, Reply.NO: -1}
JUDGES = 500
"""A question is judged by its effect on a sample of this many hits, so that its cost does not grow with the survey."""
NAMING_COST = 2.0
"""Judging one hit is harder for a listener than comparing two, so it must be worth this many times as much."""
NAMING_SHARE = 0.25
CERTAINTY = 0.99
"""Some defects sound like none, so no probability is quite 0 or 1."""
CHUNK = 1024


@dataclass
class DefectLearner:
    """`fit` it to a survey and let it `learn` from answers; then read `next_question` and `probability`.

    Both depend only on the hits, the list of answers and the seed. To undo an answer, learn from the others.
    """

    prior: Prior = field(default_factory=Prior)
    confidence: float = 3.5
    """Takes the place of the prior's sharpness in `probability`. It sets the calibration, and changes no question."""
    seed: int = 0

    def fit(self, features: Floats, positions: Floats | None = None, numbers: Sequence[int] | None = None) -> Self:
        """Take a row for each hit. Questions call the hits by `numbers`: by default 1, 2, 3..."""
        self.views_ = Views.of(features, positions)
        self._numbers = range(1, len(features) + 1) if numbers is None else numbers
        self._rows = {number: row for row, number in enumerate(self._numbers)}
        # Odd sounds are sampled more often, or a small defect in a large survey would never be a candidate.
        self._chances = 1 + np.vecdot(self.views_.sound, self.views_.sound)
        return self.learn([])

    def learn(self, answers: Sequence[Answer]) -> Self:
        """Believe what follows from `answers`, in place of any given before. Those about other hits are ignored."""
        self._replies = [
            (tuple(self._rows[hit] for hit in answer.question.hits), answer.reply)
            for answer in answers
            if all(hit in self._rows for hit in answer.question.hits)
        ]
        statements = [Statement(rows, SIGNS[reply]) for rows, reply in self._replies if reply in SIGNS]
        self._named = sum(len(rows) == 1 for rows, _ in statements)
        self._belief = Belief(self.views_, statements, self.prior)
        return self

    def next_question(self) -> Question | None:
        """None if every question has been asked. No question is asked twice."""
        spent = {rows for rows, _ in self._replies}
        rng = np.random.default_rng([self.seed, len(self._replies)])
        sample = np.argsort(rng.exponential(size=len(self._chances)) / self._chances)[:JUDGES]
        curiosity = Curiosity(self._belief, sample[~np.isin(sample, [row for rows in spent for row in rows])])
        best = curiosity.naming(spent)
        if self._named and (comparison := curiosity.comparison(spent)):
            may_name = self._named < 1 + NAMING_SHARE * len(self._replies)
            if not (may_name and best and best[0] > NAMING_COST * comparison[0]):
                best = comparison
        if not best:
            return None
        a, *b = (self._numbers[row] for row in best[1])
        return Question(a, b[0] if b else None)

    def probability(self) -> Floats:
        """Of a defect under each hit. NaN until a hit has been named, since pairs cannot tell the classes apart."""
        rows = np.arange(len(self.views_))
        if not self._named:
            return np.full(len(rows), np.nan)
        chunks = np.split(rows, range(CHUNK, len(rows), CHUNK))
        means = [self._belief.mean(self._belief.forecast(chunk, self.confidence).classes) for chunk in chunks]
        probability: Floats = (1 + CERTAINTY * np.concatenate(means)) / 2
        return probability
