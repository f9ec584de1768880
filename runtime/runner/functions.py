"""Drives a function block: it fires when each input has a value, and consumes them."""

import inspect
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rigflow.runtime.errors import BlockError
from rigflow.runtime.runner.inlets import Inlet, just_after, reason_of
from rigflow.runtime.wire.codec import Decoder
from rigflow.runtime.wire.protocol import DATA, LOST, Message

if TYPE_CHECKING:
    from rigflow.runtime.runner.runner import Runner

_NOTHING: Any = inspect.Parameter.empty


class Holder:
    """A held input. A firing at time t gets the latest value up to t, however the messages happened to arrive."""

    def __init__(self, inlet: Inlet, first: Any) -> None:
        self.inlet, self.value = inlet, first
        self.message: Message | None = None
        for receiver in inlet.receivers:
            receiver.reused = True

    def reach(self, time: float) -> bool:
        """Take the values up to `time`, and say whether the one for that time is now known."""
        while message := self.inlet.peek():
            if message.time > time and self.value is not _NOTHING:
                return True
            self._take()
        return self.value is not _NOTHING and self.inlet.bound(just_after(time)) > time

    def skip(self, horizon: Callable[[float], float]) -> None:
        """Pass the values that no firing can need any more, so that a fast setpoint is not held up by slow data."""
        while (message := self.inlet.peek()) and message.time < horizon(just_after(message.time)):
            self._take()

    def restore(self, time: float, body: bytes, attached: list[bytes]) -> None:
        self.message = Message(DATA, 0, time, body, attached, None)
        self.value = self.inlet.build(Decoder().decode(body, attached), time)

    def _take(self) -> None:
        message = self.inlet.take()
        if message.kind == DATA:
            self.message, self.value = message, self.inlet.value(message)


class FunctionDriver:
    def __init__(self, runner: "Runner", function: Callable[..., Any], params: dict[str, Any]) -> None:
        self._runner, self._function, self._params = runner, function, params
        self._send = runner.outlets[0].send if runner.outlets else _refuse
        self._streams = runner.description.streams
        signature = inspect.signature(function).parameters
        self._defaults = [signature[inlet.port.name].default for inlet in runner.inlets]
        wired = [(place, inlet) for place, inlet in enumerate(runner.inlets) if inlet.wired]
        self._consumed = [(place, inlet) for place, inlet in wired if not inlet.port.held]
        self._held = [(place, Holder(inlet, self._defaults[place])) for place, inlet in wired if inlet.port.held]
        self.holders = [holder for _, holder in self._held]
        self.seeded = {inlet for _, inlet in self._consumed if inlet.port.optional and _fed_back(inlet)}
        """The shift registers that have yet to give their first value."""
        for holder in self.holders:
            holder.inlet.on_gap = lambda reason: None  # the value before the gap still holds
        self._paired = [inlet for _, inlet in self._consumed if not _fed_back(inlet)]
        self._in_step = False  # the messages of the last firing all had the same time
        self._gap: str | None = None
        if len(self._paired) > 1:
            for inlet in self._paired:
                inlet.on_gap = self._note_gap
        ends = [end for holder in self.holders for end in holder.inlet.receivers]
        self._wants_freshest = any(end.link.feedback or end.link.latest for end in ends)

    def set(self, values: dict[str, Any]) -> None:
        self._params.update(values)

    def drive(self) -> None:
        if not self._consumed:
            self._runner.start_reader(lambda: self._call(self._defaults))
            while self._runner.reading():
                self._runner.wait((), lambda need: math.inf)
            return
        while (time := self._await_inputs()) is not None:
            self._fire(time)
        self._runner.move_on_to(max(inlet.end_time for _, inlet in self._consumed))

    def _await_inputs(self) -> float | None:
        """The time of the next firing, or None if there will be none."""
        runner = self._runner
        if self._wants_freshest:
            runner.wiring.drain()
        while True:
            time, lacking = -math.inf, []
            for _, inlet in self._consumed:
                if self.seeded and inlet in self.seeded:
                    continue
                if (message := inlet.peek()) is None:
                    lacking.append(inlet)
                elif message.time > time:
                    time = message.time
            if not lacking and len(self._paired) > 1 and not self._realign():
                continue
            if lacking:
                for holder in self.holders:
                    holder.skip(self._horizon)
            else:
                time = runner.now() if time == -math.inf else time
                if self.holders:
                    lacking = [holder.inlet for holder in self.holders if not holder.reach(time)]
                if not lacking:
                    return time
            for inlet in lacking:
                if inlet.ended:
                    return None
            runner.settle()
            runner.wait(lacking, self._horizon)

    def _note_gap(self, reason: str) -> None:
        self._gap = reason
        self._runner.pass_on_gap(reason)

    def _realign(self) -> bool:
        """After a gap, counting no longer says which messages belong together. False if one was dropped for that."""
        times = [message.time for inlet in self._paired if (message := inlet.peek())]
        together = min(times) == max(times)
        if together or self._gap is None:
            self._in_step, self._gap = together, None
            return True
        if not self._in_step:
            raise BlockError(f"its inputs cannot be paired after a gap ({self._gap}): pair them by time with flow.Join")
        inlet = self._paired[times.index(min(times))]
        if inlet.take().kind == DATA:
            inlet.link.disown()
        return False

    def _fire(self, time: float) -> None:
        runner, arguments, lost = self._runner, self._defaults.copy(), None
        for place, inlet in self._consumed:
            if self.seeded and inlet in self.seeded:
                self.seeded.remove(inlet)
                continue
            message = inlet.take()
            runner.cause = message.seq
            if message.kind == LOST:
                lost = reason_of(message)
            else:
                arguments[place] = inlet.value(message)
        for place, holder in self._held:
            arguments[place] = holder.value
        if runner.begin(time, self._consumed[0][1]):
            if lost is None:
                self._call(arguments)
            else:
                runner.mark_outputs(LOST, lost)
        message = arguments = None  # type: ignore[assignment]  # frees their shared memory in time for the next ack
        runner.complete()

    def _call(self, arguments: list[Any]) -> None:
        result = self._function(*arguments, **self._params)
        if result is None:
            return
        if not self._streams:
            self._send(result)
            return
        try:
            for value in result:
                if value is not None:
                    self._send(value)
        finally:
            if inspect.isgenerator(result):
                result.close()

    def _horizon(self, need: float) -> float:
        """The earliest time that the next firing can have."""
        bounds = [inlet.bound(need) for _, inlet in self._consumed if not _fed_back(inlet)]
        return max(bounds, default=math.inf)


def _fed_back(inlet: Inlet) -> bool:
    return all(end.link.feedback for end in inlet.receivers)


def _refuse(value: Any) -> None:
    """A function declared `-> None` has no output to send a result to."""
    raise BlockError(f"it is declared `-> None` but gave a {type(value).__name__}: declare the type of its result")
