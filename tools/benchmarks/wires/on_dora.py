"""The trials on dora. Run as a module, this is one of its two nodes."""

import json
import sys
import time
from pathlib import Path

from rigflow.tools.benchmarks.wires.trial import PERIOD, Meter, Trial

SETTINGS = [{"queue_size": 100_000}]


def command(trial: Trial, folder: Path) -> list[str]:
    def node(name: str, listens_to: str | None) -> dict[str, object]:
        return {
            "id": name,
            "path": sys.executable,
            "args": f"-m {__name__} {name}",
            "env": {"DORA_NODE_SHM_POOL_SIZE": 2**28},
            "outputs": ["out"],
            "inputs": {"in": {"source": f"{listens_to}/out", **trial.setting}} if listens_to else {},
        }

    nodes = [node("a", "b" if trial.mode == "round trip" else None), node("b", "a")]
    (folder / "flow.yaml").write_text(json.dumps({"nodes": nodes}))
    return [str(Path(sys.executable).with_name("dora")), "run", "flow.yaml"]


def main(name: str) -> None:
    import pyarrow
    from dora import Node

    trial, node = Trial.current(), Node()
    meter = Meter(trial)
    arrivals = (event["value"].to_numpy() for event in node if event["type"] == "INPUT")
    if name == "b":
        for message in arrivals:
            if trial.mode == "round trip":
                node.send_output("out", pyarrow.array(message))
            elif meter.see(message):
                return
        return
    time.sleep(1.0)  # it changes to its direct route some time after starting
    for message in trial.messages():
        node.send_output("out", pyarrow.array(message.ravel()))
        if trial.mode == "round trip":
            meter.see(next(arrivals))
        elif trial.mode == "paced":
            time.sleep(PERIOD)
    while not Path(trial.result).exists():  # what it has sent may be lost if it exits
        time.sleep(0.05)


if __name__ == "__main__":
    main(sys.argv[1])
