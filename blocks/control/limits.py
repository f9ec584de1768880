"""Checking values against limits."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from rigflow.runtime import Block, BlockError, Input, Output, Param, ParameterError, Timed, context


@dataclass(frozen=True)
class Limits:
    """A range that includes its ends. An end that is None is open."""

    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        if self.low is not None and self.high is not None and not self.low <= self.high:
            raise ParameterError(f"low is {self.low:g}, which is above high, {self.high:g}: swap or change them")

    def clamp(self, value: float) -> float:
        value = value if self.low is None else max(value, self.low)
        return value if self.high is None else min(value, self.high)

    def fault(self, value: float) -> str | None:
        """What is wrong with `value`, if anything."""
        if not math.isfinite(value):
            return f"{value} is not a finite number"
        limit = self.clamp(value)
        return None if limit == value else f"{value:.12g} is {'below' if value < limit else 'above'} {limit:.12g}"


class LimitCheck(Block):
    """Check that each value is within limits, and perhaps fail the run if not.

    A value on a limit passes. NaN and infinity never do, and a gap or a stream with no values counts as a failure.
    """

    value: Input[Timed[float]]
    passed: Output[bool]
    low: Annotated[float | None, Param("The least that passes", live=True)] = None
    high: Annotated[float | None, Param("The most that passes", live=True)] = None
    fail_run: Annotated[Literal["never", "at-once", "at-end"], "When a failed check fails the run"] = "never"
    settle: Annotated[float, Param("Seconds from the start of the run in which nothing is checked", min=0)] = 0.0

    _checks = _failures = 0
    _first = ""

    def start(self) -> None:
        if self.low is None and self.high is None:
            raise ParameterError("there is no limit to check: set low, high or both")
        self._limits = Limits(self.low, self.high)

    def changed(self, parameter: str) -> None:
        self.start()

    def on_value(self, message: Timed[float]) -> None:
        if not self.settle or message.time >= self.settle:
            fault = self._limits.fault(message.value)
            self._judge(fault and f"at {message.time:g} s, {fault}")

    def gap_value(self, reason: str) -> None:
        self.passed.gap(reason)
        self._judge(f"data is missing: {reason}")

    def finish(self) -> None:
        if not self._checks:
            self._judge("no value came to be checked")
        if not self._failures:
            context.log(f"all checks passed: {self._checks}")
            return
        verdict = f"{self._failures} of {self._checks} checks failed; the first: {self._first}"
        if self.fail_run == "at-end":
            raise BlockError(verdict)
        context.log(verdict)

    def _judge(self, fault: str | None) -> None:
        self._checks += 1
        self.passed.send(fault is None)
        if fault:
            self._failures += 1
            self._first = self._first or fault
            if self.fail_run == "at-once":
                raise BlockError(f"the limit check failed: {fault}")
