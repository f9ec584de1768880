"""Names for a block's result files."""

import hashlib
import itertools
import os
from pathlib import Path


class Results:
    def __init__(self, out: str, private: str) -> None:
        self._out, self._private = Path(out), Path(private)
        self._paths: dict[Path, Path] = {}

    def path(self, name: str | Path) -> Path:
        """`name` in the run's folder or, if a file or another block has that name, `name-2` and so on."""
        wanted = self._out / name
        if wanted not in self._paths:
            wanted.parent.mkdir(parents=True, exist_ok=True)
            numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
            self._paths[wanted] = next(filter(self._claim, itertools.chain([wanted], numbered)))
        return self._paths[wanted]

    def _claim(self, path: Path) -> bool:
        if os.path.lexists(path):
            return False
        try:
            (self._private / hashlib.sha256(os.fsencode(path).lower()).hexdigest()).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True
