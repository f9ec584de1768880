"""Averaging the spectra of successive frames."""

from abc import abstractmethod
from importlib import import_module
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from rigflow.blocks.signal.framing import FramedBlock
from rigflow.blocks.signal.messages import Samples, Waveform
from rigflow.runtime import Param, ParameterError

Taper = Literal["hann", "hamming", "blackmanharris", "flattop", "rectangular"]
Averaging = Literal["linear", "exponential", "peak"]


class Average:
    """An average of arrays.

    A linear one gives a result for each `frames` arrays. An exponential one gives a result for every array: the mean
    until it has `frames`, after which the newest counts for 1 / `frames`. A peak one gives the largest so far.
    NaN shows in the result that it belongs to, and in no later one.
    """

    def __init__(self, kind: Averaging, frames: int) -> None:
        self._kind, self._frames = kind, frames
        self._value: Any = 0.0
        self._weight: Any = 0
        self._count = 0

    def push(self, new: NDArray[Any]) -> tuple[NDArray[Any], int] | None:
        """The result and the arrays in it, if one is due."""
        self._count += 1
        if self._kind == "linear":
            self._value = self._value + new
            return self.flush() if self._count >= self._frames else None
        if self._kind == "peak":
            result = np.maximum(self._value, new)
        else:
            self._weight = np.minimum(self._weight + np.isfinite(new), self._frames)
            result = self._value + (new - self._value) / np.maximum(self._weight, 1)
        self._value = np.where(np.isfinite(result), result, self._value)
        return result, self._count if self._kind == "peak" else min(self._count, self._frames)

    def flush(self) -> tuple[NDArray[Any], int] | None:
        """What a linear average has gathered since its last result."""
        if self._kind != "linear" or not self._count:
            return None
        result = self._value / self._count, self._count
        self._value, self._count = 0.0, 0
        return result


class Transform:
    """The Fourier transform of tapered frames, scaled so that its squared magnitude is one-sided power."""

    def __init__(self, size: int, rate: float, taper: Taper = "hann", *, remove_mean: bool = False) -> None:
        from scipy import fft, signal

        if size < 2:
            raise ParameterError("a spectrum needs frames of at least 2 samples: raise seconds or size")
        window = signal.get_window("boxcar" if taper == "rectangular" else taper, size)
        self.resolution = rate / size
        self.bandwidth = rate * float(window @ window / window.sum() ** 2)
        """The width in Hz of the noise that one line gathers."""
        self.sides = np.where(2 * np.arange(size // 2 + 1) % size, 2.0, 1.0)
        """2 for a line that also stands for its negative frequency, and 1 for 0 Hz and the Nyquist frequency."""
        self._window, self._gain = window / window.sum(), np.sqrt(self.sides)
        self._rfft, self._remove_mean = fft.rfft, remove_mean

    def __call__(self, frame: Samples) -> NDArray[np.complex128]:
        if self._remove_mean:
            frame = frame - frame.mean(axis=1, keepdims=True, dtype=float)
        return np.asarray(self._rfft(frame * self._window) * self._gain)


class AveragingBlock(FramedBlock):
    """A block that averages something over the transforms of frames.

    The average carries on across breaks, so that triggered records can be averaged, unless the rate, the channels
    or the length of the frames change.
    """

    taper: Annotated[Taper, "hann for most signals, flattop for exact amplitudes, rectangular for transients"] = "hann"
    remove_mean: Annotated[bool, "Take each frame's mean away first"] = False
    averages: Annotated[int, Param("Frames in each average", min=1, live=True)] = 1
    averaging: Annotated[
        Averaging, Param("linear: a result for each average. exponential and peak (hold): for each frame", live=True)
    ] = "linear"

    _layout: tuple[object, ...] = ()

    @abstractmethod
    def measure(self, lines: NDArray[np.complex128]) -> NDArray[Any]:
        """What to average, from one frame's transform."""

    @abstractmethod
    def report(self, average: NDArray[Any], frames: int, end: int) -> None:
        """Send the results of an average."""

    def start(self) -> None:
        super().start()
        import_module("scipy.signal")  # now, so that the first chunk is not late
        self._average = Average(self.averaging, self.averages)

    def changed(self, parameter: str) -> None:
        self._average = Average(self.averaging, self.averages)

    def begin(self, first: Waveform) -> None:
        super().begin(first)
        if (layout := (first.rate, first.names, first.units, self._framer.size)) != self._layout:
            self.finish()
            self._layout, self._names, self._units = layout, first.names, first.units
            self._transform = Transform(self._framer.size, first.rate, self.taper, remove_mean=self.remove_mean)
            self._average = Average(self.averaging, self.averages)

    def on_frame(self, frame: Samples, end: int) -> None:
        with np.errstate(all="ignore"):  # NaN and infinity are honest results for a dead or silent channel
            if result := self._average.push(self.measure(self._transform(frame))):
                self.report(*result, end)

    def finish(self) -> None:
        with np.errstate(all="ignore"):
            if result := self._average.flush():
                self.report(*result, self._stretch.count)
