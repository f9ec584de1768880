"""The way in: a graph file and its settings give a plan, or a GraphError with every mistake."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rigflow.runtime.graph.catalog import Entry, look_up
from rigflow.runtime.graph.check import CheckedBlock, check_params, check_wiring
from rigflow.runtime.graph.document import Node, node_of, read_file
from rigflow.runtime.graph.expand import Expander, Graph
from rigflow.runtime.graph.language import MAX_PROCESSES
from rigflow.runtime.graph.plan import Plan
from rigflow.runtime.graph.problems import Problems, Where
from rigflow.runtime.graph.values import guess


class Loader:
    """Reads each file and describes each block once, however often it is asked for a plan."""

    def __init__(self, name: str, document: Node, problems: Problems | None = None) -> None:
        self.name = name
        self.entries: dict[str, Entry] = {}
        self._expander = Expander(document)
        self._problems = problems or Problems()

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Loader":
        problems = Problems()
        with problems.collect():
            return cls(Path(path).stem, read_file(Path(path), problems), problems)
        raise problems.error()

    def plan(self, settings: Mapping[str, Any] | None = None, *, simulate: bool = False) -> Plan:
        """`settings` are graph parameters and `block.param` values, as Python values or as nodes."""
        problems, self._problems = self._problems, Problems()
        given = {name: node_of(value, Where(name, folder=Path.cwd())) for name, value in (settings or {}).items()}
        graph = self._expander.expand(given, problems)
        uses = {name: absolute_use(use.keys.use, use.where.folder) for name, use in graph.blocks.items()}
        self.entries |= {entry.use: entry for entry in look_up(use for use in uses.values() if use not in self.entries)}
        blocks = {}
        for name, use in graph.blocks.items():
            entry = self.entries[uses[name]]
            if entry.reference is None or entry.description is None:
                problems.add(use.where, entry.problem)
                continue
            params = check_params(use, entry.description, problems)
            blocks[name] = CheckedBlock(use, entry.reference, entry.description, params)
            if simulate and entry.description.kind == "device" and "emulate" not in entry.description.hooks:
                problems.add(use.where, f"the device {name!r} has no emulator, so this graph cannot be simulated")
        check_wiring(graph, blocks, problems)
        if sum(use.keys.replicas for use in graph.blocks.values()) > MAX_PROCESSES:
            problems.add(Where(self.name), f"with its replicas, the graph is past the limit of {MAX_PROCESSES} blocks")
        problems.raise_any()
        return Plan(self.name, graph, blocks, _settings(graph, blocks), given, simulate)


def absolute_use(use: str, folder: Path) -> str:
    file, colon, name = use.rpartition(":")
    if not file.endswith(".py"):
        return use
    return os.path.abspath(folder / file.replace("\\", "/")) + colon + name


def _settings(graph: Graph, blocks: dict[str, CheckedBlock]) -> dict[str, Any]:
    """Each graph parameter, with the type of a block parameter that it is used as."""
    typed = {id(block.use.params[name]): value for block in blocks.values() for name, value in block.params.items()}
    return {name: typed.get(id(node), guess(node)) for name, node in graph.settings.items()}
