"""Finding a graph and its settings from the command line, and `rigflow check`."""

from pathlib import Path

import rigflow.graphs
from rigflow.runtime.graph.document import Node, read_file
from rigflow.runtime.graph.loader import Loader
from rigflow.runtime.graph.problems import Problems, Where, suggest
from rigflow.tools.cli.exits import UsageError
from rigflow.tools.cli.settings import split_settings


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(rigflow.graphs.__file__).parent.glob("*.yaml"))}


def find_graph(name: str) -> Path:
    path = Path(name)
    if name in shipped() and not path.is_file():
        return shipped()[name]
    if not path.exists():
        nearby = [str(other) for other in path.parent.glob("*.y*ml")]
        raise UsageError(f"there is no graph {name!r}{suggest(name, [*shipped(), *nearby], 'graphs')}")
    return path


def read_settings(settings: list[str], params: Path | None) -> dict[str, Node]:
    given: dict[str, Node] = {}
    problems = Problems()
    if params:
        with problems.collect():
            given = read_file(params, problems).table("the file")
    problems.raise_any()
    typed = split_settings(settings)
    return given | {name: Node(text, Where(f"--set {name}", folder=Path.cwd())) for name, text in typed.items()}


def check_command(graph: str, settings: list[str], params: Path | None, simulate: bool) -> None:
    plan = Loader.open(find_graph(graph)).plan(read_settings(settings, params), simulate=simulate)
    print(f"{graph}: no mistakes found (blocks: {len(plan.blocks)}, wires: {len(plan.graph.wires)})")
