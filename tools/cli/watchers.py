"""Showing a run: as plain lines for a log, or as a live table in a terminal. Stdout is left to the blocks."""

import contextlib
import os
import sys
import threading
import time

from rigflow.runtime.launch.status import RunStatus
from rigflow.runtime.launch.watcher import Watcher

LINE_SECONDS = 10.0
REDRAW_SECONDS = 0.25


class Lines(Watcher):
    def __init__(self) -> None:
        self.has_terminal = sys.stdin is not None and sys.stdin.isatty()
        self._due = LINE_SECONDS
        self._asking = False

    def log(self, text: str) -> None:
        with contextlib.suppress(OSError):  # the terminal has gone, and the run must still end well
            print(text, file=sys.stderr, flush=True)

    def output(self, text: str, is_error: bool) -> None:
        """Past Python's buffer, whose lock would keep the command from exiting while nobody reads."""
        stream = sys.stderr if is_error else sys.stdout
        raw, data = getattr(stream.buffer, "raw", stream.buffer), memoryview(text.encode(stream.encoding, "replace"))
        while data:
            data = data[raw.write(data) :]

    def show(self, status: RunStatus) -> None:
        if status.seconds >= self._due and not self._asking and not sys.stderr.isatty():
            self._due += LINE_SECONDS
            received, dropped = sum(w.received for w in status.wires), sum(w.dropped for w in status.wires)
            held = "".join(f"; {b.block} is {b.state}" for b in status.blocks if b.state.startswith("held"))
            self.log(f"{status.phase}, {status.seconds:.0f} s: {received} messages, {dropped} dropped{held}")

    def ask(self, prompt: str) -> str | None:
        self._asking = True
        try:
            print(prompt, end="", file=sys.stderr, flush=True)
            line = os.read(sys.stdin.fileno(), 4096)  # sys.stdin has a lock, which would keep Python from exiting
        except OSError:
            return None
        finally:
            self._asking = False
        return line.decode(sys.stdin.encoding, errors="replace").rstrip("\r\n") if line else None

    def close(self) -> None:
        """The run has ended."""


class Table(Lines):
    """Keeps the table below all that is printed, by erasing it before anything else is written."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live_render import LiveRender

        from rigflow.tools.cli.tables import StatusView

        super().__init__()
        self._console, self._view = Console(stderr=True), StatusView()
        self._render = LiveRender("", vertical_overflow="ellipsis")
        self._drawn = False
        self._drawn_at = self._quiet_until = 0.0
        self._lock = threading.RLock()

    def log(self, text: str) -> None:
        with self._lock:
            self._erase()
            super().log(text)

    def output(self, text: str, is_error: bool) -> None:
        if not (sys.stderr if is_error else sys.stdout).isatty():
            super().output(text, is_error)
            return
        with self._lock:
            self._erase()
            super().output(text, is_error)

    def ask(self, prompt: str) -> str | None:
        with self._lock:
            self._erase()
            self._asking = True
        try:
            return super().ask(prompt)
        finally:
            self._quiet_until = time.monotonic() + 1.0  # the next question is probably on its way

    def show(self, status: RunStatus) -> None:
        now = time.monotonic()
        if now >= max(self._drawn_at + REDRAW_SECONDS, self._quiet_until) and self._lock.acquire(blocking=False):
            try:
                if not self._asking and self._console.is_interactive:
                    self._drawn_at = now
                    self._draw(status)
            finally:
                self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._erase()

    def _draw(self, status: RunStatus) -> None:
        with contextlib.suppress(OSError), self._console:
            self._erase()
            self._render.set_renderable(self._view.render(status))
            self._console.print(self._render, end="")
            self._drawn = True

    def _erase(self) -> None:
        if self._drawn:
            self._drawn = False
            with contextlib.suppress(OSError):
                self._console.control(self._render.position_cursor())
