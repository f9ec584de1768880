"""Runs every trial on every system in turn, and prints medians and ratios as a Markdown table.

It needs Linux and the `peers` extra. Everything runs in a network namespace that has only loopback, because dora looks
for other machines by multicast.
"""

import argparse
import dataclasses
import fcntl
import json
import math
import os
import resource
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from rigflow.runtime import system
from rigflow.runtime.loading import install_command
from rigflow.tools.benchmarks.wires import on_dora, on_ezmsg, on_rigflow
from rigflow.tools.benchmarks.wires.trial import VARIABLE, Trial

VGA, FULL_HD = (480, 640, 3), (1080, 1920, 3)
TRIALS = {
    "64 B, messages/s": Trial("flood", (64,)),
    "8 kB, messages/s": Trial("flood", (8192,)),
    "640x480 colour frames/s": Trial("flood", VGA),
    "1080p frames/s": Trial("flood", FULL_HD),
    "64 B round trip, back to back, µs": Trial("round trip", (64,)),
    "64 B one way, every 3 ms, µs": Trial("paced", (64,)),
    "640x480 one way, every 3 ms, µs": Trial("paced", VGA),
}
SYSTEMS: dict[str, Any] = {"rigflow": on_rigflow, "dora-rs": on_dora, "ezmsg": on_ezmsg}
_LARGEST_RING = 2**28


def measure(name: str, trial: Trial, setting: dict[str, Any]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        trial = dataclasses.replace(trial, result=str(result), setting=setting)
        environment = os.environ | {VARIABLE: json.dumps(vars(trial))}
        command = SYSTEMS[name].command(trial, Path(folder))
        log = Path(folder, "log")
        with log.open("wb") as output:
            options: dict[str, Any] = {"stdout": output, "stderr": output, "start_new_session": True}
            process = subprocess.Popen(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, **options)
        try:
            process.wait(60)
        except subprocess.TimeoutExpired:
            pass
        finally:
            system.kill_group(process.pid)
        if not result.exists():
            sys.exit(f"{name} gave no result for {trial}:\n{log.read_text()[-3000:]}")
        figures: dict[str, float] = json.loads(result.read_text())
        return figures


def fastest_setting(name: str, trial: Trial) -> dict[str, Any]:
    size = math.prod(trial.shape)
    settings: list[dict[str, Any]] = [
        s for s in SYSTEMS[name].SETTINGS if s.get("num_buffers", 1) * size <= _LARGEST_RING
    ]
    if len(settings) == 1:
        return settings[0]
    return _best(trial)(settings, key=lambda setting: measure(name, trial, setting)["value"])  # type: ignore[no-any-return]


def compare(label: str, trial: Trial, names: list[str], repeats: int) -> str:
    settings = {name: fastest_setting(name, trial) for name in names}
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in names}
    for _ in range(repeats):  # in turn, so that a drift of the machine hits all alike
        for name in names:
            runs[name].append(measure(name, trial, settings[name]))
    medians = {name: statistics.median(run["value"] for run in runs[name]) for name in names}
    cells = [f"{medians[n]:,.0f}{' (lossy)' if any(run['lost'] for run in runs[n]) else ''}" for n in names]
    ours = medians.pop("rigflow")
    if medians:
        peer = _best(trial)(medians.values())
        cells.append(f"{ours / peer if trial.mode == 'flood' else peer / ours:.2f}x")
    return f"| {label} | {' | '.join(cells)} |"


def _best(trial: Trial) -> Any:
    return max if trial.mode == "flood" else min


def isolate() -> None:
    """Go on in a network namespace of our own, with loopback up."""
    if os.environ.get("RIGFLOW_ISOLATED") != "1":
        user = ["--map-root-user"] if os.geteuid() else []
        if user and 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] < 2**30:
            sys.exit("dora locks its shared memory, and is slow where it cannot: raise `ulimit -l`, or run as root.")
        command = ["unshare", *user, "--net", sys.executable, "-m", __package__, *sys.argv[1:]]
        os.execvpe("unshare", command, os.environ | {"RIGFLOW_ISOLATED": "1"})
    set_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--rows", default="", help="only the rows whose label contains this")
    parser.add_argument("--alone", action="store_true", help="rigflow only")
    options = parser.parse_args()
    names = ["rigflow"] if options.alone else list(SYSTEMS)
    try:
        heads = [f"{name} {version(name)}" for name in names] + ["Against the better peer"] * (len(names) > 1)
    except PackageNotFoundError as error:
        sys.exit(f"{error.name} is not installed. Install the peers with: {install_command('peers')}")
    isolate()
    print(f"| | {' | '.join(heads)} |\n|---|{'---:|' * len(heads)}")
    for label, trial in TRIALS.items():
        if options.rows in label:
            print(compare(label, trial, names, options.repeats), flush=True)
    lent = [measure("rigflow", Trial("flood", FULL_HD), {"lend": True})["value"] for _ in range(options.repeats)]
    print(f"\nrigflow, 1080p frames in lent buffers, not counting the filling: {statistics.median(lent):,.0f} a second")


if __name__ == "__main__":
    main()
