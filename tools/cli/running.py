"""`rigflow run`."""

import contextlib
import sys
from pathlib import Path

from rigflow.runtime.graph.document import shown
from rigflow.runtime.launch.launcher import run
from rigflow.tools.cli.exits import DONE, FAILED, INTERRUPTED, MISUSED
from rigflow.tools.cli.graphs import find_graph, read_settings
from rigflow.tools.cli.watchers import Lines, Table


def run_command(
    graph: str,
    settings: list[str],
    params: Path | None,
    simulate: bool,
    out: Path | None,
    duration: float | None,
    resume: Path | None,
    in_process: bool,
) -> int:
    path, given = find_graph(graph), read_settings(settings, params)
    # In one process, blocks and debuggers write straight to the terminal, which a live table would overwrite.
    with contextlib.closing(Table() if sys.stderr.isatty() and not in_process else Lines()) as watcher:
        outcome = run(
            path,
            given,
            out=out,
            duration=duration,
            simulate=simulate,
            in_process=in_process,
            resume=resume,
            watcher=watcher,
        )
    for error in outcome.errors:
        watcher.log(f"error: {error}")
    files = sorted(file.name for file in outcome.out.iterdir()) if outcome.out.is_dir() else []
    listed = ", ".join(files[:8]) + (f" and {len(files) - 8} more" if len(files) > 8 else "")
    watcher.log(f"{outcome.status} after {outcome.seconds:.1f} s. In {shown(outcome.out)}: {listed}")
    if outcome.status == "failed":
        return MISUSED if outcome.misused else FAILED
    return INTERRUPTED if outcome.interrupted else DONE
