"""A run at a real terminal."""

import os
import select
import subprocess

import pytest

pty = pytest.importorskip("pty")


@pytest.fixture
def terminal(rigflow):
    ours, theirs = pty.openpty()
    rigflow.env["TERM"] = "xterm"

    class Terminal:
        screen = ""

        def start(self, *arguments):
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
            return subprocess.Popen(**rigflow.options(*arguments) | streams)

        def expect(self, text):
            while text not in self.screen:
                assert select.select([ours], [], [], 60)[0], self.screen
                self.screen += os.read(ours, 65536).decode(errors="replace")
            self.screen = self.screen.partition(text)[2]

        def type(self, text):
            os.write(ours, text.encode())

    yield Terminal()
    os.close(ours)
    os.close(theirs)


INTERVIEW = "ask: interview\nshow: show\nask.out -> show.value"


def test_the_table_shows_blocks_and_wires(terminal, graph):
    process = terminal.start(
        "run", graph("ramp: ramp {count: -1}\nslow: discard {pause: 0.002}\nramp.out -> slow.value")
    )
    terminal.expect("held up by slow")
    terminal.expect("ramp.out -> slow.value")
    process.terminate()
    terminal.expect("stopped after")
    assert process.wait(60) == 130


def test_questions_go_through_the_launcher(terminal, graph):
    process = terminal.start("run", graph(INTERVIEW))
    terminal.expect("name? ")
    terminal.type("rig\n")
    terminal.expect("hello rig")
    terminal.type("\x04")
    terminal.expect("done after")
    assert process.wait(60) == 0


def test_an_interrupt_ends_a_question(terminal, graph):
    process = terminal.start("run", graph(INTERVIEW))
    terminal.expect("name? ")
    process.terminate()
    terminal.expect("stopped after")
    assert process.wait(60) == 130


def test_with_no_terminal_a_question_gets_no_answer(run):
    assert run(INTERVIEW).lines == []


def test_a_breakpoint_works_in_process(rigflow, terminal, graph):
    rigflow.write(
        "mine.py", "from rigflow.runtime import block\n@block\ndef f(value):\n    breakpoint()\n    print('on')"
    )
    process = terminal.start("run", graph("ramp: ramp {count: 1}\nf: mine.py:f\nramp.out -> f.value"), "--in-process")
    terminal.expect("(Pdb) ")
    terminal.type("p value + 42\nc\n")
    terminal.expect("42.0")
    terminal.expect("done after")
    assert process.wait(60) == 0
