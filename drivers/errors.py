"""The exceptions that drivers raise."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class ReadError(Exception):
    """A file cannot be used. The message names the file, the line if there is one, and the cause."""


class PlaybackError(Exception):
    """This machine cannot play sound."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's refusal to read `path` into a ReadError."""
    try:
        yield
    except OSError as error:
        raise ReadError(f"cannot read {path}: {error.strerror}") from None
