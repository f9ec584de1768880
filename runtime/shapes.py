"""Types as data, so that a graph can be checked without importing its blocks."""

import collections.abc
import dataclasses
import enum
import inspect
import itertools
import sys
import types
import typing
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Annotated, Any, Literal

from rigflow.runtime.blocks import Param

Kind = Literal[
    "any", "none", "bool", "int", "float", "complex", "str", "bytes", "path",
    "array", "choice", "list", "tuple", "dict", "record", "union",
]  # fmt: skip

_SCALARS: dict[Any, Kind] = {bool: "bool", int: "int", float: "float", complex: "complex", str: "str", bytes: "bytes"}
_NUMPY_SCALARS: dict[str, Kind] = {"b": "bool", "i": "int", "u": "int", "f": "float", "c": "complex"}
_LISTS = (list, set, frozenset, collections.abc.Sequence, collections.abc.Collection)
_WIDENINGS = {("int", "float"), ("int", "complex"), ("float", "complex"), ("path", "str"), ("str", "path")}


@dataclass
class Shape:
    """One type. `items` are the members of a union or tuple, the element of a list, or a dict's key and value."""

    kind: Kind
    name: str = ""
    items: list["Shape"] = field(default_factory=list)
    fields: list["Field"] = field(default_factory=list)
    choices: list[Any] = field(default_factory=list)

    # Known only in the process that saw the annotation. It is no field, so it never travels.
    python_type = None  # type: Any

    def __str__(self) -> str:
        match self.kind:
            case "union":
                return " | ".join(map(str, self.items))
            case "choice":
                return " | ".join(map(repr, self.choices))
            case "list" | "tuple" | "dict":
                return f"{self.kind}[{', '.join(map(str, self.items))}]"
            case "array" if self.name:
                return f"array[{self.name}]"
        return self.name or self.kind

    def allows(self, kind: Kind) -> bool:
        return self.kind in (kind, "any") or (self.kind == "union" and any(item.allows(kind) for item in self.items))

    def may_hold_arrays(self) -> bool:
        parts = [*self.items, *(part.shape for part in self.fields)]
        return self.kind in ("array", "any") or any(part.may_hold_arrays() for part in parts)

    def accepts(self, given: "Shape") -> bool:
        """Whether a port of this type can take what a port of type `given` sends. Dataclasses match by field."""
        if "any" in (self.kind, given.kind):
            return True
        if given.kind == "union":
            return all(map(self.accepts, given.items))
        if self.kind == "union":
            return any(option.accepts(given) for option in self.items)
        match self.kind, given.kind:
            case "choice", "choice":
                return all(choice in self.choices for choice in given.choices)
            case _, "choice":
                return all(self.accepts(shape_of(type(choice))) for choice in given.choices)
            case "array", "array":
                return self.name == given.name or not (self.name and given.name)
            case "list", "list" | "tuple":
                return all(map(self.items[0].accepts, given.items))
            case ("tuple", "tuple") | ("dict", "dict"):
                return len(self.items) == len(given.items) and all(map(Shape.accepts, self.items, given.items))
            case "dict", "record":
                return all(self.items[1].accepts(part.shape) for part in given.fields)
            case "record", "record":
                sent = {part.name: part.shape for part in given.fields}
                return all(
                    part.shape.accepts(sent[part.name]) if part.name in sent else not part.required
                    for part in self.fields
                )
        return self.kind == given.kind or (given.kind, self.kind) in _WIDENINGS


@dataclass
class Field:
    """A field of a dataclass, or a parameter of a block."""

    name: str
    shape: Shape
    required: bool = True
    default: Any = None
    param: Param = field(default_factory=Param)


def field_of(
    name: str, annotation: Any, default: Any = inspect.Parameter.empty, within: tuple[type, ...] = ()
) -> Field:
    param = Param()
    for note in notes_of(annotation):
        if isinstance(note, str | Param):
            param = note if isinstance(note, Param) else Param(note)
    required = default is inspect.Parameter.empty
    return Field(name, shape_of(annotation, within), required, None if required else default, param)


def notes_of(annotation: Any) -> list[Any]:
    """What `Annotated` adds to a type, also where the annotated type is one member of a union."""
    annotation = _unaliased(annotation)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return [*notes_of(arguments[0]), *arguments[1:]]
    return [note for member in arguments for note in notes_of(member)] if is_union(annotation) else []


def bare(annotation: Any) -> Any:
    """The type itself, without notes."""
    annotation = _unaliased(annotation)
    return bare(typing.get_args(annotation)[0]) if typing.get_origin(annotation) is Annotated else annotation


def _unaliased(annotation: Any) -> Any:
    """What a `type` statement or a NewType stands for."""
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if type(origin).__name__ == "TypeAliasType":
        return _unaliased(origin.__value__[arguments] if arguments else origin.__value__)
    return _unaliased(origin.__supertype__) if hasattr(origin, "__supertype__") else annotation


def is_union(annotation: Any) -> bool:
    return typing.get_origin(annotation) in (typing.Union, types.UnionType)


def shape_of(annotation: Any, within: tuple[type, ...] = ()) -> Shape:
    """Describe an annotation, or raise TypeError if no message can have that type."""
    annotation = bare(annotation)
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    shape = _shape_of(annotation, origin, arguments, within)
    shape.python_type = origin
    return shape


def _shape_of(annotation: Any, origin: Any, arguments: tuple[Any, ...], within: tuple[type, ...]) -> Shape:
    def parts(*annotations: Any) -> list[Shape]:
        return [shape_of(part, within) for part in annotations]

    if origin in (Any, object, inspect.Parameter.empty, *within) or isinstance(origin, typing.TypeVar):
        return Shape("any")
    if origin in (None, types.NoneType):
        return Shape("none", "None")
    if is_union(annotation):
        return _union(parts(*arguments))
    if origin is Literal:
        return Shape("choice", choices=list(arguments))
    if origin in _SCALARS:
        return Shape(_SCALARS[origin])
    if origin is tuple and arguments and arguments[-1] is not ...:
        return Shape("tuple", items=parts(*arguments))
    if origin is tuple or origin in _LISTS:
        return Shape("list", items=parts(arguments[0] if arguments else Any))
    if origin in (dict, collections.abc.Mapping) or typing.is_typeddict(origin):
        key, value = parts(*(arguments or (Any, Any)))
        if key.kind in ("list", "tuple", "record"):
            raise TypeError(f"the keys of a dict must be strings or numbers, not {key}")
        return Shape("dict", items=[key, value])
    if isinstance(origin, type) and (shape := _shape_of_class(origin, arguments, (*within, origin))):
        return shape
    name = getattr(origin, "__name__", origin)
    raise TypeError(f"{name} cannot be sent: use numbers, strings, numpy arrays, containers of them, or a dataclass")


def _union(members: list[Shape]) -> Shape:
    for one, other in itertools.combinations(members, 2):
        if _alike(one, other):
            advice = "other values" if one.choices else 'a field such as `kind: Literal["on"] = "on"`'
            raise TypeError(f"{one.name} and {other.name} look the same on a wire: give them {advice}")
    return Shape("union", items=members)


def _alike(one: Shape, other: Shape) -> bool:
    """Whether a message of one class could be taken for one of the other, as a message does not name its class."""
    if one.kind == other.kind == "choice":
        return bool(one.name and other.name) and any(choice in other.choices for choice in one.choices)
    if not one.kind == other.kind == "record":
        return False
    ours, theirs = ({part.name: part.shape for part in shape.fields} for shape in (one, other))
    return ours.keys() == theirs.keys() and all(
        shape.accepts(theirs[name]) or theirs[name].accepts(shape) for name, shape in ours.items()
    )


def _shape_of_class(cls: type, arguments: tuple[Any, ...], within: tuple[type, ...]) -> Shape | None:
    if issubclass(cls, enum.Enum):
        return Shape("choice", cls.__name__, choices=[member.value for member in cls])
    if issubclass(cls, PurePath):
        return Shape("path")
    if dataclasses.is_dataclass(cls):
        hints = typing.get_type_hints(cls, include_extras=True)
        fields = [field_of(f.name, hints[f.name], _default(f), within) for f in dataclasses.fields(cls)]
        return Shape("record", cls.__name__, fields=fields)
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        hints = typing.get_type_hints(cls)
        return Shape("tuple", items=[shape_of(hints.get(name, Any), within) for name in cls._fields])
    numpy = sys.modules.get("numpy")
    if numpy and cls is numpy.ndarray:
        scalar = next(iter(typing.get_args(arguments[1])), None) if len(arguments) == 2 else None
        return Shape("array", numpy.dtype(scalar).name if scalar in numpy.sctypeDict.values() else "")
    if numpy and cls in numpy.sctypeDict.values() and numpy.dtype(cls).kind in _NUMPY_SCALARS:
        return Shape(_NUMPY_SCALARS[numpy.dtype(cls).kind])
    return None


def _default(part: dataclasses.Field[Any]) -> Any:
    if part.default is not dataclasses.MISSING:
        return part.default
    return inspect.Parameter.empty if part.init and part.default_factory is dataclasses.MISSING else None
