"""Bringing a device to its safe state: on request, or when a lease runs out."""

import contextvars
import threading
import time
from collections.abc import Callable

from rigflow.runtime.errors import BlockError
from rigflow.runtime.loading import explain


class Safety:
    """`fail` fails the block from any thread. `alarm` tells the launcher, at once, that `safe` itself has failed."""

    def __init__(self, fail: Callable[[BaseException], None], alarm: Callable[[str], None]) -> None:
        self.latched = False
        """The device has been made safe, and must be given nothing more to do."""
        self._fail, self._alarm = fail, alarm
        self._safe: Callable[[], None] | None = None
        self._wanted = False
        # Two locks, since `safe` may wait for a handler that is about to renew the lease.
        self._calling, self._leasing = threading.Lock(), threading.Condition()
        self._lease: tuple[float, float] | None = None
        self._watcher: threading.Thread | None = None

    def arm(self, safe: Callable[[], None]) -> None:
        """The device has started. If it was told to go safe meanwhile, it does so now."""
        context = contextvars.copy_context()
        self._safe = lambda: context.run(safe)
        if self._wanted:
            self.go_safe()

    def go_safe(self) -> None:
        with self._leasing:
            self._wanted = True
            self._leasing.notify()
        if self._safe:
            self.latched = True
            with self._calling:
                try:
                    self._safe()
                except Exception as error:
                    self._alarm(explain(error))

    def go_safe_once(self) -> None:
        """For other threads, which cannot know whether the device has been closed since it went safe."""
        if not self.latched:
            self.go_safe()

    def reaffirm(self) -> None:
        """The device's own code has run. If that was during or after `safe`, it may have undone it."""
        if self.latched:
            self.go_safe()

    def lease(self, seconds: float | None) -> None:
        with self._leasing:
            self._lease = None if seconds is None else (time.monotonic() + seconds, seconds)
            self._leasing.notify()
            if self._watcher is None:
                self._watcher = threading.Thread(target=self._watch, name="lease", daemon=True)
                self._watcher.start()

    def _watch(self) -> None:
        with self._leasing:
            while not (lease := self._lease) or time.monotonic() < lease[0]:
                if self._wanted:
                    return
                self._leasing.wait(lease[0] - time.monotonic() if lease else None)
        if not self._wanted:
            self.go_safe()
            self._fail(BlockError(f"its lease of {lease[1]} s was not renewed, so it went safe"))
