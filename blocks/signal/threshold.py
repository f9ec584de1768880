"""Finding where a signal crosses a level."""

import math
from typing import Annotated

import numpy as np

from rigflow.blocks.signal.messages import Channel, Samples, Waveform
from rigflow.blocks.signal.stream import Stretch
from rigflow.runtime import Block, Input, Output, Param, Timed


class Comparator:
    """A Schmitt trigger: it goes high at `level` or above, and low below `level - hysteresis`. NaN changes nothing."""

    def __init__(self, level: float, hysteresis: float = 0.0, high: bool | None = None) -> None:
        self.level, self.hysteresis, self.high = level, hysteresis, high

    def push(self, values: Samples) -> list[tuple[int, bool]]:
        """The index in `values` of each change, and the new state."""
        values = np.asarray(values, float)
        above = values >= self.level
        decisive = np.flatnonzero(above | (values < self.level - self.hysteresis))
        if not decisive.size:
            return []
        states = above[decisive]
        changed = np.empty_like(states)
        changed[0], changed[1:] = states[0] != self.high, states[1:] != states[:-1]
        self.high = bool(states[-1])
        return list(zip(decisive[changed].tolist(), states[changed].tolist(), strict=True))


class Threshold(Block):
    """Say when a number, or a channel of a waveform, goes above or below a level.

    It sends the first state and then each change, at the time of the very sample. NaN changes nothing.
    """

    value: Input[Timed[float | Waveform]]
    above: Output[Timed[bool]]
    level: Annotated[float, Param("It is above from this value up", live=True)] = 0.0
    hysteresis: Annotated[float, Param("How far under the level it must fall to be below", min=0, live=True)] = 0.0
    channel: Annotated[Channel, "The name, or number from 0, of a waveform's channel"] = 0

    def start(self) -> None:
        self._comparator = Comparator(self.level, self.hysteresis)
        self._stretch: Stretch | None = None
        self._floor = -math.inf

    def changed(self, parameter: str) -> None:
        self._comparator.level, self._comparator.hysteresis = self.level, self.hysteresis

    def on_value(self, message: Timed[float | Waveform]) -> None:
        value = message.value
        chunk = value if isinstance(value, Waveform) else Waveform(np.array([value]), 1.0, message.time, record=True)
        if not chunk.count:
            return
        if not (self._stretch and self._stretch.is_continued_by(chunk)):
            self._stretch = Stretch(chunk)
        stretch = self._stretch
        for index, high in self._comparator.push(chunk.samples[chunk.row_of(self.channel)]):
            self.above.send(Timed(high, max(self._floor, stretch.time_of(stretch.count + index))))
        stretch.count += chunk.count
        self._floor = max(self._floor, stretch.time_of(stretch.count - 1))
        self.above.advance(self._floor)
