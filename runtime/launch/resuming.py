"""Keeping a run's settings in run.json, and reading them back for `--resume`."""

import json
from pathlib import Path
from typing import Any

from rigflow.runtime.graph.document import Node, shown
from rigflow.runtime.graph.problems import GraphError, Problem, Where


def stored(given: dict[str, Node]) -> dict[str, Any]:
    """Settings as they were written, each with the folder that its paths start from."""

    def written(node: Node) -> Any:
        if isinstance(node.value, dict):
            return {key: written(item) for key, item in node.value.items()}
        if isinstance(node.value, list):
            return [written(item) for item in node.value]
        return json.dumps(node.value, ensure_ascii=False) if node.quoted or str(node.value)[:1] == '"' else node.value

    return {name: {"value": written(node), "folder": str(node.where.folder)} for name, node in given.items()}


def settings_of(folder: Path, graph: str) -> dict[str, Node]:
    """The settings that the run in `folder` was given."""

    def read(value: Any, where: Where) -> Node:
        if isinstance(value, dict):
            return Node({key: read(item, where) for key, item in value.items()}, where)
        if isinstance(value, list):
            return Node([read(item, where) for item in value], where)
        return Node(json.loads(value), where, quoted=True) if value and value[0] == '"' else Node(value, where)

    source = shown(folder / "run.json")
    try:
        record = json.loads((folder / "run.json").read_bytes())
        ran, given = record["graph"]["name"], record["given"].items()
        settings = {name: read(one["value"], Where(source, folder=Path(one["folder"]))) for name, one in given}
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not the record of a run"
        raise GraphError(Problem(Where(source), f"cannot resume: {cause}")) from None
    if ran != graph:
        raise GraphError(Problem(Where(source), f"cannot resume: that was a run of {ran!r}, not of {graph!r}"))
    return settings
