"""Steering messages with a condition."""

from typing import Annotated, Any

from rigflow.runtime import Block, Input, Output, Param, optional


class Switch(Block):
    """Send each value to one of two outputs, by the latest condition up to its time.

    With one output wired, it is a gate. A condition with the same time as a value applies to that value.
    """

    in_time_order = True

    condition: Input[bool] = optional()
    value: Input[Any]
    if_true: Output[Any]
    if_false: Output[Any]
    state: Annotated[bool, Param("The condition, until one arrives", live=True)] = False

    def on_condition(self, condition: bool) -> None:
        self.state = condition

    def on_value(self, value: Any) -> None:
        (self.if_true if self.state else self.if_false).send(value)
