"""The folder that a run leaves: run.json and the log."""

import contextlib
import itertools
import json
import math
import os
import platform
import threading
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from rigflow.runtime.graph.document import shown
from rigflow.runtime.graph.problems import GraphError, Problem, Where

FORMAT = 1
LOGGED_CHARACTERS = 10_000_000
"""Of what one block prints."""


class RunFolder:
    def __init__(self, graph: str, out: Path | None, resumed: Path | None = None) -> None:
        self.resumed = resumed and resumed.absolute()
        self._started = datetime.now().astimezone()
        self._logged: Counter[str] = Counter()
        self._lock = threading.Lock()
        try:
            self.path = (self._claim(out) if out else self._claim_new(graph)).absolute()
            self._log = (self.path / "run.log").open("ab", buffering=0)
        except OSError as error:
            raise GraphError(Problem(Where(str(out or "runs")), f"cannot write there: {error.strerror}")) from None

    def write(self, status: str, **details: Any) -> None:
        """Replace run.json in one step, so that it is whole whenever the run dies."""
        record = {"format": FORMAT, "status": status, "started": self._started.isoformat(timespec="milliseconds")}
        record |= {"resumed": str(self.resumed)} if self.resumed else {}
        draft = self.path / "run.json.part"
        try:
            text = json.dumps(_finite(record | details), indent=2, default=lambda value: _finite(vars(value)))
            draft.write_text(text + "\n")
            os.replace(draft, self.path / "run.json")
        finally:
            draft.unlink(missing_ok=True)

    def log(self, text: str, block: str = "") -> None:
        """Lines of the run's own, or printed by `block`."""
        with self._lock, contextlib.suppress(OSError, ValueError):  # a full disk is reported by whoever needs it
            if block:
                if self._logged[block] > LOGGED_CHARACTERS:
                    return
                self._logged[block] += len(text)
                if self._logged[block] > LOGGED_CHARACTERS:
                    text += "(the rest of what this block prints is not logged)"
            prefix = f"{datetime.now():%H:%M:%S.%f}"[:-3] + (f" {block}| " if block else " ")
            self._log.write("".join(f"{prefix}{line}\n" for line in text.splitlines()).encode(errors="replace"))

    def close(self) -> None:
        with self._lock:
            self._log.close()

    def _claim(self, path: Path) -> Path:
        path.mkdir(parents=True, exist_ok=True)
        try:
            with (path / "run.json").open("x") as file:
                json.dump({"format": FORMAT, "status": "failed"}, file)
        except FileExistsError:
            cause = "it holds an earlier run, which is never overwritten: choose another --out, or remove it"
            raise GraphError(Problem(Where(shown(path)), cause)) from None
        return path

    def _claim_new(self, graph: str) -> Path:
        name = f"{graph}-{self._started:%Y%m%d-%H%M%S}"
        for number in itertools.count(1):
            with contextlib.suppress(GraphError):
                return self._claim(Path("runs", name if number == 1 else f"{name}-{number}"))
        raise AssertionError


def versions() -> dict[str, str]:
    from importlib.metadata import version

    libraries = {name: version(name) for name in ("rigflow", "numpy", "scipy", "pyzmq", "msgpack")}
    return libraries | {"python": platform.python_version(), "system": f"{platform.system()} {platform.release()}"}


def _finite(value: Any) -> Any:
    """JSON has no infinity and no bytes."""
    if isinstance(value, dict):
        return {str(key): _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, bytes) or (isinstance(value, float) and not math.isfinite(value)) else value
