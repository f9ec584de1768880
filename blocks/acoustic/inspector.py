"""The two ends of a conversation: a block that asks, and a block that answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import TextIO, TypeVar

from rigflow.blocks.acoustic import journal
from rigflow.blocks.acoustic.messages import Answer, Ask, Question, Reply
from rigflow.blocks.acoustic.survey import Survey
from rigflow.drivers.errors import ReadError
from rigflow.drivers.tables import format_row
from rigflow.runtime import Block, BlockError, Ended, Input, Output, context, optional

T = TypeVar("T")


def earlier_answers() -> list[Answer]:
    """Those of the run that this one resumes."""
    folder = context.resumed_from()
    try:
        return journal.read_journal(folder / journal.NAME) if folder else []
    except ReadError as error:
        raise BlockError(f"cannot resume: {error}. If that run never started, resume the one before it") from None


class _Undone(Exception):
    pass


class Asker(Block, ABC):
    """A procedure that puts questions to an inspector, one at a time."""

    question: Output[Question]
    answer: Input[Answer]

    @abstractmethod
    def run(self) -> None: ...

    def conduct(self, survey: Survey, method: Callable[[Ask], T]) -> T:
        """Let `method` ask about `survey`. After an undo it starts again, and gets the other answers from memory."""
        given: dict[Question, Reply | None] = {}

        def ask(question: Question) -> Reply | None:
            if question not in given:
                self.question.send(survey.stamp(question) or question)
                try:
                    reply = self.answer.receive().reply
                except Ended:
                    return None
                if reply is Reply.UNDO:
                    raise _Undone
                given[question] = reply
            return given[question]

        while True:
            try:
                return method(ask)
            except _Undone:
                given.popitem()


class Inspector(Block, ABC):
    """Whoever answers. A subclass gives `reply`; this keeps each answer, and repeats those of a resumed run.

    The paper's method names its clusters through a second pair of ports, so that an answer goes only to its asker.
    """

    question: Input[Question]
    answer: Output[Answer]
    naming: Input[Question] = optional()
    named: Output[Answer]

    @abstractmethod
    def reply(self, question: Question, number: int) -> Reply | None:
        """Same, different or unsure for two hits; yes, no or unsure for one. `number` counts the questions from 1.

        Undo takes back the answer before this one. None declines any more questions from the same asker.
        """

    def start(self) -> None:
        earlier = earlier_answers()
        self._journal = context.result_path(journal.NAME)
        journal.start_journal(self._journal, earlier)
        self._unused = {journal.key(answer.question): answer.reply for answer in earlier}
        self._repeating = bool(earlier)
        self._given: list[tuple[Question, int]] = []
        """The question of each answer that stands, and where its row starts in questions.csv."""

    def run(self) -> None:
        with context.result_path("questions.csv").open("w", encoding="utf-8", buffering=1) as table:
            table.write(format_row(["a", "b", "answer"]))
            for questions, answers in ((self.question, self.answer), (self.naming, self.named)):
                settled = len(self._given)
                for question in questions:
                    answers.send(self._answer(question, table, settled))
        self._stop_repeating()

    def _answer(self, question: Question, table: TextIO, settled: int) -> Answer:
        """The first `settled` answers went to an asker that has finished, so they cannot be taken back."""
        repeated = reply = self._unused.pop(journal.key(question), None)
        if not repeated:
            self._stop_repeating()
            while (reply := self.reply(question, len(self._given) + 1)) is Reply.UNDO and len(self._given) == settled:
                context.log("There is no answer that can be taken back.")
        answer = Answer(replace(question, sounds=()), reply)
        if reply is Reply.UNDO:
            undone, row = self._given.pop()
            journal.record(self._journal, Answer(undone, reply))
            table.truncate(table.seek(row))
        elif reply:
            if not repeated:
                journal.record(self._journal, answer)
            self._given.append((answer.question, table.tell()))
            table.write(format_row([question.a, question.b, reply]))
        return answer

    def _stop_repeating(self) -> None:
        if self._repeating:
            self._repeating = False
            context.log(f"Earlier answers used again: {len(self._given)} of {len(self._given) + len(self._unused)}.")
            if self._unused:
                context.log(
                    f"The hits or the questions differ from the earlier run's. The other answers stay in "
                    f"{journal.NAME}, and each is used only if its question comes up about the same sounds."
                )
