"""`rigflow blocks` and `rigflow graphs`."""

import json
import os
import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path

from rigflow.runtime.description import Description, Port
from rigflow.runtime.graph.catalog import EVERYTHING, Entry, look_up
from rigflow.runtime.graph.document import read_file
from rigflow.runtime.graph.language import GraphKeys
from rigflow.runtime.graph.loader import absolute_use
from rigflow.runtime.graph.parameters import declared
from rigflow.runtime.graph.problems import Problems
from rigflow.runtime.graph.values import guess, read_record
from rigflow.runtime.shapes import Field
from rigflow.tools.cli.exits import UsageError
from rigflow.tools.cli.graphs import find_graph, shipped


def blocks_command(name: str | None) -> None:
    if name is None or name.isidentifier():
        entries = [entry for entry in look_up([EVERYTHING]) if name in (None, entry.use.partition(".")[0])]
        if entries:
            _print_rows([(entry.use, _summary(entry)) for entry in sorted(entries, key=lambda e: e.use.lower())], "")
            return
    (entry,) = look_up([absolute_use(name or "", Path(os.curdir))])
    if entry.description is None:
        raise UsageError(entry.problem)
    description = entry.description
    print(f"{name} ({description.kind})", *(["", description.doc] if description.doc else []), sep="\n")
    _print_section("Inputs", [_port_row(port) for port in description.inputs])
    _print_section("Outputs", [_port_row(port) for port in description.outputs])
    _print_section("Parameters", [_param_row(param, description) for param in description.params])


def graphs_command(name: str | None) -> None:
    problems = Problems()
    with problems.collect():
        if name is None:
            abouts = {graph: _keys(path, problems).about.strip() for graph, path in shipped().items()}
            _print_rows([(graph, about.partition("\n")[0]) for graph, about in abouts.items()], "")
        else:
            path = find_graph(name)
            keys = _keys(path, problems)
            print(f"{name} ({path})\n\n{keys.about.strip()}")
            rows = [
                (f"{key}{f' = {_text(guess(param.default))}' if param.default else ''}", param.help)
                for key, (param, _) in declared(keys.params, problems).items()
            ]
            _print_section("Parameters", rows)
    problems.raise_any()


def _keys(path: Path, problems: Problems) -> GraphKeys:
    return read_record(read_file(path, problems), GraphKeys, "the graph", problems)


def _summary(entry: Entry) -> str:
    return (entry.description.doc if entry.description else f"BROKEN: {entry.problem}").partition("\n")[0]


def _port_row(port: Port) -> tuple[str, str]:
    notes = [word for word, applies in (("held", port.held), ("optional", port.optional)) if applies]
    return f"{port.name}: {port}", ", ".join(notes)


def _param_row(field: Field, description: Description) -> tuple[str, str]:
    param = field.param
    limits = {"at least": param.min, "above": param.above, "at most": param.max}
    notes = [f"{words} {limit:g}" for words, limit in limits.items() if limit is not None]
    notes += ["live"] if description.is_live(field, wired=bool(description.inputs)) else []
    head = f"{field.name}: {field.shape}{'' if field.required else f' = {_text(field.default)}'}"
    return head, f"{param.help} ({', '.join(notes)})".strip() if notes else param.help


def _text(value: object) -> str:
    return value if isinstance(value, str) and value else json.dumps(value, default=repr)


def _print_section(title: str, rows: Sequence[tuple[str, str]]) -> None:
    if rows:
        print(f"\n{title}")
        _print_rows(rows, "  ")


def _print_rows(rows: Sequence[tuple[str, str]], indent: str) -> None:
    column = min(max((len(head) for head, _ in rows), default=0), 40) + len(indent) + 2
    width = max(shutil.get_terminal_size((120, 0)).columns, column + 30)
    for head, text in rows:
        first = f"{indent}{head}  ".ljust(column)
        print(textwrap.fill(text, width, initial_indent=first, subsequent_indent=" " * column) or first.rstrip())
