"""Copying a large array, which is all that sending it costs."""

import functools
import threading
from queue import SimpleQueue
from typing import Any

from rigflow.runtime import system

LARGE_COPY_BYTES = 2 * 2**20
_PIECE_BYTES = 768 * 1024  # memcpy keeps its fastest method for sizes that fit a core's own cache

Pieces = list[tuple[Any, Any]]


def copy_in_pieces(target: Any, source: Any) -> None:
    """From both ends. A second thread takes pieces as far as it gets a core, and otherwise takes none."""
    if source.flags.c_contiguous:
        target, source = target.ravel(), source.ravel()
    step = max(len(source) * _PIECE_BYTES // source.nbytes, 1)
    pieces = [(target[at : at + step], source[at : at + step]) for at in range(0, len(source), step)]
    jobs, working = _helper()
    if source.nbytes >= LARGE_COPY_BYTES:
        jobs.put(pieces)
    _copy(pieces, 0)
    while working.locked():  # for the rest of one piece, which is over sooner than a sleep would be
        system.give_way()


def _copy(pieces: Pieces, end: int) -> None:
    while pieces:
        try:
            target, source = pieces.pop(end)
        except IndexError:  # the other thread took the last
            return
        target[...] = source


@functools.cache
def _helper() -> "tuple[SimpleQueue[Pieces], threading.Lock]":
    jobs: SimpleQueue[Pieces] = SimpleQueue()
    working = threading.Lock()

    def help() -> None:
        while True:
            pieces = jobs.get()
            with working:
                _copy(pieces, -1)

    threading.Thread(target=help, name="copy", daemon=True).start()
    return jobs, working
