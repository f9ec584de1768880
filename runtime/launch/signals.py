"""Ctrl-C and its kin, as a count."""

import signal
import threading
from collections.abc import Callable
from typing import Any

from rigflow.runtime import system


class Interrupts:
    """While entered in the main thread, counts the signals that ask for a stop, and calls `wake` for each."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.count = 0
        self._wake = wake
        self._earlier: dict[int, Any] = {}

    def __enter__(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in system.stop_signals():
                if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    self._earlier[number] = signal.signal(number, self._handle)

    def __exit__(self, *error: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)

    def _handle(self, number: int, frame: object) -> None:
        self.count += 1
        self._wake()
