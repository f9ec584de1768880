"""The exceptions that a block raises or meets."""

from typing import Literal


class BlockError(Exception):
    """A failure that is no bug, such as an unreadable file. It fails the run with its message and no traceback."""


class ParameterError(BlockError):
    """The block cannot work with the settings it was given. The command exits as it does for a bad graph."""


class Ended(Exception):
    """`Input.receive` found that the stream has ended. Left uncaught, it finishes the block normally."""


class Stopped(BaseException):
    """The run was told to stop. Like KeyboardInterrupt, it passes through `except Exception`."""


class CommandFailed(BlockError):
    """A command did not end as done.

    `outcome` is "expired" when it was not carried out and never will be, and "unknown" when it may have been.
    """

    def __init__(self, message: str, outcome: Literal["expired", "unknown"]) -> None:
        super().__init__(message)
        self.outcome = outcome


class Aborted(BaseException):
    """The run is being torn down: leave whatever the block is doing, and close it."""
