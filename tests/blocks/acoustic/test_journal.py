import pytest

from rigflow.blocks.acoustic.journal import read_journal, record, start_journal
from rigflow.blocks.acoustic.messages import Answer, Question, Reply
from rigflow.drivers.errors import ReadError

NAMED, PAIRED = Answer(Question(3, None, "0e12"), Reply.YES), Answer(Question(4, 3, "ab-0e12"), Reply.SAME)


@pytest.fixture
def path(tmp_path):
    start_journal(tmp_path / "journal.csv", [NAMED])
    record(tmp_path / "journal.csv", PAIRED)
    return tmp_path / "journal.csv"


def test_undo_withdraws_only_the_answer_about_the_same_sounds(path):
    record(path, Answer(Question(3, None, "other"), Reply.UNDO))
    record(path, Answer(PAIRED.question, Reply.UNDO))
    (standing,) = read_journal(path)
    assert (standing, standing.question.checksum) == (NAMED, "0e12")


def test_a_line_cut_short_by_a_crash_is_no_answer(path):
    path.write_text(path.read_text() + "5,3,same,ab")
    assert read_journal(path) == [NAMED, PAIRED]


def test_a_damaged_line_is_named(path):
    path.write_text(path.read_text().replace("same", "sane"))
    with pytest.raises(ReadError, match=r"journal\.csv:3"):
        read_journal(path)
