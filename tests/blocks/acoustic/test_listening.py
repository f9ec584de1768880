from contextlib import closing

import numpy as np
import pytest

from rigflow.blocks.acoustic.listening import Clips, audible
from rigflow.drivers.audio import Sound
from rigflow.drivers.survey import Hit


def tone(pitch, seconds, rate, gain=1.0):
    return Sound((gain * np.sin(2 * np.pi * pitch * np.arange(round(seconds * rate)) / rate)).astype(np.float32), rate)


@pytest.mark.parametrize(
    ("sounds", "pitches"),
    [
        ([tone(8000, 0.005, 125_000), tone(16_000, 0.01, 200_000, gain=0.01)], [1000, 2000]),
        ([tone(8000, 0.005, 125_000), tone(500, 1, 16_000)], [8000, 500]),
    ],
)
def test_a_pair_is_equally_loud_and_slowed_alike(sounds, pitches):
    played = audible(sounds)
    for half, pitch in zip(np.split(played.samples, 2), pitches, strict=True):
        assert np.abs(half).max() == pytest.approx(0.8)
        assert np.abs(np.fft.rfft(half)).argmax() * played.rate / len(half) == pytest.approx(pitch, rel=0.01)


def test_clips_come_back_by_number():
    sounds = {number: tone(1000, 0.01 * number, 8000 * number) for number in (1, 2, 3)}
    with closing(Clips()) as clips:
        for number, sound in sounds.items():
            clips.add(Hit(number, sound))
            np.testing.assert_allclose(clips[1].samples, sounds[1].samples, atol=1e-6)
        assert clips[2].rate == 16_000
        np.testing.assert_allclose(clips[2].samples, sounds[2].samples, atol=1e-6)
