from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rigflow.blocks.acoustic.finding import FindHits, HitFinder
from rigflow.blocks.signal.messages import Waveform
from rigflow.drivers.soundscape import Soundscape
from rigflow.runtime.testing import run_block
from rigflow.tools.benchmarks import hits as benchmark
from rigflow.tools.benchmarks.hits import SCENES, errors, hit_times

RATE = 16_000
PLAIN = Soundscape(rate=RATE, hits=5)
HARD = Soundscape(rate=8000, hits=14, spread=25, noise=-45, bounce=True, reverberation=0.5, echoes=((0.3, -8),))


def everything(samples, cuts=()):
    finder, found = HitFinder(HARD.rate, patience=2), []
    for first, end in pairwise([0, *sorted(cuts), len(samples)]):
        found += zip(finder.push(samples[first:end]), finder.known_at, strict=True)
    found += zip(finder.flush(), finder.known_at, strict=True)
    return [(hit.number, hit.time, hit.flags, hit.sound.samples.tobytes(), known) for hit, known in found]


@settings(max_examples=25)
@given(seed=st.integers(0, 999), chunks=st.integers(2, 600))
def test_chunks_change_nothing(seed, chunks):
    samples, _ = HARD.render(seed)
    cuts = np.random.default_rng(seed).integers(0, len(samples), chunks).tolist()
    assert everything(samples, [0, 1, 2, *cuts]) == everything(samples) != []


@pytest.mark.parametrize("scene", SCENES)
def test_simulated_scenes(scene):
    assert errors(SCENES[scene], seed=0) == (0, 0)


def test_real_counts_are_exact_in_every_condition(data):
    truth, found = benchmark.real_counts(data / "continuous")
    assert found == {condition: list(truth.values()) for condition in found}


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x + 5,
        lambda x: x * 1e-6,
        lambda x: (x * 32767).astype(np.int16),
        lambda x: np.where(np.arange(len(x)) < 0.4 * RATE, 0, x),
        lambda x: np.where(np.arange(len(x)) == 100, np.nan, x),
    ],
    ids=["offset", "tiny", "integers", "unmuted", "nan"],
)
def test_what_does_not_matter(change):
    samples, times = PLAIN.render()
    np.testing.assert_allclose(hit_times(change(samples), RATE), times, atol=0.002)


def test_hits_in_digital_silence_and_at_both_ends():
    samples, times = replace(PLAIN, noise=-np.inf).render()
    cut = samples[round(times[0] * RATE) : round((times[-1] + 0.004) * RATE)]
    np.testing.assert_allclose(hit_times(cut, RATE), times - times[0], atol=0.002)


def test_pre_echo_does_not_move_a_hit():
    samples, times = PLAIN.render()
    for end in np.round(times * RATE).astype(int):
        samples[end - 400 : end] += 0.005 * np.random.default_rng(end).standard_normal(400)
    np.testing.assert_allclose(hit_times(samples, RATE), times, atol=0.002)


def test_silence_and_a_machine_that_starts_are_no_hits():
    noise = np.random.default_rng(0).standard_normal(4 * RATE)
    for samples in (noise[:0], noise[:1], 0 * noise, noise * np.repeat([0.01, 1], 2 * RATE)):
        assert not hit_times(samples, RATE).size


def test_a_clear_hit_comes_out_at_once():
    samples, times = PLAIN.render()
    assert len(HitFinder(RATE).push(samples[: round((times[0] + 0.31) * RATE)])) == 1


def test_the_block_numbers_on_across_a_break_and_its_times_ignore_chunks():
    samples, times = PLAIN.render()

    def run(size):
        both = np.array([0 * samples, samples])
        starts = [(start, first) for start in (10, 100) for first in range(0, len(samples), size)]
        chunks = [Waveform(both[:, at : at + size], RATE, start + at / RATE, ("a", "mic")) for start, at in starts]
        found = run_block(FindHits, {"waveform": chunks}, channel="mic")["hit"]
        return np.array([(hit.value.number, hit.value.time, hit.time) for hit in found])

    found = run(3001)
    np.testing.assert_allclose(found[:, :2].T, [range(1, 11), [*times + 10, *times + 100]], atol=0.002)
    np.testing.assert_allclose(found, run(len(samples)))


def test_the_benchmark_counts_what_it_wrote(capsys):
    benchmark.main(["--seeds", "0", "--minutes", "0.1", "--files", "20"])
    assert capsys.readouterr().out.count("| 60 | 60 |") == 3
