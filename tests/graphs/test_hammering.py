import csv
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rigflow.blocks.acoustic.auto import auto_method
from rigflow.blocks.acoustic.messages import Question
from rigflow.blocks.acoustic.paper import paper_method
from rigflow.blocks.acoustic.spectrum import survey_spectra
from rigflow.blocks.acoustic.stand_in import reply_from_truth
from rigflow.blocks.acoustic.timbre import survey_timbres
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


def replies_in(out):
    return [row["answer"] for row in rows(out / "questions.csv")]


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
    assert list(rows(out / "hits.csv")[0]) == [
        "hit",
        "time",
        "x",
        "y",
        "cluster",
        "defect",
        "probability",
        "section",
        "flags",
    ]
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
def test_the_graph_and_the_papers_function_agree(rigflow, survey, tmp_path, options):
    done = rigflow(*command(**survey, method="paper", **{name: json.dumps(value) for name, value in options.items()}))
    assert done.returncode == 0, done.stderr
    hits = read_hits(tmp_path / "hits.csv")
    expected = paper_method(*survey_spectra(hits), partial(reply_from_truth, TRUTH), **options)
    assert (tmp_path / "out/hits.csv").read_text() == "".join(hits_table(expected))
    assert replies_in(tmp_path / "out") == [a.reply for a in expected.answers]


@pytest.mark.parametrize("options", [{"seed": 4}, {"use_position": False, "questions": 9}])
def test_the_graph_and_the_default_function_agree(rigflow, survey, tmp_path, options):
    done = rigflow(*command(**survey, mistakes=0.2, **{name: json.dumps(value) for name, value in options.items()}))
    assert done.returncode == 0, done.stderr
    ask = partial(reply_from_truth, TRUTH, mistakes=0.2, seed=options.get("seed", 0))
    expected = auto_method(survey_timbres(read_hits(tmp_path / "hits.csv")), ask, **options)
    assert (tmp_path / "out/hits.csv").read_text() == "".join(hits_table(expected))
    assert replies_in(tmp_path / "out") == [answer.reply for answer in expected.answers]


def test_sections_are_kept_apart_in_the_results(rigflow, survey, tmp_path):
    header, *lines = (tmp_path / "hits.csv").read_text().split("\n")
    cut = 3 * SLAB.columns
    lines = [f"{line},{'low' if row < cut else 'high'}" for row, line in enumerate(lines)]
    (tmp_path / "hits.csv").write_text("\n".join([f"{header},section", *lines]))
    done = rigflow(*command(**survey))
    assert done.returncode == 0, done.stderr
    assert [row["section"] for row in rows(tmp_path / "out/hits.csv")] == ["low"] * cut + ["high"] * (len(TRUTH) - cut)
    regions = [(row["region"], row["section"]) for row in rows(tmp_path / "out/regions.csv")]
    assert regions == [("1", "low"), ("2", "low"), ("3", "high"), ("4", "high")]


def resume(rigflow, earlier, out, **settings):
    done = rigflow(*command(out, **settings), "--resume", earlier)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_resuming_twice_gives_what_one_run_would(rigflow, survey, tmp_path):
    assert rigflow(*command("whole", **survey, questions=12, mistakes=0.2)).returncode == 0
    assert rigflow(*command("a", **survey, questions=5, mistakes=0.2)).returncode == 0
    # Were any question put to it again, this stand-in would now answer wrongly.
    assert "used again: 2 of 5" in resume(rigflow, "a", "b", questions=2, mistakes=1)
    assert "used again: 5 of 5" in resume(rigflow, "b", "c", questions=12, mistakes=0.2)
    for name in ("hits.csv", "questions.csv"):
        assert (tmp_path / "c" / name).read_text() == (tmp_path / "whole" / name).read_text()


def test_resuming_with_more_hits_and_another_seed_keeps_the_answers(rigflow, survey, tmp_path):
    (tmp_path / "part.csv").write_text("\n".join((tmp_path / "hits.csv").read_text().split("\n")[:70]))
    assert rigflow(*command("a", source="part.csv", answers="truth.csv", questions=6)).returncode == 0
    assert "used again: 6 of 6" in resume(rigflow, "a", "b", source="hits.csv", seed=5, questions=9)
    assert rows(tmp_path / "b/questions.csv")[:6] == rows(tmp_path / "a/questions.csv")


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_an_answer_is_not_used_for_other_sounds(rigflow, survey, tmp_path, method):
    assert rigflow(*command("a", **survey, method=method, mistakes=1)).returncode == 0
    for hit in islice(SLAB.survey(seed=1), len(TRUTH)):
        soundfile.write(tmp_path / f"{hit.number}.wav", hit.sound.samples, round(hit.sound.rate))
    said = resume(rigflow, "a", "b", mistakes=0)
    assert "used again: 0 of" in said
    assert "differ from the earlier run" in said
    assert verdicts(tmp_path / "b") == TRUTH


def test_no_positions_a_silent_hit_and_another_sample_rate(rigflow, survey, tmp_path):
    (tmp_path / "hits.csv").write_text("file\n" + "".join(f"{hit}.wav\n" for hit in TRUTH))
    soundfile.write(tmp_path / "2.wav", np.zeros(100), 8000)
    soundfile.write(tmp_path / "3.wav", SLAB.strike((0.1, 0.015), np.random.default_rng(0), rate=96e3).samples, 96_000)
    done = rigflow(*command(**survey))
    assert done.returncode == 0, done.stderr
    assert verdicts(tmp_path / "out") == TRUTH | {2: None}
    assert set(rows(tmp_path / "out/hits.csv")[1].values()) == {"2", "", "silent"}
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
    assert re.search(r"hits\.csv:18: (cannot read )?\S*17\.wav", done.stderr)
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "out/report.html").exists()


def test_with_no_terminal_and_no_answers_it_says_so(rigflow, survey):
    done = rigflow(*command(source="hits.csv"))
    assert done.returncode == 2
    assert re.search("no terminal.*`answers`", done.stderr)


class Terminal:
    """The command on a pseudo-terminal, with no sound player to be found."""

    PROMPT = re.compile(r"Question \d+\. \D+(\d+)(?: and (\d+))?[^?]*\?[^)]*quit\)")

    def __init__(self, rigflow, *arguments):
        self._master, slave = os.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        env = rigflow.env | {"PATH": str(rigflow.folder), "COLUMNS": "300"}
        self.process = subprocess.Popen([*rigflow.command, *arguments], cwd=rigflow.folder, env=env, **streams)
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
def sit_down(rigflow, survey):
    if sys.platform == "win32":
        pytest.skip("Windows has no pseudo-terminals")
    with ExitStack() as stack:
        yield lambda *arguments, **settings: stack.enter_context(
            closing(Terminal(rigflow, *command(**{"source": "hits.csv", "questions": 8} | settings), *arguments))
        )


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_person_answers_after_a_typo_and_a_replay(sit_down, tmp_path, method):
    terminal = sit_down(method=method)
    first = terminal.question()
    for line in ("perhaps", "", "replay"):
        terminal.type(line)
        assert terminal.question() == first
    terminal.type(" Unsure")
    replies = terminal.answer()
    assert terminal.process.wait() == 0, terminal.shown
    assert replies_in(tmp_path / "out") == ["unsure", *replies]
    assert len(replies) == 7
    assert verdicts(tmp_path / "out") == TRUTH
    assert terminal.shown.count("No sound can be played") == 1
    assert terminal.shown.count("question-01.wav") == 2
    assert soundfile.info(tmp_path / "out/listen/question-01.wav").duration > len(first.hits)


def test_enough_goes_straight_to_naming(sit_down, tmp_path):
    terminal = sit_down(method="paper")
    terminal.question()
    terminal.type("enough")
    assert sorted(terminal.answer()) == ["no", "no", "yes", "yes"]
    assert terminal.process.wait() == 0, terminal.shown
    assert verdicts(tmp_path / "out") == TRUTH


@pytest.mark.parametrize("method", ["auto", "paper"])
@pytest.mark.parametrize(("interrupt", "status"), [(False, 0), (True, 130)], ids=["quit", "Ctrl-C"])
def test_leaving_early_keeps_the_answers_and_the_map_so_far(sit_down, tmp_path, method, interrupt, status):
    terminal = sit_down(method=method)
    replies = terminal.answer(4)
    terminal.question()
    if interrupt:
        terminal.process.send_signal(signal.SIGINT)
    else:
        terminal.type("quit")
    assert terminal.question() is None
    assert terminal.process.wait() == status, terminal.shown
    assert replies_in(tmp_path / "out") == replies
    assert set(verdicts(tmp_path / "out").values()) == ({True, False} if method == "auto" else {None})
    assert ("stopped early" in (tmp_path / "out/report.html").read_text(encoding="utf-8")) == interrupt


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_undo_and_a_kill_lose_nothing_and_bring_back_nothing(sit_down, rigflow, tmp_path, method):
    terminal = sit_down(method=method)
    first = terminal.question()
    terminal.type("undo")
    replies = terminal.answer(2)
    assert "no answer that can be taken back" in terminal.shown
    third = terminal.question()
    terminal.type("unsure")
    terminal.question()
    terminal.type("undo")
    assert terminal.question() == third != first
    terminal.process.kill()
    assert replies_in(tmp_path / "out") == replies

    terminal = sit_down("--resume", "out", out="again", method=method)
    assert terminal.question() == third
    terminal.type("undo")
    rest = terminal.answer()
    assert terminal.process.wait() == 0, terminal.shown
    assert replies_in(tmp_path / "again") == replies[:1] + rest
    assert (
        rigflow(*command("whole", source="hits.csv", answers="truth.csv", questions=8, method=method)).returncode == 0
    )
    assert (tmp_path / "again/hits.csv").read_text() == (tmp_path / "whole/hits.csv").read_text()


def test_hits_keep_arriving_and_the_map_follows_while_a_person_thinks(sit_down, rigflow, tmp_path):
    # More hits than a wire holds, so they get through only if no block on their way waits for the person.
    header, *lines = (tmp_path / "hits.csv").read_text().split("\n")
    (tmp_path / "long.csv").write_text("\n".join([header, *lines * 8]))
    terminal, out = sit_down(source="long.csv", pace=10), tmp_path / "out"
    assert terminal.question().a <= 10
    rigflow.wait_for(lambda: (out / "hits.csv").exists() and len(verdicts(out)) == 8 * len(lines))
    assert set(verdicts(out).values()) == {None}
    terminal.type("no")
    rigflow.wait_for(lambda: False in verdicts(out).values())
    assert max(terminal.question().hits) <= 20
    assert "Not final" in (out / "report.html").read_text(encoding="utf-8")
