"""The record of an inspector's answers from which a run resumes. Lines are only ever added to it."""

import os
from collections.abc import Iterable
from pathlib import Path

from rigflow.blocks.acoustic.messages import Answer, Question, Reply
from rigflow.drivers.errors import ReadError
from rigflow.drivers.tables import format_row

NAME = "journal.csv"
HEADER = format_row(["a", "b", "answer", "checksum"])


def key(question: Question) -> tuple[Question, str]:
    """An answer belongs to a question about these very sounds."""
    return question, question.checksum


def start_journal(path: Path, earlier: Iterable[Answer]) -> None:
    """Begin with the `earlier` answers: all of them or, after a crash, no file at all."""
    draft = path.with_suffix(".part")
    _append(draft, HEADER + "".join(map(_line, earlier)))
    draft.replace(path)


def record(path: Path, answer: Answer) -> None:
    """Returns when the answer is on the disk. The reply `undo` withdraws the answer to its question."""
    _append(path, _line(answer))


def read_journal(path: Path) -> list[Answer]:
    """The answers that stand, in the order that they were given."""
    try:
        # What follows the last line end was cut short by a crash, and so was never acknowledged.
        *lines, _ = path.read_text(encoding="utf-8", errors="replace").split("\n")
    except OSError as error:
        raise ReadError(f"cannot read {path}: {error.strerror}") from None
    standing: dict[tuple[Question, str], Answer] = {}
    for number, line in enumerate(lines[1:], start=2):
        try:
            a, b, reply, checksum = line.split(",")
            answer = Answer(Question(int(a), int(b) if b else None, checksum), Reply(reply))
        except ValueError:
            raise ReadError(f"{path}:{number}: this is not an answer: mend the line or delete it") from None
        standing.pop(key(answer.question), None)
        if answer.reply is not Reply.UNDO:
            standing[key(answer.question)] = answer
    return list(standing.values())


def _line(answer: Answer) -> str:
    return format_row([answer.question.a, answer.question.b, answer.reply, answer.question.checksum])


def _append(path: Path, text: str) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
