"""A block's end of the control channel. It has a thread of its own, so that no flood of data delays a Stop."""

import functools
import queue
import shutil
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import zmq

from rigflow.runtime.runner.preview import preview
from rigflow.runtime.wire.calls import call, dispatch
from rigflow.runtime.wire.sockets import Network

if TYPE_CHECKING:
    from rigflow.runtime.runner.runner import Runner


class Control:
    """The `on_` methods are the launcher's orders. They run in the control thread, and defer what is not safe there."""

    def __init__(self, runner: "Runner", network: Network, orphaned: Callable[[], None]) -> None:
        self.released = threading.Event()
        """The launcher has no more use for this block."""
        self.stop_ordered = threading.Event()
        self.asking = False
        self._runner, self._orphaned = runner, orphaned
        self._inbox = network.inbox()
        self._line, self._monitor = network.watched_line(runner.job.launcher)
        self._lock = threading.Lock()
        self._answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="control", daemon=True)

    def start(self) -> None:
        self._thread.start()
        self.tell("register", data=self._runner.wiring.inbox.address, control=self._inbox.address)

    def join(self) -> None:
        self._thread.join()
        with self._lock:
            self._line.close(linger=0.2)  # a failure to close is the last thing said

    def tell(self, event: str, **arguments: Any) -> None:
        with self._lock:
            if not self._line.socket.closed:
                self._line.send(call(event, name=self._runner.job.name, **arguments))

    def show(self, port: str, time: float, value: Any) -> None:
        self.tell("sample", port=port, time=time, text=preview(value))

    def ask(self, prompt: str) -> str | None:
        if self._runner.stopping or not self._runner.job.terminal:
            return None
        self.tell("question", prompt=prompt)
        self.asking = True
        try:
            return self._answers.get()
        finally:
            self.asking = False
            self._runner.steps += 1

    def _serve(self) -> None:
        poller = zmq.Poller()
        poller.register(self._inbox.socket, zmq.POLLIN)
        poller.register(self._monitor, zmq.POLLIN)
        while not self.released.is_set():
            poller.poll()
            if frame := self._inbox.receive(0):
                dispatch(frame, self)
            elif self._monitor.poll(0):
                self.on_exit()
                shutil.rmtree(self._runner.job.access.folder, ignore_errors=True)  # the keeper may have gone too
                self._orphaned()

    def on_peers(self, addresses: dict[str, str]) -> None:
        self._runner.defer(functools.partial(self._runner.wiring.greet, addresses))

    def on_go(self, epoch: float) -> None:
        self._runner.epoch = epoch
        self._runner.wiring.wake()

    def on_report(self) -> None:
        self.tell("report", report=self._runner.report())

    def on_stop(self) -> None:
        self.stop_ordered.set()
        self._runner.stop()
        self._answers.put(None)

    def on_sources_ended(self) -> None:
        self._runner.sources_ended = True
        self._runner.wiring.wake()

    def on_end_link(self, link: int, lossy: bool) -> None:
        receiver = self._runner.wiring.receivers[link]
        receiver.reused &= not lossy
        self._runner.defer(receiver.abandon)

    def on_widen(self, link: int) -> None:
        wiring = self._runner.wiring
        with wiring.lock:
            wiring.senders[link].widen()
            wiring.credit.notify_all()
        wiring.wake()

    def on_set(self, values: dict[str, Any]) -> None:
        self._runner.changes.append(values)
        self._runner.wiring.wake()

    def on_probe(self, port: str) -> None:
        for outlet in self._runner.outlets:
            outlet.probed |= outlet.port.name == port

    def on_answer(self, text: str | None) -> None:
        self._answers.put(text)

    def on_exit(self) -> None:
        self.on_stop()
        self.released.set()
        self._runner.abort()
