"""The ways to write a block: a function, a class, or a device."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def block(function: Function) -> Function:
    """Mark a function as a block, and leave it callable.

    Positional arguments are inputs, keyword-only arguments are parameters, and the result is the output `out`.
    Returning None sends nothing and yielding sends many. An input's default stands in when it is unwired, and is
    the first value of a held input or a feedback wire.
    """
    function.__dict__["__rigflow_block__"] = True
    return function


@dataclass(frozen=True)
class Param:
    """Help and limits for a parameter: `size: Annotated[int, Param("Samples to average", min=1)] = 10`."""

    help: str = ""
    _: KW_ONLY
    min: float | None = None
    max: float | None = None
    above: float | None = None
    exists: bool = False
    """For a path: it must exist before the run starts."""
    live: bool = False
    """For a class block: `rigflow set` may change it while the graph runs."""


class Block:
    """A block with state, several outputs or independent inputs.

    Public annotated attributes are its ports (`Input`, `Output`, `Commands`, `Commander`) and its parameters (all
    others). For an input `x` it has the method `on_x(value)`, and may have `end_x()` and `gap_x(reason)`.
    """

    period: float | None = None
    """Seconds between calls of `tick`. Declare it as a parameter, or set it in `start`."""

    in_time_order: ClassVar[bool] = False
    """Handle the messages of all inputs by acquisition time, then in the order of the ports, not as they arrive."""

    def start(self) -> None:
        """Set up state, open files and import heavy libraries. No source starts until every block has done so."""

    def read(self) -> None:
        """Make the block a source: send until there is no more. It has a thread of its own, so it may block."""

    def run(self) -> None:
        """Make the block a procedure: straight-line code that receives from its ports, in place of `on_` methods."""

    def tick(self) -> None:
        """Called every `period` seconds."""

    def changed(self, parameter: str) -> None:
        """A live parameter has a new value. Called between messages. Raise ParameterError to refuse it."""

    def finish(self) -> None:
        """All inputs have ended: send or write whatever is left."""

    def close(self) -> None:
        """Release what `start` took. Also called when the run fails."""


class Device(Block):
    """A block that talks to hardware."""

    def safe(self) -> None:
        """Stop acting on the world, for good: after this, no handler of the device is called.

        Called first thing at any stop or failure, from another thread if need be. It is called again after any of
        the device's code that ran beside it or later, and always before `close`.
        """

    def emulate(self) -> AbstractContextManager[object]:
        """For `--simulate`: start an emulator and point this block's parameters at it. Entered before `start`."""
        raise NotImplementedError
