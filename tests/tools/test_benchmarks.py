"""The benchmarks still run. What they measure is not judged here."""

import subprocess
import sys

import pytest

from rigflow.tools.benchmarks import runs
from rigflow.tools.benchmarks.wires.__main__ import measure
from rigflow.tools.benchmarks.wires.trial import Trial


def test_a_short_soak(rigflow):
    command = [sys.executable, "-m", "rigflow.tools.benchmarks.soak", "--count", "50000"]
    result = subprocess.run(command, env=rigflow.env, capture_output=True, text=True)
    assert result.stdout.startswith("50,000 messages reached both checks"), result.stderr


@pytest.mark.parametrize("mode", ["flood", "round trip", "paced"])
def test_a_trial_on_rigflow(mode):
    assert measure("rigflow", Trial(mode, (480, 640, 3), seconds=0.3), {})["lost"] == 0


def test_the_control_loop():
    assert "ms at the 99th percentile" in runs.control_loop(0.5)
