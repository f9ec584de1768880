import shutil
import textwrap
from pathlib import Path

import pytest


@pytest.fixture
def graph(rigflow):
    """Writes g.yaml from lines such as `a: ramp {count: 3} restart: on-failure` and `a.out -> b.value keep: latest`."""
    shutil.copy(Path(__file__).with_name("bench.py"), rigflow.folder)

    def write(text, head="", name="g.yaml"):
        blocks, wires = [], []
        for line in textwrap.dedent(text).strip().splitlines():
            if "->" in line:
                source, arrow, target, *keys = line.split(maxsplit=3)
                wires.append(f"  - {{wire: {source} {arrow} {target}, {''.join(keys)}}}")
            else:
                label, use, *rest = line.split(maxsplit=2)
                params, brace, keys = "".join(rest).rpartition("}")
                use = use if "." in use else f"bench.py:{use}"
                blocks.append(f"  {label} {{use: '{use}', with: {params + brace or '{}'}, {keys}}}")
        rigflow.write(name, "\n".join(["blocks:", *blocks, "wires:", *wires, textwrap.dedent(head)]))
        return name

    return write


@pytest.fixture
def run(rigflow, graph):
    """Runs such a graph into out/, checks the exit status, and gives the finished process with its `lines`."""

    def run_graph(text, *arguments, head="", status=0):
        result = rigflow("run", graph(text, head), "--out", "out", *arguments)
        assert result.returncode == status, result.stderr
        result.lines = result.stdout.splitlines()
        return result

    return run_graph


@pytest.fixture
def start(rigflow, graph):
    """Starts such a graph, and waits until it prints `until`."""

    def start_graph(text, *arguments, head="", until="running", out="out"):
        running = rigflow.start("run", graph(text, head), "--out", out, *arguments)
        running.expect(until)
        return running

    return start_graph
