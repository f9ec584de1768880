"""The two ends of a link, as state machines over bytes. A link is one wire between two processes.

Messages are numbered. The receiver acknowledges, cumulatively, what it has *received* and what it is *done* with.
The sender keeps every message until it is done, and holds new ones back while too many are out.
"""

import itertools
import math
import struct
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgpack

from rigflow.runtime.wire.codec import Payload
from rigflow.runtime.wire.memory import Slot

# Kind, whether it points into shared memory, attachments, link, sequence number, cause, size, acquisition time.
ENVELOPE = struct.Struct("<B?IIqqqd")

# Numbered, from sender to receiver.
DATA = 0
LOST = 1  # stands in the place of one message, so that inputs which fire together stay in step
GAP = 2  # an unknown amount is missing here
TURN = 3  # a replica has sent all that one firing gave
END = 4
# Not numbered, from sender to receiver.
PROGRESS = 5  # nothing earlier than this time follows
HELLO_RECEIVER = 6
NOTICE = 7  # a large message is being copied: wake up meanwhile
# From receiver to sender.
ACK = 8
ASK = 9  # say when nothing earlier than this time can follow
REPLY = 10  # to the command with this sequence number
HELLO_SENDER = 11

WINDOW_MESSAGES = 256
WINDOW_BYTES = 32 * 2**20
BUFFER_BYTES = 64 * 2**20
_OVERHEAD_BYTES = 256  # roughly what the objects around a queued message take
EMPTY = Payload()

Transmit = Callable[[bytes, tuple[Any, ...]], None]


@dataclass(frozen=True)
class Link:
    """The terms of a link, which both ends know.

    A short `window` keeps queues, and so the time to drain them, short. Where it would deadlock a graph it is
    widened to `buffer` bytes, which is the hard bound.
    """

    id: int
    sender: str
    output: str
    receiver: str
    input: str
    wire: int
    """Which wire it belongs to. A wire to or from replicas has a link for each."""
    latest: bool = False
    feedback: bool = False
    looped: bool = False
    dealt: bool = False
    eager: bool = False
    """Acknowledge at once, because the sender's journal waits for it."""
    restartable: bool = False
    """The receiver may die and need its messages again."""
    window: int = WINDOW_MESSAGES
    buffer: int = BUFFER_BYTES

    def __str__(self) -> str:
        return f"{self.sender}.{self.output} -> {self.receiver}.{self.input}"


class Loan:
    """A message's claim on the sender's shared memory. When it is garbage, the sender may reuse the slots."""

    __slots__ = ("_released", "_seq")

    def __init__(self, seq: int, released: deque[int]) -> None:
        self._seq, self._released = seq, released

    def __del__(self) -> None:
        self._released.append(self._seq)


_arrivals = itertools.count()


class Message:
    __slots__ = ("arrival", "attached", "body", "kind", "loan", "seq", "time")

    def __init__(self, kind: int, seq: int, time: float, body: bytes, attached: Sequence[Any], loan: Loan | None):
        self.kind, self.seq, self.time, self.body, self.attached, self.loan = kind, seq, time, body, attached, loan
        self.arrival = next(_arrivals)


class _End:
    def __init__(self, link: Link, transmit: Transmit) -> None:
        self.link, self.transmit = link, transmit
        self.connected = False
        self.count = 0
        """Data messages that the block has sent, or taken."""
        self.dropped = 0
        self.progress = -math.inf
        self.asked = -math.inf
        self._window = 1 if link.latest else link.window
        self._window_bytes = min(WINDOW_BYTES, link.buffer)

    def _open_question(self) -> float:
        return self.asked if self.asked > self.progress else -math.inf

    def _signal(self, kind: int, seq: int = 0, time: float = 0.0, body: bytes = b"") -> None:
        self.transmit(ENVELOPE.pack(kind, False, 0, self.link.id, seq, 0, 0, time) + body, ())


class Sender(_End):
    def __init__(self, link: Link, transmit: Transmit) -> None:
        super().__init__(link, transmit)
        self.sent = self.received = self.done = 0
        self.backlog: deque[tuple[int, float, int, Payload]] = deque()
        """Messages that wait for credit."""
        self.replies: dict[int, tuple[bytes, Sequence[Any]]] = {}
        self._out: deque[tuple[int, bytes, tuple[Any, ...]]] = deque()
        self._out_bytes = 0
        self._pinned: dict[int, tuple[Slot, ...]] = {}

    def offer(self, kind: int, time: float, cause: int, payload: Payload) -> None:
        """Send a message, or keep it in the backlog. An empty link admits one message, however large."""
        if kind == DATA:
            self.count += 1
        if not self.backlog and self._has_room():
            self._send(kind, time, cause, payload)
            return
        if self.link.latest and kind == DATA:
            self.dropped += sum(waiting[0] == DATA for waiting in self.backlog)
            self.backlog = deque([waiting for waiting in self.backlog if waiting[0] != DATA][-1:])
        self.backlog.append((kind, time, cause, payload))

    def promise(self, time: float) -> None:
        """Answer the receiver's question, if `time` does."""
        if self.backlog:
            time = min(time, self.backlog[0][1])
        if time >= self.asked > self.progress:
            self.progress = time
            self._signal(PROGRESS, time=time)

    def give_notice(self) -> None:
        if self._has_room():
            self._signal(NOTICE)

    def widen(self) -> None:
        self._window, self._window_bytes = self.link.buffer, self.link.buffer
        self._send_backlog()

    def hello(self, address: str, *, answer: bool) -> None:
        self._signal(HELLO_RECEIVER, body=msgpack.packb([address, answer, self.done]))

    def on_hello(self, received: int, done: int) -> None:
        """The receiver is there, perhaps for the second time: send again what it lacks."""
        self.connected = True
        self.received = received
        self.progress = self.asked = -math.inf
        lacking = list(self._out)[max(len(self._out) - (self.sent - received), 0) :]
        for _, frame, attached in lacking:
            self.transmit(frame, attached)
        self._acknowledge(done)

    def catch_up(self) -> None:
        """After a restart, number the next message after all that the receiver has from the earlier life."""
        if self.sent < self.done:
            self.sent = self.done
        while self.sent < self.received:
            self._send(LOST, -math.inf, 0, EMPTY)  # a duplicate, unless the receiver dies too

    def on_frame(self, kind: int, seq: int, time: float, body: bytes, attached: Sequence[Any]) -> None:
        if kind == ACK:
            self.received, done, released = msgpack.unpackb(body)
            for number in released:
                self._pinned.pop(number, None)
            self._acknowledge(done)
        elif kind == ASK:
            self.asked = time
        else:
            self.replies = {seq: (body, attached)}

    def state(self) -> list[float]:
        """Equal to the receiver's `state` exactly when nothing is in transit."""
        return [self.sent, self.done, self._open_question()]

    def _has_room(self) -> bool:
        return len(self._out) < self._window and self._out_bytes < self._window_bytes

    def _send(self, kind: int, time: float, cause: int, payload: Payload) -> None:
        self.sent = seq = self.sent + 1
        size, attached = payload.size + _OVERHEAD_BYTES, payload.attached
        frame = ENVELOPE.pack(kind, payload.slots, len(attached), self.link.id, seq, cause, size, time) + payload.body
        self.transmit(frame, attached)
        if payload.slots:
            self._pinned[seq] = payload.slots
        if time > self.progress:
            self.progress = time
        if seq > self.done:
            self._out.append((size, frame, attached))
            self._out_bytes += size

    def _acknowledge(self, done: int) -> None:
        self.done = max(self.done, done)
        for _ in range(len(self._out) - max(self.sent - self.done, 0)):
            self._out_bytes -= self._out.popleft()[0]
        self._send_backlog()

    def _send_backlog(self) -> None:
        while self.backlog and self._has_room():
            self._send(*self.backlog.popleft())


class Receiver(_End):
    def __init__(self, link: Link, transmit: Transmit) -> None:
        super().__init__(link, transmit)
        self.queue: deque[Message] = deque()
        self.received = self.taken = self.done = 0
        self.closed = False
        """The sender's END has arrived."""
        self.end_time = -math.inf
        self.abandoned = False
        self.reused = link.feedback
        """Messages left over at the end are no loss: the last value round a loop, or a setpoint never needed."""
        self._acknowledged = self._acknowledged_receipt = 0
        self._sizes: deque[int] = deque()  # of the messages received and not acknowledged as done
        self._bytes = 0
        self._released: deque[int] = deque()
        self._prompt = link.latest or link.eager

    @property
    def ended(self) -> bool:
        return self.abandoned or (self.closed and not self.queue)

    def on_message(
        self, kind: int, shared: bool, seq: int, size: int, time: float, body: bytes, attached: Sequence[Any]
    ) -> None:
        if time > self.progress:
            self.progress = time
        if kind == PROGRESS or seq <= self.received:
            return
        if seq != self.received + 1:
            raise ConnectionError(f"{self.link}: message {seq} arrived in place of message {self.received + 1}")
        self.received = seq
        self._sizes.append(size)
        self._bytes += size
        if kind == END:
            self.closed, self.end_time = True, time
            return
        if self.link.latest and kind == DATA and self.queue:
            self.dropped += sum(message.kind == DATA for message in self.queue)
            self.queue = deque([message for message in self.queue if message.kind != DATA][-1:])
        self.queue.append(Message(kind, seq, time, body, attached, Loan(seq, self._released) if shared else None))
        if self.abandoned:
            self.abandon()

    def take(self) -> Message:
        message = self.queue.popleft()
        self.taken = message.seq
        if message.kind == DATA:
            self.count += 1
        return message

    def disown(self) -> None:
        """The data message just taken will not be handled after all."""
        self.count -= 1
        self.dropped += 1

    def settle(self, seq: int) -> None:
        """Everything up to `seq` has been handled."""
        if seq <= self.done:
            return
        self.done = seq
        if self._prompt or (self._pressed() and 2 * (seq - self._acknowledged) >= min(len(self._sizes), self._window)):
            self._acknowledge()

    def flush(self) -> None:
        """The block is about to wait: say whatever the sender may be waiting to hear."""
        if self.link.latest:
            self.done = self.received  # so that a fresher message comes to replace the one in the queue
        if self.done > self._acknowledged:
            if self._prompt or self._pressed():
                self._acknowledge()
        elif self.link.eager and self.received > self._acknowledged_receipt:
            self._acknowledge()

    def bound(self, need: float) -> float:
        """A time that no message still to be taken comes before. If it is short of `need`, the sender is asked."""
        if self.queue:
            return self.queue[0].time
        if self.ended:
            return math.inf
        if need > self.progress and not (self.progress < self.asked <= need):
            self.asked = need
            self._signal(ASK, time=need)
        return self.progress

    def reply(self, seq: int, payload: Payload) -> None:
        envelope = ENVELOPE.pack(REPLY, False, len(payload.attached), self.link.id, seq, 0, 0, 0.0)
        self.transmit(envelope + payload.body, payload.attached)

    def abandon(self) -> None:
        """Nothing more will be taken: drop what is queued, and all that still comes."""
        self.abandoned = True
        left = sum(message.kind == DATA for message in self.queue)
        if self.reused:
            self.count += left
        else:
            self.dropped += left
        self.queue.clear()
        self.taken = self.done = self.received

    def resume(self, seq: int) -> None:
        """After a restart, go on after message `seq`."""
        self.received = self.taken = self.done = self._acknowledged = seq

    def hello(self, address: str, *, answer: bool) -> None:
        self._signal(HELLO_SENDER, body=msgpack.packb([address, answer, self.received, self._acknowledged]))

    def on_hello(self, done: int) -> None:
        self.connected = True
        self.progress = self.asked = -math.inf
        if done > self.received:
            self.resume(done)

    def state(self) -> list[float]:
        return [self.received, self._acknowledged, self._open_question()]

    def _pressed(self) -> bool:
        """Whether the sender has used half its credit. Until then, acknowledging would only cost time."""
        return 2 * len(self._sizes) >= self._window or 2 * self._bytes >= self._window_bytes

    def _acknowledge(self) -> None:
        for _ in range(self.done - self._acknowledged):
            self._bytes -= self._sizes.popleft()
        self._acknowledged, self._acknowledged_receipt = max(self.done, self._acknowledged), self.received
        released = [self._released.popleft() for _ in range(len(self._released))]
        self._signal(ACK, body=msgpack.packb([self.received, self._acknowledged, released]))
