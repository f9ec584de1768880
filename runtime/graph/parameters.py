"""A graph's own parameters: their values, `${name}` and `when`."""

import ast
import re
from dataclasses import replace
from typing import Any

from rigflow.runtime.graph.document import MAX_BYTES, Node
from rigflow.runtime.graph.language import ParamKeys
from rigflow.runtime.graph.problems import Problem, Problems, Where, suggest
from rigflow.runtime.graph.values import convert, guess, read_record
from rigflow.runtime.shapes import field_of

_REFERENCE = re.compile(r"(\$?)\$\{([^{}]*)\}")
_MAX_CONDITION = 200


def declared(table: Node | None, problems: Problems) -> dict[str, tuple[ParamKeys, Where]]:
    """`name: value` is short for `name: {default: value}`."""
    found = {}
    for name, node in table.table("`params`").items() if table else ():
        is_long = isinstance(node.value, dict)
        found[name] = (
            (read_record(node, ParamKeys, f"parameter {name!r}", problems) if is_long else ParamKeys(node)),
            node.where,
        )
    return found


class Parameters:
    def __init__(self, table: Node | None, given: dict[str, Node], problems: Problems) -> None:
        self.values: dict[str, Node] = {}
        for name, (keys, where) in declared(table, problems).items():
            node = given.get(name, keys.default)
            self.values[name] = keys.default or Node(None, where)  # if `node` is wrong, this spares further errors
            with problems.collect(f"parameter {name!r}"):
                if node is None:
                    raise Problem(where, f"it has no default: give it a value, as with --set {name}=VALUE")
                if keys.choices and node.value is not None and node.value not in keys.choices:
                    raise Problem(node.where, f"{node} is no choice{suggest(str(node.value), keys.choices, 'choices')}")
                if keys.default and isinstance(guess(keys.default), bool):
                    node = Node(str(convert(node, field_of(name, bool))), node.where)
                self.values[name] = node

    def fill(self, node: Node) -> Node:
        """Replace each `${name}`. Standing alone it becomes the value itself, with its type and its place."""
        value = node.value
        if isinstance(value, dict):
            return replace(node, value={key: self.fill(item) for key, item in value.items()})
        if isinstance(value, list):
            return replace(node, value=[self.fill(item) for item in value])
        if value is None or "${" not in value:
            return node
        if (whole := _REFERENCE.fullmatch(value)) and not whole[1]:
            return self._value(whole[2].strip(), node.where)

        def text(match: re.Match[str]) -> str:
            if match[1]:
                return match[0][1:]
            part = self._value(match[2].strip(), node.where)
            if not isinstance(part.value, str):
                raise Problem(node.where, f"{match[0]} is {part}, which cannot be part of a text")
            return part.value

        filled = _REFERENCE.sub(text, value)
        if len(filled) > MAX_BYTES:
            raise Problem(node.where, f"the text grows past the limit of {MAX_BYTES // 1024} kB")
        # A path that starts with a parameter starts from wherever that parameter was given.
        first = _REFERENCE.match(value)
        folder = self.values[first[2].strip()].where.folder if first and not first[1] else node.where.folder
        return Node(filled, replace(node.where, folder=folder), quoted=True)

    def holds(self, condition: Node) -> bool:
        advice = "`when` takes parameters, quoted text and numbers, with and, or, not, == and !="

        def evaluate(part: ast.expr) -> Any:
            match part:
                case ast.Name(id="true" | "false" as word) if word not in self.values:
                    return word == "true"
                case ast.Name(id=name):
                    return guess(self._value(name, condition.where))
                case ast.Constant(value=value):
                    return value
                case ast.UnaryOp(op=ast.Not(), operand=operand):
                    return not evaluate(operand)
                case ast.BoolOp(op=operator, values=values):
                    return (all if isinstance(operator, ast.And) else any)([evaluate(value) for value in values])
                case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() as test], comparators=[right]):
                    return (evaluate(left) == evaluate(right)) == isinstance(test, ast.Eq)
            raise Problem(condition.where, advice)

        if not isinstance(condition.value, str) or len(condition.value) > _MAX_CONDITION:
            raise Problem(condition.where, f"{advice}, in at most {_MAX_CONDITION} characters")
        try:
            return bool(evaluate(ast.parse(_REFERENCE.sub(r"\2", condition.value).strip(), mode="eval").body))
        except (SyntaxError, ValueError):
            raise Problem(condition.where, advice) from None

    def _value(self, name: str, where: Where) -> Node:
        if name not in self.values:
            raise Problem(where, f"the graph has no parameter {name!r}{suggest(name, self.values, 'parameters')}")
        return self.values[name]
