"""The command line. Each command imports what it needs when it is called, so that `--help` and `check` are quick."""

import argparse
import importlib
import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from rigflow.runtime.graph.problems import GraphError, suggest
from rigflow.tools.cli.exits import DONE, INTERRUPTED, MISUSED, UsageError


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    parser, commands = _parser()
    try:
        if arguments and not arguments[0].startswith("-") and arguments[0] not in commands:
            raise UsageError(f"there is no command {arguments[0]!r}{suggest(arguments[0], commands, 'commands')}")
        options = vars(parser.parse_args(arguments or ["--help"]))
        module, name = options.pop("command")
        status: int = getattr(importlib.import_module(f"{__package__}.{module}"), name)(**options) or DONE
        sys.stdout.flush()
    except (GraphError, UsageError) as error:
        print(error, file=sys.stderr)
        return MISUSED
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return DONE
    return status


def _parser() -> tuple[argparse.ArgumentParser, list[str]]:
    parser = argparse.ArgumentParser(prog="rigflow", description="Run dataflow graphs for measurement and inspection.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, help: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=help, description=f"{help[0].upper()}{help[1:]}.", allow_abbrev=False)
        sub.set_defaults(command=(module, f"{name}_command"))
        return sub

    run = command("run", "running", "run a graph")
    check = command("check", "graphs", "report every mistake in a graph, and start nothing")
    for sub in (run, check):
        sub.add_argument("graph", metavar="GRAPH", help="a graph file, or the name of a shipped graph")
        set_help = "a graph parameter, or block.param; may be repeated"
        sub.add_argument("--set", dest="settings", metavar="NAME=VALUE", action="append", default=[], help=set_help)
        sub.add_argument("--params", metavar="FILE", type=Path, help="a YAML file of such values; --set wins over it")
        sub.add_argument("--simulate", action="store_true", help="point every device at its emulator")
    run.add_argument("--out", metavar="DIR", type=Path, help="the folder for results (default: runs/GRAPH-TIME)")
    run.add_argument("--duration", metavar="SECONDS", type=_seconds, help="stop the sources after this long")
    run.add_argument("--resume", metavar="DIR", type=Path, help="go on from an earlier run, with its settings")
    run.add_argument("--in-process", action="store_true", help="run the blocks as threads, for a debugger")

    blocks = command("blocks", "listing", "list the installed blocks, or describe one")
    blocks.add_argument("name", metavar="NAME", nargs="?", help="field.Name, a field, or file.py:name")
    graphs = command("graphs", "listing", "list the shipped graphs, or describe one")
    graphs.add_argument("name", metavar="NAME", nargs="?", help="a shipped graph, or a graph file")
    command("schema", "schema", "print the JSON Schema of graph files, for editors")
    new = command("new", "new", "start a rig's folder, with a graph, a block and a passing test")
    new.add_argument("folder", metavar="NAME", type=Path, help="the folder to make")

    status = command("status", "steering", "show the blocks and wires of a running graph")
    status.add_argument("--json", dest="as_json", action="store_true", help="print JSON")
    probe = command("probe", "steering", "show messages that leave an output of a running graph")
    probe.add_argument("port", metavar="BLOCK.OUTPUT")
    probe.add_argument("--count", metavar="N", type=int, help="stop after this many")
    change = command("set", "steering", "change live parameters of a running graph")
    change.add_argument("settings", metavar="NAME=VALUE", nargs="+", help="a graph parameter, or block.param")
    stop = command("stop", "steering", "stop a running graph, and wait until it has drained")
    stop.add_argument("--abort", action="store_true", help="do not drain")
    for sub in (status, probe, change, stop):
        sub.add_argument("--run", metavar="RUN", help="its results folder or its graph's name, if several are running")
    return parser, list(commands.choices)


def _seconds(text: str) -> float:
    try:
        if 0 < (seconds := float(text.removesuffix("s"))) < math.inf:
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, got {text!r}")
