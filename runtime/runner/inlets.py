"""Input ports: which message comes next, and its value."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from rigflow.runtime.description import Port
from rigflow.runtime.errors import BlockError, Ended
from rigflow.runtime.ports import Input, Timed
from rigflow.runtime.wire.codec import Decoder
from rigflow.runtime.wire.protocol import GAP, LOST, TURN, Message, Receiver
from rigflow.runtime.wire.rebuild import WrongType, builder

if TYPE_CHECKING:
    from rigflow.runtime.runner.runner import Runner


class Stream(Protocol):
    def peek(self) -> Message | None: ...

    def bound(self, need: float) -> float: ...


S = TypeVar("S", bound=Stream)


def just_after(time: float) -> float:
    return math.nextafter(time, math.inf)


def first_by_time(streams: Sequence[S]) -> S | None:
    """The stream whose message is next by time, then by order, or None while another could still come before it."""
    heads = [stream.peek() for stream in streams]
    ready = [(head.time, index) for index, head in enumerate(heads) if head]
    if not ready:
        return None
    time, first = min(ready)
    needs = [(streams[i], just_after(time) if i < first else time) for i, head in enumerate(heads) if not head]
    lagging = [stream for stream, need in needs if stream.bound(need) < need]
    return None if lagging else streams[first]


def first_to_arrive(streams: Sequence[S]) -> S | None:
    first, earliest = None, math.inf
    for stream in streams:
        if (head := stream.peek()) and head.arrival < earliest:
            first, earliest = stream, head.arrival
    return first


class Feed:
    """One wire into a port. From replicas it has several links, which it collects in turn."""

    def __init__(self, lanes: list[Receiver]) -> None:
        self.lanes = lanes
        self.lane = lanes[0]

    def peek(self) -> Message | None:
        while True:
            lane = self.lane
            if lane.queue:
                if lane.queue[0].kind != TURN:
                    return lane.queue[0]
                lane.take()
            elif not lane.closed or all(other.ended for other in self.lanes):
                return None
            self.lane = self.lanes[(self.lanes.index(lane) + 1) % len(self.lanes)]

    def bound(self, need: float) -> float:
        # A loop cannot wait for its own progress, so nothing waits for a feedback wire.
        return math.inf if self.lane.link.feedback else min(lane.bound(need) for lane in self.lanes)


class Inlet(Input[Any]):
    def __init__(self, runner: "Runner", port: Port, receivers: list[Receiver]) -> None:
        self.port, self.receivers = port, receivers
        self.wired = bool(receivers)
        self.feeds = [Feed(list(lanes)) for _, lanes in itertools.groupby(receivers, lambda end: end.link.wire)]
        self.on_gap: Callable[[str], None] = runner.pass_on_gap
        self._runner = runner
        self._build = builder(port.shape)
        self._decoders = {end: Decoder(runner.memory_of(end.link.sender)) for end in receivers}
        self._choose = first_to_arrive if port.reply else first_by_time
        self._only = self._next = self.feeds[0] if len(self.feeds) == 1 else None

    @property
    def ended(self) -> bool:
        for end in self.receivers:  # noqa: SIM110 - asked once a message, and a generator is slower
            if not end.ended:
                return False
        return True

    @property
    def end_time(self) -> float:
        return max((end.end_time for end in self.receivers), default=-math.inf)

    @property
    def link(self) -> Receiver:
        """The link that the message last peeked at came by."""
        assert self._next
        return self._next.lane

    def peek(self) -> Message | None:
        """The next message, once it is certain to be the next. Gaps on the way are reported and passed."""
        while feed := self._only or self._choose(self.feeds):
            self._next, message = feed, feed.peek()
            if message is None or message.kind != GAP:
                return message
            self.on_gap(reason_of(feed.lane.take()))
        return None

    def take(self) -> Message:
        """Remove the message that `peek` has just given."""
        return self.link.take()

    def decode(self, message: Message) -> Any:
        return self._decoders[self.link].decode(message.body, message.attached, message.loan)

    def build(self, value: Any, time: float) -> Any:
        try:
            value = self._build(value)
        except WrongType as error:
            raise BlockError(f"on the wire {self.link.link}: {error}") from None
        return Timed(value, time) if self.port.timed else value

    def value(self, message: Message) -> Any:
        return self.build(self.decode(message), message.time)

    def bound(self, need: float) -> float:
        return min((feed.bound(need) for feed in self.feeds), default=math.inf)

    def receive(self, timeout: float | None = None) -> Any:
        runner = self._runner
        until = None if timeout is None else runner.now() + timeout

        def horizon(need: float) -> float:
            bound = min(self.bound(need), math.inf if until is None else until)
            return bound if runner.time is None else max(bound, runner.time)

        runner.apply_changes()
        while (message := self.peek()) is None or message.kind == LOST:
            runner.settle()
            if message:
                self.on_gap(reason_of(self.take()))
            elif self.ended:
                runner.move_on_to(self.end_time)
                raise Ended(f"the input {self.port.name!r} has ended")
            elif until is None or runner.now() < until:
                runner.wait([self], horizon, until)
            elif not runner.poll(self):
                runner.move_on_to(until)
                raise TimeoutError(f"no message on {self.port.name!r} within {timeout} s")
        runner.settle()
        runner.steps += 1
        runner.cause = message.seq
        runner.move_on_to(message.time)
        return self.value(self.take())


def reason_of(message: Message) -> str:
    """Why a GAP or LOST message was sent."""
    return message.body.decode() or "a message was lost when two blocks restarted"
