"""Importing a block's code, and explaining what went wrong in it."""

import errno
import importlib
import importlib.util
import itertools
import sys
import threading
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from rigflow.runtime.errors import BlockError

_RUNTIME = str(Path(__file__).parent)
_EXTRAS = {"cv2": "vision"}

_loading = threading.RLock()
_files: set[str] = set()
_added: set[str] = set()


@dataclass(frozen=True)
class Reference:
    """Where a block is: `module` is a dotted name, or the absolute path of a Python file."""

    module: str
    name: str

    def load(self) -> Any:
        return getattr(load_module(self.module), self.name)


def load_module(module: str) -> ModuleType:
    if not module.endswith(".py"):
        return importlib.import_module(module)
    with _loading:
        _files.add(module)
        _add_neighbours(Path(module).parent)
        return _load_file(module)


def _add_neighbours(folder: Path) -> None:
    """A block file may import its neighbours. They go last, so that a `signal.py` among them hides nothing."""
    others = {Path(file).parent for file in _files} - {folder}
    for name, loaded in list(sys.modules.items()) if others else ():
        file = vars(loaded).get("__file__") if isinstance(loaded, ModuleType) else None
        if file and file not in _files and Path(file).parent in others and (folder / f"{name}.py").exists():
            raise BlockError(f"one process cannot import both {file} and {folder / name}.py: rename one of them")
    if str(folder) not in sys.path:
        places = [place for place, entry in enumerate(sys.path) if entry in _added]
        sys.path.insert(min(places, default=len(sys.path)), str(folder))
        _added.add(str(folder))


def _load_file(module: str) -> ModuleType:
    path = Path(module)
    found = importlib.util.find_spec(path.stem) if "." not in path.stem and path.stem != "__main__" else None
    if found and found.origin == module:
        return importlib.import_module(path.stem)
    name = f"rigflow_file_{module.encode(errors='replace').hex()}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def explain(error: BaseException) -> str:
    """One line for a failure that is no bug. For a bug, the traceback from the block's own code on."""
    if isinstance(error, BlockError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"the disk is full{f' (writing {error.filename})' if error.filename else ''}"
    if isinstance(error, ModuleNotFoundError) and error.name in _EXTRAS:
        return f"it needs {error.name}, which is not installed. Install it with: {install_command(_EXTRAS[error.name])}"
    report = traceback.TracebackException.from_exception(error)
    own = list(itertools.dropwhile(_is_machinery, report.stack))
    if own or isinstance(error, SyntaxError):
        report.stack[:] = own
    headline = traceback.format_exception_only(error)[-1].strip().partition("\n")[0]
    return f"{headline}\n{''.join(report.format()).rstrip()}"


def _is_machinery(frame: traceback.FrameSummary) -> bool:
    return frame.filename.startswith((_RUNTIME, "<frozen importlib")) or frame.filename == importlib.__file__


def install_command(extra: str) -> str:
    """The command that adds `extra` to this installation, from wherever rigflow itself came."""
    import json
    from importlib.metadata import distribution
    from urllib.parse import urlparse
    from urllib.request import url2pathname

    origin = json.loads(distribution("rigflow").read_text("direct_url.json") or "{}")
    url, pip = origin.get("url"), f"{sys.executable} -m pip install"
    if not url:
        return f'{pip} "rigflow[{extra}]"'
    if "vcs_info" in origin:
        return f'{pip} "rigflow[{extra}] @ {origin["vcs_info"]["vcs"]}+{url}"'
    if not url.startswith("file:"):
        return f'{pip} "rigflow[{extra}] @ {url}"'
    editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
    return f'{pip} {editable}"{url2pathname(urlparse(url).path)}[{extra}]"'
