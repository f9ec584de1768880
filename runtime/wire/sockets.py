"""The ZeroMQ sockets of a run. Everyone who listens has one inbox, and a line to each inbox that they write to."""

import os
import time
from dataclasses import dataclass
from typing import Any

import zmq

from rigflow.runtime.system import clock, give_way, has_socket_files

BRISK_SECONDS = 300e-6
IDLE_SECONDS = 2e-3
_SEE_OFF_SECONDS = 70e-6

# The methods of the compiled base class: pyzmq's Python wrappers around them would run for every message.
_send: Any = zmq.backend.Socket.send
_receive: Any = zmq.backend.Socket.recv
_get: Any = zmq.backend.Socket.get
_MORE, _NO_WAIT, _TIMEOUT, _EVENTS = int(zmq.SNDMORE), int(zmq.DONTWAIT), int(zmq.RCVTIMEO), int(zmq.EVENTS)


@dataclass(frozen=True)
class Access:
    """What it takes to reach a run: its private folder and, where socket files cannot be had, its key.

    Without socket files the sockets are loopback TCP under CURVE. CURVE never transmits the server's public key and
    admits nobody who lacks it, so a key pair that only the run knows keeps the machine's other users out.
    """

    folder: str
    key: str | None = None

    @classmethod
    def create(cls, folder: str) -> "Access":
        return cls(folder, None if has_socket_files(folder) else zmq.curve_keypair()[1].decode())


class Inbox:
    def __init__(self, socket: "zmq.Socket[bytes]") -> None:
        self.socket = socket
        self.address = socket.getsockopt_string(zmq.LAST_ENDPOINT)
        self._milliseconds = -1
        self.may_spin = True
        self._brisk = False
        self._behind = False  # the last message was there already, so the next probably is

    def receive(self, timeout: float | None = None) -> bytes | None:
        """The first part of the next message, or None after `timeout` seconds."""
        try:
            if timeout is not None and timeout <= 0:
                return _receive(self.socket, _NO_WAIT)  # type: ignore[no-any-return]
            milliseconds = -1 if timeout is None else int(min(timeout, 3600) * 1000) or 1
            if milliseconds != self._milliseconds:
                self.socket.set(_TIMEOUT, milliseconds)
                self._milliseconds = milliseconds
            return _receive(self.socket)  # type: ignore[no-any-return]
        except zmq.Again:
            return None

    def await_frame(self, timeout: float | None) -> bytes | None:
        """Like `receive`, but quick to answer.

        Waking a sleeping core takes longer than all the rest of a message's way. So while messages follow each other
        closely, this stays awake for the next one, and gives way to any thread that has work.
        """
        socket = self.socket
        if self._behind:
            try:
                return _receive(socket, _NO_WAIT)  # type: ignore[no-any-return]
            except zmq.Again:
                pass
        began = clock()
        if self._brisk and self.may_spin:
            end = began + (BRISK_SECONDS if timeout is None else min(timeout, BRISK_SECONDS))
            self._behind = True
            while not _get(socket, _EVENTS):
                self._behind = False
                if clock() > end:
                    break
                give_way()
            if timeout is not None:
                timeout -= clock() - began
        if timeout is not None and 0 < timeout < 0.001:
            time.sleep(timeout)  # a socket's time-out counts whole milliseconds
            timeout = 0
        frame = self.receive(timeout)
        self._brisk = frame is not None and clock() - began < BRISK_SECONDS
        self._behind &= self._brisk
        return frame

    def expect(self, *, soon: bool) -> None:
        """Say whether to stay awake for the next message."""
        self._brisk = soon

    def attachments(self, count: int) -> list[Any]:
        return [_receive(self.socket, 0, False) for _ in range(count)]


def see_off() -> None:
    """After a pause, keep this core awake a moment, so that the threads which carry a message need not wake one."""
    end = clock() + _SEE_OFF_SECONDS
    while clock() < end:
        give_way()


class Line:
    """Sends to one inbox and never waits: credit, not ZeroMQ, bounds what is queued. For one thread at a time."""

    def __init__(self, socket: "zmq.Socket[bytes]", address: str) -> None:
        self.socket, self.address = socket, address

    def send(self, frame: bytes, attached: tuple[Any, ...] = ()) -> None:
        if not attached:
            _send(self.socket, frame)
            return
        for part in (frame, *attached[:-1]):
            _send(self.socket, part, _MORE, False)
        _send(self.socket, attached[-1], 0, False)

    def close(self, linger: float = 0) -> None:
        self.socket.close(int(linger * 1000))


class Network:
    """Makes the sockets of one block, launcher or client, and closes them all."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._context.max_sockets = 4096

    def inbox(self) -> Inbox:
        socket = self._socket(zmq.PULL)
        socket.backlog = 1024
        if self._access.key is None:
            socket.bind(f"ipc://{self._access.folder}/{os.urandom(6).hex()}")
        else:
            socket.curve_secretkey, socket.curve_server = self._access.key.encode(), True
            socket.bind("tcp://127.0.0.1:*")
        return Inbox(socket)

    def line(self, address: str) -> Line:
        line = self._unconnected_line(address)
        line.socket.connect(address)
        return line

    def watched_line(self, address: str) -> tuple[Line, "zmq.Socket[bytes]"]:
        """A line, and a socket that becomes readable when the other end has gone."""
        line = self._unconnected_line(address)
        monitor = line.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED)
        line.socket.connect(address)
        return line, monitor

    def close(self) -> None:
        self._context.destroy(linger=0)

    def _unconnected_line(self, address: str) -> Line:
        socket = self._socket(zmq.PUSH)
        if self._access.key is not None:
            secret = self._access.key.encode()
            socket.curve_secretkey = secret
            socket.curve_publickey = socket.curve_serverkey = zmq.curve_public(secret)
        return Line(socket, address)

    def _socket(self, kind: int) -> "zmq.Socket[bytes]":
        socket = self._context.socket(kind)
        socket.hwm, socket.linger = 0, 0
        return socket
