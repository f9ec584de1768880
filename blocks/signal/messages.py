"""What signal blocks send each other."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rigflow.runtime import BlockError, ParameterError

Samples = NDArray[Any]
"""Real numbers, with a row for each channel."""

Channel = int | str
"""A channel's name, or its number from 0."""


@dataclass(eq=False)
class Waveform:
    """Evenly spaced samples of one or more channels: a chunk of a stream, or a record."""

    samples: Samples
    """A row for each channel. A flat array is one channel."""
    rate: float
    start: float = 0.0
    """The time of the first sample, in seconds on the run's clock."""
    names: tuple[str, ...] = ()
    """By default ch0, ch1 and so on."""
    units: tuple[str, ...] = ()
    record: bool = False
    """It stands alone, as a triggered capture does, and is never joined to its neighbours."""

    def __post_init__(self) -> None:
        self.samples = np.atleast_2d(self.samples)
        shape, dtype = self.samples.shape, self.samples.dtype
        if len(shape) != 2 or not shape[0] or dtype.kind not in "biuf":
            raise BlockError(f"a waveform's samples are real numbers, a row for each channel, not {shape} of {dtype}")
        if not (0 < self.rate < math.inf and math.isfinite(self.start)):
            raise BlockError(f"a waveform needs a rate above 0 and a finite start, not {self.rate} and {self.start}")
        self.names = tuple(self.names or (f"ch{row}" for row in range(shape[0])))
        self.units = tuple(self.units or [""] * shape[0])
        if not shape[0] == len(self.names) == len(self.units) == len(set(self.names)):
            raise BlockError(
                f"a waveform needs a distinct name and a unit for each row, but its samples have the shape {shape}, "
                f"its names are {self.names} and its units {self.units}"
            )

    @property
    def count(self) -> int:
        """The samples in each channel."""
        return int(self.samples.shape[1])

    @property
    def times(self) -> NDArray[np.float64]:
        return self.start + np.arange(self.count) / self.rate

    def time_of(self, index: int) -> float:
        return self.start + index / self.rate

    def row_of(self, channel: Channel) -> int:
        if channel in self.names:
            return self.names.index(channel)
        if isinstance(channel, int) and 0 <= channel < len(self.names):
            return channel
        raise ParameterError(
            f"the waveform has no channel {channel!r}: use a name ({', '.join(self.names)}) "
            f"or a number from 0 to {len(self.names) - 1}"
        )

    def after(self, count: int) -> Self:
        """What is left without the first `count` samples."""
        return replace(self, samples=self.samples[:, count:], start=self.time_of(count))


@dataclass(eq=False)
class Spectrum:
    """Values at evenly spaced frequencies from 0 Hz, with a row for each channel."""

    values: NDArray[Any]
    """Complex for a frequency response, and otherwise real."""
    resolution: float
    """Hertz between neighbouring values."""
    quantity: str
    """What the values are: "amplitude", "density", "coherence" and so on."""
    names: tuple[str, ...]
    units: tuple[str, ...]
    averages: int = 1
    """The frames that went into it."""

    @property
    def frequencies(self) -> NDArray[np.float64]:
        return np.arange(self.values.shape[1], dtype=float) * self.resolution
