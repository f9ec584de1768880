"""The trials on rigflow, through the ordinary block API."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rigflow.runtime import Block, Input, Output, block, context
from rigflow.tools.benchmarks.wires.trial import PERIOD, Message, Meter, Trial

SETTINGS: list[dict[str, bool]] = [{}]


@block
def source() -> Iterator[Message]:
    trial = Trial.current()
    for message in trial.messages((lambda: context.lend(trial.shape, "uint8")) if trial.setting.get("lend") else None):
        yield message
        if trial.mode == "paced":
            time.sleep(PERIOD)


class Sink(Block):
    message: Input[Message]

    def start(self) -> None:
        self.meter = Meter(Trial.current())

    def on_message(self, message: Message) -> None:
        self.meter.see(message)


class Ping(Block):
    back: Input[Message]
    out: Output[Message]

    def run(self) -> None:
        trial = Trial.current()
        meter = Meter(trial)
        for message in trial.messages():
            self.out.send(message)
            meter.see(self.back.receive())


@block
def echo(message: Message) -> Message:
    return message


def command(trial: Trial, folder: Path) -> list[str]:
    uses, wires = ("source", "Sink"), [{"wire": "a.out -> b.message", "feedback": False}]
    if trial.mode == "round trip":
        uses, wires = ("Ping", "echo"), [*wires, {"wire": "b.out -> a.back", "feedback": True}]
    blocks = {name: {"use": f"{__name__}:{use}"} for name, use in zip("ab", uses, strict=True)}
    (folder / "graph.yaml").write_text(json.dumps({"blocks": blocks, "wires": wires}))
    return [sys.executable, "-m", "rigflow.tools.cli", "run", "graph.yaml"]
