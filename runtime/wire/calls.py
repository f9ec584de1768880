"""The control channel's messages. Each calls a method `on_<name>` of whoever listens, with keyword arguments."""

from collections.abc import Iterator
from typing import Any

import msgpack

from rigflow.runtime.wire.codec import plain


def pack(value: Any) -> bytes:
    packed: bytes = msgpack.packb(value, default=plain, unicode_errors="surrogateescape")
    return packed


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, strict_map_key=False, unicode_errors="surrogateescape")


def unpacker(stream: Any) -> Iterator[Any]:
    """The values in an unbuffered stream, each as soon as it is whole."""
    values: Iterator[Any] = msgpack.Unpacker(stream, strict_map_key=False, unicode_errors="surrogateescape")
    return values


def call(method: str, /, **arguments: Any) -> bytes:
    return pack([method, arguments])


def dispatch(frame: bytes, *listeners: object) -> Any:
    """Call the first of `listeners` that has the method."""
    method, arguments = unpack(frame)
    handler = next(getattr(one, f"on_{method}") for one in listeners if hasattr(one, f"on_{method}"))
    return handler(**arguments)
