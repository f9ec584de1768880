"""Simulated continuous recordings of hammering, whose hits are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float64]


@dataclass(frozen=True)
class Soundscape:
    """Levels are in decibels from the loudest hit, and times in seconds."""

    rate: int = 48_000
    hits: int = 12
    gap: float = 0.8
    jitter: float = 0.15
    """The fraction by which gaps vary."""
    spread: float = 6.0
    """Each hit is up to this much softer."""
    noise: float = -60.0
    """The RMS of the noise, from the peak of the loudest hit."""
    rumble: bool = False
    """The noise is brown, as wind and traffic are, not white."""
    reverberation: float = 0.0
    """The time in which the room fades by 60 dB."""
    echoes: tuple[tuple[float, float], ...] = ()
    """The delay and level of each."""
    bounce: bool = False

    def render(self, seed: int = 0) -> tuple[Signal, Signal]:
        """The samples, and the time of each hit."""
        from scipy import signal

        random = np.random.default_rng(seed)
        times = 0.5 + np.cumsum(self.gap * (1 + self.jitter * random.uniform(-1, 1, self.hits)))
        samples = np.zeros(round((times[-1] + 2 if self.hits else 20) * self.rate))
        for time in times:
            blow = self._blow(random) * _gain(-random.uniform(0, self.spread))
            bounces = [(random.uniform(0.03, 0.13), -random.uniform(3, 12))] * self.bounce
            for delay, level in [(0.0, 0.0), *bounces]:
                first = round((time + delay) * self.rate)
                samples[first : first + len(blow)] += _gain(level) * blow
        if self.reverberation:
            age = np.arange(round(self.reverberation * self.rate)) / self.rate
            room = random.standard_normal(len(age)) * _gain(-60 * age / self.reverberation) * (age > 0.005)
            samples += signal.oaconvolve(samples, room / np.linalg.norm(room))[: len(samples)]
        samples = with_echoes(samples, self.rate, self.echoes)
        noise = random.standard_normal(len(samples))
        if self.rumble:
            noise = signal.lfilter([1], [1, -np.exp(-2 * np.pi * 50 / self.rate)], noise)
        return 0.4 * (samples + _gain(self.noise) * noise / noise.std()), times

    def _blow(self, random: np.random.Generator) -> Signal:
        """A click and three modes, anything from a dull, long ring to a short, bright one."""
        age = np.arange(round(0.4 * self.rate)) / self.rate
        lowest = np.exp(random.uniform(np.log(400), np.log(min(4000, self.rate / 8))))
        decay = random.uniform(8, 20) / lowest
        blow: Signal = 0.5 * random.standard_normal(len(age)) * np.exp(-age / 0.001)
        for ratio, weight in ((1, 1.0), (2.1, 0.5), (3.4, 0.3)):
            blow += weight * np.sin(2 * np.pi * ratio * lowest * age) * np.exp(-age * ratio / decay)
        return blow / float(np.abs(blow).max())


def with_echoes(samples: Signal, rate: float, echoes: tuple[tuple[float, float], ...]) -> Signal:
    """The samples with a copy added for each delay, in seconds, and level, in decibels."""
    mixed = samples.copy()
    for delay, level in echoes:
        shift = round(delay * rate)
        mixed[shift:] += _gain(level) * samples[:-shift]
    return mixed


def _gain(decibels: Any) -> Any:
    return 10 ** (decibels / 20)
