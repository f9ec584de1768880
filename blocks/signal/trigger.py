"""Capturing records around the moments when a signal crosses a level."""

from collections import deque
from typing import Annotated, Literal

import numpy as np

from rigflow.blocks.signal.history import History
from rigflow.blocks.signal.messages import Channel, Samples, Waveform
from rigflow.blocks.signal.stream import StreamBlock
from rigflow.blocks.signal.threshold import Comparator
from rigflow.runtime import Output, Param, ParameterError, Timed, context

Slope = Literal["rising", "falling", "either"]


class EdgeFinder:
    """Finds where a signal reaches `level`, having been more than `hysteresis` away on the other side."""

    def __init__(self, level: float, hysteresis: float = 0.0, slope: Slope = "rising") -> None:
        signs = {"rising": [1.0], "falling": [-1.0], "either": [1.0, -1.0]}[slope]
        # They start high, so that a signal that begins beyond the level is no edge.
        self._comparators = {sign: Comparator(sign * level, hysteresis, high=True) for sign in signs}

    def tune(self, level: float, hysteresis: float) -> None:
        for sign, comparator in self._comparators.items():
            comparator.level, comparator.hysteresis = sign * level, hysteresis

    def push(self, values: Samples) -> list[int]:
        """The index in `values` of each edge."""
        values = np.asarray(values, float)
        changes = (change for sign, one in self._comparators.items() for change in one.push(sign * values))
        return sorted(index for index, high in changes if high)


class Capture:
    """Cuts `before` samples up to each edge and `after` from it on. Edges are ignored until `holdoff` after that."""

    def __init__(self, before: int, after: int, holdoff: int = 0) -> None:
        self.before, self.after, self.holdoff = before, after, holdoff
        self._history = History()
        self._waiting: deque[int] = deque()
        self._armed_at = self._early = 0

    @property
    def incomplete(self) -> int:
        """The edges with too few samples before them, or as yet after them."""
        return self._early + len(self._waiting)

    def push(self, samples: Samples, edges: list[int]) -> list[tuple[Samples, int]]:
        """The records that are now complete, each with the index in the stream of its edge."""
        history = self._history
        for edge in (history.end + index for index in edges):
            if edge < self._armed_at:
                continue
            # An early edge disarms too, or the ringing after it would pass for an event of its own.
            self._armed_at = edge + self.after + self.holdoff
            if edge < self.before:
                self._early += 1
            else:
                self._waiting.append(edge)
        history.append(samples)
        records = []
        while self._waiting and self._waiting[0] + self.after <= history.end:
            edge = self._waiting.popleft()
            records.append((history.between(edge - self.before, edge + self.after), edge))
        history.forget((self._waiting[0] if self._waiting else history.end) - self.before)
        return records


class Trigger(StreamBlock):
    """Capture a record of all channels each time that one of them crosses a level.

    `instant` is the time of the sample that crossed. A crossing too near the start, the end or a break for a whole
    record gives none, and is counted in the log.
    """

    out: Output[Timed[Waveform]]
    instant: Output[Timed[float]]
    channel: Annotated[Channel, "The name, or number from 0, of the channel to watch"] = 0
    level: Annotated[float, Param("The level to cross", live=True)] = 0.0
    slope: Annotated[Slope, "The direction of the crossing"] = "rising"
    hysteresis: Annotated[float, Param("How far from the level the signal must first be", min=0, live=True)] = 0.0
    before: Annotated[float, Param("Seconds to keep before the crossing: the pre-trigger", min=0)] = 0.0
    after: Annotated[float, Param("Seconds to keep from the crossing on", above=0)] = 0.1
    holdoff: Annotated[float, Param("Seconds after a record in which crossings are ignored", min=0, live=True)] = 0.0
    count: Annotated[int | None, Param("End the run after this many records", min=1)] = None

    _records = _incomplete = 0

    def changed(self, parameter: str) -> None:
        if self._open:
            self._edges.tune(self.level, self.hysteresis)
            self._capture.holdoff = round(self.holdoff * self._stretch.rate)

    def begin(self, first: Waveform) -> None:
        before, after, holdoff = (round(seconds * first.rate) for seconds in (self.before, self.after, self.holdoff))
        if not after:
            raise ParameterError(f"{self.after:g} s holds no sample at {first.rate:g} a second: raise after")
        self._row = first.row_of(self.channel)
        self._edges, self._capture = (
            EdgeFinder(self.level, self.hysteresis, self.slope),
            Capture(before, after, holdoff),
        )

    def process(self, samples: Samples) -> None:
        if self._records == self.count:
            return
        stretch, capture = self._stretch, self._capture
        for record, edge in capture.push(samples, self._edges.push(samples[self._row])):
            end = edge + capture.after
            self.out.send(self.stamp(stretch.waveform(record, edge - capture.before, record=True), end))
            self.instant.send(self.stamp(stretch.time_of(edge), end))
            self._records += 1
            if self._records == self.count:
                context.end_run()
                return

    def flush(self) -> None:
        if self._records != self.count:
            self._incomplete += self._capture.incomplete

    def finish(self) -> None:
        if self._incomplete:
            context.log(f"crossings too near the start, the end or a break to give a record: {self._incomplete}")
        elif not self._records:
            context.log(f"the signal never crossed the level {self.level:g}")
