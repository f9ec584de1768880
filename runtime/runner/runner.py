"""The runner: it owns one block's loop, clock and sockets, in a process or in a thread alike."""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rigflow.runtime import system
from rigflow.runtime.description import Description
from rigflow.runtime.errors import Aborted, ParameterError, Stopped
from rigflow.runtime.runner.commands import CommandOutlet
from rigflow.runtime.runner.control import Control
from rigflow.runtime.runner.inlets import Inlet
from rigflow.runtime.runner.job import Job, LinkReport, Report, State
from rigflow.runtime.runner.outlets import Outlet
from rigflow.runtime.runner.reader import Reader
from rigflow.runtime.runner.results import Results
from rigflow.runtime.runner.safety import Safety
from rigflow.runtime.runner.wiring import Wiring
from rigflow.runtime.system import clock
from rigflow.runtime.wire.memory import Pool
from rigflow.runtime.wire.protocol import GAP, TURN, Sender
from rigflow.runtime.wire.sockets import Network

if TYPE_CHECKING:
    from rigflow.runtime.runner.journal import Journal

Horizon = Callable[[float], float]
"""Gives the earliest time that the block's next message can have, and asks upstream if that is short of a need."""


class Runner:
    description: Description

    def __init__(self, job: Job, network: Network, orphaned: Callable[[], None]) -> None:
        self.job = job
        self.wiring = Wiring(job.name, job.links, network)
        self.control = Control(self, network, orphaned)
        self.safety = Safety(self.fail, lambda cause: self.control.tell("unsafe", cause=cause))
        self.results = Results(job.out, job.access.folder)
        self.pool = Pool(job.memory[job.name]) if job.name in job.memory else None
        self.inlets: list[Inlet] = []
        self.outlets: list[Outlet] = []
        self.journal: Journal | None = None
        self.reader: Reader | None = None
        self.restartable = job.journal is not None

        self.epoch: float | None = None
        self.time: float | None = None
        """The time that the main thread's messages inherit. None means the clock's."""
        self.cause = self.steps = 0
        self.sent_at = 0.0
        self.phase: State = "starting"
        self.stopping = self.sources_ended = False
        self.source_thread: int | None = None
        self.blocked: Sender | None = None
        self.changes: deque[dict[str, Any]] = deque()
        self.set_parameters: Callable[[dict[str, Any]], None] = lambda values: None
        self.interrupt: Callable[[], None] = lambda: None

        self._senders, self._receivers = list(self.wiring.senders.values()), list(self.wiring.receivers.values())
        self._main = threading.get_ident()
        self._procedure = False
        self._deferred: deque[Callable[[], None]] = deque()
        self._stop = threading.Event()
        self._waiting: Sequence[Inlet] | None = None
        self._until: float | None = None

    def open_ports(self, description: Description) -> None:
        self.description = description
        for port in description.inputs:
            self.inlets.append(Inlet(self, port, [end for end in self._receivers if end.link.input == port.name]))
        follows_inputs = description.kind == "function" and bool(self._receivers)
        for port in description.outputs:
            senders = [end for end in self._senders if end.link.output == port.name]
            if port.reply:
                self.outlets.append(CommandOutlet(self, port, senders))
            else:
                self.outlets.append(Outlet(self, port, senders, own_time=port.timed and not follows_inputs))

    def memory_of(self, block: str) -> Any:
        return system.map_memory(self.job.memory[block], writable=False) if block in self.job.memory else None

    def lend(self, shape: int | tuple[int, ...], dtype: Any) -> Any:
        import numpy

        array = self.pool.lend(shape if isinstance(shape, int) else tuple(shape), dtype) if self.pool else None
        return numpy.empty(shape, dtype) if array is None else array

    # Time

    def now(self) -> float:
        return 0.0 if self.epoch is None else clock() - self.epoch

    def on_main_thread(self) -> bool:
        return threading.get_ident() == self._main

    def stamp(self) -> float:
        """The time of a message sent now."""
        return self.time if self.time is not None and threading.get_ident() == self._main else self.now()

    def move_on_to(self, time: float) -> None:
        if time > (-math.inf if self.time is None else self.time):
            self.time = time

    def sleep(self, seconds: float) -> None:
        end = clock() + seconds
        stoppable = self._procedure or self.source_thread == threading.get_ident()
        if self.on_main_thread():
            while clock() < end and not (stoppable and self.stopping):
                self.wait_until(self.now() + end - clock())
        elif stoppable:
            self._stop.wait(seconds)
        else:
            time.sleep(seconds)
        if stoppable and self.stopping:
            raise Stopped

    # Firings

    def begin(self, time: float, inlet: Inlet) -> bool:
        """A handler is about to get a message of `inlet`. False if it must not, because it keeps dying of it."""
        if self._deferred:
            self._run_deferred()
        if self.changes:
            self.apply_changes()
        self.time = time
        self.steps += 1
        return self.journal is None or self.journal.admit(inlet)

    def complete(self) -> None:
        if self.job.replica:
            self.mark_outputs(TURN)
        self.settle()

    def settle(self) -> None:
        """Every message taken so far has been handled."""
        if self.journal:
            self.journal.settle()
            return
        for receiver in self._receivers:
            if receiver.taken > receiver.done:
                receiver.settle(receiver.taken)

    def apply_changes(self) -> None:
        while self.changes:
            try:
                self.set_parameters(self.changes.popleft())
            except ParameterError as refusal:
                self.control.tell("changed", refusal=str(refusal))
            else:
                self.control.tell("changed", refusal=None)

    def mark_outputs(self, kind: int, reason: str = "") -> None:
        for outlet in self.outlets:
            if not outlet.port.reply:
                outlet.mark(kind, reason)

    def pass_on_gap(self, reason: str) -> None:
        if not self._senders:
            self.control.tell("log", text=f"data is missing from its input: {reason}")
        self.mark_outputs(GAP, reason)

    @contextlib.contextmanager
    def flushing(self) -> Iterator[None]:
        """Writing out results may rightly take much longer than handling a message."""
        self.phase = "flushing"
        self.steps += 1
        try:
            yield
        finally:
            self.phase = "busy"

    # Sources

    def start_reader(self, read: Callable[[], None]) -> None:
        self.wiring.inbox.may_spin = False  # it would fight the reader for the GIL
        self.reader = Reader(self, read)

    def reading(self) -> bool:
        return self.reader is not None and self.reader.check()

    def become_procedure(self, *, source: bool) -> None:
        self._procedure = True
        if source:
            self.source_thread = self._main

    # Waiting

    def wait(self, inlets: Sequence[Inlet], horizon: Horizon, until: float | None = None) -> None:
        """Between firings, wait for something to happen. `inlets` are the ports whose messages are wanted."""
        if self.changes:
            self.apply_changes()
            return
        self._serve(inlets, horizon, until)

    def wait_until(self, until: float) -> None:
        """Within a firing or a procedure, wait for something to happen, or for the clock."""
        if self._procedure:
            self.time = None
            self.apply_changes()
        self._serve(() if self._procedure else None, self._present, until)

    def poll(self, inlet: Inlet) -> bool:
        self.wiring.drain()
        return inlet.peek() is not None

    def await_credit(self, sender: Sender) -> None:
        main = self.on_main_thread()
        if sender.link.latest or self.epoch is None:
            if main:
                self.wiring.drain()
            return
        self.blocked = sender
        try:
            while main and sender.backlog:
                self._serve((), self._present, None)
            with self.wiring.credit:
                while sender.backlog:
                    if self.phase in ("failed", "finished") or self.control.released.is_set():
                        raise Aborted
                    self.wiring.credit.wait()
        finally:
            self.blocked = None

    def idle(self) -> None:
        """Serve the sockets for a block that has not begun, or has ended."""
        self._serve((), lambda need: -math.inf, None)

    def _serve(self, inlets: Sequence[Inlet] | None, horizon: Horizon, until: float | None) -> None:
        """Say all that others may be waiting to hear, then take in one frame. With no `inlets` it counts as work."""
        if self._deferred:
            self._run_deferred()
            return
        self._until = until
        if self.reader and self.reader.active and self.reader.give_up_at is not None:
            self._wake_at(self.reader.give_up_at)
        for receiver in self._receivers:
            receiver.flush()
        for sender in self._senders:
            if sender.asked > sender.progress:
                self._promise(sender, horizon)
        timeout = None if self._until is None else self._until - self.now()
        self._waiting = inlets
        frame = self.wiring.inbox.await_frame(timeout)
        self._waiting = None
        if frame:
            self.wiring.accept(frame)

    def _promise(self, sender: Sender, horizon: Horizon) -> None:
        floor = next(outlet.floor for outlet in self.outlets if sender in outlet.senders)
        with self.wiring.lock:  # the reader must not stamp a message between the look at the clock and the promise
            if floor is None:
                floor = horizon(sender.asked)
                if self.reader and self.reader.active:
                    floor = min(floor, self._by_the_clock(sender.asked))
            sender.promise(floor)

    def _present(self, need: float) -> float:
        return self._by_the_clock(need) if self.time is None else self.time

    def _by_the_clock(self, need: float) -> float:
        now = self.now()
        if now < need and not self.blocked:
            self._wake_at(need)
        return now

    def _wake_at(self, time: float) -> None:
        self._until = time if self._until is None else min(self._until, time)

    # From other threads

    def defer(self, action: Callable[[], None]) -> None:
        """Have the main thread run `action` when it next waits or fires."""
        self._deferred.append(action)
        self.wiring.wake()

    def _run_deferred(self) -> None:
        while self._deferred:
            self._deferred.popleft()()

    def fail(self, error: BaseException) -> None:
        def throw() -> None:
            raise error

        self.defer(throw)

    def stop(self) -> None:
        self.stopping = True
        self.safety.go_safe_once()
        self._stop.set()
        self.wiring.wake()

    def abort(self) -> None:
        self.fail(Aborted())
        with self.wiring.credit:
            self.wiring.credit.notify_all()
        self.interrupt()

    def report(self) -> Report:
        state, empty, full = self._awaited()
        sending = {end.link.id: LinkReport(end.count, end.dropped, end.state()) for end in self._senders}
        receiving = {
            end.link.id: LinkReport(end.count, end.dropped, end.state(), len(end.queue), end.closed, end.reused)
            for end in self._receivers
        }
        return Report(state, self.steps, empty, full, sending, receiving)

    def _awaited(self) -> tuple[State, list[int], int | None]:
        inlets, blocked, timed = self._waiting, self.blocked, self._until is not None
        if self.phase not in ("busy", "flushing"):
            return self.phase, [], None
        if self.control.asking:
            return "outside", [], None
        if inlets is None:
            return self.phase, [], None
        if self.journal and not timed:
            blocked = blocked or self.journal.awaited
        if not blocked and (timed or (self.reader and self.reader.active)):
            return "outside", [], None
        empty = [end.link.id for inlet in inlets for end in inlet.receivers if not end.queue and not end.ended]
        return ("credit", empty, blocked.link.id) if blocked else ("input", empty, None)
