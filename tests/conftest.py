"""Fixtures that run the real `rigflow` command, and fail any test whose runs leave something behind."""

import contextlib
import io
import json
import os
import queue
import shutil
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

PATIENCE = 60


def wait_for(condition, timeout=PATIENCE):
    """The first true result of `condition`, for things that give no event."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.02)
    return result


class Running:
    """A `rigflow` command in the background, with stdout and stderr as one stream of lines."""

    def __init__(self, process):
        self.process, self.lines = process, []
        self._incoming = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.process.stdout or io.StringIO() as output:
            for line in output:
                self._incoming.put(line)
        self._incoming.put(None)

    def expect(self, text):
        """Wait for the next line that contains `text`, and return it."""
        while (line := self._incoming.get(timeout=PATIENCE)) is not None:
            self.lines.append(line)
            if text in line:
                return line
        pytest.fail(f"ended without printing {text!r}:\n{''.join(self.lines[-40:])}")

    def finish(self, timeout=PATIENCE):
        """The exit status, and all that was printed."""
        code = self.process.wait(timeout)
        self._reader.join(timeout)
        while not self._incoming.empty():
            self.lines.append(self._incoming.get() or "")
        return code, "".join(self.lines)


class Rigflow:
    """Calls `rigflow` in the test's folder, with a temporary folder of its own and no terminal."""

    command = (sys.executable, "-m", "rigflow.tools.cli")
    wait_for = staticmethod(wait_for)

    def __init__(self, folder, private):
        self.folder, self.private = folder, private
        self.env = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(private))

    def __call__(self, *arguments, timeout=PATIENCE, **options):
        return subprocess.run(**self.options(*arguments) | options, capture_output=True, timeout=timeout)

    def start(self, *arguments, **options):
        options = self.options(*arguments) | {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
        return Running(subprocess.Popen(**options))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def record(self, out="out"):
        return json.loads((self.folder / out / "run.json").read_text())

    def status(self, *arguments):
        return json.loads(self("status", "--json", *arguments).stdout)

    def processes(self):
        """Every process that this test's commands have started, whoever its parent is now."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("TMPDIR") == str(self.private):
                    found.append(process)
        return found

    def leftovers(self):
        return [*self.processes(), *self.private.glob("rigflow-*")]

    def options(self, *arguments):
        command = [*self.command, *map(str, arguments)]
        return {"args": command, "cwd": self.folder, "env": self.env, "stdin": subprocess.DEVNULL, "encoding": "utf-8"}


@pytest.fixture
def rigflow(tmp_path):
    private = Path(tempfile.mkdtemp(prefix="rf"))  # pytest's own folders are too long for socket files
    command = Rigflow(tmp_path, private)
    yield command
    with contextlib.suppress(AssertionError):
        wait_for(lambda: not command.leftovers(), timeout=5)
    left = list(map(repr, command.leftovers()))
    for process in command.processes():
        process.kill()
    shutil.rmtree(private, ignore_errors=True)
    assert not left, "the test's runs left these behind"


@pytest.fixture(scope="session")
def data():
    """The public recordings, which are kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public recordings are not in {folder}")
    return folder
