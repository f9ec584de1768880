"""PID control."""

import math
from dataclasses import dataclass
from typing import Annotated

from rigflow.blocks.control.limits import Limits
from rigflow.runtime import Block, BlockError, Input, Output, Param, Timed, context, optional


@dataclass(frozen=True)
class Gains:
    """Of the parallel form: kp * error + ki * its integral - kd * the slope of the measurement."""

    kp: float
    ki: float = 0.0
    kd: float = 0.0
    smoothing: float = 0.0
    """The time constant of the low-pass on the slope."""


class Controller:
    """A PID controller for measurements at any times. `gains` may be replaced between steps."""

    def __init__(self, gains: Gains, limits: Limits | None = None) -> None:
        self.gains, self.limits = gains, limits or Limits()
        # This is in units of the output, so that a new ki changes only what is added from then on.
        self._integral = 0.0
        self.interrupt()

    def set_limits(self, limits: Limits) -> None:
        if limits != self.limits:
            self.limits, self._integral = limits, limits.clamp(self._integral)

    def interrupt(self) -> None:
        """Measurements are missing: neither integrate nor differentiate across the hole."""
        self._last: tuple[float, float] | None = None
        self._slope = 0.0

    def step(self, setpoint: float, measured: float, time: float, manual: float | None = None) -> float:
        """The output. A `manual` one is followed, so that the controller later takes over without a bump."""
        gains, clamp, error = self.gains, self.limits.clamp, setpoint - measured
        last_time, last_measured = self._last or (time, measured)
        elapsed = max(0.0, time - last_time)
        if elapsed:
            self._slope += (measured - last_measured - self._slope * elapsed) / (gains.smoothing + elapsed)
        if elapsed or not self._last:
            self._last = time, measured
        direct = gains.kp * error - gains.kd * self._slope
        if manual is not None:
            self._integral = clamp(manual) - direct
            return clamp(manual)
        # Against wind-up, the integral goes no further than brings the output to its limit.
        unlimited = self._integral + gains.ki * error * elapsed
        output = clamp(direct + unlimited)
        self._integral = Limits(*sorted((self._integral, unlimited))).clamp(output - direct)
        return output


class Pid(Block):
    """Control a measured value with a PID controller.

    The time step comes from the messages' times. The derivative is of the measurement, so a step of the setpoint
    gives no kick, and the integral does not wind up at the limits. For a cooler, make all gains negative.
    """

    in_time_order = True

    new_setpoint: Input[float] = optional()
    measured: Input[Timed[float]]
    out: Output[float]
    setpoint: Annotated[float, Param("The value to hold, until a new_setpoint arrives", live=True)] = 0.0
    kp: Annotated[float, Param("Output for each unit of error", live=True)] = 1.0
    ki: Annotated[float, Param("Output for each unit of error and second: kp / Ti", live=True)] = 0.0
    kd: Annotated[float, Param("Output for each unit a second of change: kp * Td", live=True)] = 0.0
    smoothing: Annotated[float, Param("Time constant in seconds of the derivative's filter", min=0, live=True)] = 0.0
    low: Annotated[float | None, Param("The least output", live=True)] = None
    high: Annotated[float | None, Param("The most output", live=True)] = None
    manual: Annotated[float | None, Param("Send this instead. Clear it to take over without a bump", live=True)] = None
    fallback: Annotated[float, "The output while the measurement is NaN or infinite"] = 0.0

    _warned = False

    def start(self) -> None:
        self._controller = Controller(self._gains(), Limits(self.low, self.high))

    def changed(self, parameter: str) -> None:
        self._controller.set_limits(Limits(self.low, self.high))
        self._controller.gains = self._gains()

    def on_new_setpoint(self, setpoint: float) -> None:
        if not math.isfinite(setpoint):
            raise BlockError(f"the new setpoint is {setpoint}, which is not a finite number")
        self.setpoint = setpoint

    def gap_new_setpoint(self, reason: str) -> None:
        """The setpoint from before the gap still holds."""

    def on_measured(self, message: Timed[float]) -> None:
        if math.isfinite(message.value):
            self.out.send(self._controller.step(self.setpoint, message.value, message.time, self.manual))
            return
        if not self._warned:
            self._warned = True
            context.log(f"the measurement is {message.value} at {message.time:g} s: such values give the fallback")
        self._controller.interrupt()
        self.out.send(self._controller.limits.clamp(self.fallback if self.manual is None else self.manual))

    def gap_measured(self, reason: str) -> None:
        self._controller.interrupt()
        self.out.gap(reason)

    def _gains(self) -> Gains:
        return Gains(self.kp, self.ki, self.kd, self.smoothing)
