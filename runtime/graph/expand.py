"""From graph files to one flat graph: parameters filled in, conditions decided, subgraphs opened."""

import difflib
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from rigflow.runtime.graph.document import Node, read_file
from rigflow.runtime.graph.language import MAX_PROCESSES, WHEN, WITH, BlockKeys, GraphKeys, WireKeys
from rigflow.runtime.graph.parameters import Parameters
from rigflow.runtime.graph.problems import Problem, Problems, Where, suggest
from rigflow.runtime.graph.values import guess, read_record

MAX_NESTING = 16

_INHERITED = ("restart", "timeout", "threads")  # by the blocks of a subgraph
_NAME = re.compile(r"\w[\w-]*")
_END = r"\s*([\w-]+)\.([\w-]+)\s*"


@dataclass(frozen=True)
class End:
    block: str
    port: str

    def __str__(self) -> str:
        return f"{self.block}.{self.port}"


@dataclass
class BlockUse:
    name: str
    keys: BlockKeys
    params: dict[str, Node]
    where: Where


@dataclass
class Wire:
    source: End
    target: End
    keys: WireKeys
    where: Where

    def __str__(self) -> str:
        return f"{self.source} -> {self.target}"


@dataclass
class Graph:
    """Blocks of subgraphs have dotted names."""

    about: str = ""
    settings: dict[str, Node] = field(default_factory=dict)
    blocks: dict[str, BlockUse] = field(default_factory=dict)
    wires: list[Wire] = field(default_factory=list)
    exposed: list[tuple[End, str, Where]] = field(default_factory=list)
    """The ports named under `inputs` and `outputs`."""
    doubtful: set[str] = field(default_factory=set)
    """Blocks at which a wire that could not be read may be aimed. An unwired input there is no second mistake."""


@dataclass
class _Subgraph:
    inputs: dict[str, list[End]]
    outputs: dict[str, list[End]]


class Expander:
    """Keeps the files that it has read, so that a running graph can be expanded again with other settings."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._files: dict[str, Node] = {}

    def expand(self, settings: dict[str, Node], problems: Problems) -> Graph:
        graph = Graph()
        with problems.collect():
            _Level(graph, self._files, problems, "", ()).open(self._root, settings)
        return graph


class _Level:
    """One use of one graph file."""

    def __init__(
        self, graph: Graph, files: dict[str, Node], problems: Problems, prefix: str, within: tuple[str, ...]
    ) -> None:
        self._graph, self._files, self._problems, self._prefix, self._within = graph, files, problems, prefix, within
        self._names: dict[str, _Subgraph | None] = {}
        self._left_out: set[str] = set()
        self._broken: set[str] = set()

    def open(self, document: Node, given: dict[str, Node], inherited: BlockKeys | None = None) -> _Subgraph:
        problems = self._problems
        keys = read_record(document, GraphKeys, "the graph", problems)
        self._parameters = Parameters(keys.params, given, problems)
        self._hosts = self._read_hosts(keys.hosts)
        if not self._prefix:
            self._graph.about, self._graph.settings = keys.about, self._parameters.values
        blocks = keys.blocks.table("`blocks`")
        if not blocks:
            raise Problem(keys.blocks.where, "the graph has no blocks")
        overrides = self._sort_out(given, blocks)
        for name, node in blocks.items():
            with problems.collect():
                self._add_block(name, node, overrides.get(name, {}), inherited)
        self._broken = blocks.keys() - self._names.keys() - self._left_out
        for node in keys.wires.items("`wires`") if keys.wires else ():
            sound = False
            with problems.collect():
                sound = self._add_wire(node)
            if not sound:
                aimed_at = re.findall(r"[\w-]+", str(guess(node)).rpartition("->")[2])
                meant = {close for word in aimed_at for close in difflib.get_close_matches(word, blocks, n=1)}
                self._graph.doubtful.update(self._prefix + name for name in meant)
        return _Subgraph(self._ports(keys.inputs, "input"), self._ports(keys.outputs, "output"))

    def _read_hosts(self, table: Node | None) -> list[str]:
        hosts = self._parameters.fill(table).table("`hosts`") if table else {}
        for name, node in hosts.items():
            if node.value != "local":
                self._problems.add(node.where, f"host {name!r} must be `local`: a graph runs on one machine")
        return list(hosts)

    def _sort_out(self, given: dict[str, Node], blocks: dict[str, Node]) -> dict[str, dict[str, Node]]:
        """The values given as `block.param`, by block."""
        overrides: dict[str, dict[str, Node]] = {}
        for name, node in given.items():
            block, dot, rest = name.partition(".")
            if name in self._parameters.values:
                continue
            if block in blocks and (dot or isinstance(node.value, dict)):
                overrides.setdefault(block, {}).update({rest: node} if dot else node.table(name))
            elif dot:
                self._problems.add(node.where, f"there is no block {block!r}{suggest(block, blocks, 'blocks')}")
            else:
                owner = f"subgraph {self._prefix[:-1]!r}" if self._prefix else "the graph"
                hint = suggest(name, self._parameters.values, "parameters")
                self._problems.add(node.where, f"{owner} has no parameter {name!r}{hint}")
        return overrides

    def _add_block(self, name: str, node: Node, overrides: dict[str, Node], inherited: BlockKeys | None) -> None:
        what = f"block {name!r}"
        if not _NAME.fullmatch(name):
            raise Problem(node.where, f"{what}: a name has only letters, digits, _ and -")
        table = {"use": node} if isinstance(node.value, str) else dict(node.table(what))
        if (condition := table.pop(WHEN[0], None)) and not self._parameters.holds(condition):
            for unused in overrides.values():
                self._problems.add(unused.where, f"{what} is not in this run, because of its `when`")
            self._left_out.add(name)
            return
        written = table.pop(WITH[0], Node(None, node.where))
        filled = self._parameters.fill(replace(node, value=table))
        keys = read_record(filled, BlockKeys, what, self._problems, also=(WITH[0], WHEN[0]))
        if keys.host is not None and keys.host not in self._hosts:
            self._problems.add(node.where, f"there is no host {keys.host!r}{suggest(keys.host, self._hosts, 'hosts')}")
        if inherited:
            keys = replace(keys, **{key: getattr(inherited, key) for key in _INHERITED if key not in table})
        params = self._parameters.fill(written).table(f"`with` of {what}") | overrides
        where = filled.table(what)["use"].where
        if keys.use.lower().endswith((".yaml", ".yml")):
            self._names[name] = self._open_subgraph(name, keys, params, where)
        elif len(self._graph.blocks) < MAX_PROCESSES:
            self._names[name] = None
            self._graph.blocks[self._prefix + name] = BlockUse(self._prefix + name, keys, params, where)
        else:
            self._problems.add(Where(where.source), f"the graph is past the limit of {MAX_PROCESSES} blocks")
            self._problems.raise_any()

    def _open_subgraph(self, name: str, keys: BlockKeys, params: dict[str, Node], where: Where) -> _Subgraph:
        path = os.path.realpath(where.folder / keys.use.replace("\\", "/"))
        if path in self._within or len(self._within) >= MAX_NESTING:
            cause = "contains itself" if path in self._within else f"is nested past the limit of {MAX_NESTING} levels"
            self._problems.add(where, f"the subgraph {keys.use} {cause}")
            self._problems.raise_any()
        if keys.replicas > 1:
            raise Problem(where, f"a subgraph has no replicas: set `replicas` on the blocks in {keys.use}")
        if path not in self._files:
            self._files[path] = read_file(Path(path), self._problems, where)
        level = _Level(self._graph, self._files, self._problems, f"{self._prefix}{name}.", (*self._within, path))
        return level.open(self._files[path], params, keys)

    def _add_wire(self, node: Node) -> bool:
        node = self._parameters.fill(node)
        long = node if isinstance(node.value, dict) else Node({"wire": node}, node.where)
        keys = read_record(long, WireKeys, "the wire", self._problems)
        if not (match := re.fullmatch(f"{_END}->{_END}", keys.wire)):
            raise Problem(node.where, f"write a wire as `block.output -> block.input`, not {keys.wire!r}")
        sources = self._resolve(match[1], match[2], "output", node.where)
        targets = self._resolve(match[3], match[4], "input", node.where)
        self._graph.wires += [Wire(source, target, keys, node.where) for source in sources for target in targets]
        return match[1] not in self._broken

    def _ports(self, table: Node | None, side: str) -> dict[str, list[End]]:
        ports: dict[str, list[End]] = {}
        for name, node in table.table(f"`{side}s`").items() if table else ():
            ports[name] = []
            for item in node.value if isinstance(node.value, list) else [node]:
                with self._problems.collect():
                    if not (match := re.fullmatch(_END, str(item.value))):
                        raise Problem(item.where, f"write the {side} {name!r} as `block.{side}`, not {item}")
                    ends = self._resolve(match[1], match[2], side, item.where)
                    self._graph.exposed += [(end, side, item.where) for end in ends]
                    ports[name] += ends
        return ports

    def _resolve(self, block: str, port: str, side: str, where: Where) -> list[End]:
        """The ports of plain blocks that `block.port` stands for."""
        if block in self._left_out | self._broken:
            return []
        if block not in self._names:
            raise Problem(
                where, f"there is no block {block!r}{suggest(block, [*self._names, *self._left_out], 'blocks')}"
            )
        if (subgraph := self._names[block]) is None:
            return [End(self._prefix + block, port)]
        ports = subgraph.inputs if side == "input" else subgraph.outputs
        if port not in ports:
            raise Problem(where, f"subgraph {block!r} has no {side} {port!r}{suggest(port, ports, f'{side}s')}")
        return ports[port]
