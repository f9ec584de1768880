"""Turning the plain values of a message back into what the receiver's own annotation asks for.

The types come from the receiver's code alone: nothing in a message names a class or causes an import.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeVar

from rigflow.runtime.shapes import Shape, shape_of

T = TypeVar("T")
Builder = Callable[[Any], Any]

_PLAIN: dict[str, tuple[type, ...]] = {
    "none": (type(None),),
    "bool": (bool,),
    "int": (int, bool),
    "float": (float, int, bool),
    "complex": (complex, float, int),
    "str": (str,),
    "bytes": (bytes,),
    "path": (str,),
}


class WrongType(TypeError):
    def __init__(self, shape: Shape, value: Any) -> None:
        got = f"array[{value.dtype}]" if hasattr(value, "dtype") else f"{type(value).__name__} {value!r:.60}"
        super().__init__(f"expected {shape}, got {got}")


def rebuild(cls: type[T], value: Any) -> T:
    built: T = _builder_of_class(cls)(value)  # type: ignore[arg-type]
    return built


@functools.cache
def _builder_of_class(cls: type) -> Builder:
    return builder(shape_of(cls))


def builder(shape: Shape) -> Builder:
    """A function that gives a plain value the type `shape`, or raises WrongType."""
    match shape.kind:
        case "any" if dataclasses.is_dataclass(shape.python_type):  # one that contains itself
            return functools.partial(rebuild, shape.python_type)  # type: ignore[arg-type]
        case "any":
            return lambda value: value
        case "array":
            return _array(shape)
        case "choice":
            return _choice(shape)
        case "list" | "tuple":
            return _sequence(shape)
        case "dict":
            return _dict(shape)
        case "record":
            return _record(shape)
        case "union":
            return _union(shape)
    return _scalar(shape)


def _scalar(shape: Shape) -> Builder:
    cls, plain = shape.python_type, _PLAIN[shape.kind]

    def build(value: Any) -> Any:
        if type(value) not in plain:
            raise WrongType(shape, value)
        return value if value is None or type(value) is cls else cls(value)

    return build


def _array(shape: Shape) -> Builder:
    cls, name_of = shape.python_type, functools.lru_cache(8)(lambda dtype: dtype.name)

    def build(value: Any) -> Any:
        if type(value) is not cls or (shape.name and name_of(value.dtype) != shape.name):
            raise WrongType(shape, value)
        return value

    return build


def _choice(shape: Shape) -> Builder:
    def build(value: Any) -> Any:
        if not isinstance(value, str | int | float | None) or value not in shape.choices:
            raise WrongType(shape, value)
        return shape.python_type(value) if shape.name else value

    return build


def _sequence(shape: Shape) -> Builder:
    cls, parts = shape.python_type, [builder(item) for item in shape.items]
    make = getattr(cls, "_make", cls if cls in (tuple, set, frozenset) else list)

    def build(value: Any) -> Any:
        if type(value) is not list or (shape.kind == "tuple" and len(value) != len(parts)):
            raise WrongType(shape, value)
        if shape.kind == "list":
            return make(map(parts[0], value))
        return make(part(item) for part, item in zip(parts, value, strict=True))

    return build


def _dict(shape: Shape) -> Builder:
    key, item = map(builder, shape.items)

    def build(value: Any) -> Any:
        if type(value) is not dict:
            raise WrongType(shape, value)
        return {key(k): item(v) for k, v in value.items()}

    return build


def _record(shape: Shape) -> Builder:
    in_init = {field.name for field in dataclasses.fields(shape.python_type) if field.init}
    parts = [(part.name, builder(part.shape)) for part in shape.fields if part.name in in_init]
    later = [(part.name, builder(part.shape)) for part in shape.fields if part.name not in in_init]
    required = {part.name for part in shape.fields if part.required}

    def build(value: Any) -> Any:
        if type(value) is not dict or not required <= value.keys():
            raise WrongType(shape, value)
        record = shape.python_type(**{name: part(value[name]) for name, part in parts if name in value})
        for name, part in later:
            if name in value:
                object.__setattr__(record, name, part(value[name]))
        return record

    return build


def _union(shape: Shape) -> Builder:
    options = [(item, builder(item), {part.name for part in item.fields}) for item in shape.items]

    def build(value: Any) -> Any:
        # An exact match goes first: 1 stays an int in `float | int`, and a dataclass keeps all of its fields.
        keys = value.keys() if type(value) is dict else None
        exact = [build for item, build, names in options if item.python_type is type(value) or names == keys]
        for option in exact + [build for _, build, _ in options]:
            try:
                return option(value)
            except WrongType:
                continue
        raise WrongType(shape, value)

    return build
