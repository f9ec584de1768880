"""Sources of plain values."""

import itertools
from typing import Annotated, Any

from rigflow.runtime import Block, Ended, Output, Param, Timed, block, context


@block
def constant(*, value: Annotated[Any, "A number, text, list or map"]) -> Timed[Any]:
    """Send one value, at time 0, for an input that holds it."""
    return Timed(value, 0.0)


class Values(Block):
    """Send a list of values at a steady interval, such as the steps of a setpoint."""

    out: Output[Timed[Any]]
    values: Annotated[list[Any], "Numbers, text, lists or maps"]
    interval: Annotated[float, Param("Seconds from one value to the next", min=0)] = 1.0
    repeat: Annotated[bool, "Start again after the last, without end"] = False
    paced: Annotated[bool, "Send in real time, not as fast as possible"] = True

    def read(self) -> None:
        for index, value in enumerate(itertools.cycle(self.values) if self.repeat else self.values):
            time = index * self.interval
            if self.paced:
                self.out.advance(time)
                context.sleep(max(0.0, time - context.now()))
            self.out.send(Timed(value, time))


class Timer(Block):
    """Count 0, 1, 2 and so on, at a steady period.

    Ticks that it misses, because a wire is full, are skipped and not made up for.
    """

    out: Output[int]
    period: Annotated[float, Param("Seconds between ticks", above=0, live=True)] = 1.0
    count: Annotated[int | None, Param("End after this many ticks", min=1)] = None

    _sent = 0

    def tick(self) -> None:
        self.out.send(self._sent)
        self._sent += 1
        if self._sent == self.count:
            raise Ended
