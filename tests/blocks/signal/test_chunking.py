"""A result never depends on how a stream was cut: each block on the real runner, against a one-shot reference."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from rigflow.blocks.signal.channels import Combine
from rigflow.blocks.signal.filters import Filter, Fir, FirFilter, Iir
from rigflow.blocks.signal.framing import Window
from rigflow.blocks.signal.generator import Generator
from rigflow.blocks.signal.levels import Level
from rigflow.blocks.signal.messages import Waveform
from rigflow.blocks.signal.resampling import Resample, Resampler, anti_alias_taps
from rigflow.blocks.signal.response import FrequencyResponse
from rigflow.blocks.signal.spectra import SpectrumAnalyser
from rigflow.blocks.signal.threshold import Threshold
from rigflow.blocks.signal.trigger import Trigger
from rigflow.runtime.testing import run_block

RATE, START, COUNT = 1000.0, 2.5, 600
NOISE = np.random.default_rng(0).standard_normal((2, COUNT))

# Repeated cuts make empty chunks.
cuts = st.lists(st.integers(0, COUNT), max_size=12).map(sorted) | st.integers(3, 70).map(lambda n: range(0, COUNT, n))
signals = st.sampled_from([NOISE, NOISE.astype(np.float32), (NOISE * 8000).astype(np.int16)])
few = settings(max_examples=12)


def pieces(samples, at):
    return np.split(samples, list(at), axis=1)


def chunks(samples, at, start=START):
    return [Waveform(samples[:, a:b], RATE, start + a / RATE) for a, b in pairwise([0, *at, samples.shape[1]])]


def run(block, samples, at, **params):
    return run_block(block, {"waveform": chunks(samples, at)}, **params)


def assert_stream(waveforms, expected, rate=RATE, start=START):
    assert_allclose(np.hstack([one.samples for one in waveforms]), expected, atol=1e-9 * np.abs(expected).max())
    assert_allclose(np.hstack([one.times for one in waveforms]), start + np.arange(expected.shape[1]) / rate, 1e-12)


def assert_times(messages, indices):
    assert [message.time for message in messages] == [START + index / RATE for index in indices]


def settled_sosfilt(sections, row):
    return signal.sosfilt(sections, row, zi=signal.sosfilt_zi(sections) * row[0])[0]


@few
@given(signals, cuts)
def test_iir_filter(samples, at):
    sections = signal.ellip(3, 0.1, 80, [40, 90], "bandpass", fs=RATE, output="sos")
    out = run(Filter, samples, at, family="elliptic", order=3, band="bandpass", cutoff=40, upper=90)["out"]
    assert_stream(out, np.array([settled_sosfilt(sections, row) for row in samples.astype(float)]))


@few
@given(signals, cuts)
def test_fir_filter(samples, at):
    out = run(FirFilter, samples, at, taps=31, band="highpass", settled=False)["out"]
    assert_stream(out, signal.lfilter(signal.firwin(31, 100, pass_zero=False, fs=RATE), 1, samples.astype(float)))


@given(cuts, st.sets(st.integers(0, COUNT - 1), max_size=4), st.sampled_from([np.nan, np.inf]))
def test_an_iir_filter_starts_again_after_a_bad_sample(at, holes, bad):
    sections, samples = signal.butter(4, 0.1, output="sos"), NOISE.copy()
    samples[1, list(holes)] = bad
    expected = np.array([settled_sosfilt(sections, samples[0]), np.full(COUNT, np.nan)])
    for before, end in pairwise([-1, *sorted(holes), COUNT]):
        if end > before + 1:
            expected[1, before + 1 : end] = settled_sosfilt(sections, samples[1, before + 1 : end])
    assert_allclose(np.hstack(list(map(Iir(sections).push, pieces(samples, at)))), expected, atol=1e-10)


@given(cuts, st.sampled_from([1, 2, 300]), st.sets(st.integers(0, COUNT - 1), max_size=1))
def test_a_nan_reaches_only_as_far_as_the_taps(at, count, holes):
    taps, samples = np.linspace(1, 2, count), NOISE.copy()
    samples[0, list(holes)] = np.nan
    expected = [np.convolve(np.pad(row, (count - 1, 0), "edge"), taps, "valid") for row in samples]
    assert_allclose(np.hstack(list(map(Fir(taps).push, pieces(samples, at)))), expected, atol=1e-9)


def resample_poly(samples, ratio):
    up, down = ratio.as_integer_ratio()
    return signal.resample_poly(samples.astype(float), up, down, 1, anti_alias_taps(max(up, down)), padtype="edge")


@given(cuts, st.integers(1, 12), st.integers(1, 12))
def test_resampler(at, up, down):
    resampler = Resampler(Fraction(up, down))
    parts = [*map(resampler.push, pieces(NOISE, at)), resampler.flush()]
    assert_allclose(np.hstack(parts), resample_poly(NOISE, Fraction(up, down)), atol=1e-10)


@few
@given(signals, cuts, st.sampled_from([100, 441, 2500]))
def test_resample(samples, at, rate):
    assert_stream(run(Resample, samples, at, rate=rate)["out"], resample_poly(samples, Fraction(rate, 1000)), rate)


@few
@given(signals, cuts)
def test_window(samples, at):
    out, firsts = run(Window, samples, at, seconds=0.128, overlap=0.75)["out"], range(0, COUNT - 127, 32)
    assert_times(out, [first + 127 for first in firsts])
    for message, first in zip(out, firsts, strict=True):
        assert_array_equal(message.value.samples, samples[:, first : first + 128], strict=True)
        assert (message.value.start, message.value.record) == (START + first / RATE, True)


@few
@given(signals, cuts)
def test_level_measures_up_to_the_last_sample(samples, at):
    out, ends = run(Level, samples, at, size=250, channel="ch1"), [250, 500, 600]
    frames = np.array([samples[1, end - 250 : end] for end in ends], float)
    expected = {"rms": np.sqrt((frames**2).mean(1)), "peak": np.abs(frames).max(1), "mean": frames.mean(1)}
    for port, values in expected.items():
        assert_allclose([message.value for message in out[port]], values)
        assert_times(out[port], [end - 1 for end in ends])


@few
@given(signals, cuts, st.sampled_from([("density", "density"), ("power", "spectrum")]), st.sampled_from([64, 75]))
def test_spectrum(samples, at, scalings, size):
    (out,) = run(SpectrumAnalyser, samples, at, size=size, overlap=0.6, averages=99, scaling=scalings[0])["out"]
    options = {"nperseg": size, "noverlap": size - round(0.4 * size), "detrend": False, "scaling": scalings[1]}
    frequencies, expected = signal.welch(samples.astype(float), RATE, **options)
    assert_allclose(out.value.values, expected, 1e-9)
    assert_allclose(out.value.frequencies, frequencies)
    assert_times([out], [COUNT - 1])


@few
@given(cuts, st.sampled_from(["H1", "H2"]))
def test_frequency_response(at, estimator):
    x, y = NOISE[0], signal.lfilter([0.5, 0.3], [1, -0.4], NOISE[0]) + 0.3 * NOISE[1]
    out = run(FrequencyResponse, np.array([y, x]), at, size=60, stimulus=1, estimator=estimator)
    options = {"nperseg": 60, "noverlap": 0, "detrend": False}
    driver = x if estimator == "H1" else y
    response = signal.csd(driver, y, **options)[1] / signal.csd(driver, x, **options)[1]
    expected = {"response": response, "gain": np.abs(response), "coherence": signal.coherence(x, y, **options)[1]}
    for port, values in expected.items():
        assert_allclose(out[port][0].value.values, [values], 1e-9)
        assert_times(out[port], [COUNT - 1])
    assert_allclose(np.exp(1j * out["phase"][0].value.values[0]), response / np.abs(response))


def schmitt(values, level, hysteresis, high=None):
    for index, value in enumerate(values):
        state = True if value >= level else False if value < level - hysteresis else high
        if state != high:
            yield index, (high := state)


@few
@given(cuts, st.sampled_from([0.0, 1.5]))
def test_threshold(at, hysteresis):
    samples = np.where(NOISE[::-1] > 1, np.nan, NOISE)
    out = run_block(Threshold, {"value": chunks(samples, at)}, level=1, hysteresis=hysteresis, channel=1)["above"]
    indices, states = zip(*schmitt(samples[1], 1, hysteresis), strict=True)
    assert tuple(message.value for message in out) == states
    assert_times(out, indices)


@settings(max_examples=25)
@given(cuts, st.sampled_from(["rising", "falling"]), st.integers(0, 40), st.integers(1, 40), st.integers(0, 30))
def test_trigger(at, slope, before, after, holdoff):
    sign, edges, armed_at = 1 if slope == "rising" else -1, [], 0
    for index, high in schmitt(sign * NOISE[0], 1.2, 2.0, high=True):
        if high and index >= armed_at:
            armed_at = index + after + holdoff
            edges += [index] if before <= index <= COUNT - after else []
    lengths = {"before": before / RATE, "after": after / RATE, "holdoff": holdoff / RATE}
    out = run(Trigger, NOISE, at, level=sign * 1.2, hysteresis=2.0, slope=slope, **lengths)
    assert edges
    assert [message.value for message in out["instant"]] == [START + edge / RATE for edge in edges]
    assert_times(out["out"], [edge + after - 1 for edge in edges])
    for message, edge in zip(out["out"], edges, strict=True):
        assert_array_equal(message.value.samples, NOISE[:, edge - before : edge + after])
        assert message.value.start == START + (edge - before) / RATE


@few
@given(cuts, cuts, st.integers(-50, 50))
def test_combine(at_a, at_b, lead):
    inputs = {"a": chunks(NOISE[:1], at_a), "b": chunks(NOISE[1:], at_b, START + lead / RATE)}
    out, skip_a, skip_b = run_block(Combine, inputs)["out"], max(lead, 0), max(-lead, 0)
    expected = np.array([NOISE[0, skip_a : COUNT - skip_b], NOISE[1, skip_b : COUNT - skip_a]])
    assert_stream(out, expected, start=START + skip_a / RATE)
    assert out[0].names == ("a.ch0", "b.ch0")


@pytest.mark.parametrize("shape", ["square", "chirp", "noise"])
@settings(max_examples=4)
@given(st.integers(5, 499))
def test_generator(shape, chunk):
    def generate(size):
        options = {"seconds": 0.5, "sweep": 0.2, "noise": 0.1, "channels": ["x", "y"], "paced": False}
        return [message.value for message in run_block(Generator, shape=shape, chunk=size, **options)["out"]]

    (whole,) = generate(500)
    assert_stream(generate(chunk), whole.samples, start=0)
