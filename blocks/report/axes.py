"""Placing data on the axes of an SVG chart."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Axis:
    """Maps values from `low` to `high` onto pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    logarithmic: bool = False

    def __call__(self, values: ArrayLike) -> NDArray[np.float64]:
        warp = np.log if self.logarithmic else np.asarray
        fraction = (warp(values) - warp(self.low)) / (warp(self.high) - warp(self.low))
        pixels: NDArray[np.float64] = np.round(self.start + fraction * (self.end - self.start), 2)
        return pixels

    def ticks(self) -> list[tuple[float, str]]:
        """The pixel and label of each round value, about 50 pixels or more apart."""
        if self.logarithmic:
            values = [value for value in _round_numbers(self.low, self.high) if self.low <= value <= self.high]
        else:
            least = (self.high - self.low) * min(50 / abs(self.end - self.start), 1)
            step = next(value for value in _round_numbers(least, 10 * least) if value >= least)
            values = [k * step for k in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(float(self(value)), f"{value:.10g}") for value in values]


def points(x: NDArray[np.float64], y: NDArray[np.float64]) -> str:
    """Pixels as the `points` of a polyline or polygon."""
    return " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True))


def _round_numbers(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    return [digit * 10.0**decade for decade in decades for digit in (1, 2, 5)]
