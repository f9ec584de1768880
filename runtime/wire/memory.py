"""A block's shared memory, cut into slots that each hold one array."""

import functools
import threading
import weakref
from collections import defaultdict
from typing import Any

from rigflow.runtime import system
from rigflow.runtime.wire.copying import LARGE_COPY_BYTES, copy_in_pieces


class _Tether(weakref.ref[Any]):
    __slots__ = ("kept",)
    __hash__ = object.__hash__
    kept: object


_tethers: set[_Tether] = set()


def keep_alive(kept: object, by: Any) -> None:
    """Hold on to `kept` until the array `by`, and so every view of it, has gone. A cheaper `weakref.finalize`."""
    tether = _Tether(by, _tethers.discard)
    tether.kept = kept
    _tethers.add(tether)


class Slot:
    """A stretch of the pool. It is free again when nothing refers to this object any more."""

    __slots__ = ("_free", "offset")

    def __init__(self, offset: int, free: list[int]) -> None:
        self.offset, self._free = offset, free

    def __del__(self) -> None:
        self._free.append(self.offset)


class Pool:
    """The writing side. Each method gives up, never waits, when there is no room: the array then travels by socket."""

    def __init__(self, handle: system.MemoryHandle) -> None:
        self._handle = handle
        self._memory = system.map_memory(handle, writable=True)
        self._free: defaultdict[int, list[int]] = defaultdict(list)
        self._used = 0
        self._lent: dict[int, Slot] = {}
        self._lock = threading.Lock()

    def lend(self, shape: int | tuple[int, ...], dtype: Any) -> Any:
        """An array that lives in a slot, or None."""
        import numpy

        slot = self._take(_size(shape, dtype))
        if slot is None:
            return None
        array = numpy.ndarray(shape, dtype, self._memory, slot.offset)
        self._lent[id(array)] = slot
        weakref.finalize(array, self._lent.pop, id(array))
        return array

    def store(self, array: Any) -> Slot | None:
        """The slot that holds `array`: the one it was lent in, or a new one with a copy."""
        if slot := self._lent.get(id(array)):
            array.setflags(write=False)
        elif slot := self._take(size := array.nbytes):
            if size < LARGE_COPY_BYTES and array.flags.c_contiguous:
                self._memory[slot.offset : slot.offset + size] = array
            else:
                copy_in_pieces(type(array)(array.shape, array.dtype, self._memory, slot.offset), array)
        return slot

    def _take(self, size: int) -> Slot | None:
        size = _slot_size(size)
        with self._lock:
            free = self._free[size]
            if free:
                return Slot(free.pop(), free)  # the one freed last is the likeliest to be in the cache
            if self._used + size > len(self._memory) or not system.reserve_memory(self._handle, self._used, size):
                return None
            self._used += size
            return Slot(self._used - size, free)


@functools.lru_cache(256)
def _slot_size(size: int) -> int:
    """Four sizes to each doubling: arrays of varying length reuse each other's slots and waste at most a quarter."""
    step = 1 << max(size.bit_length() - 3, 12)
    return max(-(-size // step), 1) * step


@functools.lru_cache(256)
def _size(shape: int | tuple[int, ...], dtype: Any) -> int:
    import numpy

    return int(numpy.prod(shape) * numpy.dtype(dtype).itemsize)
