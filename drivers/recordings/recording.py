"""What every format's reader gives: named channels, and their samples in chunks."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rigflow.drivers.errors import ReadError

CHUNK = 1 << 17
"""About how many samples of each channel are read at once."""

Piece = tuple[float | None, NDArray[Any]]
"""Samples, a row for each channel, after their start in seconds. No start means that they follow on."""


@dataclass(frozen=True)
class Channel:
    name: str
    rate: float | None
    """None if the file does not say."""
    unit: str = ""
    count: int | None = None
    """Its samples, in a format whose channels may differ in length."""


@dataclass(frozen=True)
class Chunk:
    samples: NDArray[Any]
    """A row for each channel."""
    rate: float
    start: float
    """Seconds from the start of the recording."""
    follows: bool
    """Whether it continues the chunk before, with no jump in time."""


@dataclass(frozen=True)
class Recording:
    """An open file."""

    path: Path
    channels: Sequence[Channel]
    pieces: Callable[[list[int]], Iterator[Piece]]
    """Reads the channels with these numbers, once."""
    full_scale: float | None = None
    """Where the recorder clipped, if a lossy codec may have rounded off the flat tops that would show it."""

    def number_of(self, channel: int | str) -> int:
        """The number of a channel that is given by its name, in any letter case, or by its number from 0."""
        names = [one.name for one in self.channels]
        if isinstance(channel, str):
            for fold in (str, str.casefold):
                if len(found := [row for row, name in enumerate(names) if fold(name) == fold(channel)]) == 1:
                    return found[0]
        if str(channel).isdecimal() and int(channel) < len(names):
            return int(channel)
        raise ReadError(f"{self.path} has no channel {channel!r}: use a name or a number from {self._listing()}")

    def like(self, row: int) -> list[int]:
        """The channels that were sampled together with this one, itself among them."""
        shapes = [(one.rate, one.count) for one in self.channels]
        return [other for other, shape in enumerate(shapes) if shape == shapes[row]]

    def chunks(self, rows: list[int], rate: float | None = None) -> Iterator[Chunk]:
        """The samples of the channels numbered `rows`. `rate` is for a file that does not give its own."""
        if len(rows) > 1 and not set(rows) <= set(self.like(rows[0])):
            raise ReadError(f"{self.path}: these channels differ in rate or length: choose from {self._listing()}")
        rate = self.channels[rows[0]].rate or rate
        if rate is None or not 0 < rate < math.inf:
            raise ReadError(f"{self.path} does not give its sample rate: set rate")
        origin, count = 0.0, 0
        for start, samples in self.pieces(rows):
            if start is not None and abs(start - origin - count / rate) >= 0.5 / rate:
                origin, count = start, 0
            if not np.isfinite(samples).all():
                time = origin + (count + np.isfinite(samples).all(axis=0).argmin()) / rate
                raise ReadError(f"{self.path} has samples that are not finite numbers, the first at {time:g} s")
            if samples.size:
                yield Chunk(samples, rate, origin + count / rate, follows=count > 0)
                count += samples.shape[1]

    def _listing(self) -> str:
        return ", ".join(f"{row} ({one.name})" for row, one in enumerate(self.channels))


def numbered(count: int, rate: float | None) -> list[Channel]:
    """Channels for a format that does not name them."""
    return [Channel(f"ch{row}", rate) for row in range(count)]


def cut_short(path: Path, evidence: str) -> ReadError:
    return ReadError(f"{path} is cut short or damaged: {evidence}. Copy or export it again")
