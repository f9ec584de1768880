"""Driving a device from a stream of values."""

from dataclasses import dataclass
from typing import Annotated, Any

from rigflow.runtime import Block, Commander, CommandFailed, Input, Output, Param, Timed, context


@dataclass(frozen=True)
class Failure:
    command: Any
    outcome: str
    """Either "expired" (not carried out) or "unknown" (it may have been)."""
    cause: str


class SendCommand(Block):
    """Send each value to a device as a command, and pass on the reply.

    A command that fails is never sent again. It goes to `failed` if that is wired, and otherwise fails the run.
    """

    value: Input[Timed[Any]]
    command: Commander[Any, Any]
    reply: Output[Any]
    failed: Output[Failure]
    timeout: Annotated[float, Param("Seconds to wait for each reply", above=0, live=True)] = 1.0
    max_age: Annotated[
        float | None, Param("A value expires unsent if its time is more than this many seconds ago", above=0, live=True)
    ] = None

    def on_value(self, message: Timed[Any]) -> None:
        try:
            if self.max_age is not None and (age := context.now() - message.time) > self.max_age:
                raise CommandFailed(f"the value is {age:.3f} s old, and max_age is {self.max_age:g} s", "expired")
            self.reply.send(self.command.call(message.value, timeout=self.timeout))
        except CommandFailed as failure:
            if not self.failed.wired:
                raise
            self.failed.send(Failure(message.value, failure.outcome, str(failure)))
