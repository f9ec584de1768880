"""RMS, peak and the other levels of a signal."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from rigflow.blocks.signal.framing import FramedBlock
from rigflow.blocks.signal.messages import Channel, Samples, Waveform
from rigflow.runtime import Output, Timed


@dataclass(frozen=True)
class Levels:
    """One channel over one frame. A NaN among its samples makes them all NaN."""

    rms: float
    peak: float
    """The largest distance from zero."""
    mean: float
    minimum: float
    maximum: float


def measure_levels(samples: Samples, *, ac: bool = False) -> list[Levels]:
    """The levels of each row. With `ac`, the RMS and peak are about the mean, not about zero."""
    samples = np.asarray(samples, float)  # the squares of integers would overflow
    with np.errstate(invalid="ignore", over="ignore"):
        mean, low, high = samples.mean(axis=1), samples.min(axis=1), samples.max(axis=1)
        centre, swing = (mean, samples - mean[:, None]) if ac else (0.0, samples)
        rms = np.sqrt(np.vecdot(swing, swing) / samples.shape[1])
        peak = np.maximum(high - centre, centre - low)
    return [Levels(*row) for row in np.array([rms, peak, mean, low, high]).T.tolist()]


class Level(FramedBlock):
    """Measure the RMS, peak and mean of each frame of a waveform.

    `rms`, `peak` and `mean` are of one channel, and `levels` has every channel by name. So that no sample is missed,
    the last frame before a break or the end reaches back into the one before it.
    """

    rms: Output[Timed[float]]
    peak: Output[Timed[float]]
    mean: Output[Timed[float]]
    levels: Output[Timed[dict[str, Levels]]]
    channel: Annotated[Channel, "The name, or number from 0, of the channel for rms, peak and mean"] = 0
    ac: Annotated[bool, "Take the mean away before measuring RMS and peak"] = False

    def begin(self, first: Waveform) -> None:
        super().begin(first)
        self._row = first.row_of(self.channel)

    def on_frame(self, frame: Samples, end: int) -> None:
        levels = measure_levels(frame, ac=self.ac)
        chosen = levels[self._row]
        for port, value in ((self.rms, chosen.rms), (self.peak, chosen.peak), (self.mean, chosen.mean)):
            port.send(self.stamp(value, end))
        self.levels.send(self.stamp(dict(zip(self._stretch.names, levels, strict=True)), end))

    def flush(self) -> None:
        if tail := self._framer.tail():
            self.on_frame(*tail)
