"""One measurement, the same for every system: what is sent, when, and what is made of what arrives."""

import json
import os
import statistics
import struct
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Message = NDArray[np.uint8]

VARIABLE = "RIGFLOW_TRIAL"
WARM_UP = 0.4
PERIOD = 0.003
_STAMP = struct.Struct("<qd?")  # number, time sent, whether it is the last


@dataclass
class Trial:
    mode: Literal["flood", "round trip", "paced"]
    shape: tuple[int, ...]
    seconds: float = 1.5
    result: str = ""
    setting: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def current(cls) -> "Trial":
        return cls(**json.loads(os.environ[VARIABLE]))

    def messages(self, blank: Any = None) -> Iterator[Message]:
        """The same array each time, newly stamped, or a new one from `blank`. Whoever sends it does the pacing."""
        array = np.random.default_rng(0).integers(256, size=self.shape, dtype=np.uint8)
        end, number, last = time.perf_counter() + WARM_UP + self.seconds, 0, False
        while not last:
            array = blank() if blank else array
            now = time.perf_counter()
            last = now > end
            _STAMP.pack_into(array.data, 0, number, now, last)
            yield array
            number += 1


class Meter:
    """Counts from the end of the warm-up. A system that drops messages is credited with those that arrive."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._start: float | None = None
        self._latencies: list[float] = []
        self._received = 0

    def see(self, array: Message) -> bool:
        """Whether this was the last message, after which the result has been written."""
        now = time.perf_counter()
        number, sent, last = _STAMP.unpack_from(array.data)
        self._received += 1
        if self._start is None:
            self._start = sent + WARM_UP
        elif sent > self._start:
            if not self._latencies:
                self._first = now
            self._latencies.append(now - sent)
        if last:
            rate = (len(self._latencies) - 1) / (now - self._first)
            value = rate if self._trial.mode == "flood" else statistics.median(self._latencies) * 1e6
            Path(self._trial.result).write_text(json.dumps({"value": value, "lost": number + 1 - self._received}))
        return bool(last)
