"""Drives a class block: its handlers, timer and reader, or its procedure."""

import contextlib
import copy
import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rigflow.runtime.blocks import Block
from rigflow.runtime.errors import BlockError, Ended, ParameterError, Stopped
from rigflow.runtime.runner.commands import carry_out
from rigflow.runtime.runner.inlets import Inlet, first_by_time, first_to_arrive, reason_of
from rigflow.runtime.runner.safety import Safety
from rigflow.runtime.wire.protocol import LOST

if TYPE_CHECKING:
    from rigflow.runtime.runner.runner import Runner


def instantiate(cls: type[Block], runner: "Runner", params: dict[str, Any]) -> Block:
    block = cls()
    for param in runner.description.params:
        setattr(block, param.name, params[param.name] if param.name in params else copy.deepcopy(param.default))
    for inlet in runner.inlets:
        setattr(block, inlet.port.name, inlet)
        if hook := getattr(block, f"gap_{inlet.port.name}", None):
            inlet.on_gap = functools.partial(_unless_safe, runner.safety, hook)
    for outlet in runner.outlets:
        setattr(block, outlet.port.name, outlet)
    return block


def _unless_safe(safety: Safety, hook: Callable[..., None], *arguments: Any) -> None:
    if not safety.latched:
        hook(*arguments)
        safety.reaffirm()


class ClassDriver:
    def __init__(self, runner: "Runner", block: Block) -> None:
        self._runner, self._block = runner, block
        self._hooks = runner.description.hooks
        self._open = [inlet for inlet in runner.inlets if inlet.wired]
        self._handlers: dict[Inlet, Any] = {one: getattr(block, f"on_{one.port.name}", None) for one in self._open}
        self._choose = first_by_time if block.in_time_order else first_to_arrive
        self._outside = [end for inlet in self._open for end in inlet.receivers if not end.link.looped]
        self._self_paced = "read" in self._hooks or len(self._outside) < len(runner.wiring.receivers) or not self._open
        self._due: float | None = None

    def set(self, values: dict[str, Any]) -> None:
        """If the block refuses the values, it gets the old ones back."""
        if self._runner.safety.latched:
            raise ParameterError("the device has been made safe")
        old = {name: getattr(self._block, name) for name in values}
        try:
            self._assign(values)
        except ParameterError:
            self._assign(old)
            raise
        finally:
            self._runner.safety.reaffirm()

    def _assign(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            setattr(self._block, name, value)
        for name in values:
            self._block.changed(name)
        if "period" in values and self._due is not None:
            self._due = min(self._due, self._runner.now() + self._period())

    def drive(self) -> None:
        runner = self._runner
        with contextlib.suppress(Ended, Stopped):
            if "run" not in self._hooks:
                self._serve()
            else:
                runner.become_procedure(source=not self._open)
                self._block.run()
        runner.source_thread = None
        runner.safety.reaffirm()
        with runner.flushing():
            self._block.finish()

    def _serve(self) -> None:
        runner = self._runner
        if "read" in self._hooks:
            runner.start_reader(self._block.read)
        optional = any(param.name == "period" for param in runner.description.params)
        if "tick" in self._hooks and not (optional and self._block.period is None):
            self._period()
            self._due = runner.now()
        while True:
            if self._due is not None:
                self._tick_if_due(self._due)
            if inlet := self._choose(self._open):
                self._handle(inlet)
                continue
            for inlet in self._open:
                if inlet.ended:
                    self._end(inlet)
                    break
            else:
                if not (runner.reading() or self._open or self._ticks_on()):
                    return
                runner.settle()
                runner.wait(self._open, self._horizon, self._due)

    def _handle(self, inlet: Inlet) -> None:
        runner, message, handler = self._runner, inlet.take(), self._handlers[inlet]
        runner.cause = message.seq
        if runner.begin(message.time, inlet):
            if message.kind == LOST and runner.job.replica:
                runner.mark_outputs(LOST, reason_of(message))
            elif message.kind == LOST:
                inlet.on_gap(reason_of(message))
            elif inlet.port.reply:
                carry_out(runner, inlet, message, handler)
            elif runner.safety.latched:
                inlet.link.disown()
            else:
                handler(inlet.value(message))
                runner.safety.reaffirm()
        del message
        runner.complete()

    def _end(self, inlet: Inlet) -> None:
        self._open.remove(inlet)
        self._runner.move_on_to(inlet.end_time)
        if hook := getattr(self._block, f"end_{inlet.port.name}", None):
            with self._runner.flushing():
                _unless_safe(self._runner.safety, hook)

    def _ticks_on(self) -> bool:
        """Whether the timer keeps the block alive, or its loop turning. One fed from outside ends with its inputs."""
        runner = self._runner
        over = runner.stopping or (runner.sources_ended and all(end.ended for end in self._outside))
        if runner.safety.latched or (over and self._self_paced):
            self._due = None
        return self._due is not None and self._self_paced

    def _tick_if_due(self, due: float) -> None:
        runner = self._runner
        self._ticks_on()
        if self._due is None or runner.now() < due:
            return
        runner.apply_changes()
        runner.time = due
        runner.steps += 1
        _unless_safe(runner.safety, self._block.tick)
        period = self._period()
        self._due = due + period * max(1, math.ceil((runner.now() - due) / period))  # missed ticks are skipped
        runner.wiring.drain()  # however short the period, the inputs get their turn

    def _period(self) -> float:
        period = self._block.period
        if period is None or not period > 0:
            raise BlockError(f"it has `tick`, so its `period` must be above 0 s, not {period}")
        return period

    def _horizon(self, need: float) -> float:
        return min([math.inf if self._due is None else self._due, *(inlet.bound(need) for inlet in self._open)])
