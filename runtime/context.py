"""What the run offers to the block that is running, be it a function or a class."""

from collections.abc import Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from rigflow.runtime.runner.runner import Runner

current: ContextVar["Runner"] = ContextVar("runner")
sole: "Runner | None" = None
"""In a block's own process, its runner, which threads that the block starts can then reach too."""


def _runner() -> "Runner":
    if runner := current.get(sole):
        return runner
    raise RuntimeError(
        "rigflow.runtime.context works only inside a running block. "
        "With --in-process, a block's own thread must run in contextvars.copy_context()"
    )


def now() -> float:
    """Seconds on the run's clock, which starts when the sources do."""
    return _runner().now()


def sleep(seconds: float) -> None:
    """Wait on the run's clock. In a source or a procedure, raises `Stopped` as soon as the run is stopping."""
    _runner().sleep(seconds)


def stopping() -> bool:
    """Whether the run has been told to stop."""
    return _runner().stopping


def end_run() -> None:
    """Stop the sources and let the graph drain. The run counts as done."""
    _runner().control.tell("end_run")


def log(message: str) -> None:
    """Show a line to the user and keep it in the run's log."""
    _runner().control.tell("log", text=message)


def has_terminal() -> bool:
    """Whether a person can answer `ask`."""
    return _runner().job.terminal


def ask(prompt: str) -> str | None:
    """Show `prompt` at the terminal and return the line typed. None means that no answer will come any more."""
    return _runner().control.ask(prompt)


def settings() -> Mapping[str, Any]:
    """The graph's parameters, as this run has them."""
    return _runner().job.settings


def result_path(name: str | Path) -> Path:
    """Where to write the result file `name`: in the run's folder, and never over a file that is already there."""
    return _runner().results.path(name)


def resumed_from() -> Path | None:
    """Under `--resume`, the folder of the earlier run. Read from it, and never write to it."""
    folder = _runner().job.resumed
    return Path(folder) if folder else None


def lend(shape: int | tuple[int, ...], dtype: "DTypeLike" = float) -> "NDArray[Any]":
    """An uninitialised array to fill in place and send with no copy. Sending it makes it read-only."""
    array: NDArray[Any] = _runner().lend(shape, dtype)
    return array


def lease(seconds: float | None) -> None:
    """For a device: go safe and fail the run unless this is called again within `seconds`. None ends the lease."""
    _runner().safety.lease(seconds)
