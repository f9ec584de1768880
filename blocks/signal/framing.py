"""Cutting a stream into frames of equal length."""

from abc import abstractmethod
from typing import Annotated

from rigflow.blocks.signal.history import History
from rigflow.blocks.signal.messages import Samples, Waveform
from rigflow.blocks.signal.stream import StreamBlock
from rigflow.runtime import Output, Param, ParameterError, Timed, context


class Framer:
    """Cuts a stream into frames of `size` samples that start `step` apart. Each comes with the index of its end."""

    def __init__(self, size: int, step: int) -> None:
        self.size, self.step = size, step
        self._history = History()
        self._covered, self._next_end = 0, size

    def push(self, samples: Samples) -> list[tuple[Samples, int]]:
        history = self._history
        history.forget(history.end - self.size)
        history.append(samples)
        ends = range(self._next_end, history.end + 1, self.step)
        if ends:
            self._covered, self._next_end = ends[-1], ends[-1] + self.step
        return [(history.between(end - self.size, end), end) for end in ends]

    def tail(self) -> tuple[Samples, int] | None:
        """A frame that ends on the last sample, unless one already does. It is short only if the whole stream is."""
        end = self._history.end
        return (self._history.between(max(0, end - self.size), end), end) if end > self._covered else None


class FramedBlock(StreamBlock):
    """A block that works on one frame at a time."""

    seconds: Annotated[
        float | None, Param("The length of a frame. Without it or size, a whole record or 1 s of a stream", above=0)
    ] = None
    size: Annotated[int | None, Param("The length of a frame in samples, in place of seconds", min=1)] = None
    overlap: Annotated[float, Param("The part of a frame that the next one shares", min=0, max=0.999)] = 0.0

    _warned = False

    @abstractmethod
    def on_frame(self, frame: Samples, end: int) -> None:
        """`end` is the index just past the frame's last sample."""

    def start(self) -> None:
        if self.seconds and self.size:
            raise ParameterError("seconds and size both give the length of a frame: leave one out")

    def begin(self, first: Waveform) -> None:
        usual = first.count if first.record else max(1, round(first.rate))
        size = self.size or (round(self.seconds * first.rate) if self.seconds else usual)
        if not size:
            raise ParameterError(f"{self.seconds:g} s holds no sample at {first.rate:g} a second: raise seconds")
        self._framer = Framer(size, max(1, round(size * (1 - self.overlap))))

    def process(self, samples: Samples) -> None:
        for frame, end in self._framer.push(samples):
            self.on_frame(frame, end)

    def flush(self) -> None:
        if self._stretch.count < self._framer.size and not self._warned:
            self._warned = True
            context.log(
                f"{self._stretch.count} unbroken samples gave no result, as a frame has {self._framer.size}: "
                "lower seconds or size"
            )


class Window(FramedBlock):
    """Cut a stream into records of equal length, which may overlap."""

    out: Output[Timed[Waveform]]

    def on_frame(self, frame: Samples, end: int) -> None:
        self.out.send(self.stamp(self._stretch.waveform(frame, end - frame.shape[1], record=True), end))
