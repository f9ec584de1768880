"""Bringing a device to its safe state: on request, or when a lease runs out."""

import threading
import time
from collections.abc import Callable

from rigflow.runtime.errors import BlockError


class Safety:
    def __init__(self, fail: Callable[[BaseException], None]) -> None:
        self.latched = False
        """The device has been made safe, and must be given nothing more to do."""
        self._fail = fail
        self._safe: Callable[[], None] | None = None
        self._wanted = False
        self._changed = threading.Condition()
        self._lease: tuple[float, float] | None = None
        self._watcher: threading.Thread | None = None

    def arm(self, safe: Callable[[], None]) -> None:
        """The device has started. If it was told to go safe meanwhile, it does so now."""
        with self._changed:
            self._safe = safe
            if self._wanted:
                self.go_safe()

    def go_safe(self, *, again: bool = False) -> None:
        with self._changed:
            self._wanted, self._lease = True, None
            self._changed.notify()
            if self._safe and (again or not self.latched):
                self.latched = True
                try:
                    self._safe()
                except Exception as error:
                    self._fail(error)

    def lease(self, seconds: float | None) -> None:
        with self._changed:
            self._lease = None if seconds is None or self._wanted else (time.monotonic() + seconds, seconds)
            self._changed.notify()
            if self._watcher is None:
                self._watcher = threading.Thread(target=self._watch, name="lease", daemon=True)
                self._watcher.start()

    def _watch(self) -> None:
        with self._changed:
            while not self._wanted:
                if self._lease and time.monotonic() >= self._lease[0]:
                    seconds = self._lease[1]
                    self.go_safe()
                    self._fail(BlockError(f"its lease of {seconds} s was not renewed, so it went safe"))
                else:
                    self._changed.wait(self._lease[0] - time.monotonic() if self._lease else None)
