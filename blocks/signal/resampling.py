"""Changing the rate of a stream."""

import functools
from fractions import Fraction
from importlib import import_module
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rigflow.blocks.signal.history import History
from rigflow.blocks.signal.messages import Samples, Waveform
from rigflow.blocks.signal.stream import StreamBlock
from rigflow.runtime import Output, Param, ParameterError, context

MAX_FACTOR = 10_000
"""The most that a stream is multiplied or divided by. The filter has about 60 times as many taps."""

_BATCH = 2**16
"""Products worked out at a time, so that they stay in the processor's cache."""


def rate_ratio(old: float, new: float) -> Fraction:
    """The fraction closest to new / old whose terms are at most MAX_FACTOR."""
    low, high = sorted((old, new))
    if high / low > MAX_FACTOR:
        raise ParameterError(f"{old:g} and {new:g} samples a second are over {MAX_FACTOR} times apart: use two steps")
    ratio = Fraction(low / high).limit_denominator(MAX_FACTOR)
    return ratio if new < old else 1 / ratio


@functools.lru_cache(8)
def anti_alias_taps(factor: int) -> Samples:
    """A low-pass that is flat up to 80% of the lower Nyquist frequency, and 90 dB down from 100% of it."""
    from scipy import signal

    if factor == 1:
        return np.ones(1)
    count, beta = signal.kaiserord(92, 0.2 / factor)
    return np.asarray(signal.firwin(count | 1, 0.9 / factor, window=("kaiser", beta)))


class Resampler:
    """A polyphase resampler with no shift in time: output k falls on input k / ratio.

    It takes the signal to be constant before its first sample and after its last.
    """

    def __init__(self, ratio: Fraction) -> None:
        self._up, self._down = ratio.as_integer_ratio()
        taps = self._up * anti_alias_taps(max(self._up, self._down))
        self._centre, self._width = len(taps) // 2, -(-len(taps) // self._up)
        padded = np.pad(taps, (0, self._width * self._up - len(taps)))
        self._phases = padded.reshape(self._width, self._up).T[:, ::-1].copy()
        self._history = History(first=-self._width)
        self.count = 0
        """The samples given so far."""

    def push(self, samples: Samples) -> Samples:
        """The output that these samples complete. The rest waits for more input, or for `flush`."""
        samples = np.asarray(samples, float)
        if not samples.size:
            return samples
        if self._history.end < 0:
            self._history.append(np.repeat(samples[:, :1], self._width, axis=1))
        self._history.append(samples)
        return self._produce(-((self._centre - self._history.end * self._up) // self._down))

    def flush(self) -> Samples:
        end = self._history.end
        self._history.append(np.repeat(self._history.between(end - 1, end), self._width, axis=1))
        return self._produce(-(-end * self._up // self._down))

    def _produce(self, end: int) -> Samples:
        history = self._history
        kept = history.between(history.first, history.end)
        output = np.empty((len(kept), max(0, end - self.count)))
        if not output.size:
            return output
        newest, phase = np.divmod(np.arange(self.count, end) * self._down + self._centre, self._up)
        oldest = newest - (self._width - 1) - history.first
        windows = sliding_window_view(kept, self._width, axis=1)
        step = max(1, _BATCH // (self._width * len(kept)))
        for first in range(0, output.shape[1], step):
            batch = slice(first, first + step)
            output[:, batch] = np.vecdot(windows[:, oldest[batch]], self._phases[phase[batch]])
        history.forget(history.first + int(oldest[-1]))
        self.count = end
        return output


class Resample(StreamBlock):
    """Change a waveform's rate, without aliasing or a shift in time.

    It is flat up to 40% of the lower rate, and 90 dB down from 50%.
    """

    out: Output[Waveform]
    rate: Annotated[float, Param("The new samples a second", above=0)]

    _actual = 0.0

    def start(self) -> None:
        import_module("scipy.signal")  # now, so that the first chunk is not late

    def begin(self, first: Waveform) -> None:
        ratio = rate_ratio(first.rate, self.rate)
        actual = float(Fraction(first.rate) * ratio)
        if abs(actual / self.rate - 1) < 1e-14:
            actual = self.rate
        elif actual != self._actual:
            context.log(f"the nearest that {first.rate:.12g} samples a second can be brought to is {actual:.12g}")
        self._resampler, self._actual = Resampler(ratio), actual

    def process(self, samples: Samples) -> None:
        resampled = self._resampler.push(samples)
        self._send(np.hstack([resampled, self._resampler.flush()]) if self._stretch.record else resampled)

    def flush(self) -> None:
        if not self._stretch.record:
            self._send(self._resampler.flush())

    def _send(self, samples: Samples) -> None:
        if samples.size:
            stretch, rate = self._stretch, self._actual
            start = stretch.start + (self._resampler.count - samples.shape[1]) / rate
            self.out.send(Waveform(samples, rate, start, stretch.names, stretch.units, stretch.record))
