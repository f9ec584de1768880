"""Keeping hits, and making them fit for a person to listen to."""

import io
import tempfile
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rigflow.blocks.acoustic.messages import Floats, Question
from rigflow.blocks.acoustic.spectrum import excerpt
from rigflow.drivers.audio import Sound
from rigflow.drivers.survey import Hit
from rigflow.runtime import Block, Input, Output

RATE = 44_100
BEAT = 0.35
"""Seconds from one blow to the next, and so the most that is heard of each."""
CLICK = 0.02
"""A record shorter than this many seconds is heard as a click with no pitch."""
SLOWDOWN = 8
"""Three octaves, which also brings the ring of an impact-echo record to where the ear is keenest."""


def slowdown(sounds: Sequence[Sound]) -> int:
    """How many times slower to play `sounds`. All get the same, or their pitches could not be compared."""
    return SLOWDOWN if max(sound.duration for sound in sounds) < CLICK else 1


def audible(sounds: Sequence[Sound]) -> Sound:
    """Each of `sounds` twice, all equally loud, with a rest between one and the next."""
    slower = slowdown(sounds)
    beats = [_beat(sound, slower) for sound in sounds]
    bars = [np.concatenate([np.zeros_like(beat), beat, beat]) for beat in beats]
    return Sound(np.concatenate(bars).astype(np.float32), RATE)


def _beat(sound: Sound, slower: int) -> Floats:
    beat = np.zeros(round(BEAT * RATE))
    if length := round(sound.duration * slower * RATE):
        # Cutting or padding the spectrum resamples with no aliasing.
        samples = np.fft.irfft(np.fft.rfft(sound.samples), length)[: len(beat)]
        # A record ends while the concrete still rings, and that edge would click.
        samples *= np.minimum(np.linspace(10, 0, len(samples)), 1)
        beat[: len(samples)] = 0.8 * samples / (np.abs(samples).max() or 1)
    return beat


class Clips:
    """The audible part of every hit, by its number. Few are ever played, so they wait in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives until `close`
        self._index: dict[int, tuple[int, int, float]] = {}

    def add(self, hit: Hit) -> None:
        sound = excerpt(hit.sound, BEAT) if hit.sound.duration > BEAT else hit.sound
        samples = np.asarray(sound.samples, np.float32)
        self._index[hit.number] = self._file.seek(0, io.SEEK_END), samples.nbytes, sound.rate
        self._file.write(samples.tobytes())

    def __contains__(self, number: int) -> bool:
        return number in self._index

    def __getitem__(self, number: int) -> Sound:
        offset, size, rate = self._index[number]
        self._file.seek(offset)
        return excerpt(Sound(np.frombuffer(self._file.read(size), np.float32), rate), BEAT)

    def close(self) -> None:
        self._file.close()


class AttachSounds(Block):
    """Add its hits' sounds to each question. It goes on taking hits while the inspector behind it thinks."""

    hit: Input[Hit]
    question: Input[Question]
    out: Output[Question]

    def start(self) -> None:
        self._clips = Clips()
        self._waiting: deque[Question] = deque()

    def on_hit(self, hit: Hit) -> None:
        self._clips.add(hit)
        self._release()

    def on_question(self, question: Question) -> None:
        self._waiting.append(question)
        self._release()

    def _release(self) -> None:
        """A question may get here before its hits, which come by another wire."""
        while self._waiting and all(hit in self._clips for hit in self._waiting[0].hits):
            question = self._waiting.popleft()
            self.out.send(replace(question, sounds=tuple(self._clips[hit] for hit in question.hits)))

    def close(self) -> None:
        self._clips.close()
