"""Slow pulse-width modulation, for relays, heaters and valves."""

import math
from typing import Annotated

from rigflow.runtime import Block, Input, Output, Param, ParameterError, Timed, context


class Modulator:
    """The edges of cycles that begin at `start`. Each cycle keeps the `duty` that it began with.

    A pulse or pause under `shortest` is left out and made up for in later cycles, so the mean stays right.
    """

    def __init__(self, cycle: float, start: float = 0.0, shortest: float = 0.0) -> None:
        self.duty = 0.0
        self._cycle, self._start, self._shortest = cycle, start, shortest
        self._cycles, self._owed = 0, 0.0
        self._off_at: float | None = None

    @property
    def next_time(self) -> float:
        return self._start + self._cycles * self._cycle if self._off_at is None else self._off_at

    def step(self) -> Timed[bool]:
        """The state at `next_time`."""
        time = self.next_time
        if self._off_at is not None:
            self._off_at = None
            return Timed(False, time)
        self._cycles += 1
        duty = min(self.duty, 1.0) if self.duty > 0 else 0.0  # NaN is off
        wanted = duty * self._cycle + (self._owed if 0 < duty < 1 else 0.0)
        width = 0.0 if wanted < self._shortest else self._cycle if wanted > self._cycle - self._shortest else wanted
        self._owed = wanted - width
        if 0 < width < self._cycle:
            self._off_at = min(time + width, self.next_time)
        return Timed(width > 0, time)


class Pwm(Block):
    """Turn a duty from 0 to 1 into on and off, for a relay or a heater.

    Cycles begin at the first duty, and each takes the latest duty up to its start. The state is sent at the start of
    every cycle, changed or not, which renews a device's lease. NaN and a gap mean a duty of 0, and the end means off.
    """

    duty: Input[Timed[float]]
    out: Output[Timed[bool]]
    cycle: Annotated[float, Param("Seconds in each cycle", min=0.001)] = 1.0
    shortest: Annotated[float, Param("The shortest pulse or pause in seconds, to spare a relay", min=0)] = 0.0
    max_age: Annotated[float | None, Param("Seconds after which a duty counts as 0", above=0)] = None
    paced: Annotated[bool, "Switch by the clock. If false, only as the duties' times pass, as in a simulation"] = True

    _modulator: Modulator | None = None

    def start(self) -> None:
        if self.shortest > self.cycle / 2:
            raise ParameterError(f"a cycle of {self.cycle:g} s cannot hold a pulse and a pause of {self.shortest:g} s")

    def run(self) -> None:
        latest = self.duty.receive()
        self._modulator = modulator = Modulator(self.cycle, latest.time, self.shortest)
        modulator.duty = latest.value
        while True:
            self.out.advance(modulator.next_time)
            try:
                new = self.duty.receive(max(0.0, modulator.next_time - context.now()) if self.paced else None)
            except TimeoutError:
                self._step(modulator, latest)
                continue
            while modulator.next_time < new.time:
                self._step(modulator, latest)
            latest, modulator.duty = new, new.value

    def gap_duty(self, reason: str) -> None:
        if self._modulator:
            self._modulator.duty = 0.0
        self.out.gap(reason)

    def finish(self) -> None:
        if self._modulator:
            self.out.send(Timed(False, self._modulator.next_time))

    def _step(self, modulator: Modulator, latest: Timed[float]) -> None:
        if modulator.next_time - latest.time > (self.max_age or math.inf):
            modulator.duty = 0.0
        self.out.send(modulator.step())
