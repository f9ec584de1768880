"""From a checked graph to processes and the links between them."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from rigflow.runtime.description import describe
from rigflow.runtime.graph.check import CheckedBlock
from rigflow.runtime.graph.document import Node
from rigflow.runtime.graph.expand import BlockUse, End, Graph, Wire
from rigflow.runtime.graph.language import BlockKeys, WireKeys
from rigflow.runtime.graph.reach import loops
from rigflow.runtime.loading import Reference
from rigflow.runtime.runner.relay import relay
from rigflow.runtime.wire.protocol import WINDOW_MESSAGES, Link

_FRESH_WINDOW = 2  # behind `keep: latest`, a queue would only make the replicas work on old messages


@dataclass
class Instance:
    """One process: a block, or one of its replicas."""

    name: str
    block: CheckedBlock
    links: list[Link] = field(default_factory=list)
    feeds_data: bool = False
    """It has a wire to an input that is not held."""

    @property
    def restarts(self) -> bool:
        return self.block.use.keys.restart != "never"

    @property
    def inputs(self) -> list[Link]:
        return [link for link in self.links if link.receiver == self.name]

    @property
    def outputs(self) -> list[Link]:
        return [link for link in self.links if link.sender == self.name]

    @property
    def is_source(self) -> bool:
        return self.block.description.is_source(bool(self.inputs))

    @property
    def ends_timers(self) -> bool:
        """Timers end with the sources of data. A constant, or a source of setpoints, is none."""
        constant = self.block.description.kind == "function" and not self.block.description.streams
        return self.is_source and not constant and (self.feeds_data or not self.outputs)

    @property
    def shares_memory(self) -> bool:
        ports = {link.output for link in self.outputs}
        outputs = self.block.description.outputs
        return not self.restarts and any(port.name in ports and port.shape.may_hold_arrays() for port in outputs)


@dataclass
class Plan:
    name: str
    graph: Graph
    blocks: dict[str, CheckedBlock]
    settings: dict[str, Any]
    given: dict[str, Node]
    """The settings as the user wrote them."""
    simulate: bool
    instances: dict[str, Instance] = field(init=False)
    links: list[Link] = field(init=False)
    """`Link.wire` indexes `graph.wires`. Higher numbers are the extra steps through relays."""
    loops: list[frozenset[str]] = field(init=False)

    def __post_init__(self) -> None:
        blocks = dict(self.blocks)
        wires = _add_relays(blocks, self.graph.wires)
        names = {name: _instance_names(block) for name, block in blocks.items()}
        self.instances = {one: Instance(one, blocks[name]) for name in blocks for one in names[name]}
        pairs = [
            (number, wire, sender, receiver)
            for number, wire in enumerate(wires)
            for sender, receiver in itertools.product(names[wire.source.block], names[wire.target.block])
        ]
        successors = defaultdict(set)
        for _, _, sender, receiver in pairs:
            successors[sender].add(receiver)
        self.loops = loops(successors)
        thinned = {wire.target.block for wire in wires if wire.keys.keep == "latest"} - self.blocks.keys()
        self.links = []
        for number, wire, sender, receiver in pairs:
            held = any(p.held and p.name == wire.target.port for p in blocks[wire.target.block].description.inputs)
            dealt = len(names[wire.target.block]) > 1 and not held
            link = Link(
                len(self.links),
                *(sender, wire.source.port, receiver, wire.target.port, number),
                latest=wire.keys.keep == "latest",
                feedback=wire.keys.feedback,
                looped=any({sender, receiver} <= loop for loop in self.loops),
                dealt=dealt,
                eager=self.instances[sender].restarts,
                restartable=self.instances[receiver].restarts,
                window=_FRESH_WINDOW if dealt and sender in thinned else WINDOW_MESSAGES,
                buffer=int(wire.keys.buffer * 2**20),
            )
            self.links.append(link)
            self.instances[sender].feeds_data |= not held
            for name in {sender, receiver}:
                self.instances[name].links.append(link)

    def resolved(self) -> dict[str, Any]:
        """The graph as it runs: flat, with every parameter's value."""
        blocks = {}
        for name, block in self.blocks.items():
            defaults = {param.name: param.default for param in block.description.params}
            keys = {key: value for key, value in vars(block.use.keys).items() if value != getattr(BlockKeys, key, None)}
            blocks[name] = keys | {"with": defaults | block.params}
        wires = [vars(wire.keys) | {"wire": str(wire)} for wire in self.graph.wires]
        return {"name": self.name, "about": self.graph.about, "params": self.settings, "blocks": blocks, "wires": wires}


def _instance_names(block: CheckedBlock) -> list[str]:
    count = block.use.keys.replicas
    return [block.use.name] if count == 1 else [f"{block.use.name}#{number + 1}" for number in range(count)]


def _add_relays(blocks: dict[str, CheckedBlock], written: list[Wire]) -> list[Wire]:
    """Dealing and collecting in turn need one lossless stream at one place. Where there is none, a relay makes it."""

    def replicated(end: End) -> bool:
        return blocks[end.block].use.keys.replicas > 1

    def relay_at(end: End, wire: Wire) -> tuple[End, End, WireKeys]:
        name = f"{end}#relay"
        use = BlockUse(name, BlockKeys("relay"), {}, wire.where)
        blocks[name] = CheckedBlock(use, Reference(relay.__module__, relay.__name__), describe(relay), {})
        return End(name, "value"), End(name, "out"), replace(wire.keys, keep="all", feedback=False)

    wires, extra = list(written), {}
    for number, wire in enumerate(written):
        source, target = wire.source, wire.target
        if replicated(source) and wire.keys.keep == "latest":
            entry, source, keys = relay_at(wire.source, wire)
            extra[wire.source] = Wire(wire.source, entry, keys, wire.where)
        merges = sum(other.target == target for other in written) > 1
        if replicated(target) and (merges or replicated(source) or wire.keys.keep == "latest"):
            target, exit, keys = relay_at(wire.target, wire)
            extra[wire.target] = Wire(
                exit, wire.target, replace(keys, feedback=wire.keys.feedback and not merges), wire.where
            )
        wires[number] = replace(wire, source=source, target=target)
    return wires + list(extra.values())
