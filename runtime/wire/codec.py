"""Values to bytes and back: msgpack, with extensions for numpy arrays and complex numbers.

A small array travels inside the msgpack body. A large one goes to shared memory or, failing that, beside the body.
numpy is imported only once an array is met, so a block that handles none starts faster and stays smaller.
"""

import ast
import dataclasses
import enum
import functools
import struct
import sys
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import msgpack

from rigflow.runtime.errors import BlockError
from rigflow.runtime.wire.memory import Pool, Slot, keep_alive

MAX_MESSAGE_BYTES = 2**31
LARGE_ARRAY_BYTES = 4096

_INLINE, _SHARED, _ATTACHED, _COMPLEX = range(1, 5)
_PLACE = struct.Struct("<Q")
_PAIR = struct.Struct("<dd")
_ALIGNMENT = 16


class Payload:
    """An encoded value: the body, the arrays attached to it, the slots that it points to, and the size of them all."""

    __slots__ = ("attached", "body", "size", "slots")

    def __init__(self, body: bytes = b"") -> None:
        self.body = body
        self.attached: tuple[Any, ...] = ()
        self.slots: tuple[Slot, ...] = ()
        self.size = len(body)


def plain(value: Any) -> Any:
    """One step from a value that msgpack and JSON do not know towards one that they do."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {name: getattr(value, name) for name in _field_names(type(value))}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence | set | frozenset):
        return list(value)
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic) and value.dtype.kind in "biufc":
        return value.item()
    what = "an integer beyond 64 bits" if isinstance(value, int) else f"a value of type {type(value).__name__}"
    raise BlockError(f"cannot send {what}: use numbers, strings, numpy arrays, containers of them, or a dataclass")


@functools.cache
def _field_names(cls: type) -> list[str]:
    return [field.name for field in dataclasses.fields(cls)]


class Encoder:
    """Encodes values. Every array is copied (or was lent), so the caller may overwrite it at once."""

    def __init__(self, pool: Pool | None = None) -> None:
        self._pool = pool
        self._pack = msgpack.Packer(default=self._extend, unicode_errors="surrogateescape").pack
        self._payload = Payload()

    def encode(self, value: Any) -> Payload:
        payload = self._payload
        try:
            payload.body = self._pack(value)
        except ValueError as error:
            raise BlockError(f"cannot send this value: {error}") from None
        finally:
            self._payload = Payload()
        payload.size += len(payload.body)
        if payload.size > MAX_MESSAGE_BYTES:
            raise _too_large(payload.size)
        return payload

    def _extend(self, value: Any) -> Any:
        numpy = sys.modules.get("numpy")
        if numpy and isinstance(value, numpy.ndarray):
            if type(value) is not numpy.ndarray:
                if hasattr(value, "mask"):
                    raise BlockError("cannot send a masked array: fill it, or send the data and the mask")
                value = numpy.asarray(value)
            header = _header(value.dtype, value.shape)
            if value.nbytes < LARGE_ARRAY_BYTES:
                return _extension(_INLINE, header + value.tobytes())
            return self._large_array(value, header)
        if isinstance(value, complex) or (numpy and isinstance(value, numpy.complexfloating)):
            return _extension(_COMPLEX, _PAIR.pack(value.real, value.imag))
        return plain(value)

    def _large_array(self, array: Any, header: bytes) -> Any:
        payload = self._payload
        payload.size += array.nbytes
        if payload.size > MAX_MESSAGE_BYTES:
            raise _too_large(payload.size)
        if self._pool and (slot := self._pool.store(array)):
            payload.slots += (slot,)
            return _extension(_SHARED, header + _PLACE.pack(slot.offset))
        payload.attached += (array.tobytes(),)
        return _extension(_ATTACHED, header + _PLACE.pack(len(payload.attached) - 1))


def _extension(code: int, data: bytes) -> Any:
    return tuple.__new__(msgpack.ExtType, (code, data))  # skips ExtType's checks, which are in Python


def _too_large(size: int) -> BlockError:
    return BlockError(f"a message of {size / 2**30:.2f} GiB is past the limit of 2 GiB: send it in parts")


class Decoder:
    """Decodes bodies to plain values and read-only arrays. `memory` is the sender's shared memory."""

    def __init__(self, memory: Any = None) -> None:
        self._memory = memory
        self._attached: Sequence[Any] = ()
        self._loan: object = None

    def decode(self, body: bytes, attached: Sequence[Any] = (), loan: object = None) -> Any:
        """`loan` is kept alive for as long as any array in shared memory, or any view of one, is."""
        self._attached, self._loan = attached, loan
        try:
            return msgpack.unpackb(body, ext_hook=self._extend, strict_map_key=False, unicode_errors="surrogateescape")
        finally:
            self._attached, self._loan = (), None

    def _extend(self, code: int, data: bytes) -> Any:
        if code == _COMPLEX:
            return complex(*_PAIR.unpack(data))
        start = data[0] * _ALIGNMENT
        view = _viewer(data[:start])
        if code == _INLINE:
            return view(data, start)
        (place,) = _PLACE.unpack_from(data, start)
        if code == _ATTACHED:
            return view(memoryview(self._attached[place]).toreadonly())
        array = view(self._memory, place)
        keep_alive(self._loan, by=array)
        return array


@functools.lru_cache(1024)
def _header(dtype: Any, shape: tuple[int, ...]) -> bytes:
    """One byte of length, then [dtype as in a .npy file, shape], padded so that the data after it is aligned."""
    from numpy.lib.format import dtype_to_descr

    if dtype.hasobject:
        raise BlockError("cannot send an array of Python objects: send a list, or an array of numbers")
    text: bytes = msgpack.packb([repr(dtype_to_descr(dtype)), shape])
    length = len(text) // _ALIGNMENT + 1
    return (bytes([length]) + text).ljust(length * _ALIGNMENT, b"\0")


@functools.lru_cache(1024)
def _viewer(header: bytes) -> Any:
    """A function from a buffer and an offset to the array that `header` describes."""
    import numpy
    from numpy.lib.format import descr_to_dtype

    unpacker = msgpack.Unpacker(use_list=False)
    unpacker.feed(header[1:])
    description, shape = unpacker.unpack()
    dtype = descr_to_dtype(ast.literal_eval(description))
    if dtype.hasobject:
        raise ValueError("an array of Python objects is no valid message")
    return functools.partial(numpy.ndarray, shape, dtype)
