"""IIR and FIR filters that keep their state from chunk to chunk."""

from abc import abstractmethod
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np

from rigflow.blocks.signal.history import History
from rigflow.blocks.signal.messages import Samples, Waveform
from rigflow.blocks.signal.stream import StreamBlock, check_below_nyquist
from rigflow.runtime import Output, Param, ParameterError

Band = Literal["lowpass", "highpass", "bandpass", "bandstop"]
Family = Literal["butterworth", "bessel", "chebyshev", "inverse-chebyshev", "elliptic"]

_SHORT_CHUNK = 128
_SCIPY_FAMILIES = {
    "butterworth": "butter",
    "bessel": "bessel_mag",
    "chebyshev": "cheby1",
    "inverse-chebyshev": "cheby2",
    "elliptic": "ellip",
}


def band_edges(band: Band, cutoff: float, upper: float | None, rate: float | None = None) -> float | list[float]:
    """The edges of a band as scipy takes them, checked against each other and, if it is known, against `rate`."""
    edges = {"cutoff": cutoff}
    if band in ("bandpass", "bandstop"):
        if upper is None or upper <= cutoff:
            raise ParameterError(f"a {band} goes from cutoff to upper: set upper above {cutoff:g} Hz")
        edges["upper"] = upper
    elif upper is not None:
        raise ParameterError(f"a {band} has only a cutoff: leave out upper, or set band to bandpass or bandstop")
    if rate:
        for name, edge in edges.items():
            check_below_nyquist(name, edge, rate)
    return cutoff if upper is None else [cutoff, upper]


class Iir:
    """Applies second-order sections to a stream.

    With `settled`, it starts as if the first sample had always been there. A sample that is not finite gives NaN,
    and its channel starts again after it.
    """

    def __init__(self, sections: Samples, *, settled: bool = True) -> None:
        from scipy import signal

        self._sections, self._sosfilt = sections, signal.sosfilt
        self._rest = signal.sosfilt_zi(sections).ravel() * settled
        self._state: Samples | None = None
        self._matrices: dict[int, Samples] = {}

    def push(self, samples: Samples) -> Samples:
        samples = np.asarray(samples, float)
        if not samples.size:
            return samples
        if self._state is None:
            self._state = self._rest * np.where(np.isfinite(samples[:, :1]), samples[:, :1], np.nan)
        before, apply = self._state, self._by_matrix if samples.shape[1] <= _SHORT_CHUNK else self._by_scipy
        filtered, self._state = apply(samples, before)
        if not np.isfinite(self._state).all():  # a bad sample anywhere in the chunk shows here
            for row in np.flatnonzero(~np.isfinite(self._state).all(axis=1)):
                filtered[[row]], self._state[[row]] = self._around_holes(samples[[row]], before[[row]])
        return filtered

    def _by_scipy(self, samples: Samples, state: Samples) -> tuple[Samples, Samples]:
        """The filtered samples and the new state, each with a row for each channel."""
        filtered, after = self._sosfilt(self._sections, samples, zi=state.reshape(len(state), -1, 2).swapaxes(0, 1))
        return filtered, after.swapaxes(0, 1).reshape(state.shape)

    def _by_matrix(self, samples: Samples, state: Samples) -> tuple[Samples, Samples]:
        """The same in one product, as the filter is linear. On a short chunk, scipy's checks cost more than that."""
        count = samples.shape[1]
        if count not in self._matrices:
            impulses = np.eye(count + state.shape[1])
            self._matrices[count] = np.hstack(self._by_scipy(impulses[:, :count], impulses[:, count:]))
        with np.errstate(invalid="ignore"):
            result = np.concatenate([samples, state], axis=1) @ self._matrices[count]
        return result[:, :count], result[:, count:]

    def _around_holes(self, channel: Samples, state: Samples) -> tuple[Samples, Samples]:
        filtered, finite = np.full_like(channel, np.nan), np.isfinite(channel[0])
        for first, end in pairwise([0, *np.flatnonzero(np.diff(finite)) + 1, len(finite)]):
            if finite[first]:
                state = state if np.isfinite(state).all() else self._rest * channel[:, [first]]
                filtered[:, first:end], state = self._by_scipy(channel[:, first:end], state)
            else:
                state = np.full_like(state, np.nan)
        return filtered, state


class Fir:
    """Convolves a stream with `taps`. With `settled`, it starts as if the first sample had always been there."""

    def __init__(self, taps: Samples | Sequence[float], *, settled: bool = True) -> None:
        from scipy import signal

        self._taps, self._settled, self._oaconvolve = np.asarray(taps, float), settled, signal.oaconvolve
        self._history = History()

    def retune(self, taps: Samples) -> None:
        """Go on with as many other taps, as if they had always been in use."""
        self._taps = taps

    def push(self, samples: Samples) -> Samples:
        samples, history, overlap = np.asarray(samples, float), self._history, len(self._taps) - 1
        if not samples.size:
            return samples
        if not history.end:
            history.append(np.repeat(samples[:, :1] if self._settled else np.zeros((len(samples), 1)), overlap, 1))
        history.append(samples)
        reach = history.between(history.first, history.end)
        history.forget(history.end - overlap)
        # The FFT pays only for long filters on long chunks, and it would smear a NaN over its whole block.
        if overlap > 256 and samples.shape[1] > 512 and np.isfinite(reach).all():
            return np.asarray(self._oaconvolve(reach, self._taps[None], "valid", axes=1))
        return np.array([np.convolve(row, self._taps, "valid") for row in reach])


class FilterBlock(StreamBlock):
    """The ports and parameters that both kinds of filter have."""

    out: Output[Waveform]
    band: Annotated[Band, Param("What to keep or stop", live=True)] = "lowpass"
    cutoff: Annotated[float, Param("In Hz. For a bandpass or bandstop, the lower edge", above=0, live=True)] = 100.0
    upper: Annotated[float | None, Param("The upper edge of a bandpass or bandstop, in Hz", above=0, live=True)] = None
    settled: Annotated[bool, "Start as if the first sample had always been there, not from zero"] = True

    _filter: Iir | Fir

    @abstractmethod
    def retune(self) -> None:
        """Go on with the present parameters, in the middle of a stretch."""

    def start(self) -> None:
        import_module("scipy.signal")  # now, so that the first chunk is not late
        band_edges(self.band, self.cutoff, self.upper)

    def changed(self, parameter: str) -> None:
        if self._open:
            self.retune()
        else:
            self._edges()

    def process(self, samples: Samples) -> None:
        self._latest = samples
        self.out.send(self._stretch.waveform(self._filter.push(samples), self._stretch.count - samples.shape[1]))

    def _edges(self) -> float | list[float]:
        return band_edges(self.band, self.cutoff, self.upper, self._stretch.rate if self._open else None)


class Filter(FilterBlock):
    """Filter a waveform with a Butterworth, Bessel, Chebyshev or elliptic (IIR) filter."""

    family: Annotated[Family, Param("The design", live=True)] = "butterworth"
    order: Annotated[int, Param("Poles at each edge", min=1, max=24, live=True)] = 4
    ripple: Annotated[float, Param("In the pass band of a Chebyshev or elliptic filter, in dB", above=0)] = 0.1
    attenuation: Annotated[float, Param("In the stop band of an inverse Chebyshev or elliptic, in dB", above=0)] = 80.0

    def begin(self, first: Waveform) -> None:
        self._filter = Iir(self._design(), settled=self.settled)

    def retune(self) -> None:
        # The old state means nothing to the new filter, so it gets a run-up on the latest chunk.
        self._filter = Iir(self._design())
        self._filter.push(self._latest.mean(axis=1, keepdims=True))
        self._filter.push(self._latest)

    def _design(self) -> Samples:
        from scipy.signal import iirfilter

        if self.family == "elliptic" and self.attenuation <= self.ripple:
            raise ParameterError(f"an elliptic filter needs an attenuation above its ripple of {self.ripple:g} dB")
        options = {"ftype": _SCIPY_FAMILIES[self.family], "output": "sos", "fs": self._stretch.rate}
        return np.asarray(iirfilter(self.order, self._edges(), self.ripple, self.attenuation, self.band, **options))


class FirFilter(FilterBlock):
    """Filter a waveform with a linear-phase (FIR) filter, or with your own coefficients.

    A designed filter delays the signal by (taps - 1) / 2 samples.
    """

    taps: Annotated[int, Param("The length of the filter", min=1, max=1_000_000)] = 101
    taper: Annotated[Literal["hamming", "hann", "blackman", "blackmanharris"], "The design's window"] = "hamming"
    coefficients: Annotated[tuple[float, ...], "Your own taps, in place of band, cutoff, taps and taper"] = ()

    _filter: Fir

    def start(self) -> None:
        super().start()
        self._check_taps()

    def changed(self, parameter: str) -> None:
        self._check_taps()
        super().changed(parameter)

    def begin(self, first: Waveform) -> None:
        self._filter = Fir(self._design(), settled=self.settled)

    def retune(self) -> None:
        self._filter.retune(self._design())

    def _check_taps(self) -> None:
        if not self.coefficients and self.band in ("highpass", "bandstop") and self.taps % 2 == 0:
            raise ParameterError(f"a {self.band} needs an odd number of taps: set taps to {self.taps + 1}")

    def _design(self) -> Samples:
        from scipy.signal import firwin

        options = {"window": self.taper, "pass_zero": self.band, "fs": self._stretch.rate}
        return np.asarray(self.coefficients or firwin(self.taps, self._edges(), **options))
