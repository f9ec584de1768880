"""A file that is written piece by piece, and is whole after each."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path


class WriteError(Exception):
    """Something cannot be written. The message names the file and the cause."""


class GrowingFile:
    """A new file. Nothing is buffered, so a killed process loses nothing, and a piece that fails is taken back."""

    def __init__(self, path: Path) -> None:
        self.path, self.size = path, 0
        with self._explained():
            self._file = path.open("xb", buffering=0)

    def append(self, data: bytes) -> None:
        with self._explained():
            try:
                self._write(self.size, data)
            except OSError:
                with contextlib.suppress(OSError):
                    self._file.truncate(self.size)
                raise
        self.size += len(data)

    def overwrite(self, offset: int, data: bytes) -> None:
        with self._explained():
            self._write(offset, data)

    def close(self) -> None:
        if not self._file.closed:
            with self._explained(), self._file:
                os.fsync(self._file.fileno())  # a network drive may not report a full disk until now

    def _write(self, offset: int, data: bytes) -> None:
        self._file.seek(offset)
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = "the disk is full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else error.strerror
            kept = f". Its first {self.size:,} bytes are kept, and can be read" if self.size else ""
            raise WriteError(f"cannot write {self.path}: {cause}{kept}") from None
