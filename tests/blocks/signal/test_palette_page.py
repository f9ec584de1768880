import re
from pathlib import Path

import numpy as np
import pytest
from nptdms import TdmsFile

from rigflow.tools.benchmarks import palette

PAGE = Path(__file__).parents[3] / "docs" / "palette.md"


def test_the_example_graph_passes_and_fails_as_it_says(rigflow):
    rigflow.write("graph.yaml", re.search(r"```yaml\n(.*?)```", PAGE.read_text("utf-8"), re.S)[1])
    assert rigflow("run", "graph.yaml", "--out", "out").returncode == 0
    table = np.loadtxt(rigflow.folder / "out" / "spectrum.csv", delimiter=",", skiprows=1)
    assert table[table[:, 2].argmax(), 1:] == pytest.approx([50, 2], rel=0.02)
    assert len(TdmsFile(rigflow.folder / "out" / "data.tdms")["Data"]["ch0"]) == 8000

    loud = rigflow("run", "graph.yaml", "--out", "loud", "--set", "tone.amplitude=3", "--set", "tone.paced=false")
    assert (loud.returncode, "5 of 5 checks failed" in loud.stderr) == (1, True)


def test_the_benchmark_gives_a_row_for_each_case(capsys):
    palette.main(["--seconds", "0.1", "--repeats", "1"])
    assert len(re.findall(r"( \| \d+\.\d){4} \|", capsys.readouterr().out)) == len(palette.cases())
