"""The trials on ezmsg. Run as a module, this is its launcher."""

import asyncio
import math
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from rigflow.tools.benchmarks.wires.trial import PERIOD, Message, Meter, Trial

SETTINGS = [{"num_buffers": 4}, {"num_buffers": 32}, {"num_buffers": 1024}, {"num_buffers": 1024, "force_tcp": True}]


def command(trial: Trial, folder: Path) -> list[str]:
    return [sys.executable, "-m", __name__]


def main() -> None:
    import ezmsg.core as ez

    trial = Trial.current()
    stream = {"buf_size": max(2**16, math.prod(trial.shape) + 4096), **trial.setting}
    messages, meter = trial.messages(), Meter(trial)

    class A(ez.Unit):
        BACK = ez.InputStream(Message)
        OUT = ez.OutputStream(Message, **stream)

        @ez.publisher(OUT)
        async def send(self) -> AsyncIterator[Any]:
            for message in messages:
                yield self.OUT, message
                if trial.mode == "round trip":
                    return
                if trial.mode == "paced":
                    await asyncio.sleep(PERIOD)

        @ez.subscriber(BACK)
        @ez.publisher(OUT)
        async def send_again(self, message: Message) -> AsyncIterator[Any]:
            if meter.see(message):
                raise ez.NormalTermination
            yield self.OUT, next(messages)

    class B(ez.Unit):
        IN = ez.InputStream(Message)
        OUT = ez.OutputStream(Message, **stream)

        @ez.subscriber(IN)
        @ez.publisher(OUT)
        async def receive(self, message: Message) -> AsyncIterator[Any]:
            if trial.mode == "round trip":
                yield self.OUT, message
            elif meter.see(message):
                raise ez.NormalTermination

    a, b = A(), B()
    ez.run(A=a, B=b, connections=[(a.OUT, b.IN), (b.OUT, a.BACK)], process_components=[a, b])


if __name__ == "__main__":
    main()
