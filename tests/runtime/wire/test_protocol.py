"""The two ends of a link, with no sockets: frames are delivered, and blocks take their turns, in any order."""

from collections import deque

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigflow.runtime.wire.codec import Payload
from rigflow.runtime.wire.protocol import DATA, EMPTY, END, ENVELOPE, Link, Receiver, Sender

STEPS = st.lists(st.sampled_from(["send", "forward", "back", "take", "idle"]), max_size=200)


class Pair:
    def __init__(self, **terms):
        self.link = Link(0, "a", "out", "b", "value", 0, **terms)
        self.forward_frames, self.back_frames = deque(), deque()
        self.sender = Sender(self.link, lambda frame, attached: self.forward_frames.append(frame))
        self.receiver = Receiver(self.link, lambda frame, attached: self.back_frames.append(frame))
        self.sent, self.taken, self.padding = 0, [], b""

    def send(self):
        if self.link.latest or not self.sender.backlog:
            self.sender.offer(DATA, self.sent, 0, Payload(msgpack.packb([self.sent, self.padding])))
            self.sent += 1

    def forward(self):
        if self.forward_frames:
            frame = self.forward_frames.popleft()
            kind, shared, _, _, seq, _, size, time = ENVELOPE.unpack_from(frame)
            self.receiver.on_message(kind, shared, seq, size, time, frame[ENVELOPE.size :], ())

    def back(self):
        if self.back_frames:
            frame = self.back_frames.popleft()
            kind, _, _, _, seq, _, _, time = ENVELOPE.unpack_from(frame)
            self.sender.on_frame(kind, seq, time, frame[ENVELOPE.size :], ())

    def take(self):
        if self.receiver.queue:
            message = self.receiver.take()
            self.taken.append(msgpack.unpackb(message.body)[0])
            self.receiver.settle(message.seq)

    def idle(self):
        self.receiver.flush()

    def crash(self):
        """The receiver dies with all that was on its way, and comes back with what its journal would hold."""
        done = self.receiver.taken
        self.forward_frames.clear()
        self.back_frames.clear()
        self.receiver = Receiver(self.link, self.receiver.transmit)
        self.receiver.resume(done)
        self.receiver.on_hello(self.sender.done)
        self.sender.on_hello(done, done)

    def finish(self):
        self.sender.offer(END, self.sent, 0, EMPTY)
        for _ in range(4 * self.sent + 8):
            for step in (self.forward, self.take, self.idle, self.back):
                step()
        assert self.receiver.ended


@given(STEPS, st.integers(1, 9), st.sampled_from([0, 300, 5000]), st.booleans())
def test_nothing_is_lost_repeated_or_reordered_and_the_link_stays_bounded(steps, window, size, eager):
    pair = Pair(window=window, buffer=2000, eager=eager)
    pair.padding = bytes(size)
    for step in steps:
        getattr(pair, step)()
        under_way = pair.sender.sent - len(pair.taken)
        assert under_way <= window
        assert (under_way - 1) * size < 2000
    pair.finish()
    assert pair.taken == list(range(pair.sent))


@given(st.lists(STEPS, max_size=4), st.integers(1, 9))
def test_a_receiver_that_restarts_gets_the_rest(lives, window):
    pair = Pair(window=window)
    for steps in lives:
        for step in steps:
            getattr(pair, step)()
        pair.crash()
    pair.finish()
    assert pair.taken == list(range(pair.sent))


@given(STEPS)
def test_keep_latest_ends_on_the_last_message_and_counts_every_drop(steps):
    pair = Pair(latest=True)
    for step in ["send", *steps]:
        getattr(pair, step)()
        assert len(pair.sender.backlog) <= 1
        assert len(pair.receiver.queue) <= 1
    pair.finish()
    assert pair.taken == sorted(set(pair.taken))
    assert pair.taken[-1] == pair.sent - 1
    assert len(pair.taken) + pair.sender.dropped + pair.receiver.dropped == pair.sent


@given(STEPS, st.integers(1, 9))
def test_the_two_ends_agree_exactly_when_nothing_is_in_transit(steps, window):
    pair = Pair(window=window)
    for step in steps:
        getattr(pair, step)()
        assert (pair.sender.state() == pair.receiver.state()) == (not pair.forward_frames and not pair.back_frames)


def test_a_promise_never_overtakes_a_message_that_waits_for_credit():
    pair = Pair(window=1)
    for step in (pair.send, pair.send, pair.forward):
        step()
    pair.receiver.take()
    assert pair.receiver.bound(5.0) == 0
    pair.back()
    pair.sender.promise(9.0)
    assert not pair.forward_frames


def test_a_hole_in_the_numbers_is_an_error():
    pair = Pair()
    pair.send()
    pair.send()
    pair.forward_frames.popleft()
    with pytest.raises(ConnectionError, match="message 2 arrived in place of message 1"):
        pair.forward()
