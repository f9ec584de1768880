"""What a block declares, read from its annotations."""

import collections.abc
import functools
import inspect
import operator
import typing
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from rigflow.runtime.blocks import Block, Device
from rigflow.runtime.ports import HELD, OPTIONAL, Commander, Commands, Input, Output, Timed
from rigflow.runtime.shapes import Field, Shape, bare, field_of, is_union, notes_of, shape_of

_MISSING = inspect.Parameter.empty
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
_STREAMS = (collections.abc.Iterator, collections.abc.Iterable, collections.abc.Generator)


@dataclass
class Port:
    name: str
    shape: Shape
    optional: bool = False
    held: bool = False
    timed: bool = False
    reply: Shape | None = None
    """The type of the reply, if this port carries commands."""

    def __str__(self) -> str:
        return f"command {self.shape} -> {self.reply}" if self.reply else str(self.shape)


@dataclass
class Description:
    kind: Literal["function", "class", "procedure", "device"]
    doc: str
    inputs: list[Port] = field(default_factory=list)
    outputs: list[Port] = field(default_factory=list)
    params: list[Field] = field(default_factory=list)
    streams: bool = False
    """A function that yields."""
    hooks: list[str] = field(default_factory=list)
    """The methods of `Block` and `Device` that a class overrides."""

    def is_source(self, wired: bool) -> bool:
        """Whether it sends of its own accord, timers apart. `wired` says whether any of its inputs is."""
        return "read" in self.hooks or (not wired and (self.kind == "function" or "run" in self.hooks))

    def is_live(self, param: Field, wired: bool) -> bool:
        """A function gets its parameters anew at each firing, but a source function fires only once."""
        return wired if self.kind == "function" else param.param.live


def is_block(thing: Any) -> bool:
    if isinstance(thing, type):
        return issubclass(thing, Block) and thing not in (Block, Device)
    return getattr(thing, "__rigflow_block__", False) is True


def describe(block: Any) -> Description:
    """Raises TypeError, saying what to change, if the block is wrongly declared."""
    if not is_block(block):
        raise TypeError("it is not a block: put @block above a function, or derive a class from Block")
    try:
        hints = typing.get_type_hints(block, include_extras=True)
    except NameError as error:
        raise TypeError(f"in its annotations, {error}: import that at the top of the file") from None
    return _describe_class(block, hints) if isinstance(block, type) else _describe_function(block, hints)


def _describe_function(function: Any, hints: dict[str, Any]) -> Description:
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("a block is synchronous: remove `async`")
    description = Description("function", inspect.getdoc(function) or "")
    for name, argument in inspect.signature(function).parameters.items():
        hint = hints.get(name, Any)
        if argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
            raise TypeError(f"every input and parameter needs a name of its own: replace {argument}")
        if argument.kind == argument.KEYWORD_ONLY:
            description.params.append(_naming(name, field_of, name, hint, argument.default))
        else:
            held = any(note is HELD for note in notes_of(hint))
            description.inputs.append(_port(name, hint, optional=argument.default is not _MISSING, held=held))
    result = _without_none(bare(hints.get("return", Any)))
    description.streams = inspect.isgeneratorfunction(inspect.unwrap(function))
    if _origin(result) in _STREAMS:
        description.streams = True
        result = _without_none(bare(next(iter(typing.get_args(result)), Any)))
    if result not in (None, type(None)):
        description.outputs.append(_port("out", result))
    return description


def _describe_class(cls: type[Block], hints: dict[str, Any]) -> Description:
    base = Device if issubclass(cls, Device) else Block
    names = [name for name, value in inspect.getmembers(base, inspect.isfunction) if not name.startswith("_")]
    hooks = [name for name in names if getattr(cls, name) is not getattr(base, name)]
    kind: Any = "device" if base is Device else "procedure" if "run" in hooks else "class"
    description = Description(kind, inspect.cleandoc(cls.__doc__ or ""), hooks=hooks)
    declared = {name for owner in cls.__mro__ if owner is not Block for name in inspect.get_annotations(owner)}
    for name, hint in hints.items():
        if name not in declared or name.startswith("_") or ClassVar in (hint, typing.get_origin(hint)):
            continue
        if name in names:
            raise TypeError(f"{name!r} is the name of a hook: call the port or parameter something else")
        _add_attribute(description, cls, name, hint)
    for name in [*hooks, *(f"on_{port.name}" for port in description.inputs)]:
        method = getattr(cls, name, None)
        if inspect.isgeneratorfunction(method) or inspect.iscoroutinefunction(method):
            raise TypeError(f"`{name}` would never run, as it yields or is async: send with self.<output>.send(value)")
    if any(one.default is _MISSING and one.kind in _NAMED for one in inspect.signature(cls).parameters.values()):
        raise TypeError("rigflow makes the block and sets its attributes: remove @dataclass or `__init__`")
    if "run" in hooks and {"read", "tick"} & set(hooks):
        raise TypeError("a procedure (`run`) cannot also have `read` or `tick`: use context.sleep in `run`")
    if not description.inputs and not {"read", "run", "tick"} & set(hooks):
        raise TypeError("it would never do anything: give it an Input, or a `read`, `run` or `tick` method")
    return description


def _add_attribute(description: Description, cls: type, name: str, hint: Any) -> None:
    origin, (value, reply, *_) = _origin(hint), (*typing.get_args(bare(hint)), Any, Any)
    default = getattr(cls, name, _MISSING)
    if origin not in (Input, Output, Commands, Commander):
        if name == "period" and default is None:  # inherited from Block, where it means "no timer"
            default = None if shape_of(hint).allows("none") else _MISSING
        description.params.append(_naming(name, field_of, name, hint, default))
        return
    port = _port(name, value, optional=default is OPTIONAL)
    if origin in (Commands, Commander):
        port.reply = _naming(name, shape_of, reply)
    if origin in (Output, Commander):
        description.outputs.append(port)
        return
    if origin is Commands and "run" in description.hooks:
        raise TypeError(f"a procedure cannot take commands: make {name!r} an Input")
    if "run" not in description.hooks and not callable(getattr(cls, f"on_{name}", None)):
        raise TypeError(f"the input {name!r} needs a method on_{name}(self, value)")
    description.inputs.append(port)


def _port(name: str, hint: Any, *, optional: bool = False, held: bool = False) -> Port:
    timed = _origin(_without_none(bare(hint))) is Timed
    if timed:
        hint = next(iter(typing.get_args(_without_none(bare(hint)))), Any)
    return Port(name, _naming(name, shape_of, hint), optional, held, timed)


def _origin(hint: Any) -> Any:
    return typing.get_origin(bare(hint)) or bare(hint)


def _naming(name: str, function: Any, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (TypeError, NameError) as error:
        raise TypeError(f"the type of {name!r}: {error}") from None


def _without_none(hint: Any) -> Any:
    if not is_union(hint):
        return hint
    return functools.reduce(operator.or_, (member for member in typing.get_args(hint) if member is not type(None)))
