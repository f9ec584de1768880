"""Whoever watches a run, and answers its blocks' questions."""

import sys

from rigflow.runtime.launch.status import RunStatus


class Watcher:
    """This one only passes on what blocks print."""

    has_terminal = False

    def log(self, text: str) -> None:
        """A line of the run's log."""

    def show(self, status: RunStatus) -> None:
        """Called ten times a second."""

    def output(self, text: str, is_error: bool) -> None:
        """Whole lines that a block printed. Called from another thread, and may take its time."""
        stream = sys.stderr if is_error else sys.stdout
        stream.write(text)
        stream.flush()

    def ask(self, prompt: str) -> str | None:
        """Called from another thread, and only if `has_terminal`."""
        return None
