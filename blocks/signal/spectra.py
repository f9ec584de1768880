"""Amplitude, power and density spectra."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from rigflow.blocks.signal.averaging import AveragingBlock, Transform
from rigflow.blocks.signal.messages import Samples, Spectrum
from rigflow.runtime import Output, Param, Timed

Scaling = Literal["amplitude", "rms", "power", "density"]


def scale_power(power: Samples, transform: Transform, scaling: Scaling, reference: float | None = None) -> Samples:
    """One-sided power as `scaling` or, given a `reference` amplitude, as that in decibels."""
    if scaling == "amplitude":
        power = power * transform.sides
    elif scaling == "density":
        power = power / transform.bandwidth
    if reference:
        return np.asarray(10 * np.log10(power / reference**2))
    return np.sqrt(power) if scaling in ("amplitude", "rms") else power


def grouped(unit: str) -> str:
    """A unit, in brackets if it needs them to be squared or divided by."""
    return unit if unit.isalpha() else f"({unit})" if unit else "1"


def scaled_unit(unit: str, scaling: Scaling, reference: float | None = None) -> str:
    if reference:
        return f"dB re {reference:g} {unit}".rstrip() + ("/√Hz" if scaling == "density" else "")
    squared = f"{grouped(unit)}²" if unit else ""
    return {"power": squared, "density": f"{squared or 1}/Hz"}.get(scaling, unit)


class SpectrumAnalyser(AveragingBlock):
    """Measure the amplitude, power or density spectrum of a waveform.

    The lines are 1 / seconds apart. Averages are taken over power.
    """

    out: Output[Timed[Spectrum]]
    scaling: Annotated[
        Scaling, Param("A sine reads as its amplitude, rms or power (rms²). density is the PSD, for noise", live=True)
    ] = "amplitude"
    decibels_re: Annotated[
        float | None, Param("Give decibels relative to this amplitude, such as 20e-6 for Pa", above=0, live=True)
    ] = None

    def changed(self, parameter: str) -> None:
        if parameter not in ("scaling", "decibels_re"):  # these only show the same average another way
            super().changed(parameter)

    def measure(self, lines: NDArray[np.complex128]) -> Samples:
        return lines.real**2 + lines.imag**2

    def report(self, average: Samples, frames: int, end: int) -> None:
        values = scale_power(average, self._transform, self.scaling, self.decibels_re)
        units = tuple(scaled_unit(unit, self.scaling, self.decibels_re) for unit in self._units)
        spectrum = Spectrum(values, self._transform.resolution, self.scaling, self._names, units, frames)
        self.out.send(self.stamp(spectrum, end))
