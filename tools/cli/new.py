"""`rigflow new`."""

import json
import os
from importlib.resources import files
from pathlib import Path

from rigflow.tools.cli.exits import UsageError
from rigflow.tools.cli.schema import graph_schema

_FILES = ("graph.yaml", "my_blocks.py", "test_rig.py")


def new_command(folder: Path) -> None:
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise UsageError(f"{folder} already exists: choose another name")
    texts = {name: (files(__package__) / f"new-{name}.template").read_text("utf-8") for name in _FILES}
    texts |= {"graph.schema.json": json.dumps(graph_schema()), ".gitignore": "runs/\n__pycache__/\n"}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        raise UsageError(f"cannot make {folder}: {error.strerror}") from None
    print(f"Made {folder}, with {', '.join(_FILES)}. In it, try:\n  rigflow run graph.yaml\n  python -m pytest")
