"""Print the hammering test's figures as Markdown."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from rigflow.drivers.errors import ReadError
from rigflow.tools.benchmarks.hammering.accuracy import compare_methods, compare_variants, hard_cases, other_conditions
from rigflow.tools.benchmarks.hammering.choosing import choose
from rigflow.tools.benchmarks.hammering.plot import plot
from rigflow.tools.benchmarks.hammering.scoring import Case
from rigflow.tools.benchmarks.hammering.speed import speed

SCORED = {
    "accuracy": "both methods' errors, and the default's calibration and hard cases",
    "choose": "choose the default's prior, leaving out one family of surveys at a time",
    "paper": "the paper's method against the three that it compares with",
    "plot": "print error against questions as an SVG",
}


def figures(command: str, cases: Sequence[Case], seeds: int) -> Iterator[str]:
    if command == "plot":
        yield plot(cases, seeds)
        return
    yield "The answers come from the truth, which is better than a listener's.\n"
    if command == "accuracy":
        yield from chain(compare_methods(cases, seeds), hard_cases(cases, seeds), other_conditions(cases, seeds))
    else:
        yield from (choose if command == "choose" else compare_variants)(cases, seeds)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m rigflow.tools.benchmarks.hammering", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in SCORED.items():
        command = commands.add_parser(name, help=purpose)
        command.add_argument("data", type=Path, help="a folder of surveys, each a folder with hits.csv and truth.csv")
        command.add_argument("--seeds", type=int, default=20)
    commands.add_parser("speed", help="time and memory, on simulated hits")
    options = parser.parse_args(arguments)
    try:
        if options.command == "speed":
            lines = speed()
        elif options.seeds < 1:
            parser.error("--seeds is at least 1")
        elif cases := [Case.read(path.parent) for path in sorted(options.data.glob("*/truth.csv"))]:
            lines = figures(options.command, cases, options.seeds)
        else:
            parser.error(f"no folder in {options.data} has a truth.csv")
        for line in lines:
            print(line, flush=True)
    except ReadError as error:
        parser.error(str(error))
    except ModuleNotFoundError as error:
        sys.exit(f"{error.name} is missing: pip install 'rigflow[test,peers]'")


if __name__ == "__main__":
    main()
