"""The annotations that declare a block's ports, and what a block can do with each."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from rigflow.runtime.errors import Ended

T = TypeVar("T")
Reply = TypeVar("Reply")

HELD = object()
OPTIONAL = object()

Held = Annotated[T, HELD]
"""An input of a function block that does not make it fire: each firing reuses the latest value."""


@dataclass(frozen=True, slots=True)
class Timed(Generic[T]):
    """A value with its acquisition time, in seconds on the run's clock.

    An input of type `Timed[float]` shows the time of each message, and an output of that type sets it. On the wire
    both are plain `float`, so either connects to ports that do not care.
    """

    value: T
    time: float


def optional() -> Any:
    """Let an input of a class block stay unwired: `reset: Input[bool] = optional()`."""
    return OPTIONAL


class Input(ABC, Generic[T]):
    """An input of a class block. Its messages go to the method `on_<name>`, unless the block has a `run` method."""

    wired: bool

    @abstractmethod
    def receive(self, timeout: float | None = None) -> T:
        """Wait for this port's next message. Raises `Ended` at the end of the stream, or `TimeoutError`."""

    def __iter__(self) -> Iterator[T]:
        while True:
            try:
                yield self.receive()
            except Ended:
                return


class Output(ABC, Generic[T]):
    """An output of a class block. An unwired one discards what it is sent."""

    wired: bool

    @abstractmethod
    def send(self, value: T) -> None:
        """Send a copy of `value`, waiting while a wire is full."""

    @abstractmethod
    def advance(self, time: float) -> None:
        """Promise that nothing earlier than `time` follows, so that a quiet `Timed` output holds up no join."""

    @abstractmethod
    def gap(self, reason: str) -> None:
        """Tell the blocks downstream that data is missing here."""


class Commands(Generic[T, Reply]):
    """An input for commands. The method `on_<name>` carries one out, and what it returns is the reply."""


class Commander(ABC, Generic[T, Reply]):
    """An output for commands, wired to one `Commands` input. Replies come back along the same wire."""

    @abstractmethod
    def call(self, command: T, *, timeout: float) -> Reply:
        """Have `command` carried out at most once, starting within `timeout` seconds, and return the reply.

        Raises `CommandFailed` if no reply came in that time, and `Stopped` once the run is stopping.
        """
