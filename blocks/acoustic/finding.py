"""Finding the hammer's hits in a stream of sound."""

import math
from collections import deque
from itertools import pairwise
from statistics import median_high
from typing import Annotated

from rigflow.blocks.acoustic.echoes import is_echo, possible_causes
from rigflow.blocks.acoustic.onsets import Onset, OnsetFinder
from rigflow.blocks.acoustic.quality import flags_of
from rigflow.blocks.signal.messages import Channel, Samples, Waveform
from rigflow.blocks.signal.stream import StreamBlock
from rigflow.drivers.audio import Sound
from rigflow.drivers.survey import Hit
from rigflow.runtime import Output, Param, Timed, context

SPACING = 0.15
PATIENCE = 8.0
CLEAR = 35.0
"""Decibels of contrast that make a sound a hit with no other to compare it with."""
FAINTEST = 32.0
"""Decibels below the usual hit at which a sound is none, however quiet the room."""
MEMORY = 60.0
"""Seconds for which a hit's level counts as usual, so that a change of gain is got over."""

Spacing = Annotated[float, Param("Seconds within which all sounds are one hit, and its length", min=0.02, max=5)]
ChannelChoice = Annotated[Channel, "The name, or number from 0, of the channel to listen to"]


class HitFinder:
    """Finds the hits in one channel, the same however it is cut into chunks.

    A hit comes out 0.3 s after the blow. One that may be an echo, or a stray noise before the first clear hit, is
    held for `patience` seconds more, to be compared with what follows. `start` is the time of the first sample, and
    `count` the number of hits before it.
    """

    def __init__(
        self,
        rate: float,
        spacing: float = SPACING,
        patience: float = PATIENCE,
        *,
        start: float = 0.0,
        count: int = 0,
        full_scale: float | None = None,
    ) -> None:
        self.rate, self.start, self.count, self.full_scale = rate, start, count, full_scale
        self.known_at: list[int] = []
        """For each hit that the last call gave, how many samples it took to decide on it."""
        self._onsets = OnsetFinder(rate, spacing)
        self._patience = round(patience * rate / self._onsets.hop)
        self._judged: deque[Onset] = deque(maxlen=24)
        self._waiting: deque[Onset] = deque()
        self._hits: deque[Onset] = deque(maxlen=9)

    def push(self, samples: Samples) -> list[Hit]:
        """The hits that these next samples settle."""
        self._waiting += self._onsets.push(samples)
        return self._judge(self._onsets.searched)

    def flush(self) -> list[Hit]:
        """The rest, when the stream has ended."""
        self._waiting += self._onsets.flush()
        return self._judge(math.inf)

    def _judge(self, searched: float) -> list[Hit]:
        hits, self.known_at = [], []
        while self._waiting:
            sound = self._waiting[0]
            recent = [hit for hit in self._hits if sound.index - hit.index < MEMORY * self.rate]
            doubtful = possible_causes(sound, self._judged, self.rate) or (len(recent) < 3 and sound.contrast < CLEAR)
            # Only what lies before this horizon is looked at, so that a larger chunk gives no more to go on.
            horizon = sound.frame + 1 + (self._patience if doubtful else 0)
            if searched < horizon:
                break
            coming = [one for one in self._waiting if one.frame < horizon]
            if _is_loud_enough(sound, recent, coming) and not is_echo(sound, [*self._judged, *coming], self.rate):
                hits.append(self._accept(sound))
                self.known_at.append((horizon + self._onsets.ahead) * self._onsets.hop)
            self._judged.append(self._waiting.popleft())
        return hits

    def _accept(self, onset: Onset) -> Hit:
        self._hits.append(onset)
        self.count += 1
        sound = Sound(onset.samples, self.rate, self.full_scale)
        return Hit(self.count, sound, time=self.start + onset.index / self.rate, flags=flags_of(sound))


def _is_loud_enough(sound: Onset, recent: list[Onset], coming: list[Onset]) -> bool:
    """The further a sound is below the usual hit, the more it must stand out, and more so if it breaks the rhythm."""
    levels, allowance = [hit.level for hit in recent], 3.0
    if len(recent) < 3:
        levels = sorted([*levels, *(one.level for one in coming)])[-3:]
    else:
        beat = median_high(later.index - earlier.index for earlier, later in pairwise(recent))
        allowance = 6.0 if 0.7 < (sound.index - recent[-1].index) / beat < 1.4 else -3.0
    return median_high(levels) - sound.level < min(sound.contrast + allowance, FAINTEST)


class FindHits(StreamBlock):
    """Cut each hammer hit out of a stream of sound, and flag those that are clipped or double."""

    hit: Output[Timed[Hit]]
    channel: ChannelChoice = 0
    spacing: Spacing = SPACING
    patience: Annotated[float, Param("Seconds to hold a doubtful sound, to compare it", min=0, max=60)] = PATIENCE

    _count = 0

    def start(self) -> None:
        import scipy.signal  # noqa: F401 - it takes a second to load, which a live source should not wait for

    def begin(self, first: Waveform) -> None:
        self._row = first.row_of(self.channel)
        self._finder = HitFinder(first.rate, self.spacing, self.patience, start=first.start, count=self._count)

    def process(self, samples: Samples) -> None:
        self._send(self._finder.push(samples[self._row]))

    def flush(self) -> None:
        self._send(self._finder.flush())

    def finish(self) -> None:
        if not self._count:
            context.log("no hits were heard")

    def _send(self, hits: list[Hit]) -> None:
        self._count = self._finder.count
        for hit, known_at in zip(hits, self._finder.known_at, strict=True):
            self.hit.send(self.stamp(hit, min(known_at, self._stretch.count)))
