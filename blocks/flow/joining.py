"""Pairing the messages of two streams by their times."""

import bisect
import math
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from rigflow.runtime import Block, Input, Output, Param, Timed, context

Match = tuple[Timed[Any] | None, Timed[Any] | None]
"""A message of each stream, or one of them alone."""


@dataclass(frozen=True)
class Pair:
    a: Any
    b: Any
    skew: float
    """The time of b less that of a."""


class Matcher:
    """Pairs messages that are within `tolerance` of each other, each at most once and never out of order.

    The earliest message takes the first one of the other stream, unless a later one of its own stream is nearer to
    that. Messages must be pushed in order of time. At most `capacity` of each stream wait, and then the oldest goes
    unmatched.
    """

    def __init__(self, tolerance: float, capacity: int = 10_000) -> None:
        self._tolerance, self._capacity = tolerance, capacity
        self._waiting: tuple[deque[Timed[Any]], ...] = (deque(), deque())
        self._now = -math.inf

    @property
    def horizon(self) -> float:
        """Nothing earlier than this is still undecided."""
        return min([self._now, *(queue[0].time for queue in self._waiting if queue)])

    def push(self, side: int, message: Timed[Any]) -> list[Match]:
        """Add a message to stream 0 or 1, and return all that can now be decided."""
        self._waiting[side].append(message)
        matches = self.reach(message.time)
        if len(self._waiting[side]) > self._capacity:
            matches.append(self._alone(side))
        return matches

    def reach(self, time: float) -> list[Match]:
        """All that can be decided once nothing earlier than `time` can follow."""
        self._now = max(self._now, time)
        return list(self._decide())

    def _decide(self) -> Iterator[Match]:
        a, b = self._waiting
        while a or b:
            side = 0 if a and (not b or a[0].time <= b[0].time) else 1
            own, other = self._waiting[side], self._waiting[1 - side]
            partner = other[0].time if other else self._now
            distance = partner - own[0].time
            later = bisect.bisect(own, own[0].time, key=lambda message: message.time)
            rival = own[later].time if later < len(own) else None
            if partner == math.inf or distance > self._tolerance or (rival is not None and rival - partner < distance):
                yield self._alone(side)
            elif other and (rival is not None or self._now - partner >= distance):
                yield a.popleft(), b.popleft()
            else:
                return

    def _alone(self, side: int) -> Match:
        message = self._waiting[side].popleft()
        return (None, message) if side else (message, None)


class Join(Block):
    """Pair the messages of two streams that are nearest in time.

    A pair has the time of its `a`. What finds no partner goes to `unmatched_a` or `unmatched_b`, and is counted in the
    log. The result does not depend on the order in which messages arrive.
    """

    in_time_order = True

    a: Input[Timed[Any]]
    b: Input[Timed[Any]]
    pair: Output[Timed[Pair]]
    unmatched_a: Output[Timed[Any]]
    unmatched_b: Output[Timed[Any]]
    tolerance: Annotated[float, Param("The most seconds between the two of a pair", min=0)] = 1e-6
    capacity: Annotated[int, Param("The most messages of each input that wait for a partner", min=1)] = 10_000

    def start(self) -> None:
        self._matcher = Matcher(self.tolerance, self.capacity)
        self._counts: Counter[str] = Counter()

    def on_a(self, message: Timed[Any]) -> None:
        self._send(self._matcher.push(0, message))

    def on_b(self, message: Timed[Any]) -> None:
        self._send(self._matcher.push(1, message))

    def finish(self) -> None:
        self._send(self._matcher.reach(math.inf))
        counts = self._counts
        if counts["a"] or counts["b"]:
            context.log(f"paired: {counts['pair']}; unmatched: {counts['a']} of a, {counts['b']} of b")

    def _send(self, matches: list[Match]) -> None:
        for a, b in matches:
            if a and b:
                self._counts["pair"] += 1
                self.pair.send(Timed(Pair(a.value, b.value, b.time - a.time), a.time))
            elif a:
                self._send_unmatched("a", self.unmatched_a, a)
            elif b:
                self._send_unmatched("b", self.unmatched_b, b)
        if (horizon := self._matcher.horizon) < math.inf:
            for port in (self.pair, self.unmatched_a, self.unmatched_b):
                port.advance(horizon)

    def _send_unmatched(self, name: str, port: Output[Timed[Any]], message: Timed[Any]) -> None:
        if not self._counts[name] and not port.wired:
            context.log(f"{name} at {message.time:g} s found no partner; any more are counted at the end")
        self._counts[name] += 1
        port.send(message)
