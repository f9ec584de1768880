"""Finding blocks by name, and describing them. The imports happen in a process of their own, which this module is.

So a block file that is slow, exits or crashes on import cannot take the checker with it.
"""

import faulthandler
import functools
import importlib
import inspect
import io
import os
import pkgutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgpack

from rigflow.runtime import system
from rigflow.runtime.description import Description, describe, is_block
from rigflow.runtime.errors import BlockError
from rigflow.runtime.graph.problems import suggest
from rigflow.runtime.loading import Reference, explain, load_module
from rigflow.runtime.wire.calls import pack, unpack, unpacker
from rigflow.runtime.wire.codec import plain
from rigflow.runtime.wire.rebuild import rebuild

IMPORT_SECONDS = 60
EVERYTHING = "*"


@dataclass
class Entry:
    """A block, or the reason why `use` gives none."""

    use: str
    reference: Reference | None = None
    description: Description | None = None
    problem: str = ""


def look_up(uses: Iterable[str]) -> list[Entry]:
    """Entries for `field.Name`, `package.module:name`, `/path/file.py:name`, or EVERYTHING in the library."""
    # Block files in different folders may have neighbours of the same name, so each folder has its own process.
    groups: dict[str, list[str]] = {}
    for use in dict.fromkeys(uses):
        groups.setdefault(os.path.dirname(use), []).append(use)
    if len(groups) > 1 and "" in groups:
        library = groups.pop("")
        next(iter(groups.values()))[:0] = library
    return [entry for wanted in groups.values() for entry in _look_up_together(wanted)]


def _look_up_together(wanted: list[str]) -> list[Entry]:
    entries = []
    while wanted:
        process = system.start_python(__name__, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        try:
            output, _ = process.communicate(pack(wanted))
        finally:
            system.kill_group(process.pid)
        for answer in unpacker(io.BytesIO(output)):
            wanted.pop(0)
            entries += [rebuild(Entry, entry) for entry in answer]
        if wanted:
            slow = f", or took over {IMPORT_SECONDS} s" if process.returncode == 1 else ""
            cause = f"while importing it, Python {system.describe_exit(process.returncode)}{slow}"
            entries.append(Entry(wanted.pop(0), problem=cause))
    return entries


def entry_of(use: str, reference: Reference, block: Any) -> Entry:
    try:
        description = describe(block)
    except TypeError as error:
        return Entry(use, problem=f"{reference.name} cannot be used: {error}")
    return Entry(use, reference, description)


def _find(use: str) -> list[Entry]:
    if use == EVERYTHING:
        return [entry for field in sorted(_fields()) for entry in _field_entries(field)]
    module, colon, name = use.rpartition(":")
    if colon and "/" not in name and "\\" not in name:
        return [_own_block(use, module, name)]
    if use.endswith(".py"):
        return [Entry(use, problem=f"name the block too, as in {os.path.basename(use)}:name")]
    entries = _field_entries(use.partition(".")[0])
    if found := [entry for entry in entries if entry.use == use]:
        return found
    if broken := [entry for entry in entries if entry.problem]:
        return [Entry(use, problem=broken[0].problem)]
    known = [entry.use for entry in _find(EVERYTHING)]
    same_name = [other for other in known if other.partition(".")[2].lower() == use.rpartition(".")[2].lower()]
    hint = f"; did you mean {same_name[0]!r}?" if same_name else suggest(use, known, "blocks")
    if "did you mean" not in hint:
        hint = "; `rigflow blocks` lists the library, and your own block is written file.py:name"
    return [Entry(use, problem=f"there is no block {use!r}{hint}")]


def _own_block(use: str, module: str, name: str) -> Entry:
    if module.endswith(".py") and not os.path.isfile(module):
        return Entry(use, problem=f"there is no file {module}")
    try:
        members = vars(load_module(module))
    except BaseException as error:
        return Entry(use, problem=f"cannot import {module}: {explain(error)}")
    if name not in members:
        hint = suggest(name, [key for key, value in members.items() if is_block(value)], "blocks")
        return Entry(use, problem=f"{os.path.basename(module)} has no block {name!r}{hint}")
    return entry_of(use, Reference(module, name), members[name])


@functools.cache
def _fields() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.module for point in entry_points(group="rigflow.blocks")}


@functools.cache
def _field_entries(field: str) -> list[Entry]:
    entries = []
    try:
        for module in _modules(_fields()[field]) if field in _fields() else ():
            for name, value in vars(module).items():
                own = is_block(value) and value.__module__ == module.__name__
                if own and not name.startswith("_") and not inspect.isabstract(value):
                    entries.append(entry_of(f"{field}.{name}", Reference(module.__name__, name), value))
    except Exception as error:
        entries.append(Entry(f"{field}.*", problem=f"cannot import the blocks of {field!r}: {explain(error)}"))
    return entries


def _modules(name: str) -> Iterator[Any]:
    yield (module := importlib.import_module(name))
    for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not inner.name.startswith("_"):
            yield from _modules(f"{name}.{inner.name}")


def _plain_or_text(value: Any) -> Any:
    """Defaults are only shown, so one that is no plain value goes as its text."""
    try:
        return plain(value)
    except BlockError:
        return repr(value)


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_die_with, args=[os.getppid()], daemon=True).start()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a module prints is not part of the answer
    for use in unpack(sys.stdin.buffer.read()):
        faulthandler.dump_traceback_later(IMPORT_SECONDS, exit=True)
        answers.write(msgpack.packb(_find(use), default=_plain_or_text, unicode_errors="surrogateescape"))
        answers.flush()
    os._exit(0)  # a thread that a module started must not keep the process alive


if __name__ == "__main__":
    main()
