"""What a run costs: time to start, memory and idle load of a block, and a control loop's latency beside video."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rigflow.runtime import Block, Input, Output, Timed, block, context

COMMAND = [sys.executable, "-m", "rigflow.tools.cli"]


@block
def plain(value: float) -> float:
    return value


@block
def with_numpy(value: float) -> float:
    import numpy

    return float(numpy.sin(value))


class Actuator(Block):
    """Measures from the moment that the timer was due."""

    value: Input[Timed[float]]

    def start(self) -> None:
        self.delays: list[float] = []

    def on_value(self, value: Timed[float]) -> None:
        self.delays.append(1000 * (context.now() - value.time))

    def finish(self) -> None:
        cuts = statistics.quantiles(self.delays, n=1000)
        print(f"{cuts[499]:.2f} ms median, {cuts[989]:.2f} ms at the 99th percentile, {cuts[998]:.2f} ms at the 99.9th")


class Camera(Block):
    frame: Output[Any]
    period: float = 1 / 30

    def start(self) -> None:
        import numpy

        self.image = numpy.random.default_rng(0).integers(256, size=(1080, 1920, 3), dtype=numpy.uint8)

    def tick(self) -> None:
        self.frame.send(self.image)


@block
def brightness(frame: Any) -> float:
    return float(frame.mean())


@contextmanager
def graph_file(blocks: dict[str, Any], wires: list[Any]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "benchmark.yaml")
        path.write_text(json.dumps({"blocks": blocks, "wires": wires}))
        yield path


@contextmanager
def running(path: Path, *options: str) -> Iterator["subprocess.Popen[str]"]:
    """The graph, from the moment that its sources start. It is stopped on leaving."""
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "run", path.name, *options], cwd=path.parent, **pipes) as process:
        assert process.stderr
        if (line := process.stderr.readline()) != "running\n":
            sys.exit(line + process.stderr.read())
        try:
            yield process
        finally:
            process.terminate()


def chain(use: str, length: int) -> tuple[dict[str, Any], list[str]]:
    blocks: dict[str, Any] = {"b0": {"use": "flow.Timer", "with": {"period": 3600}}}
    blocks |= {f"b{number}": f"{__spec__.name}:{use}" for number in range(1, length)}
    return blocks, [f"b{number}.out -> b{number + 1}.value" for number in range(length - 1)]


def start_up(length: int, repeats: int) -> str:
    times = []
    with graph_file(*chain("plain", length)) as path:
        for _ in range(repeats):
            began = time.perf_counter()
            with running(path):
                times.append(time.perf_counter() - began)
    return f"{statistics.median(times):.2f} s"


def answer_time(*arguments: str) -> str:
    times = []
    for _ in range(7):
        began = time.perf_counter()
        subprocess.run([*COMMAND, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return f"{statistics.median(times):.2f} s"


def idle_block(use: str, seconds: float = 10.0) -> str:
    import psutil

    with graph_file(*chain(use, 10)) as path, running(path) as launcher:
        time.sleep(2)
        process = psutil.Process(launcher.pid).children(recursive=True)[-1]
        before = sum(process.cpu_times()[:2])
        time.sleep(seconds)
        load = (sum(process.cpu_times()[:2]) - before) / seconds
        return f"{process.memory_info().rss / 1e6:.0f} MB, {load:.1%} of a core"


def control_loop(seconds: float) -> str:
    here = __spec__.name
    blocks = {
        "sensor": {"use": "flow.Timer", "with": {"period": 0.01}},
        "pid": {"use": "control.Pid", "with": {"kp": 1, "ki": 1, "setpoint": 0}},
        "actuator": f"{here}:Actuator",
        "camera": f"{here}:Camera",
        "look": f"{here}:brightness",
    }
    wires = ["sensor.out -> pid.measured", "pid.out -> actuator.value", "camera.frame -> look.frame"]
    with graph_file(blocks, wires) as path, running(path, "--duration", str(seconds)) as process:
        return process.communicate()[0].strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of the control loop")
    seconds = parser.parse_args().seconds
    print("| | Measured |\n|---|---|")
    print(f"| `rigflow --help` | {answer_time('--help')} |")
    print(f"| `rigflow check hammering` | {answer_time('check', 'hammering')} |")
    print(f"| From the command to running, 10 blocks | {start_up(10, 7)} |")
    print(f"| From the command to running, 100 blocks | {start_up(100, 3)} |")
    print(f"| An idle block | {idle_block('plain')} |")
    print(f"| An idle block that has imported numpy | {idle_block('with_numpy')} |")
    print(f"| 100 Hz through three blocks, beside 1080p video | {control_loop(seconds)} |")


if __name__ == "__main__":
    main()
