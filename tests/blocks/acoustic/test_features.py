import librosa
import numpy as np
import pytest

from rigflow.blocks.acoustic.cepstrum import mfcc
from rigflow.blocks.acoustic.spectrum import normalise, survey_spectra
from rigflow.drivers.audio import Sound
from rigflow.drivers.survey import Hit


def ring(pitch=2000, rate=44_100, delay=0.002, gain=1.0, offset=0.0):
    time = np.maximum(np.arange(round((delay + 0.1) * rate)) / rate - delay, 0)
    return Sound((offset + gain * np.exp(-300 * time) * np.sin(2 * np.pi * pitch * time)).astype(np.float32), rate)


def analyse(*sounds):
    return survey_spectra(Hit(number, sound) for number, sound in enumerate(sounds, start=1))


@pytest.mark.parametrize(("rate", "filters", "coefficients"), [(44_100, 26, 10), (22_050, 40, 13)])
def test_mfcc_agrees_with_librosa(rate, filters, coefficients):
    noise = np.random.default_rng(0).normal(size=(5, 4000)).astype(np.float32)
    _, spectra = analyse(ring(rate=rate), *(Sound(samples, rate) for samples in noise))
    bins = len(spectra.frequencies)
    mel = librosa.feature.melspectrogram(
        S=spectra.values.T**2 / bins, sr=rate, n_fft=2 * (bins - 1), n_mels=filters, htk=True, norm=None, dtype=float
    )
    expected = librosa.feature.mfcc(S=np.log(mel), n_mfcc=coefficients).T
    np.testing.assert_allclose(mfcc(spectra, coefficients=coefficients, filters=filters), expected, atol=1e-8)


def test_normalising_follows_equation_3():
    np.testing.assert_allclose(normalise(np.array([1.0, 2, 3, 6])), np.array([-2, -1, 0, 3]) / np.sqrt(14 / 2))


def test_force_delay_and_offset_change_nothing():
    _, spectra = analyse(ring(), ring(gain=0.05), ring(delay=0.2), ring(offset=0.3))
    assert spectra.frequencies[spectra.values[0].argmax()] == pytest.approx(2000, abs=15)
    np.testing.assert_allclose(spectra.values, spectra.values[[0, 0, 0, 0]], atol=0.01)


def test_mixed_sample_rates_share_the_lowest_band():
    _, spectra = analyse(ring(rate=16_000), ring(rate=125_000), ring(pitch=2500, rate=16_000))
    assert spectra.frequencies[-1] == pytest.approx(8000, abs=25)
    slow, fast, other = spectra.values
    assert np.linalg.norm(slow - fast) < 0.1 * np.linalg.norm(slow - other)


def test_silent_and_empty_hits_are_set_aside():
    empty = Sound(np.zeros(0, np.float32), 8000)
    survey, spectra = analyse(ring(), ring(gain=0, offset=0.5), ring(), empty, ring(gain=1e-5), ring(), ring(gain=0.1))
    assert survey.heard_numbers.tolist() == [1, 3, 6, 7]
    assert spectra.values.shape == (4, 1025)
