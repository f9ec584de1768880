"""An inspector who answers from the truth, for demonstrations and benchmarks."""

from pathlib import Path
from typing import Annotated

import numpy as np

from rigflow.blocks.acoustic.inspector import Inspector
from rigflow.blocks.acoustic.messages import Question, Reply
from rigflow.blocks.acoustic.parameters import Seed
from rigflow.drivers.errors import ReadError
from rigflow.drivers.survey import Truth, read_truth
from rigflow.runtime import BlockError, Input, Param, ParameterError, context, optional


def reply_from_truth(truth: Truth, question: Question, mistakes: float = 0.0, seed: int = 0) -> Reply:
    """Unsure where the truth says nothing, and otherwise wrong with the probability `mistakes`."""
    facts = [truth.get(hit) for hit in question.hits]
    if None in facts:
        return Reply.UNSURE
    # Seeded by the question, so that a reply does not depend on what was asked before it.
    wrong = np.random.default_rng([seed, *question.hits]).random() < mistakes
    if question.b is None:
        return Reply.YES if facts[0] != wrong else Reply.NO
    return Reply.SAME if (facts[0] == facts[1]) != wrong else Reply.DIFFERENT


class StandIn(Inspector):
    """Answer from a truth file, or else from the truth that a simulation sends."""

    truth: Input[Truth] = optional()
    answers: Annotated[Path | None, Param("A table with the columns hit and defect", exists=True)] = None
    mistakes: Annotated[float, Param("The probability of a wrong answer", min=0, max=1)] = 0.0
    seed: Seed = 0

    def start(self) -> None:
        super().start()
        if not self.answers and not self.truth.wired:
            raise ParameterError("the stand-in has nothing to answer from: set `answers`, or wire its input `truth`")
        try:
            self._truth = read_truth(self.answers) if self.answers else {}
        except ReadError as error:
            raise BlockError(str(error)) from None

    def run(self) -> None:
        # Not to the end of the stream, which a live simulation reaches only after its last hit.
        self._truth = self._truth or next(iter(self.truth), {})
        super().run()

    def reply(self, question: Question, number: int) -> Reply:
        for hit in question.hits:
            if hit not in self._truth:
                context.log(f"{self.answers or 'The truth'} has no row for hit {hit}, so the answer is unsure")
        return reply_from_truth(self._truth, question, self.mistakes, self.seed)
