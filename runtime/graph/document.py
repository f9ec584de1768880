"""YAML as a tree of text that remembers where each piece was written.

Scalars stay text until the parameter that they are for gives them a type, so `007` and `1.10` reach a string whole.
"""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode

from rigflow.runtime.graph.problems import Problem, Problems, Where

MAX_BYTES = 2**19
MAX_DEPTH = 32
MAX_NODES = 100_000


@dataclass(frozen=True)
class Node:
    value: "str | list[Node] | dict[str, Node] | None"
    where: Where
    quoted: bool = False

    def table(self, what: str) -> dict[str, "Node"]:
        if not isinstance(self.value, dict | None):
            raise Problem(self.where, f"{what} must be `name: value` pairs, not {self}")
        return self.value or {}

    def items(self, what: str) -> list["Node"]:
        if not isinstance(self.value, list | None):
            raise Problem(self.where, f"{what} must be a list, with `- ` before each item, not {self}")
        return self.value or []

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return f"{self.value!r:.80}"
        return "nothing" if self.value is None else "a list" if isinstance(self.value, list) else "`name: value` pairs"


def node_of(value: Any, where: Where) -> Node:
    """A Python value as if it had been written in a file."""
    match value:
        case Node():
            return value
        case dict():
            return Node({str(key): node_of(item, where) for key, item in value.items()}, where)
        case list() | tuple():
            return Node([node_of(item, where) for item in value], where)
        case None:
            return Node(None, where)
    return Node(str(value), where, quoted=isinstance(value, str | os.PathLike))


def read_file(path: Path, problems: Problems, wanted_at: Where | None = None) -> Node:
    where = Where(shown(path), folder=path.absolute().parent)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Problem(wanted_at or where, f"cannot read {shown(path)}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise Problem(where, f"the file is past the limit of {MAX_BYTES // 1024} kB")
    return parse(data, where, problems)


def parse(text: str | bytes, where: Where, problems: Problems) -> Node:
    """Bytes are a file's, whose lines are counted. A string is one value, found at `where`."""
    reader = _Reader(where, problems, numbered=isinstance(text, bytes))
    try:
        root = YAML(typ="safe", pure=True).compose(text)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise Problem(reader.at(mark), f"broken YAML: {_cause(error, text)}") from None
    except YAMLError as error:
        raise Problem(where, f"not UTF-8 text ({str(error).splitlines()[0]}): save the file as UTF-8") from None
    except RecursionError:
        raise Problem(where, f"nested past the limit of {MAX_DEPTH} levels") from None
    return Node(None, where) if root is None else reader.read(root, root.start_mark, 0)


def shown(path: Path) -> str:
    """A path as the user would type it from here."""
    path = Path(os.path.abspath(path))
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _cause(error: MarkedYAMLError, text: str | bytes) -> str:
    cause = str(error.problem)
    if error.context and error.context_mark:
        cause += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    lines = (text.decode(errors="replace") if isinstance(text, bytes) else text).splitlines()
    line = "".join(lines[error.problem_mark.line :][:1]) if error.problem_mark else ""
    if "\t" in line:
        return f"{cause}; use spaces, not tabs"
    if re.search(r"[:,\[]\s*\$\{", line):
        return f'{cause}; inside braces or brackets, write "${{name}}" with its quotes'
    if "double-quoted" in cause and "\\" in line:
        return f"{cause}; put a path with backslashes in single quotes"
    return cause


class _Reader:
    def __init__(self, where: Where, problems: Problems, numbered: bool) -> None:
        self._where, self._problems, self._numbered = where, problems, numbered
        self._nodes = 0

    def at(self, mark: Any) -> Where:
        return replace(self._where, line=mark.line + 1) if self._numbered and mark else self._where

    def read(self, node: Any, mark: Any, depth: int) -> Node:
        where = self.at(mark)
        self._nodes += 1
        if depth > MAX_DEPTH:
            raise Problem(where, f"nested past the limit of {MAX_DEPTH} levels")
        if self._nodes > MAX_NODES:
            raise Problem(where, f"past the limit of {MAX_NODES} values, counting each use of an alias")
        tag = str(node.tag)
        if not tag.startswith("tag:yaml.org,2002:") or "python" in tag:
            raise Problem(where, f"the tag {tag} has no meaning in a graph")
        if isinstance(node, ScalarNode):
            return Node(None if tag.endswith(":null") else node.value, where, quoted=bool(node.style))
        if isinstance(node, MappingNode):
            return Node(self._table(node, depth), where)
        return Node([self.read(item, item.start_mark, depth + 1) for item in node.value], where)

    def _table(self, node: Any, depth: int) -> dict[str, Node]:
        table: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in node.value:
            item = self.read(value, key.start_mark, depth + 1)
            if not isinstance(key, ScalarNode):
                raise Problem(item.where, "a key must be a plain name")
            if str(key.tag).endswith(":merge"):
                for other in item.value if isinstance(item.value, list) else [item]:
                    merged = other.table("what `<<` merges") | merged
            elif key.value in table:
                self._problems.add(item.where, f"duplicate key {key.value!r}, first at {table[key.value].where}")
            else:
                table[key.value] = item
        return merged | table
