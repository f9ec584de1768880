"""Blocks for the runtime's tests."""

import contextlib
import ctypes
import itertools
import os
import random
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from rigflow.runtime import (
    Block,
    Commander,
    CommandFailed,
    Commands,
    Device,
    Held,
    Input,
    Output,
    Param,
    ParameterError,
    Timed,
    block,
    context,
)


@block
def ramp(*, count: int = 10, pause: float = 0.0) -> Iterator[float]:
    """A negative count never ends."""
    for value in itertools.count() if count < 0 else range(count):
        yield float(value)
        if pause:
            context.sleep(pause)


@block
def stamped(*, times: list[float], label: str = "", pause: float = 0.0) -> Iterator[Timed[str]]:
    for moment in times:
        time.sleep(pause)
        yield Timed(f"{label}{moment:g}", moment)


@block
def once_then_quiet(*, value: float = 100.0) -> Iterator[float]:
    yield value
    context.sleep(3600)


@block
def mix(a: float, b: float, *, gain: float = 1.0) -> float:
    """Add two signals."""
    return gain * (a + b)


@block
def scale(value: float, *, gain: Annotated[float, Param("Factor", min=0)] = 1.0, jitter: float = 0.0) -> float:
    if jitter:
        time.sleep(random.random() * jitter)
    return gain * value


@block
def add_held(value: float, offset: Held[float]) -> float:
    return value + offset


@block
def tag(value: str, label: Held[str] = "-") -> str:
    return f"{value}/{label}"


@block
def accumulate(value: float, total: float = 0.0) -> float:
    return total + value


@block
def count_up(previous: float = 0.0) -> float:
    return previous + 1


@block
def halve_until_small(value: float) -> float | None:
    return value / 2 if value > 1 else None


@block
def repeat(value: float) -> Iterator[float]:
    """Zero to two results for each value, after a random pause."""
    time.sleep(random.random() * 0.002)
    yield from [value] * (int(value) % 3)


@block
def words(value: float) -> str:
    return str(value)


@block
def untyped(value):
    return value


@block
def show(value: Any, *, pause: float = 0.0) -> None:
    time.sleep(pause)
    print(value)


@block
def show_timed(message: Timed[Any]) -> None:
    print(message.value, message.time)


@block
def discard(value: Any, *, pause: float = 0.0) -> None:
    if pause:
        time.sleep(pause)


class InOrder(Block):
    """Fails unless it gets 0, 1, 2... Prints how many came."""

    value: Input[float]
    stall_every: int = 0
    stall: float = 0.0

    def start(self):
        self.count = 0

    def on_value(self, value):
        assert value == self.count
        self.count += 1
        if self.stall_every and self.count % self.stall_every == 0:
            time.sleep(self.stall)

    def finish(self):
        print("in order:", self.count)


class HoldBack(Block):
    """Sends nothing until its input has ended."""

    value: Input[float]
    out: Output[float]

    def run(self):
        for value in list(self.value):
            self.out.send(value)


class Total(Block):
    value: Input[float]
    out: Output[float]
    die_at: float = -1.0
    fixed: int = 0
    ceiling: Annotated[float, Param(live=True)] = 10.0

    def changed(self, parameter):
        if self.ceiling > 100:
            raise ParameterError("that is too high")

    def start(self):
        self.total = 0.0

    def on_value(self, value):
        if value == self.die_at and _first_time("total"):
            raise RuntimeError("lost my state")
        self.total += value
        self.out.send(self.total)


class ShowGaps(Block):
    value: Input[Any]

    def on_value(self, value):
        print(value)

    def gap_value(self, reason):
        print("gap:", reason)


class Clock(Block):
    out: Output[float]
    period: float = 0.01

    def tick(self):
        self.out.send(context.now())


class Asker(Block):
    """Doubles each value by asking another block, one question at a time."""

    value: Input[float]
    answer: Input[float]
    question: Output[float]
    out: Output[float]

    def run(self):
        for value in self.value:
            self.question.send(value)
            self.out.send(self.answer.receive())


class Forward(Block):
    """Asks about each value, and passes on each answer."""

    value: Input[float]
    answer: Input[float]
    question: Output[float]
    out: Output[float]

    def on_value(self, value):
        self.question.send(value)

    def on_answer(self, answer):
        self.out.send(answer)


class Pass(Block):
    value: Input[float]
    out: Output[float]

    def __len__(self):  # a block may be falsy
        return 0

    def on_value(self, value):
        self.out.send(value)


@block
def recall(*, note: Any = None, file: Path | None = None) -> None:
    print(repr(note), file, context.resumed_from())


@block
def interview() -> Iterator[str]:
    while (line := context.ask("name? ")) is not None:
        yield f"hello {line}"


# Arrays


@dataclass
class Picture:
    number: int
    pixels: Any


@block
def pictures(*, count: int, size: int, lend: bool = False) -> Iterator[Picture]:
    import numpy as np

    reused = np.empty(size, np.uint8)
    for number in range(count):
        pixels = context.lend(size, np.uint8) if lend else reused
        pixels[:] = number % 251
        yield Picture(number, pixels)


class KeepPictures(Block):
    """Keeps a view of every picture, and checks them all at the end."""

    picture: Input[Picture]
    keep: bool = True

    def start(self):
        self.kept, self.count, self.shared = [], 0, 0

    def on_picture(self, picture):
        assert not picture.pixels.flags.writeable
        assert picture.pixels.min() == picture.pixels.max() == picture.number % 251
        self.count += 1
        self.shared += type(picture.pixels.base).__name__ == "mmap"
        if self.keep:
            self.kept.append((picture.number, picture.pixels[1:][::2]))

    def finish(self):
        assert all(view.min() == view.max() == number % 251 for number, view in self.kept)
        print(f"pictures: {self.count}, shared: {self.shared}")


@block
def too_large() -> Any:
    import numpy as np

    return np.broadcast_to(np.uint8(0), 2**31 + 1)


@block
def thread_counts() -> str:
    import numpy  # noqa: F401
    import threadpoolctl

    return str({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})


# Faults


def _first_time(what):
    with contextlib.suppress(FileExistsError):
        Path(f"happened-{what}").touch(exist_ok=False)
        return True
    return False


def _misbehave(how):
    print("misbehaving", file=sys.stderr)
    if how == "raise":
        raise ValueError("bad luck")
    if how == "raise and linger":
        threading.Thread(target=time.sleep, args=[3600]).start()
        raise ValueError("bad luck")
    if how == "exit":
        sys.exit(0)
    if how == "kill":
        os.kill(os.getpid(), 9)
    if how == "segfault":
        ctypes.string_at(0)
    if how == "hold the GIL":
        re.match(r"(a+)+b", "a" * 100)
    if how == "child":
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(3600)"])
        return
    while how == "print":
        print("x" * 200)
    while how == "ignore":
        with contextlib.suppress(BaseException):
            time.sleep(3600)
    time.sleep(3600)


@block
def faulty(value: float, *, how: str = "raise", at: tuple[float, ...] = (3,), once: bool = False) -> Iterator[float]:
    """Passes each value on twice, and misbehaves between the two."""
    yield value
    if value in at and (not once or _first_time(f"{how}-{value}")):
        _misbehave(how)
    yield value


@block
def fragile(value: float, *, how: str = "kill", at: tuple[float, ...] = (3,), label: str = "") -> float:
    """With a label, it misbehaves only once for each value."""
    if value in at and (not label or _first_time(f"{label}-{value}")):
        _misbehave(how)
    return value


@block
def fragile_sum(value: float, offset: Held[float], total: float = 0.0) -> float:
    if value % 7 == 3 and _first_time(f"sum-{value}"):
        _misbehave("kill")
    return total + value + offset


@block
def blocked_source() -> Iterator[float]:
    yield 0.0
    time.sleep(3600)


class SlowStart(Block):
    value: Input[Any]
    how: str = "sleep"

    def start(self):
        _misbehave(self.how)

    def on_value(self, value):
        pass


class Writer(Block):
    value: Input[Any]
    path: str = "values.txt"

    def start(self):
        self.file = context.result_path(self.path).open("w") if "/" not in self.path else open(self.path, "w")  # noqa: SIM115

    def on_value(self, value):
        print(value, file=self.file)

    def close(self):
        self.file.close()


# Devices


class Hammer(Device):
    """Writes what it does to hammer.txt."""

    strike: Commands[int, int]
    takes: float = 0.0
    lease: float = 0.0
    port: str = "real"

    def start(self):
        self.note(f"open {self.port}")
        Path("hammer.pid").write_text(str(os.getpid()))

    def on_strike(self, number):
        if number < 0:
            raise CommandFailed("no such place", "expired")
        self.note(f"strike {number}")
        print("striking", file=sys.stderr)
        if self.lease:
            context.lease(self.lease)
        time.sleep(self.takes)
        return number * 10

    def safe(self):
        self.note("safe")

    def close(self):
        self.note("close")

    @contextlib.contextmanager
    def emulate(self):
        self.port = "emulated"
        yield

    def note(self, what):
        with open("hammer.txt", "a") as file:
            print(time.monotonic(), what, file=file)


class Heater(Device):
    """Switches on in the place named, at a moment when the run has been told to stop."""

    value: Input[float]
    where: str
    broken: bool = False

    def start(self):
        self.port, self.went_safe = threading.Lock(), threading.Event()

    def on_value(self, value):
        print("heating", file=sys.stderr)
        if self.where == "lease":
            with self.port:
                while not context.stopping():
                    time.sleep(0.01)
                time.sleep(0.1)
                context.lease(60)
                self.switch("on")
        elif self.where == "aborted handler":
            self.went_safe.wait()
            self.switch("on")
            print("on again", file=sys.stderr)
            time.sleep(3600)

    def finish(self):
        if self.where == "finish":
            self.switch("on")

    def safe(self):
        context.lease(None)
        if self.broken:
            raise OSError("the relay did not answer")
        with self.port:
            self.switch("off")
        self.went_safe.set()

    def switch(self, state):
        with open("heater.txt", "a") as file:
            print(state, file=file)


class Gauge(Device):
    out: Output[float]

    def read(self):
        self.out.send(1.0)


class Strikes(Block):
    strike: Commander[int, int]
    numbers: tuple[int, ...] = (1, 2, 3)
    timeout: float = 30.0
    rest: float = 0.0

    def run(self):
        for number in self.numbers:
            try:
                print(number, "done", self.strike.call(number, timeout=self.timeout))
            except CommandFailed as failure:
                print(number, failure.outcome)
        context.sleep(self.rest)


@block
def end_at(value: float, *, at: float) -> None:
    if value == at:
        context.end_run()


@block
def at_two(value: float) -> Timed[str] | None:
    return Timed(str(value), 2.0)


class LateStarter(InOrder):
    def start(self):
        time.sleep(1)
        super().start()
        Path("started").touch()


@block
def surroundings() -> None:
    print(Path("started").exists(), "rigflow.runtime.launch.launcher" in sys.modules)
