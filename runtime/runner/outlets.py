"""Output ports: a value is encoded once and offered to every wire."""

import itertools
import math
import threading
from typing import TYPE_CHECKING, Any

from rigflow.runtime.description import Port
from rigflow.runtime.errors import BlockError, Stopped
from rigflow.runtime.ports import Output, Timed
from rigflow.runtime.system import clock
from rigflow.runtime.wire.codec import Encoder, Payload
from rigflow.runtime.wire.protocol import DATA, EMPTY, END, GAP, LOST, TURN, Sender
from rigflow.runtime.wire.sockets import BRISK_SECONDS, IDLE_SECONDS, see_off

if TYPE_CHECKING:
    from rigflow.runtime.runner.runner import Runner

_NOTICE_BYTES = 2**18  # copying this much takes about as long as waking the receiver


class Dealer:
    """One wire to replicas, which get its messages in turn."""

    def __init__(self, lanes: list[Sender]) -> None:
        self.lanes = lanes
        self.turn = 0

    def offer(self, kind: int, time: float, cause: int, payload: Payload) -> None:
        for lane in self.lanes if kind == END else [self.lanes[self.turn]]:
            lane.offer(kind, time, cause, payload)
        if kind in (DATA, LOST):
            self.turn = (self.turn + 1) % len(self.lanes)


class Outlet(Output[Any]):
    def __init__(self, runner: "Runner", port: Port, senders: list[Sender], *, own_time: bool) -> None:
        self.port, self.senders = port, senders
        self.wired = bool(senders)
        self.floor = -math.inf if own_time else None
        """For a port that sets its own times, the latest that it has sent or promised."""
        self.probed = False
        dealt = itertools.groupby((end for end in senders if end.link.dealt), lambda end: end.link.wire)
        self.dealers = [Dealer(list(lanes)) for _, lanes in dealt]
        self._plain = [end for end in senders if not end.link.dealt]
        self._routes: list[Sender | Dealer] = [*self._plain, *self.dealers]
        self._large_at = 0.0
        """When the last message went, if it was large. Then the next probably is too."""
        self._runner, self._lock = runner, runner.wiring.lock
        self._ended = self._warned = False
        # A restarted reader would leave its slots claimed, and could not read the messages sent again.
        shares = not any(end.link.restartable for end in senders)
        self._encode = Encoder(runner.pool if shares else None).encode

    def send(self, value: Any) -> None:
        self.post(value)
        runner, now = self._runner, clock()
        if now - runner.sent_at > IDLE_SECONDS and self._routes:
            see_off()
        runner.sent_at = now
        self._pace()

    def post(self, value: Any) -> None:
        """Send without waiting for credit."""
        time = None
        if type(value) is Timed:
            time, value = float(value.time), value.value
            if math.isnan(time):
                raise BlockError(f"the time of a message on {self.port.name!r} is not a number")
        with self._lock:
            if time is None:
                time = self._runner.stamp()
            if self._routes:
                if self._large_at and clock() - self._large_at > BRISK_SECONDS and not self._ended:
                    for sender in self._plain:
                        sender.give_notice()
                payload = self._encode(value)
                self._offer(DATA, time, payload)
                self._large_at = clock() if payload.size >= _NOTICE_BYTES else 0.0
            if self.floor is not None:
                if time < self.floor:
                    self._warn_once(time)
                self.advance(time)
        if self.probed:
            self.probed = False
            self._runner.control.show(self.port.name, time, value)

    def advance(self, time: float) -> None:
        with self._lock:
            if self.floor is not None and time > self.floor and not self._ended:
                self.floor = time
                for sender in self.senders:
                    sender.promise(time)

    def gap(self, reason: str) -> None:
        self.mark(GAP, reason)

    def mark(self, kind: int, reason: str = "") -> None:
        """Send a GAP, LOST or TURN."""
        with self._lock:
            time = self._runner.stamp() if self.floor is None else self.floor
            self._offer(kind, time, EMPTY if kind == TURN else Payload(reason.encode(errors="replace")))
        self._pace()

    def end(self) -> None:
        with self._lock:
            self._offer(END, self._runner.stamp() if self.floor is None else self.floor, EMPTY)
            self._ended = True

    def shut(self) -> None:
        """The block is closing: threads that it leaves behind must not touch the sockets."""
        with self._lock:
            self._ended = True

    def _warn_once(self, time: float) -> None:
        if not self._warned:
            self._warned = True
            text = f"the time on {self.port.name!r} went back from {self.floor:g} s to {time:g} s"
            self._runner.control.tell("log", text=f"{text}, so what merges it may depend on arrival")

    def _offer(self, kind: int, time: float, payload: Payload) -> None:
        if self._ended:
            raise Stopped
        cause = self._runner.cause
        for route in self._routes:
            route.offer(kind, time, cause, payload)

    def _pace(self) -> None:
        runner = self._runner
        runner.steps += 1
        for sender in self.senders:
            if sender.backlog:
                runner.await_credit(sender)
        if runner.stopping and runner.source_thread == threading.get_ident():
            raise Stopped
