import csv
import json
import os
import re
import signal
import subprocess
import sys
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rigflow.blocks.acoustic.messages import Question
from rigflow.blocks.acoustic.paper import paper_method
from rigflow.blocks.acoustic.spectrum import survey_spectra
from rigflow.blocks.acoustic.stand_in import reply_from_truth
from rigflow.blocks.report.hammering import hits_table
from rigflow.drivers.slab import PRESETS
from rigflow.drivers.survey import read_hits

SLAB = PRESETS["case2"]
TRUTH = dict(islice(SLAB.truth().items(), 5 * SLAB.columns))


def command(out="out", **settings):
    return ["run", "hammering", "--out", out, *(f"--set={name}={value}" for name, value in settings.items())]


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def verdicts(out):
    return {int(row["hit"]): {"1": True, "0": False, "": None}[row["defect"]] for row in rows(out / "hits.csv")}


@pytest.fixture
def survey(tmp_path):
    """Part of the simulated slab, saved as a recorded survey would be: hits.csv, truth.csv and a file for each hit."""
    table = ["file,x,y"]
    for hit in islice(SLAB.survey(), len(TRUTH)):
        soundfile.write(tmp_path / f"{hit.number}.wav", hit.sound.samples, round(hit.sound.rate))
        table.append("{}.wav,{},{}".format(hit.number, *hit.position))
    (tmp_path / "hits.csv").write_text("\n".join(table))
    (tmp_path / "truth.csv").write_text("hit,defect\n" + "".join(f"{hit},{flag:d}\n" for hit, flag in TRUTH.items()))
    return {"source": "hits.csv", "answers": "truth.csv"}


def test_the_demo_needs_nobody_and_says_it_is_simulated(rigflow, tmp_path):
    done = rigflow(*command())
    assert done.returncode == 0, done.stderr
    out = tmp_path / "out"
    assert list(rows(out / "hits.csv")[0]) == ["hit", "time", "x", "y", "cluster", "defect", "probability"]
    assert list(rows(out / "questions.csv")[0]) == ["a", "b", "answer"]
    assert verdicts(out) == SLAB.truth()
    areas = [float(region["area"]) for region in rows(out / "regions.csv")]
    assert areas == pytest.approx([0.2 * 0.39, 0.149 * 0.36], rel=0.1)
    assert "simulated" in done.stdout + done.stderr
    assert "Simulated." in (out / "report.html").read_text(encoding="utf-8")


def test_the_same_seed_gives_the_same_hits_and_another_does_not(rigflow, survey, tmp_path):
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert rigflow(*command(out, **survey, seed=seed, mistakes=0.2)).returncode == 0
    a, b, c = ((tmp_path / out / "hits.csv").read_bytes() for out in "abc")
    assert a == b != c


@pytest.mark.parametrize(
    "options", [{"active": False, "clusters": 3, "seed": 4}, {"use_position": False, "questions": 9}, {"questions": 1}]
)
def test_the_graph_and_the_plain_function_agree(rigflow, survey, tmp_path, options):
    done = rigflow(*command(**survey, **{name: json.dumps(value) for name, value in options.items()}))
    assert done.returncode == 0, done.stderr
    hits = read_hits(tmp_path / "hits.csv")
    expected = paper_method(*survey_spectra(hits), partial(reply_from_truth, TRUTH), **options)
    assert (tmp_path / "out/hits.csv").read_text() == "".join(hits_table(expected))
    assert [row["answer"] for row in rows(tmp_path / "out/questions.csv")] == [a.reply for a in expected.answers]


def test_no_positions_a_silent_hit_and_another_sample_rate(rigflow, survey, tmp_path):
    (tmp_path / "hits.csv").write_text("file\n" + "".join(f"{hit}.wav\n" for hit in TRUTH))
    soundfile.write(tmp_path / "2.wav", np.zeros(100), 8000)
    soundfile.write(tmp_path / "3.wav", SLAB.strike((0.1, 0.015), np.random.default_rng(0), rate=96e3).samples, 96_000)
    done = rigflow(*command(**survey))
    assert done.returncode == 0, done.stderr
    assert verdicts(tmp_path / "out") == TRUTH | {2: None}
    assert set(rows(tmp_path / "out/hits.csv")[1].values()) == {"2", ""}
    assert rows(tmp_path / "out/regions.csv") == []


def test_a_survey_of_nothing_but_silence_is_undecided(rigflow, survey, tmp_path):
    (tmp_path / "hits.csv").write_text("file,x,y\n1.wav,0,0\n1.wav,0,1\n")
    soundfile.write(tmp_path / "1.wav", np.zeros(100), 8000)
    done = rigflow(*command(**survey))
    assert done.returncode == 0, done.stderr
    assert verdicts(tmp_path / "out") == {1: None, 2: None}


def test_the_real_slab_shows_its_square_crack(rigflow, data, tmp_path):
    folder = data / "hammering/slab-10cm"
    done = rigflow(*command(source=folder / "hits.csv", answers=folder / "truth.csv", method="paper"))
    assert done.returncode == 0, done.stderr
    (crack,) = rows(tmp_path / "out/regions.csv")
    bounds = [float(crack[edge]) for edge in ("x_min", "y_min", "x_max", "y_max")]
    assert bounds == pytest.approx([0.24, 0.24, 0.56, 0.56], abs=0.04)


@pytest.mark.parametrize(
    "spoil", [Path.unlink, partial(Path.write_text, data="no sound")], ids=["missing", "unreadable"]
)
def test_a_bad_hit_file_is_named_and_gives_no_map(rigflow, survey, tmp_path, spoil):
    spoil(tmp_path / "17.wav")
    done = rigflow(*command(**survey))
    assert done.returncode == 1
    assert re.search(r"hits\.csv:18: cannot read \S*17\.wav", done.stderr)
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "out/report.html").exists()


def test_with_no_terminal_and_no_answers_it_says_so(rigflow, survey):
    done = rigflow(*command(source="hits.csv"))
    assert done.returncode == 2
    assert re.search("no terminal.*`answers`", done.stderr)


class Terminal:
    """The command on a pseudo-terminal, with no sound player to be found."""

    PROMPT = re.compile(r"Question \d+\. \D+(\d+)(?: and (\d+))?[^?]*\?[^)]*quit\)")

    def __init__(self, rigflow, **settings):
        self._master, slave = os.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        env = rigflow.env | {"PATH": str(rigflow.folder), "COLUMNS": "300"}
        self.process = subprocess.Popen(
            [*rigflow.command, *command(**settings)], cwd=rigflow.folder, env=env, **streams
        )
        os.close(slave)
        self.shown, self._seen = "", 0

    def question(self):
        """The next question shown, or None if the command ends first."""
        while not (match := self.PROMPT.search(self.shown, self._seen)):
            try:
                text = os.read(self._master, 65536)
            except OSError:  # How Linux says that the other end has closed.
                text = b""
            if not text:
                return None
            self.shown += text.decode(errors="replace")
        self._seen = match.end()
        return Question(*(int(hit) for hit in match.groups() if hit))

    def type(self, line):
        os.write(self._master, f"{line}\n".encode())

    def answer(self, count=None):
        """Answer truthfully, by first letters, and return the answers."""
        replies = []
        for question in islice(iter(self.question, None), count):
            replies.append(reply_from_truth(TRUTH, question))
            self.type(replies[-1][0])
        return replies

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._master)


@pytest.fixture
def terminal(rigflow, survey):
    if sys.platform == "win32":
        pytest.skip("Windows has no pseudo-terminals")
    terminal = Terminal(rigflow, source="hits.csv", questions=8)
    yield terminal
    terminal.close()


def test_a_person_answers_after_a_typo_and_a_replay(terminal, tmp_path):
    first = terminal.question()
    for line in ("perhaps", "", "replay"):
        terminal.type(line)
        assert terminal.question() == first
    terminal.type(" Unsure")
    replies = terminal.answer()
    assert terminal.process.wait() == 0, terminal.shown
    assert [row["answer"] for row in rows(tmp_path / "out/questions.csv")] == ["unsure", *replies]
    assert len(replies) == 7
    assert verdicts(tmp_path / "out") == TRUTH
    assert terminal.shown.count("No sound can be played") == 1
    assert terminal.shown.count("question-01.wav") == 2
    assert soundfile.info(tmp_path / "out/listen/question-01.wav").duration > 2


def test_enough_goes_straight_to_naming(terminal, tmp_path):
    terminal.question()
    terminal.type("enough")
    assert sorted(terminal.answer()) == ["no", "no", "yes", "yes"]
    assert terminal.process.wait() == 0, terminal.shown
    assert verdicts(tmp_path / "out") == TRUTH


@pytest.mark.parametrize(("interrupt", "status"), [(False, 0), (True, 130)], ids=["quit", "Ctrl-C"])
def test_leaving_early_keeps_the_answers_and_the_clusters(terminal, tmp_path, interrupt, status):
    replies = terminal.answer(3)
    terminal.question()
    if interrupt:
        terminal.process.send_signal(signal.SIGINT)
    else:
        terminal.type("quit")
    assert terminal.question() is None
    assert terminal.process.wait() == status, terminal.shown
    assert [row["answer"] for row in rows(tmp_path / "out/questions.csv")] == replies
    assert {(row["cluster"], row["defect"]) for row in rows(tmp_path / "out/hits.csv")} == {("1", ""), ("2", "")}
    assert ("stopped early" in (tmp_path / "out/report.html").read_text(encoding="utf-8")) == interrupt


def test_answers_survive_a_kill(terminal, tmp_path):
    replies = terminal.answer(2)
    terminal.question()
    terminal.process.kill()
    assert [row["answer"] for row in rows(tmp_path / "out/questions.csv")] == replies
