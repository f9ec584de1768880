"""The two ends of a conversation: a block that asks, and a block that answers."""

from abc import ABC, abstractmethod

from rigflow.blocks.acoustic.messages import Answer, Question, Reply
from rigflow.drivers.tables import format_row
from rigflow.runtime import Block, Ended, Input, Output, context, optional


class Asker(Block, ABC):
    """A procedure that puts questions to an inspector, one at a time."""

    question: Output[Question]
    answer: Input[Answer]

    @abstractmethod
    def run(self) -> None: ...

    def ask(self, question: Question) -> Reply | None:
        self.question.send(question)
        try:
            return self.answer.receive().reply
        except Ended:
            return None


class Inspector(Block, ABC):
    """Whoever answers. A subclass gives `reply`, and each answer is in questions.csv before it is sent on.

    Comparing and naming have their own ports, so that each answer goes back only to the block that asked.
    """

    comparison: Input[Question]
    compared: Output[Answer]
    naming: Input[Question] = optional()
    named: Output[Answer]

    @abstractmethod
    def reply(self, question: Question) -> Reply | None:
        """Same, different or unsure for two hits; yes, no or unsure for one. None declines any more of that kind."""

    def run(self) -> None:
        with context.result_path("questions.csv").open("w", encoding="utf-8", buffering=1) as log:
            log.write(format_row(["a", "b", "answer"]))
            for questions, answers in ((self.comparison, self.compared), (self.naming, self.named)):
                for question in questions:
                    if reply := self.reply(question):
                        log.write(format_row([question.a, question.b, reply]))
                    answers.send(Answer(question, reply))
