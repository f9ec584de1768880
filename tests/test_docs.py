"""The examples in the docs run, and their links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(("blocks", "graphs"), [("docs/blocks.md", "docs/graphs.md"), ("README.md", "README.md")])
def test_the_first_graph_runs_on_the_first_blocks(rigflow, blocks, graphs):
    rigflow.write("my_blocks.py", examples(blocks, "python")[0])
    result = rigflow("run", rigflow.write("g.yaml", examples(graphs, "yaml")[0]))
    assert result.stdout.split() == ["0.0", "4.0", "8.0", "12.0", "16.0"]


def test_the_subgraph_runs(rigflow):
    rigflow.write("my_blocks.py", examples("docs/blocks.md", "python")[0])
    rigflow.write("twice.yaml", examples("docs/graphs.md", "yaml")[1])
    graph = "blocks: {a: 'my_blocks.py:ramp', b: twice.yaml, c: flow.show}\nwires: [a.out -> b.value, b.out -> c.value]"
    assert "18" in rigflow("run", rigflow.write("g.yaml", graph)).stdout.splitlines()[-1]


def test_the_class_procedure_and_device_run(rigflow):
    motor = "class Motor:\n    def __init__(self, port): ...\n    go_to = float\n    def disable(self): print('safe')"
    rigflow.write("test_mine.py", "\n".join([motor, *examples("docs/blocks.md", "python")]))
    tests = subprocess.run([sys.executable, "-m", "pytest"], cwd=rigflow.folder, capture_output=True, text=True)
    assert "1 passed" in tests.stdout
    graph = """
        blocks: {scan: "test_mine.py:Scan", stage: "test_mine.py:Stage", show: "test_mine.py:show"}
        wires: [scan.move -> stage.move, scan.reached -> show.value]
        """
    assert sorted(rigflow("run", rigflow.write("g.yaml", graph)).stdout.split()) == ["0.1", "0.2", "0.3", "safe"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
