"""What can be wrong with the sound of a hit: clipped, silent or double."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from rigflow.blocks.acoustic.onsets import FRAME
from rigflow.blocks.acoustic.survey import SILENCE
from rigflow.drivers.audio import Sound
from rigflow.drivers.survey import Hit

NEIGHBOURS = 64
"""How many hits at a time are compared in loudness."""
FADING = 0.02
"""Seconds. A shorter record, as impact-echo gives, may end before its ring fades, and would pass for steady noise."""
LULL = 3
"""The frames that a second blow must stand out from."""


def is_clipped(sound: Sound) -> bool:
    """Whether the wave has a flat top or bottom, at any level: an amplifier may clip before the converter does."""
    samples = sound.samples
    if sound.full_scale and np.count_nonzero(np.abs(samples) >= 0.99 * sound.full_scale) >= 3:
        return True
    ordered = np.sort(samples)
    if len(ordered) < 8 or not (half := (ordered[-1] - ordered[0]) / 2):
        return False
    depths = half * np.array([1e-4, 0.015, 0.15], np.float32)
    from_bottom = ordered.searchsorted(ordered[0] + depths, "right").tolist()
    from_top = (len(ordered) - ordered.searchsorted(ordered[-1] - depths)).tolist()
    for level, flat, near in (from_bottom, from_top):
        # A rounded crest spends a third as long within 1.5% of its top as within 15%. A flat one spends most.
        if (flat >= 4 and flat >= near / 2 + 1) or (level >= 3 and level > 0.2 * near):
            steps = np.diff(ordered)
            return bool(steps[steps > 0].min() < 0.015 * half)  # A coarse converter flattens every crest.
    return False


def is_double(sound: Sound) -> bool:
    """Whether two blows start in it, the softer within 15 dB of the louder."""
    hop = max(round(FRAME * sound.rate), 1)
    if len(sound.samples) <= (LULL + 2) * hop:
        return False
    powers = _powers(np.diff(sound.samples), hop)
    padded = np.concatenate([np.zeros(LULL + 1, powers.dtype), powers])
    # The frame just before is left out, as the blow may have started in it.
    before = np.max([padded[shift : shift + len(powers)] for shift in range(LULL)], axis=0)
    starts = np.flatnonzero((powers > 5 * before) & (powers > powers.max() / 32))
    # At the very start there is nothing to stand out from, so steady noise must not count as a blow.
    starts = starts[(starts > 1) | (powers[starts] > 5 * powers.min())]
    return bool(starts.size and starts[-1] - starts[0] > LULL)


def is_silent(sound: Sound, swing: float, usual: float) -> bool:
    """Whether it holds no blow. `swing` is its range of values, and `usual` that of the hits around it."""
    if swing <= SILENCE * usual:
        return True
    if swing > 0.2 * usual or len(sound.samples) < max(FADING * sound.rate, 64):
        return False
    powers = _powers(sound.samples - sound.samples.mean(), len(sound.samples) // 8)
    return bool(powers.max() < 3 * np.median(powers))


def flags_of(sound: Sound) -> tuple[str, ...]:
    """The flags that a sound earns by itself."""
    return ("clipped",) * is_clipped(sound) + ("double",) * is_double(sound)


def flagged(hits: Iterable[Hit]) -> Iterator[Hit]:
    """The same hits with their flags. Silence is judged against their neighbours, as files come in any unit."""
    hits = iter(hits)
    earlier: list[float] = []
    while batch := _next_batch(hits):
        swings = [float(hit.sound.samples.max()) - float(hit.sound.samples.min()) for hit in batch]
        usual = float(np.quantile(earlier + swings, 0.5, method="higher"))
        for hit, swing in zip(batch, swings, strict=True):
            flags = ("silent",) if is_silent(hit.sound, swing, usual) else flags_of(hit.sound)
            yield replace(hit, flags=flags) if flags else hit
        earlier = (earlier + swings)[-NEIGHBOURS:]


def _next_batch(hits: Iterator[Hit]) -> list[Hit]:
    """Fewer than usual if they are long, so that they fit in memory."""
    batch, size = [], 0
    for hit in islice(hits, NEIGHBOURS):
        batch.append(hit)
        if (size := size + hit.sound.samples.nbytes) > 50e6:
            break
    return batch


def _powers(samples: NDArray[np.float32], hop: int) -> NDArray[np.float32]:
    frames = samples[: len(samples) // hop * hop].reshape(-1, hop)
    powers: NDArray[np.float32] = np.einsum("ij,ij->i", frames, frames)
    return powers
