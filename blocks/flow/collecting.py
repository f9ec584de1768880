"""Gathering messages into lists."""

from typing import Annotated, Any

from rigflow.runtime import Block, BlockError, Input, Output, Param


class Collect(Block):
    """Gather values into lists. A gap, or the end, sends the list so far."""

    value: Input[Any]
    out: Output[list[Any]]
    size: Annotated[int | None, Param("Values in each list. Without it, all of them", min=1, live=True)] = None
    limit: Annotated[int, Param("Without a size, fail rather than keep more values than this", min=1)] = 1_000_000

    def start(self) -> None:
        self._values: list[Any] = []

    def on_value(self, value: Any) -> None:
        if self.size is None and len(self._values) >= self.limit:
            raise BlockError(f"it has collected its limit of {self.limit} values: give it a size, or raise limit")
        self._values.append(value)
        if self.size is not None and len(self._values) >= self.size:
            self.finish()

    def gap_value(self, reason: str) -> None:
        self.finish()
        self.out.gap(reason)

    def finish(self) -> None:
        if self._values:
            self.out.send(self._values)
        self._values = []
