"""The default method from hits to map: as a state machine, as one call, and as a block."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Annotated

import numpy as np

from rigflow.blocks.acoustic.assessment import TYPICAL, Assessment
from rigflow.blocks.acoustic.inspector import earlier_answers
from rigflow.blocks.acoustic.kinds import kinds
from rigflow.blocks.acoustic.learner import DefectLearner
from rigflow.blocks.acoustic.likeness import sound_features
from rigflow.blocks.acoustic.messages import Answer, Ask, Question, Reply, Spectra
from rigflow.blocks.acoustic.parameters import Questions, Seed, UsePosition
from rigflow.blocks.acoustic.survey import Survey
from rigflow.blocks.acoustic.timbre import Timbres
from rigflow.runtime import Block, Input, Output, Param

GROWTH = 1.05
"""While hits arrive, the map is redrawn when they have grown by this factor, which keeps the total cost linear."""


class Inquiry:
    """The hits and answers so far, and what to ask next.

    Question k is chosen from the first k x `pace` hits, rounded up to whole batches, or with no `pace` from them all.
    So it never depends on how fast hits or answers come. The questions in `earlier` go first, if their hits are here.
    """

    def __init__(
        self,
        learner: DefectLearner,
        questions: int = 20,
        use_position: bool = True,
        pace: int | None = None,
        earlier: Sequence[Question] = (),
    ) -> None:
        self._learner, self._use_position, self._pace, self._earlier = learner, use_position, pace, earlier
        self.questions = questions
        self.answers: list[Answer] = []
        self.batches: list[Timbres] = []
        self.complete = False
        """Whether the last hit has come."""
        self._totals: list[int] = []
        # One for the hits that the question uses, and one for all that the map shows.
        self._fitted = lru_cache(maxsize=2)(self._fit)

    def __len__(self) -> int:
        return self._totals[-1] if self._totals else 0

    def add(self, timbres: Timbres) -> None:
        self._totals.append(len(self) + len(timbres.survey))
        self.batches.append(timbres)

    def hear(self, answer: Answer) -> None:
        if answer.reply is None:
            self.questions = 0
        elif answer.reply is Reply.UNDO:
            del self.answers[-1:]
        else:
            self.answers.append(answer)

    def next_question(self) -> Question | None:
        """None if there are no more, or none until more hits have come."""
        if len(self.answers) >= self.questions:
            return None
        needed = (len(self.answers) + 1) * self._pace if self._pace else np.inf
        for batches in range(min(bisect_left(self._totals, needed) + 1, len(self.batches)), len(self.batches) + 1):
            if (needed <= len(self) or self.complete) and (question := self._choose(*self._fitted(batches))):
                return question
        return None

    def _choose(self, survey: Survey, learner: DefectLearner) -> Question | None:
        answered = {answer.question for answer in self.answers}
        for question in self._earlier:
            if question not in answered and (now := survey.stamp(question)) and now.checksum == question.checksum:
                return question
        chosen = learner.learn(self.answers).next_question()
        return chosen and survey.stamp(chosen)

    def assessment(self) -> Assessment:
        """Of all the hits so far."""
        survey, learner = self._fitted(len(self.batches))
        probability = np.full(len(survey), np.nan)
        probability[survey.heard] = learner.learn(self.answers).probability()
        defect = np.where(np.isnan(probability), np.nan, probability > 0.5)
        classes = (np.flatnonzero((defect[survey.heard] == 1) == verdict) for verdict in (False, True))
        groups = sorted((kind for rows in classes for kind in kinds(learner.views_.sound, rows)), key=len, reverse=True)
        cluster, heard = np.zeros(len(survey), np.int64), np.flatnonzero(survey.heard)
        for number, rows in enumerate(groups, start=1):
            cluster[heard[rows]] = number
        typical = [survey.heard_numbers[rows[:TYPICAL]].tolist() for rows in groups]
        return Assessment(survey, cluster, defect, probability, typical, list(self.answers))

    def _fit(self, batches: int) -> tuple[Survey, DefectLearner]:
        timbres = Timbres.joined(self.batches[:batches])
        survey = timbres.survey
        positions = survey.layout if self._use_position else None
        return survey, replace(self._learner).fit(sound_features(timbres), positions, survey.heard_numbers.tolist())


def auto_method(
    timbres: Timbres, ask: Ask, *, questions: int = 20, use_position: bool = True, seed: int = 0
) -> Assessment:
    """Assess a survey as the graph `hammering` does by default."""
    return interview(Inquiry(DefectLearner(seed=seed), questions, use_position), timbres, ask)


def interview(inquiry: Inquiry, timbres: Timbres, ask: Ask) -> Assessment:
    """Give `inquiry` a whole survey, and put its questions to `ask`."""
    inquiry.add(timbres)
    inquiry.complete = True
    while question := inquiry.next_question():
        inquiry.hear(Answer(question, ask(question)))
    return inquiry.assessment()


class LearnDefects(Block):
    """Ask the questions that teach the most, and send the map anew after each answer and as hits arrive."""

    timbres: Input[Timbres]
    answer: Input[Answer]
    question: Output[Question]
    assessment: Output[Assessment]
    spectra: Output[Spectra]
    questions: Questions = 20
    use_position: UsePosition = True
    pace: Annotated[int | None, Param("Ask a question for each so many hits; by default, after the last", min=1)] = None
    seed: Seed = 0

    def start(self) -> None:
        import scipy.spatial  # loaded now, so that the first question does not wait for them
        import scipy.special  # noqa: F401

        earlier = [answer.question for answer in earlier_answers()]
        self._inquiry = Inquiry(DefectLearner(seed=self.seed), self.questions, self.use_position, self.pace, earlier)
        self._awaited: Question | None = None
        self._mapped = 0

    def on_timbres(self, timbres: Timbres) -> None:
        self._inquiry.add(timbres)
        self._ask()
        if self.pace and len(self._inquiry) >= GROWTH * self._mapped:
            self._map()

    def end_timbres(self) -> None:
        self._inquiry.complete = True
        self._ask()
        self._map()

    def on_answer(self, answer: Answer) -> None:
        if answer.question == self._awaited:
            self._awaited = None
            self._inquiry.hear(answer)
            self._ask()  # first, so that the inspector listens while the map is made
            self._map()

    def finish(self) -> None:
        self.spectra.send(Timbres.joined(self._inquiry.batches).spectra())

    def _ask(self) -> None:
        if not self._awaited and (question := self._inquiry.next_question()):
            self._awaited = question
            self.question.send(question)

    def _map(self) -> None:
        self._mapped = len(self._inquiry)
        self.assessment.send(self._inquiry.assessment())
