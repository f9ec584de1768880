"""Sends millions of messages over a branching graph whose blocks stall at random, and checks every one.

source -+-> left (2 replicas) -+-> pair -> first check
        +-> right -------------+
        +-> second check
"""

import argparse
import contextlib
import random
import sys
import time
from collections.abc import Iterator
from typing import Any

from rigflow.runtime import Block, BlockError, Input, block
from rigflow.tools.benchmarks.runs import graph_file, running

ARRAY_EVERY = 100
"""One message in this many carries an array, through shared memory."""


def stall() -> None:
    if random.random() < 2e-5:
        time.sleep(random.expovariate(1 / 0.05))


@block
def source(*, count: int) -> Iterator[tuple[int, Any]]:
    import numpy

    for number in range(count):
        stall()
        yield number, None if number % ARRAY_EVERY else numpy.full(1000 + number % 7919, number)


@block
def branch(message: tuple[int, Any]) -> tuple[int, Any]:
    stall()
    return message


@block
def pair(a: tuple[int, Any], b: tuple[int, Any]) -> tuple[int, Any]:
    stall()
    if a[0] != b[0]:
        raise BlockError(f"message {a[0]} met message {b[0]}")
    return a


class Check(Block):
    message: Input[tuple[int, Any]]
    count: int

    def start(self) -> None:
        self.next = 0

    def on_message(self, message: tuple[int, Any]) -> None:
        stall()
        number, array = message
        if number != self.next:
            raise BlockError(f"message {number} came in place of {self.next}")
        if not number % ARRAY_EVERY and not (array == number).all():
            raise BlockError(f"the array of message {number} was overwritten")
        self.next += 1

    def finish(self) -> None:
        if self.next != self.count:
            raise BlockError(f"only {self.next} of {self.count} messages came")


def main() -> None:
    import psutil

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=10_000_000)
    count, here = parser.parse_args().count, __spec__.name
    check = {"use": f"{here}:Check", "with": {"count": count}}
    blocks = {
        "source": {"use": f"{here}:source", "with": {"count": count}},
        "left": {"use": f"{here}:branch", "replicas": 2},
        "right": f"{here}:branch",
        "pair": f"{here}:pair",
        "first": check,
        "second": check,
    }
    wires = [f"source.out -> {name}.message" for name in ("left", "right", "second")]
    wires += ["left.out -> pair.a", "right.out -> pair.b", "pair.out -> first.message"]
    sizes, began = [], time.perf_counter()
    with graph_file(blocks, wires) as path, running(path) as launcher:
        processes = [psutil.Process(launcher.pid), *psutil.Process(launcher.pid).children(recursive=True)]
        with contextlib.suppress(psutil.NoSuchProcess):
            while launcher.poll() is None:
                sizes.append(sum(process.memory_info().rss for process in processes) / 1e6)
                time.sleep(0.5)
        errors = launcher.communicate()[1]
    if launcher.returncode:
        sys.exit(errors)
    seconds, early = time.perf_counter() - began, sizes[len(sizes) // 10]
    print(f"{count:,} messages reached both checks in {seconds:.0f} s: none lost, repeated or reordered.")
    print(f"Memory of all processes: {early:.0f} MB after a tenth of the run, {max(sizes):.0f} MB at most.")


if __name__ == "__main__":
    main()
