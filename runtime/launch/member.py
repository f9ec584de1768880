"""What the supervisor knows of one block's process."""

import math
from dataclasses import dataclass, field
from typing import Any

from rigflow.runtime.graph.plan import Instance
from rigflow.runtime.runner.job import Report
from rigflow.runtime.wire.calls import call
from rigflow.runtime.wire.sockets import Line

STOP_SECONDS = 8.0
"""After Stop, how long a block may work on one message."""
FLUSH_SECONDS = 60.0
"""After Stop, how long a block may take to write out its results."""
START_SECONDS = 30.0
"""The least that a block with a `timeout` gets for `start`, where it imports libraries and loads models."""
_HEALTHY_SECONDS = 10.0


@dataclass
class Member:
    instance: Instance
    report: Report = field(default_factory=Report)
    line: Line | None = None
    address: str = ""
    standing: dict[bytes, None] = field(default_factory=dict)
    """Orders that a later life must be given too."""
    ready: bool = False
    closed: bool = False
    """It has done its work and ended its outputs."""
    finished: bool = False
    """Its inputs have ended too."""
    failed: bool = False
    alive: bool = False
    polled: bool = False
    restarts: int = 0
    fruitless: int = 0
    """Restarts since it last got any further."""
    restart_at: float | None = None
    kill_at: float = math.inf
    born: float = 0.0
    _furthest: int = 0
    _stalled: float = 0.0
    _draining: float = 0.0

    def order(self, order: str, **arguments: Any) -> None:
        if self.line:
            self.line.send(call(order, **arguments))

    def stand(self, order: str, **arguments: Any) -> None:
        """Give an order once to each life of the block."""
        if (frame := call(order, **arguments)) not in self.standing:
            self.standing[frame] = None
            if self.line:
                self.line.send(frame)

    def update(self, report: Report) -> None:
        before, self.report = self.report, report
        if report.steps != before.steps or before.state == "opening" != report.state:
            self._stalled = 0.0
        if _taken(report) != _taken(before) or (report.state == "flushing") != (before.state == "flushing"):
            self._draining = 0.0
        if _taken(report) > self._furthest:
            self._furthest, self.fruitless = _taken(report), 0

    def overdue(self, elapsed: float, *, stopping: bool) -> str | None:
        """Let `elapsed` seconds pass, and say what deadline the block has missed, if any.

        One that does not answer is at work too: a call that holds the GIL keeps even its control thread from running.
        """
        state, timeout = self.report.state, self.instance.block.use.keys.timeout
        working = not self.closed and (self.polled or state in ("starting", "opening", "busy", "flushing"))
        listening = (
            state == "outside" and self.instance.is_source and "run" not in self.instance.block.description.hooks
        )
        self._stalled = self._stalled + elapsed if state != "starting" and (working or listening) else 0.0
        if timeout and not self.ready:
            timeout = max(timeout, START_SECONDS)
        if timeout and self._stalled > timeout:
            return f"made no progress within its timeout of {timeout:g} s"
        if stopping and working:
            self._draining += elapsed
            limit = timeout or (FLUSH_SECONDS if state == "flushing" else STOP_SECONDS)
            if self._draining > limit:
                return f"did not stop within {limit:g} s. If it needs longer, give it a `timeout` in the graph"
        return None

    def bury(self, now: float) -> None:
        """Its process has gone."""
        if self.line:
            self.line.close()
        if now - self.born > _HEALTHY_SECONDS:
            self.fruitless = 0
        self.line, self.address, self.kill_at = None, "", math.inf
        self.alive = self.ready = self.polled = False
        self._stalled = self._draining = 0.0


def _taken(report: Report) -> int:
    return sum(link.count + link.dropped for link in report.receiving.values())
