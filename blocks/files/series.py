"""What the writers share: naming their files, and reporting a failure to write."""

import contextlib
from collections.abc import Iterator
from pathlib import Path, PurePath

from rigflow.drivers.growing_file import WriteError
from rigflow.runtime import BlockError, ParameterError, context


class Series:
    """The paths of a writer's files in the run's folder: `name`, then `name-2` and so on."""

    def __init__(self, name: str) -> None:
        self._name, self.count = PurePath(name), 0
        if self._name.anchor or ".." in self._name.parts or not self._name.name:
            raise ParameterError(f"file is {name!r}: give a name within the run's folder, and choose that with --out")

    def next(self) -> Path:
        self.count += 1
        name = self._name if self.count == 1 else self._name.with_stem(f"{self._name.stem}-{self.count}")
        return context.result_path(str(name))


@contextlib.contextmanager
def writing() -> Iterator[None]:
    """A file that cannot be written is no bug, so it fails the run without a traceback."""
    try:
        yield
    except WriteError as error:
        raise BlockError(str(error)) from None
