"""Finding the abrupt sounds in a stream: those that start within milliseconds and then die away."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rigflow.blocks.signal.history import History
from rigflow.blocks.signal.messages import Samples

CUTOFF = 800.0
"""Hertz. Hum, wind and the pitch of voices lie below this, and the click of even a dull blow reaches above it."""
FRAME = 0.0025
"""Seconds over which power is measured. The four lengths that follow are in frames."""
SPAN = 8
"""A period of the mains, so that buzz averages out."""
ATTACK = 3
BEHIND = 200
AHEAD = 120
JUMP = 9.0
"""Decibels that a sound must gain at once. Speech and machines take tens of milliseconds to do so."""
CONTRAST = 12.0
"""Decibels above the background, which the random peaks of steady noise do not reach."""
FORERUNNER = 12.0
"""A sound this many decibels below one that follows at once is its pre-echo, or the hammer brushing the surface."""
LEAD = 0.01
"""Seconds kept before each onset."""
TINY = 1e-30

Powers = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Onset:
    frame: int
    index: int
    """Of the sample at which the sound starts."""
    level: float
    """Of its loudest 5 ms, in decibels."""
    contrast: float
    """The decibels by which it stands out from what comes before and after."""
    samples: NDArray[np.float32]


class OnsetFinder:
    """Gives one onset for all that sounds within `spacing` seconds. All its levels are relative."""

    def __init__(self, rate: float, spacing: float) -> None:
        from scipy import signal

        self.rate, self.hop = rate, max(round(FRAME * rate), 1)
        self._spacing = max(round(spacing * rate / self.hop), 1)
        self.ahead = max(AHEAD, self._spacing + 2 * SPAN)
        """The frames that must follow a frame before it is searched."""
        self.searched = 0
        """The frames that have been."""
        self._filter = signal.butter(2, min(CUTOFF, rate / 8), "highpass", fs=rate)
        self._state: Powers | None = None
        self._unframed: Powers = np.empty(0)
        self._samples, self._powers = History(), History(-BEHIND)
        self._powers.append(np.zeros((1, BEHIND)))
        self._free_from = 0

    def push(self, samples: Samples) -> list[Onset]:
        from scipy import signal

        if not len(samples):
            return []
        # The offset keeps the filter out of denormal numbers in digital silence, where it would crawl.
        values = np.add(samples, TINY, dtype=np.float64)
        if not np.isfinite(values.sum()):
            values[~np.isfinite(values)] = TINY
        self._samples.append(values.astype(np.float32)[None])
        if self._state is None:
            self._state = signal.lfilter_zi(*self._filter) * values[0]
        filtered, self._state = signal.lfilter(*self._filter, values, zi=self._state)
        filtered = np.concatenate([self._unframed, filtered])
        whole = len(filtered) // self.hop * self.hop
        frames, self._unframed = filtered[:whole].reshape(-1, self.hop), filtered[whole:]
        self._powers.append(np.einsum("ij,ij->i", frames, frames)[None] / self.hop)
        return self._search()

    def flush(self) -> list[Onset]:
        """The stream has ended. Silence is taken to follow, so a blow at the very end counts."""
        self._powers.append(np.r_[np.square(self._unframed).sum() / self.hop, np.zeros(self.ahead)][None])
        return self._search()

    def _search(self) -> list[Onset]:
        first, end = self.searched, self._powers.end - self.ahead
        if end <= first:
            return []
        # From here on, index 0 is the frame `first - BEHIND`.
        powers = self._powers.between(first - BEHIND, self._powers.end)[0] + TINY
        brief, spans = _means(powers, 2), _means(powers, SPAN)
        jumps = SPAN + 1 + np.flatnonzero(brief[SPAN + 1 :] > 10 ** (JUMP / 10) * spans[:-3])
        onsets = []
        for at in jumps[(jumps >= BEHIND) & (jumps < BEHIND + end - first)].tolist():
            if (frame := first + at - BEHIND) < self._free_from:
                continue
            rivals = jumps[(jumps > at) & (jumps < at + self._spacing)]
            if rivals.size and _decibels(brief[rivals].max() / brief[at : at + 2].max()) > FORERUNNER:
                continue
            peak = brief[at : at + SPAN].max()
            if (contrast := _contrast(peak, spans, at)) >= CONTRAST:
                onsets.append(self._cut(frame, _decibels(peak), contrast))
                self._free_from = frame + self._spacing
        self.searched = end
        self._powers.forget(end - BEHIND)
        self._samples.forget((end - 1) * self.hop - round(LEAD * self.rate))
        return onsets

    def _cut(self, frame: int, level: float, contrast: float) -> Onset:
        def samples(first: int, end: int) -> Samples:
            return self._samples.between(max(first, 0), min(end, self._samples.end)).reshape(-1)

        index = max(frame - 1, 0) * self.hop
        if (steps := np.abs(np.diff(samples(index, (frame + ATTACK) * self.hop)))).size:
            index += int(np.argmax(steps >= 0.4 * steps.max()))
        # It stops short of the earliest that the next sound can start.
        end = (frame + max(self._spacing - 1, ATTACK)) * self.hop
        return Onset(frame, index, level, contrast, samples(index - round(LEAD * self.rate), end).copy())


def _contrast(peak: float, spans: Powers, at: int) -> float:
    # A codec smears a blow over the 25 ms before it, so the background may have to be taken from earlier.
    just_before = min(spans[at - SPAN - 1], spans[at - 3 * SPAN])
    usual = np.partition(spans[at - BEHIND : at - SPAN], BEHIND // 3)[BEHIND // 3]
    rise = _decibels(peak / max(just_before, usual))
    fall = _decibels(spans[at : at + SPAN].max() / spans[at : at + AHEAD - SPAN].min())
    # Anything rises out of digital silence, or the start of a recording, so there the fall is the only evidence.
    # Elsewhere less of one will do, as a room rings on. A machine that starts does not fall at all.
    return min(rise, fall if usual < 10 * TINY else 2.5 * fall)


def _means(powers: Powers, count: int) -> Powers:
    """The mean of each `count` frames, by the first of them."""
    means: Powers = np.sum([powers[shift : len(powers) - count + 1 + shift] for shift in range(count)], axis=0) / count
    return means


def _decibels(ratio: float) -> float:
    return 10 * math.log10(ratio)
