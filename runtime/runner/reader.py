"""The thread in which a source runs, so that it may block while the sockets are still served."""

import contextvars
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from rigflow.runtime.errors import Aborted, Stopped

if TYPE_CHECKING:
    from rigflow.runtime.runner.runner import Runner

GRACE = 1.0
"""Seconds that a source gets, after Stop, to come back with what it is reading."""
DEVICE_GRACE = 5.0
"""More for a device, whose driver may not bear being closed in the middle of a read."""


class Reader:
    def __init__(self, runner: "Runner", read: Callable[[], None]) -> None:
        self.active = True
        self.give_up_at: float | None = None
        self._runner, self._read = runner, read
        self._grace = DEVICE_GRACE if runner.description.kind == "device" else GRACE
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=contextvars.copy_context().run, args=[self._run], daemon=True)
        self._thread.start()

    def check(self) -> bool:
        """Whether the source is still to be waited for. Raises what it raised."""
        runner, active = self._runner, self.active  # before the error, which is set first
        if self._error:
            raise self._error
        if active and runner.stopping:
            if self.give_up_at is None or runner.blocked:
                self.give_up_at = runner.now() + self._grace
            elif runner.now() >= self.give_up_at:
                self.active = active = False
                runner.control.tell("log", text=f"was still reading {self._grace:g} s after Stop, and is left behind")
        return active

    def join(self) -> None:
        """After a failure: let the source clean up, if it is quick about it."""
        if self.active:
            self._thread.join(GRACE)

    def _run(self) -> None:
        runner = self._runner
        runner.source_thread = threading.get_ident()
        try:
            if not runner.stopping:
                self._read()
        except (Stopped, Aborted):
            pass
        except BaseException as error:
            self._error = error
        self.active = False
        runner.wiring.wake()
