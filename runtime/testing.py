"""Running one block in a test, on the same runner and wires as in a graph."""

import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from rigflow.runtime.blocks import Block
from rigflow.runtime.description import Port, describe
from rigflow.runtime.graph.catalog import entry_of
from rigflow.runtime.graph.document import node_of
from rigflow.runtime.graph.loader import Loader
from rigflow.runtime.graph.problems import Where
from rigflow.runtime.launch.folder import RunFolder
from rigflow.runtime.launch.launcher import Launcher
from rigflow.runtime.loading import Reference
from rigflow.runtime.ports import Input, Output, Timed
from rigflow.runtime.wire.calls import pack, unpack
from rigflow.runtime.wire.rebuild import builder


class RunFailed(Exception):
    """The block failed. The message is the one that `rigflow run` would give."""


def run_block(
    block: Any,
    inputs: Mapping[str, Iterable[Any]] | None = None,
    /,
    *,
    out: Path | None = None,
    duration: float | None = None,
    **params: Any,
) -> dict[str, list[Any]]:
    """Feed each input its values, run the block to its end, and return what each output sent.

    Values are 1 s apart from time 0, unless they are `Timed`. `Timed` outputs give `Timed` values. Result files go
    to `out`. Raises GraphError for a wrong port or parameter, and RunFailed if the block fails.
    """
    name = block.__name__
    ports = describe(block).outputs
    results: dict[str, list[Any]] = {port.name: [] for port in ports}
    feeders = {port: _feeder(values) for port, values in (inputs or {}).items()}
    objects = {name: block} | {f"feed-{port}": feeder for port, feeder in feeders.items()}
    objects |= {f"keep-{port.name}": _keeper(port, results[port.name].append) for port in ports}
    document = {
        "blocks": {key: {"use": key, "with": unpack(pack(params)) if key == name else {}} for key in objects},
        "wires": [
            *(f"feed-{port}.out -> {name}.{port}" for port in feeders),
            *(f"{name}.{port} -> keep-{port}.value" for port in results),
        ],
    }
    loader = Loader(name, node_of(document, Where("run_block", folder=Path.cwd())))
    loader.entries = {key: entry_of(key, Reference("", key), code) for key, code in objects.items()}
    with tempfile.TemporaryDirectory() as scratch:
        plan = loader.plan(simulate=True)
        outcome = Launcher(loader, plan, RunFolder(name, out or Path(scratch)), duration, None).run(objects)
    if outcome.errors:
        raise RunFailed("\n".join(outcome.errors))
    if outcome.interrupted:
        raise KeyboardInterrupt
    return results


def _feeder(values: Iterable[Any]) -> type[Block]:
    class Feed(Block):
        out: Output[Timed[Any]]

        def read(self) -> None:
            for second, value in enumerate(values):
                self.out.send(value if isinstance(value, Timed) else Timed(value, second))

    return Feed


def _keeper(port: Port, keep: Callable[[Any], None]) -> type[Block]:
    build = builder(port.shape)

    class Keep(Block):
        value: Input[Timed[Any]]

        def on_value(self, message: Timed[Any]) -> None:
            value = build(message.value)
            keep(Timed(value, message.time) if port.timed else value)

    return Keep
