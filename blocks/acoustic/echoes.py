"""Telling an echo or a late bounce from a soft hit.

Loudness cannot, as hits differ by more than a hit and its echo do. But an echo follows every hit after the same delay.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from rigflow.blocks.acoustic.onsets import CONTRAST, Onset

LONGEST = 0.7
"""Seconds: there and back to a face 120 m away."""
BOUNCE = 0.2
"""Seconds within which a softer sound is a bounce, unless it keeps the beat."""
SOFTER = 1.0
"""Decibels that any reflection loses."""
FADING = 2.0
"""The least that it loses on its way, in decibels a second."""
SLACK = 0.005
"""Seconds by which an echo's delay may change as the inspector moves: nearly a metre."""
HAND = 0.05
"""Seconds by which the gaps of a person's steady rhythm differ."""
BEAT = 4
"""The even gaps that make a rhythm."""


def possible_causes(sound: Onset, sounds: Sequence[Onset], rate: float) -> list[Onset]:
    """The louder sounds shortly before it."""
    delays = ((one, (sound.index - one.index) / rate) for one in sounds)
    return [one for one, delay in delays if 0 < delay <= LONGEST and one.level - sound.level > SOFTER + FADING * delay]


def is_echo(sound: Onset, sounds: Sequence[Onset], rate: float) -> bool:
    """Whether `sound` only repeats an earlier one of `sounds`, which are in order and include it."""
    causes = possible_causes(sound, sounds, rate)
    if not causes:
        return False
    if (share := max(_recurrence(cause, sound, sounds, rate) for cause in causes)) >= 0.5:
        # Hits in a steady rhythm recur too: a machine's always, and a person's now and then.
        slack = SLACK * rate if share == 1 else HAND * rate
        return _flutters(sound, sounds) or not _keeps_the_beat(sound, sounds, slack)
    bounced = any(sound.index - one.index <= BOUNCE * rate and one.level > sound.level + 3 for one in causes)
    return bounced and not _keeps_the_beat(sound, sounds, HAND * rate)


def _recurrence(cause: Onset, sound: Onset, sounds: Sequence[Onset], rate: float) -> float:
    """The share of the certain hits nearby that are followed as `cause` is. With no others, it is a half."""
    delay, drop = sound.index - cause.index, cause.level - sound.level
    votes = []
    for peer in sorted(sounds, key=lambda one: abs(one.index - cause.index)):
        if peer is cause or possible_causes(peer, sounds, rate):
            continue
        later = (one for one in sounds if abs(one.index - peer.index - delay) < SLACK * rate)
        followed = any(abs(peer.level - one.level - drop) < 4 for one in later)
        # An echo too faint to have been heard is no evidence against one.
        if followed or peer.level - drop > sound.level - sound.contrast + CONTRAST + 3:
            votes.append(followed)
        if len(votes) == 6:
            break
    # Hits differ by a few decibels all the time, so then a single match may be chance.
    if drop < (8 if votes else 4) and sum(votes) < 2:
        return 0.0
    return sum(votes) / len(votes) if votes else 0.5


def _flutters(sound: Onset, sounds: Sequence[Onset]) -> bool:
    """Whether it is one of a run that fades in equal steps, as sound does between two walls."""
    drops = ([earlier.level - later.level for earlier, later in run] for run in _runs(sound, sounds, 3))
    return any(min(run) > SOFTER and max(run) < min(run) + 2 for run in drops)


def _keeps_the_beat(sound: Onset, sounds: Sequence[Onset], slack: float) -> bool:
    """Whether it is one of a run whose gaps differ by less than `slack` samples."""
    gaps = ([later.index - earlier.index for earlier, later in run] for run in _runs(sound, sounds, BEAT))
    return any(max(run) - min(run) < slack for run in gaps)


def _runs(sound: Onset, sounds: Sequence[Onset], steps: int) -> Iterator[list[tuple[Onset, Onset]]]:
    """Each run of so many steps from one sound to the next that includes the step to `sound`."""
    at = sounds.index(sound)
    for first in range(max(at - steps, 0), min(at, len(sounds) - steps)):
        yield list(pairwise(sounds[first : first + steps + 1]))
