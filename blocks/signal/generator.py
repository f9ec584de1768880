"""Test signals."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from rigflow.blocks.signal.messages import Samples, Waveform
from rigflow.blocks.signal.stream import check_below_nyquist
from rigflow.runtime import Block, Output, Param, ParameterError, Timed, context

Shape = Literal["sine", "square", "triangle", "sawtooth", "chirp", "noise", "constant"]


@dataclass(frozen=True)
class Sweep:
    """A change of frequency to `end` over `seconds`, which then repeats."""

    end: float
    seconds: float
    logarithmic: bool = False

    def cycles(self, frequency: float, elapsed: Samples) -> Samples:
        """The cycles gone through since it began at `frequency`."""
        sweeps, within = np.divmod(elapsed, self.seconds)
        return np.asarray(sweeps * self._within(frequency, self.seconds) + self._within(frequency, within))

    def _within(self, frequency: float, elapsed: Any) -> Any:
        if self.logarithmic and frequency != self.end:
            growth = math.log(self.end / frequency) / self.seconds
            return frequency * np.expm1(growth * elapsed) / growth
        return elapsed * (frequency + (self.end - frequency) * elapsed / (2 * self.seconds))


class Oscillator:
    """The phase of each sample, from 0 to 1. It comes from the sample's index, so errors do not build up."""

    def __init__(self, rate: float, frequency: float, phase: float = 0.0, sweep: Sweep | None = None) -> None:
        self.rate, self.frequency, self.sweep = rate, frequency, sweep
        self._origin, self._count = phase, 0

    def tune(self, frequency: float) -> None:
        """Go on from the present phase at another frequency."""
        if frequency != self.frequency:
            self._origin, self._count, self.frequency = float(self.take(1)[0]), 0, frequency

    def take(self, count: int) -> Samples:
        index = np.arange(self._count, self._count + count, dtype=float)
        self._count += count
        if self.sweep:
            cycles = self._origin + self.sweep.cycles(self.frequency, index / self.rate)
        else:
            cycles = self._origin + index * self.frequency / self.rate
        return np.asarray(cycles - np.floor(cycles))


def wave(shape: Shape, phase: Samples, duty: float = 0.5) -> Samples:
    """A shape between -1 and 1. As a sine does, each periodic one is positive in the first half of its cycle."""
    match shape:
        case "sine" | "chirp":
            return np.asarray(np.sin(2 * np.pi * phase))
        case "square":
            return np.where(phase < duty, 1.0, -1.0)
        case "triangle":
            return np.asarray(1 - 4 * np.abs((phase + 0.25) % 1 - 0.5))
        case "sawtooth":
            return 2 * ((phase + 0.5) % 1) - 1
    return np.full_like(phase, shape == "constant")


class Generator(Block):
    """Generate a sine, square, triangle, sawtooth, chirp, noise or constant."""

    out: Output[Timed[Waveform]]
    shape: Annotated[Shape, Param("The signal. Noise is white and Gaussian", live=True)] = "sine"
    frequency: Annotated[float, Param("In Hz. A chirp starts here", above=0, live=True)] = 10.0
    amplitude: Annotated[float, Param("The peak, the RMS of noise, or the constant", live=True)] = 1.0
    offset: Annotated[float, Param("Added to every sample", live=True)] = 0.0
    noise: Annotated[float, Param("RMS of white noise to add", min=0, live=True)] = 0.0
    phase: Annotated[float, "Of the first sample, in radians"] = 0.0
    duty: Annotated[float, Param("The part of a square's cycle that is high", min=0, max=1, live=True)] = 0.5
    end_frequency: Annotated[float, Param("Where a chirp ends, in Hz", above=0)] = 100.0
    sweep: Annotated[float, Param("Seconds that a chirp takes before it repeats", above=0)] = 1.0
    logarithmic: Annotated[bool, "A chirp spends the same time on each octave"] = False
    rate: Annotated[float, Param("Samples a second", above=0)] = 1000.0
    seconds: Annotated[float | None, Param("The length of the signal. Without it, endless", min=0)] = None
    chunk: Annotated[int | None, Param("Samples in each message. Without it, 20 ms of them", min=1)] = None
    paced: Annotated[bool, "Send in real time, as a device would, not as fast as possible"] = True
    channels: Annotated[tuple[str, ...], "A name for each channel. They differ only in their noise"] = ("ch0",)
    unit: Annotated[str, "The unit of the samples"] = "V"
    seed: Annotated[int, Param("Seed of the noise", min=0)] = 0

    def start(self) -> None:
        if not self.channels or len(set(self.channels)) < len(self.channels):
            raise ParameterError(f"channels is {list(self.channels)}: give at least one name, and none twice")
        self._check_frequencies()
        self._oscillator = Oscillator(self.rate, self.frequency, self.phase / math.tau)
        self._random = np.random.default_rng(self.seed)

    def changed(self, parameter: str) -> None:
        self._check_frequencies()

    def read(self) -> None:
        total = math.inf if self.seconds is None else round(self.seconds * self.rate, 0)
        chunk, sent = self.chunk or math.ceil(self.rate / 50), 0
        units = (self.unit,) * len(self.channels)
        while count := int(min(chunk, total - sent)):
            last = (sent + count - 1) / self.rate
            if self.paced:
                self.out.advance(last)
                context.sleep(max(0.0, last - context.now()))
            self.out.send(Timed(Waveform(self._take(count), self.rate, sent / self.rate, self.channels, units), last))
            sent += count

    def _take(self, count: int) -> Samples:
        shape, amplitude = self.shape, self.amplitude  # read once, as `rigflow set` changes them from another thread
        if (shape == "chirp") != bool(self._oscillator.sweep):
            sweep = Sweep(self.end_frequency, self.sweep, self.logarithmic) if shape == "chirp" else None
            self._oscillator = Oscillator(self.rate, self.frequency, float(self._oscillator.take(1)[0]), sweep)
        self._oscillator.tune(self.frequency)
        signal = self.offset + amplitude * wave(shape, self._oscillator.take(count), self.duty)
        if noise := math.hypot(self.noise, amplitude if shape == "noise" else 0):
            # Drawn sample by sample, not channel by channel, so that the size of the chunks does not matter.
            return signal + noise * self._random.standard_normal((count, len(self.channels))).T
        return np.broadcast_to(signal, (len(self.channels), count))

    def _check_frequencies(self) -> None:
        if self.shape not in ("noise", "constant"):
            check_below_nyquist("frequency", self.frequency, self.rate)
        if self.shape == "chirp":
            check_below_nyquist("end_frequency", self.end_frequency, self.rate)
