"""One block's links, joined to its sockets."""

import threading
from collections.abc import Iterable
from typing import Any

import msgpack

from rigflow.runtime.wire.copying import LARGE_COPY_BYTES
from rigflow.runtime.wire.protocol import ACK, ENVELOPE, HELLO_RECEIVER, HELLO_SENDER, NOTICE, Link, Receiver, Sender
from rigflow.runtime.wire.sockets import Line, Network

_open = ENVELOPE.unpack_from
_BODY = ENVELOPE.size


def _unconnected(frame: bytes, attached: tuple[Any, ...]) -> None:
    """Until a link has been greeted there is nobody to send to."""


class Wiring:
    """Only the main thread serves the inbox and uses the receivers. Any thread may use the senders, under `lock`."""

    def __init__(self, name: str, links: Iterable[Link], network: Network) -> None:
        self.senders = {link.id: Sender(link, _unconnected) for link in links if link.sender == name}
        self.receivers = {link.id: Receiver(link, _unconnected) for link in links if link.receiver == name}
        self.lock = threading.RLock()
        self.credit = threading.Condition(self.lock)
        self.inbox = network.inbox()
        self._network = network
        self._lines: dict[tuple[str, bool], Line] = {}
        self._doorbell = network.line(self.inbox.address)
        self._doorbell_lock = threading.Lock()

    def greet(self, addresses: dict[str, str]) -> None:
        """Greet the peers that are already there. The others greet this block when they come."""
        for end in self._ends():
            if address := addresses.get(_peer(end)):
                self._connect(end, address)
                end.hello(self.inbox.address, answer=False)

    @property
    def connected(self) -> bool:
        return all(end.connected for end in self._ends())

    def wake(self) -> None:
        """From any thread: make the main thread's wait return."""
        with self._doorbell_lock:
            if not self._doorbell.socket.closed:
                self._doorbell.send(b"")

    def close(self) -> None:
        with self._doorbell_lock:
            self._doorbell.close()

    def drain(self) -> None:
        """Take in all that has arrived, without waiting."""
        while (frame := self.inbox.receive(0)) is not None:
            if frame:
                self.accept(frame)

    def accept(self, frame: bytes) -> None:
        kind, shared, parts, link, seq, _cause, size, time = _open(frame)
        attached = self.inbox.attachments(parts) if parts else ()
        if kind < HELLO_RECEIVER:
            self.receivers[link].on_message(kind, shared, seq, size, time, frame[_BODY:], attached)
            if size >= LARGE_COPY_BYTES:
                self.inbox.expect(soon=False)  # leave the core to the copying of the next
        elif kind in (HELLO_RECEIVER, HELLO_SENDER):
            end = self.senders[link] if kind == HELLO_SENDER else self.receivers[link]
            self._on_hello(end, *msgpack.unpackb(frame[_BODY:]))
        elif kind == NOTICE:
            self.inbox.expect(soon=True)
        else:
            with self.lock:
                self.senders[link].on_frame(kind, seq, time, frame[_BODY:], attached)
                if kind == ACK:
                    self.credit.notify_all()

    def _on_hello(self, end: Sender | Receiver, address: str, is_answer: bool, *numbers: int) -> None:
        if end.connected and not is_answer:
            self.drain()  # the peer has restarted, and what it sent in its earlier life counts
        with self.lock:
            self._connect(end, address)
            if not is_answer:
                end.hello(self.inbox.address, answer=True)
            end.on_hello(*numbers)
            self.credit.notify_all()

    def _connect(self, end: Sender | Receiver, address: str) -> None:
        # Senders and receivers never share a line, since different threads may use them.
        key = (_peer(end), isinstance(end, Sender))
        line = self._lines.get(key)
        if line and line.address == address:
            return
        if line:
            line.close()
        self._lines[key] = line = self._network.line(address)
        for other in self._ends():
            if (_peer(other), isinstance(other, Sender)) == key:
                other.transmit = line.send

    def _ends(self) -> list[Sender | Receiver]:
        return [*self.senders.values(), *self.receivers.values()]


def _peer(end: Sender | Receiver) -> str:
    return end.link.receiver if isinstance(end, Sender) else end.link.sender
