"""What every block that follows a stream of waveforms shares: finding its breaks, and keeping its time."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, TypeVar

from rigflow.blocks.signal.messages import Samples, Waveform
from rigflow.runtime import Block, Input, Output, ParameterError, Timed, context

T = TypeVar("T")


class Stretch:
    """An unbroken run of samples. Its times come from counting them, so they do not depend on the chunks."""

    def __init__(self, first: Waveform) -> None:
        self.rate, self.start, self.record = first.rate, first.start, first.record
        self.names, self.units = first.names, first.units
        self.dtype = first.samples.dtype
        self.count = 0

    def is_continued_by(self, chunk: Waveform) -> bool:
        return (
            not (self.record or chunk.record)
            and (chunk.rate, chunk.names, chunk.units) == (self.rate, self.names, self.units)
            and chunk.samples.dtype == self.dtype
            and abs(chunk.start - self.time_of(self.count)) < 0.5 / self.rate
        )

    def time_of(self, index: Any) -> Any:
        """The time of one sample, or of an array of them."""
        return self.start + index / self.rate

    def waveform(self, samples: Samples, first: int, *, record: bool = False) -> Waveform:
        return Waveform(samples, self.rate, self.time_of(first), self.names, self.units, record or self.record)


class StreamBlock(Block, ABC):
    """Hands a subclass its input as stretches: `begin`, `process` for each chunk, then `flush`.

    A stretch ends at a gap, a jump in time, a change of rate, channels or sample type, and with the stream. A record
    is a stretch of its own. Empty chunks are passed over.
    """

    waveform: Input[Waveform]

    _stretch: Stretch
    _open = False
    _floor = -math.inf

    @abstractmethod
    def begin(self, first: Waveform) -> None:
        """Start afresh. `first` goes to `process` next."""

    @abstractmethod
    def process(self, samples: Samples) -> None:
        """Take the next samples, which the stretch has already counted."""

    def flush(self) -> None:
        """No more of this stretch follows."""

    def on_waveform(self, chunk: Waveform) -> None:
        if not chunk.count:
            return
        if not (self._open and self._stretch.is_continued_by(chunk)):
            self.end_waveform()
            self._stretch, self._open = Stretch(chunk), True
            self.begin(chunk)
        self._stretch.count += chunk.count
        self.process(chunk.samples)
        if chunk.record:
            self.end_waveform()
        self._floor = max(self._floor, self._stretch.time_of(self._stretch.count - 1))
        for output in self._outputs:
            output.advance(self._floor)

    def gap_waveform(self, reason: str) -> None:
        self.end_waveform()
        if not any(output.wired for output in self._outputs):
            context.log(f"data is missing from its input: {reason}")
        for output in self._outputs:
            output.gap(reason)

    def end_waveform(self) -> None:
        if self._open:
            self._open = False
            self.flush()

    def stamp(self, result: T, end: int) -> Timed[T]:
        """Give a result the time of the last sample before `end`, which is when it could first be known."""
        # Records may overlap, and times must not decrease.
        self._floor = max(self._floor, self._stretch.time_of(end - 1))
        return Timed(result, self._floor)

    @cached_property
    def _outputs(self) -> list[Output[Any]]:
        return [port for port in vars(self).values() if isinstance(port, Output)]


def check_below_nyquist(name: str, frequency: float, rate: float) -> None:
    if not 0 < frequency < rate / 2:
        raise ParameterError(
            f"{name} is {frequency:g} Hz, but {rate:g} samples a second hold only frequencies between 0 and "
            f"{rate / 2:g} Hz: change {name}, or sample faster"
        )
