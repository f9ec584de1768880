import subprocess
import sys

import numpy as np
import pytest

from rigflow.blocks.flow.collecting import Collect
from rigflow.blocks.flow.parts import pick, summary
from rigflow.blocks.flow.routing import Switch
from rigflow.blocks.flow.sources import Timer, Values, constant
from rigflow.runtime import ParameterError, Timed
from rigflow.runtime.testing import RunFailed, run_block

HEATER = """
from rigflow.runtime import CommandFailed, Commands, Device

class Heater(Device):
    power: Commands[float, str]

    def on_power(self, watts):
        if watts > 100:
            raise CommandFailed("too hot", "expired")
        return f"set to {watts:g}"
"""
GRAPH = """
blocks:
  steps: {use: flow.Values, with: {values: [10, 500, 20], interval: 0}}
  send: {use: flow.SendCommand, with: {timeout: 30}}
  heater: {use: "heater.py:Heater"}
  show: {use: flow.show, with: {time: false}}
wires:
  - steps.out -> send.value
  - send.command -> heater.power
  - send.reply -> show.value
"""


def test_sources():
    assert run_block(constant, value={"x": 1}) == {"out": [Timed({"x": 1}, 0)]}
    assert run_block(Values, values=[3, "a"], interval=900, paced=False) == {"out": [Timed(3, 0), Timed("a", 900)]}
    assert run_block(Timer, period=0.001, count=3) == {"out": [0, 1, 2]}


def test_a_switch_goes_by_time():
    inputs = {"value": range(5), "condition": [Timed(True, 1), Timed(False, 2.5)]}
    assert run_block(Switch, inputs) == {"if_true": [1, 2], "if_false": [0, 3, 4]}


def test_collect_sends_the_rest_at_the_end_and_has_a_limit():
    assert run_block(Collect, {"value": range(5)}, size=2) == {"out": [[0, 1], [2, 3], [4]]}
    assert run_block(Collect, {"value": range(3)}, limit=3) == {"out": [[0, 1, 2]]}
    with pytest.raises(RunFailed, match="raise limit"):
        run_block(Collect, {"value": range(4)}, limit=3)


def test_pick_follows_a_path_whose_names_have_dots():
    value = {"a": 0, "a.ch0": {"peaks": [4, 5]}}
    assert pick(value, field="a.ch0.peaks.1") == 5
    with pytest.raises(ParameterError, match=r"no field 'b' in \{a: 0"):
        pick(value, field="b")


def test_a_summary_is_short():
    value = {"image": np.zeros((480, 640), np.uint8), "x": [1 / 3, None], "n": list(range(99))}
    assert summary(value) == (
        "{image: <480 x 640 uint8>, x: [0.333333, None], n: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ... 99 in all]}"
    )


def test_a_failed_command_fails_the_run_unless_its_port_is_wired(rigflow):
    rigflow.write("heater.py", HEATER)
    rigflow.write("strict.yaml", GRAPH)
    rigflow.write("lenient.yaml", GRAPH + "  - send.failed -> show.value\n")
    strict, lenient = rigflow("run", "strict.yaml"), rigflow("run", "lenient.yaml")
    assert (strict.returncode, "too hot" in strict.stderr, "set to 20" in strict.stdout) == (1, True, False)
    assert (lenient.returncode, "set to 20" in lenient.stdout) == (0, True)
    assert "command: 500, outcome: expired" in lenient.stdout
    stale = rigflow("run", "lenient.yaml", "--set", "send.max_age=1e-9")
    assert (stale.stdout.count("outcome: expired"), "set to" in stale.stdout) == (3, False)


@pytest.mark.parametrize(
    ("fields", "heavy"), [("flow control", "numpy"), ("signal files vision", "scipy cv2 nptdms soundfile")]
)
def test_importing_the_blocks_loads_nothing_heavy(fields, heavy):
    script = f"""
import importlib, pkgutil, sys
for field in {fields.split()}:
    package = importlib.import_module("rigflow.blocks." + field)
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
print(*sys.modules.keys() & {heavy.split()})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
