"""Checking a flat graph against the descriptions of its blocks."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rigflow.runtime.description import Description, Port
from rigflow.runtime.graph.document import Node
from rigflow.runtime.graph.expand import BlockUse, End, Graph, Wire
from rigflow.runtime.graph.problems import Problem, Problems, Where, suggest
from rigflow.runtime.graph.reach import loops
from rigflow.runtime.graph.values import convert
from rigflow.runtime.loading import Reference


@dataclass
class CheckedBlock:
    use: BlockUse
    reference: Reference
    description: Description
    params: dict[str, Any]


def check_params(use: BlockUse, description: Description, problems: Problems) -> dict[str, Any]:
    """The values given for a block's parameters, plain and of the right types."""
    fields = {field.name: field for field in description.params}
    values, missing = {}, {name for name, field in fields.items() if field.required}
    for name, node in use.params.items():
        if name not in fields:
            hint = suggest(name, fields, "parameters")
            if name in (port.name for port in description.inputs):
                hint = "; it is an input, which takes a wire"
            problems.add(node.where, f"block {use.name!r} has no parameter {name!r}{hint}")
            missing = {other for other in missing if f"did you mean {other!r}" not in hint}
        elif node.value is not None or fields[name].shape.allows("none"):  # otherwise, nothing means the default
            missing.discard(name)
            with problems.collect(f"{use.name}.{name}"):
                values[name] = convert(node, fields[name])
    for name, field in fields.items():
        if field.param.exists and isinstance(field.default, str) and name not in use.params:
            with problems.collect(f"{use.name}.{name}"):
                convert(Node(field.default, replace(use.where, folder=Path())), field)
    for name in sorted(missing):
        problems.add(use.where, f"block {use.name!r} needs a value for its parameter {name!r} ({fields[name].shape})")
    return values


def check_wiring(graph: Graph, blocks: dict[str, CheckedBlock], problems: Problems) -> None:
    """`blocks` are those that could be described: what is wrong with the others has been said."""
    doubtful = set(graph.doubtful)
    seen: dict[tuple[End, End], Wire] = {}
    real = []
    for end, side, where in graph.exposed:
        with problems.collect():
            _port(blocks, end, side, where)
    for wire in graph.wires:
        source = target = None
        with problems.collect():
            source = _port(blocks, wire.source, "output", wire.where)
        with problems.collect():
            target = _port(blocks, wire.target, "input", wire.where)
        if source and target:
            real.append(wire)
        elif target is None:
            doubtful.add(wire.target.block)
        if (first := seen.setdefault((wire.source, wire.target), wire)) is not wire:
            problems.add(wire.where, f"the wire {wire} is there twice, first at {first.where}")
        if source and target and (cause := _mismatch(wire, source, target)):
            problems.add(wire.where, cause)
    for name, block in blocks.items():
        wired = {wire.target.port for wire in graph.wires if wire.target.block == name}
        sends_to = [wire.source.port for wire in graph.wires if wire.source.block == name]
        in_doubt = any(name == other or name.startswith(f"{other}.") for other in doubtful)
        for cause in _misuses(block, wired) + ([] if in_doubt else _unwired(block, wired, sends_to)):
            problems.add(block.use.where, cause)
    _check_loops(real, graph.blocks, problems)


def _port(blocks: dict[str, CheckedBlock], end: End, side: str, where: Where) -> Port | None:
    if end.block not in blocks:
        return None
    description = blocks[end.block].description
    ports, others = description.inputs, description.outputs
    if side == "output":
        ports, others = others, ports
    for port in ports:
        if port.name == end.port:
            return port
    hint = suggest(end.port, (port.name for port in ports), f"{side}s")
    if end.port in (port.name for port in others):
        hint = f"; {end} is an {'input' if side == 'output' else 'output'}, and a wire goes from output to input"
    raise Problem(where, f"block {end.block!r} has no {side} {end.port!r}{hint}")


def _mismatch(wire: Wire, source: Port, target: Port) -> str | None:
    if source.reply and target.reply:
        if wire.keys.keep == "latest":
            return f"the wire {wire} carries commands, which cannot be dropped: remove `keep: latest`"
        fits = source.reply.accepts(target.reply) and target.shape.accepts(source.shape)
    else:
        fits = not source.reply and not target.reply and target.shape.accepts(source.shape)
    if fits:
        return None
    hint = "; flow.SendCommand turns values into commands" if target.reply and not source.reply else ""
    if source.shape.kind == target.shape.kind == "record":
        sent = {field.name for field in source.shape.fields}
        lacking = [field.name for field in target.shape.fields if field.required and field.name not in sent]
        hint = hint or (f"; {source.shape} lacks {', '.join(lacking)}" if lacking else "")
    return f"type mismatch: {wire.source} sends {source}, but {wire.target} takes {target}{hint}"


def _unwired(block: CheckedBlock, wired: set[str], sends_to: list[str]) -> list[str]:
    name, description = block.use.name, block.description
    causes = [
        f"the input {name}.{port.name} ({port}) is not wired"
        for port in description.inputs
        if not port.optional and port.name not in wired
    ]
    causes += [
        f"{name}.{port.name} sends commands, so it needs exactly one wire, not {sends_to.count(port.name)}"
        for port in description.outputs
        if port.reply and sends_to.count(port.name) != 1
    ]
    if not causes and wired and all(port.held for port in description.inputs if port.name in wired):
        causes.append(f"block {name!r} would never fire, because all of its wired inputs are held")
    return causes


def _misuses(block: CheckedBlock, wired: set[str]) -> list[str]:
    """Ways of running that this kind of block does not allow."""
    name, keys, description = block.use.name, block.use.keys, block.description
    commands = any(port.reply for port in description.inputs + description.outputs)
    self_driven = {"read", "run", "tick"} & set(description.hooks) or description.kind == "device"
    causes = []
    if keys.replicas > 1 and (commands or self_driven or not description.inputs):
        causes.append(f"block {name!r} cannot have replicas: it must do nothing but answer its inputs")
    elif keys.replicas > 1 and description.kind == "class" and len(wired) > 1:
        causes.append(f"block {name!r} cannot have replicas: it has independent inputs")
    if keys.restart != "never" and (commands or {"run", "safe"} & set(description.hooks)):
        causes.append(f"block {name!r} cannot restart: a procedure, a command or an actuator must never run twice")
    return causes


def _check_loops(wires: list[Wire], blocks: dict[str, BlockUse], problems: Problems) -> None:
    forward, restarting = defaultdict(list), defaultdict(list)
    for wire in wires:
        if blocks[wire.source.block].keys.restart != "never":
            restarting[wire.source.block].append(wire.target.block)
        if not wire.keys.feedback:
            forward[wire.source.block].append(wire.target.block)
    for loop in loops(restarting):
        cause = "every block of this loop restarts, so none could keep the messages that go round it"
        problems.add(blocks[min(loop)].where, f"{cause}: {', '.join(sorted(loop))}")
    for loop in loops(forward):
        inside = [w for w in wires if not w.keys.feedback and {w.source.block, w.target.block} <= loop]
        cause = f"these wires form a loop: {', '.join(map(str, inside))}. Mark the one that closes it, as in"
        problems.add(inside[-1].where, f"{cause} {{wire: {inside[-1]}, feedback: true}}")
