import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from rigflow.runtime.graph.catalog import EVERYTHING, look_up
from rigflow.tools.cli.graphs import shipped
from rigflow.tools.cli.schema import graph_schema


def test_blocks_lists_the_library_and_describes_one(rigflow):
    listing = rigflow("blocks").stdout
    assert "acoustic.mfcc" in listing
    assert "BROKEN" not in listing
    assert "acoustic." not in rigflow("blocks", "flow").stdout
    described = rigflow("blocks", "flow.Timer").stdout
    assert "period: float = 1.0" in described
    assert "Seconds between ticks (above 0, live)" in described


def test_graphs_lists_the_shipped_ones_and_describes_one(rigflow):
    assert rigflow("graphs").stdout.startswith("hammering")
    assert "questions = 20" in rigflow("graphs", "hammering").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rnu"], "did you mean 'run'?"),
        (["run", "hamering"], "did you mean 'hammering'?"),
        (["blocks", "Timer"], "did you mean 'flow.Timer'?"),
        (["run", "hammering", "--set", "seed"], "write a setting as NAME=VALUE"),
        (["run", "hammering", "--duration", "-1"], "seconds above 0"),
        (["run", "hammering", "--params", "none.yaml"], "cannot read none.yaml"),
        (["check", "."], "cannot read ."),
    ],
)
def test_wrong_usage(rigflow, arguments, cause):
    result = rigflow(*arguments)
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_a_new_rig_runs_and_its_tests_pass(rigflow):
    assert rigflow("new", "rig").returncode == 0
    folder = rigflow.folder / "rig"
    assert rigflow("run", "graph.yaml", cwd=folder).stdout.count(" K\n") == 20
    tests = subprocess.run([sys.executable, "-m", "pytest"], cwd=folder, capture_output=True, text=True)
    assert "2 passed" in tests.stdout
    jsonschema.validate(YAML().load(folder / "graph.yaml"), json.loads((folder / "graph.schema.json").read_text()))
    assert "already exists" in rigflow("new", "rig").stderr


def test_the_schema_takes_the_shipped_graphs_and_finds_mistakes():
    schema = graph_schema()
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for path in shipped().values():
        validator.validate(YAML().load(path))
    assert validator.is_valid({"blocks": {"a": {"use": "flow.Timer", "with": {"period": 1}}}})
    for wrong in ({"with": {"perido": 1}}, {"with": {"period": 0}}, {"restart": "always"}, {"use": "flow.Timre"}):
        assert not validator.is_valid({"blocks": {"a": {"use": "flow.Timer"} | wrong}})


def imported_by(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_library_blocks_import_heavy_libraries_only_when_they_start():
    modules = {entry.reference.module for entry in look_up([EVERYTHING])}
    heavy = {"scipy", "sklearn", "librosa", "torch", "cv2", "av", "jinja2", "soundfile", "nptdms", "openpyxl"}
    assert not imported_by(f"import {', '.join(modules)}") & heavy


def test_the_runner_imports_neither_numpy_nor_the_checker():
    assert not imported_by("import rigflow.runtime.runner.life") & {"numpy", "ruamel", "rich"}


def test_a_missing_extra_gives_its_install_command(rigflow):
    rigflow.write("hidden/cv2.py", "raise ModuleNotFoundError('no cv2', name='cv2')")
    rigflow.write("mine.py", "from rigflow.runtime import block\n@block\ndef f() -> None:\n    import cv2")
    rigflow.env["PYTHONPATH"] = "hidden"
    result = rigflow("run", rigflow.write("g.yaml", "blocks: {f: 'mine.py:f'}"))
    assert f'-m pip install -e "{Path(__file__).resolve().parents[2]}[vision]"' in result.stderr


def test_a_wrong_choice_gives_one_message(rigflow):
    errors = rigflow("check", "hammering", "--set", "method=papr").stderr
    assert errors == "--set method: parameter 'method': 'papr' is no choice; did you mean 'paper'?\n"
