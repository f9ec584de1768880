"""Giving written values the types that parameters ask for."""

import contextlib
import os
import re
from typing import Any, TypeVar

from rigflow.runtime.graph.document import Node, parse
from rigflow.runtime.graph.problems import Problem, Problems, suggest
from rigflow.runtime.shapes import Field, Shape, shape_of

T = TypeVar("T")

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_NUMBER = re.compile(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?")
_WANTED = {"bool": "true or false", "int": "a whole number", "float": "a number", "str": "text", "path": "a path"}


def guess(node: Node) -> Any:
    """The value as YAML would have it, for when nothing gives it a type."""
    text = node.value
    if isinstance(text, dict):
        return {key: guess(item) for key, item in text.items()}
    if isinstance(text, list):
        return [guess(item) for item in text]
    if text is None or node.quoted:
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for number in (_whole, float) if _NUMBER.fullmatch(text) else ():
        with contextlib.suppress(ValueError):
            return number(text)
    return text


def convert(node: Node, field: Field) -> Any:
    """The plain value for `field`, within its limits. Paths come out absolute."""
    value = _convert(node, field.shape)
    limits = field.param
    for one in value if isinstance(value, list) else [value]:
        if isinstance(one, int | float):
            if limits.min is not None and not one >= limits.min:
                raise Problem(node.where, f"must be at least {limits.min:g}, not {one}")
            if limits.above is not None and not one > limits.above:
                raise Problem(node.where, f"must be above {limits.above:g}, not {one}")
            if limits.max is not None and not one <= limits.max:
                raise Problem(node.where, f"must be at most {limits.max:g}, not {one}")
        if limits.exists and isinstance(one, str) and not os.path.exists(one):
            raise Problem(node.where, f"{one} does not exist")
    return value


def read_record(node: Node, cls: type[T], what: str, problems: Problems, also: tuple[str, ...] = ()) -> T:
    """A dataclass from a table. Its fields of type `Any` get the node itself; a wrong field keeps its default."""
    fields = {field.name: field for field in shape_of(cls).fields}
    values = {}
    for key, item in node.table(what).items():
        if key not in fields:
            problems.add(item.where, f"{what} has no key {key!r}{suggest(key, [*fields, *also], 'keys')}")
        elif fields[key].shape.kind == "any":
            values[key] = item
        elif item.value is not None:
            with problems.collect(f"`{key}` of {what}"):
                values[key] = convert(item, fields[key])
    for field in fields.values():
        if field.required and field.name not in values:
            raise Problem(node.where, f"{what} needs `{field.name}`")
    return cls(**values)


def _convert(node: Node, shape: Shape) -> Any:
    if shape.kind == "any":
        return guess(_unfolded(node))
    if shape.kind == "union":
        return _union(node, shape)
    if node.value is None:
        if shape.kind == "none" or None in shape.choices:
            return None
    elif shape.kind in ("list", "tuple"):
        return _sequence(_unfolded(node), shape)
    elif shape.kind in ("dict", "record"):
        return _table(_unfolded(node), shape)
    elif isinstance(node.value, str):
        with contextlib.suppress(ValueError, KeyError, OverflowError):
            return _scalar(node.value, node, shape)
    if shape.kind == "choice":
        raise Problem(node.where, f"{node} is no choice{suggest(str(node.value), map(str, shape.choices), 'choices')}")
    comma = "; write decimals with a point" if re.fullmatch(r"-?\d+,\d+", str(node.value)) else ""
    raise Problem(node.where, f"expected {_WANTED.get(shape.kind, shape)}, got {node}{comma}")


def _scalar(text: str, node: Node, shape: Shape) -> Any:
    match shape.kind:
        case "str":
            return text
        case "bytes":
            return text.encode()
        case "bool":
            return _TRUTH[text.lower()]
        case "int":
            with contextlib.suppress(ValueError):
                return _whole(text)
            if float(text).is_integer():  # 1e6
                return _whole(str(int(float(text))))
        case "float":
            return float(re.sub(r"(?i)\.(inf|nan)$", r"\1", text))
        case "path" if text and "\0" not in text:
            if "\\" in text and not os.path.exists(node.where.folder / text):
                text = text.replace("\\", "/")  # a graph written on Windows
            return os.path.abspath(node.where.folder / os.path.expanduser(text))
        case "choice":
            for choice in shape.choices:
                if choice in (text, guess(node)):
                    return choice
    raise ValueError(text)


def _whole(text: str) -> int:
    number = int(text, 16 if text.lower().startswith("0x") else 10)
    if not -(2**63) <= number < 2**64:
        raise ValueError(text)
    return number


def _unfolded(node: Node) -> Node:
    """A list or table given as one piece of text, as on the command line."""
    if not isinstance(node.value, str) or node.quoted or not node.value.startswith(("[", "{")):
        return node
    problems = Problems()
    unfolded = parse(node.value, node.where, problems)
    problems.raise_any()
    return unfolded


def _union(node: Node, shape: Shape) -> Any:
    if node.value is None and shape.allows("none"):
        return None
    # Text accepts anything, so it is tried last, unless quotes ask for it.
    order = ["choice", "int", "float", "bool", "tuple", "record", "dict"]
    options = sorted(
        (item for item in shape.items if item.kind != "none"),
        key=lambda item: -1 if node.quoted and item.kind == "str" else [*order, item.kind].index(item.kind),
    )
    for option in options:
        try:
            return _convert(node, option)
        except Problem:
            if len(options) == 1:
                raise
    raise Problem(node.where, f"expected {shape}, got {node}")


def _sequence(node: Node, shape: Shape) -> list[Any]:
    if isinstance(node.value, str):
        parts = [node.value] if node.quoted else [part.strip() for part in node.value.split(",")]
        node = Node([Node(part, node.where, node.quoted) for part in parts], node.where)
    items = node.items("the value")
    shapes = shape.items * len(items) if shape.kind == "list" else shape.items
    if len(items) != len(shapes):
        raise Problem(node.where, f"expected {len(shapes)} values ({shape}), got {len(items)}")
    return [_convert(item, item_shape) for item, item_shape in zip(items, shapes, strict=True)]


def _table(node: Node, shape: Shape) -> dict[Any, Any]:
    table = node.table("the value")
    if shape.kind == "dict":
        keys, values = shape.items
        return {
            key if keys.kind == "any" else _convert(Node(key, item.where), keys): _convert(item, values)
            for key, item in table.items()
        }
    fields = {field.name: field for field in shape.fields}
    for key, item in table.items():
        if key not in fields:
            raise Problem(item.where, f"{shape} has no field {key!r}{suggest(key, fields, 'fields')}")
    if missing := [name for name, field in fields.items() if field.required and name not in table]:
        raise Problem(node.where, f"{shape} needs {', '.join(missing)}")
    return {key: convert(item, fields[key]) for key, item in table.items()}
