"""Frequency response and coherence."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from rigflow.blocks.signal.averaging import AveragingBlock
from rigflow.blocks.signal.messages import Channel, Samples, Spectrum, Waveform
from rigflow.blocks.signal.spectra import grouped
from rigflow.runtime import Output, Param, ParameterError, Timed

Estimator = Literal["H1", "H2"]
Lines = NDArray[np.complex128]


def cross_spectra(lines: Lines, stimulus: int) -> Lines:
    """Each row's power, and its cross spectrum with the row `stimulus`."""
    return np.array([lines.conj() * lines, lines[stimulus].conj() * lines])


def estimate_response(spectra: Lines, stimulus: int, estimator: Estimator = "H1") -> tuple[Lines, Samples]:
    """The response and coherence of every row but `stimulus`, from the average of `cross_spectra`."""
    driving = spectra[0, stimulus].real
    power, cross = np.delete(spectra, stimulus, axis=1)
    response = cross / driving if estimator == "H1" else power.real / cross.conj()
    return response, np.minimum(np.abs(cross) ** 2 / (driving * power.real), 1.0)


class FrequencyResponse(AveragingBlock):
    """Measure the frequency response and coherence from one channel of a waveform to the others.

    `response` is complex, and `gain` and `phase` are its parts. The coherence of a single frame is always 1.
    To bring a stimulus and a response into one waveform, use signal.Combine.
    """

    response: Output[Timed[Spectrum]]
    gain: Output[Timed[Spectrum]]
    phase: Output[Timed[Spectrum]]
    coherence: Output[Timed[Spectrum]]
    averages: Annotated[int, Param("Frames in each average", min=1, live=True)] = 10
    averaging: Annotated[
        Literal["linear", "exponential"],
        Param("linear: a result for each average. exponential: for each frame", live=True),
    ] = "linear"
    stimulus: Annotated[Channel, "The name, or number from 0, of the channel that drives the system"] = 0
    estimator: Annotated[Estimator, "H1 if the noise is in the response, H2 if it is in the stimulus"] = "H1"

    def begin(self, first: Waveform) -> None:
        if len(first.names) < 2:
            raise ParameterError("a frequency response needs two channels: join them with signal.Combine")
        super().begin(first)
        self._row = first.row_of(self.stimulus)

    def measure(self, lines: Lines) -> Lines:
        return cross_spectra(lines, self._row)

    def report(self, average: Lines, frames: int, end: int) -> None:
        response, coherence = estimate_response(average, self._row, self.estimator)
        names, units = list(self._names), list(self._units)
        del names[self._row]
        driving = units.pop(self._row)
        ratios = tuple(f"{grouped(unit)}/{grouped(driving)}" if driving else unit for unit in units)

        def spectrum(quantity: str, values: NDArray[Any], units: tuple[str, ...]) -> Timed[Spectrum]:
            return self.stamp(Spectrum(values, self._transform.resolution, quantity, tuple(names), units, frames), end)

        self.response.send(spectrum("response", response, ratios))
        self.gain.send(spectrum("gain", np.abs(response), ratios))
        self.phase.send(spectrum("phase", np.angle(response), ("rad",) * len(names)))
        self.coherence.send(spectrum("coherence", coherence, ("",) * len(names)))
