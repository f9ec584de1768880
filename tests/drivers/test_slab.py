import numpy as np
import pytest

from rigflow.drivers.slab import FORCE, PRESETS, Casting, Defect, Rectangle, Slab


def strike(width=0.2, depth=0.03, kind="delamination", at=(0.5, 0.5), force=FORCE):
    defect = Defect(kind, Rectangle(0.5 - width / 2, 0.5 - width / 2, width, width), depth)
    slab = Slab((Casting(Rectangle(0, 0, 1, 1), (defect,)),), 1, 1, noise=0)
    return slab.strike(at, np.random.default_rng(0), force)


def pitch(sound):
    return np.abs(np.fft.rfft(sound.samples)).argmax() / sound.duration


def test_a_thin_cover_rings_as_a_plate_between_pinned_and_clamped():
    # A square plate's first mode is at k / (2 pi a^2) sqrt(D / (rho h)): k is 19.7 if pinned and 36.0 if clamped.
    rigidity = 32e9 * 0.02**3 / (12 * (1 - 0.2**2))
    unit = np.sqrt(rigidity / (2350 * 0.02)) / (2 * np.pi * 0.5**2)
    assert 19.7 < pitch(strike(width=0.5, depth=0.02)) / unit < 36.0


def test_sound_concrete_rings_at_its_thickness():
    assert pitch(strike(at=(0.1, 0.1))) == pytest.approx(0.96 * 3890 / (2 * 0.2), rel=0.02)


def test_wider_and_shallower_defects_ring_lower():
    assert pitch(strike(width=0.3)) < pitch(strike()) < pitch(strike(depth=0.05))


def test_a_void_rings_longer_than_a_crack():
    tail = {kind: np.abs(strike(kind=kind).samples[500:]).max() for kind in ("void", "delamination")}
    assert tail["void"] > 2 * tail["delamination"]


def test_a_harder_blow_is_louder():
    assert strike(force=2 * FORCE).samples.std() == pytest.approx(2 * strike().samples.std(), rel=0.1)


def test_a_blow_off_the_slab_is_refused():
    with pytest.raises(ValueError, match="off the slab"):
        strike(at=(2, 0))


@pytest.mark.parametrize(("preset", "hits", "defects"), [("case1", 462, 190), ("case2", 270, 115), ("case3", 254, 95)])
def test_presets_are_the_size_of_the_papers_cases(preset, hits, defects):
    truth = PRESETS[preset].truth()
    assert (len(truth), sum(truth.values())) == pytest.approx((hits, defects), abs=2)
