import numpy as np
import pytest

from rigflow.blocks.acoustic.loading import load_hits
from rigflow.blocks.acoustic.quality import flagged, flags_of
from rigflow.drivers.audio import Sound
from rigflow.drivers.survey import Hit

RATE = 48_000
AGE = np.arange(RATE // 8) / RATE
NOISE = np.random.default_rng(0).standard_normal(len(AGE))


def blow(at=0.005, frequency=1100):
    age = np.maximum(AGE - at, 0)
    return np.sin(2 * np.pi * frequency * age) * np.exp(-age / 0.008)


def sound(samples, full_scale=None):
    return Sound(samples.astype(np.float32), RATE, full_scale)


@pytest.mark.parametrize(
    ("samples", "flags"),
    [
        (blow(), ()),
        (blow(frequency=90), ()),
        (np.round(blow(frequency=300) * 12), ()),
        (blow() + blow(frequency=1150), ()),
        (blow() + 0.05 * blow(0.06), ()),
        (np.clip(blow(), -0.6, 0.6), ("clipped",)),
        (np.maximum(blow(frequency=7000), -0.6) / 1000, ("clipped",)),
        (np.minimum(blow(frequency=400), 0.6) + 0.001 * NOISE, ("clipped",)),
        (blow() + 0.4 * blow(0.03), ("double",)),
        (0.4 * blow(0) + blow(0.09), ("double",)),
    ],
)
def test_flags(samples, flags):
    assert flags_of(sound(samples)) == flags


def test_a_codec_s_overshoot_is_clipping_but_so_many_volts_are_not():
    assert (flags_of(sound(1.2 * blow(), 1.0)), flags_of(sound(1.2 * blow()))) == (("clipped",), ())


def test_noise_and_zeros_are_silent_but_a_soft_blow_is_not():
    sounds = [0.005 * NOISE, 0 * NOISE + 0.1, 0.01 * blow(), *[blow()] * 100, 1e-4 * blow()]
    hits = flagged(Hit(number, sound(samples)) for number, samples in enumerate(sounds))
    assert {hit.number: hit.flags for hit in hits if hit.flags} == dict.fromkeys((0, 1, 103), ("silent",))


def test_a_soft_record_that_ends_before_its_ring_fades_is_not_silent():
    ring = np.sin(2 * np.pi * 2000 * AGE[: RATE // 200])
    assert not any("silent" in hit.flags for hit in flagged([Hit(1, sound(ring)), Hit(2, sound(0.05 * ring))]))


def test_real_surveys(data):
    bridge = list(load_hits(data / "hammering/bridge-5c"))
    assert [hit.number for hit in bridge if "silent" in hit.flags] == [117]
    clipped = [hit.sound.samples for hit in bridge if "clipped" in hit.flags]
    assert len(clipped) >= 10
    assert sum(samples.max() < 0.85 and samples.min() > -0.65 for samples in clipped) <= 1
    assert not any(hit.flags for hit in load_hits(data / "hammering/slab-fhwa"))
