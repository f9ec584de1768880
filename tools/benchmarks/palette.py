"""Measure the palette's streaming algorithms on small and large chunks, beside one call of scipy on it all."""

import argparse
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np
from scipy import signal

from rigflow.blocks.signal.averaging import Average, Transform
from rigflow.blocks.signal.filters import Fir, Iir
from rigflow.blocks.signal.framing import Framer
from rigflow.blocks.signal.messages import Samples
from rigflow.blocks.signal.resampling import Resampler, anti_alias_taps

RATE, CHANNELS, FRAME = 51_200, 4, 4096
CHUNKS = (64, 1024, 51_200)

Push = Callable[[Samples], object]


@dataclass(frozen=True)
class Case:
    name: str
    streaming: Callable[[], Push]
    one_shot: Push


def welch() -> Push:
    framer, transform, average = Framer(FRAME, FRAME // 2), Transform(FRAME, RATE), Average("linear", 10)
    return lambda samples: [average.push(np.abs(transform(frame)) ** 2) for frame, _ in framer.push(samples)]


def fir_case(count: int) -> Case:
    taps = signal.firwin(count, 1000, fs=RATE)
    return Case(f"FIR, {count} taps", lambda: Fir(taps).push, lambda x: signal.oaconvolve(x, taps[None], axes=1))


def resample_case(rate: int) -> Case:
    ratio = Fraction(rate, RATE)
    up, down = ratio.as_integer_ratio()
    one_shot = partial(signal.resample_poly, up=up, down=down, axis=1, window=anti_alias_taps(max(up, down)))
    return Case(f"Resample to {rate}", lambda: Resampler(ratio).push, one_shot)


def cases() -> list[Case]:
    sections = signal.butter(4, 1000, fs=RATE, output="sos")
    return [
        Case("IIR, order 4", lambda: Iir(sections).push, partial(signal.sosfilt, sections)),
        *map(fir_case, (101, 1001)),
        *map(resample_case, (5120, 48_000)),
        Case(f"Spectrum of {FRAME}, half overlap", welch, partial(signal.welch, nperseg=FRAME, detrend=False)),
    ]


def stream(case: Case, samples: Samples, chunk: int) -> None:
    push = case.streaming()
    for first in range(0, samples.shape[1], chunk):
        push(samples[:, first : first + chunk])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m rigflow.tools.benchmarks.palette", description=__doc__)
    parser.add_argument("--seconds", type=float, default=4.0, help="the length of the signal")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the best of")
    options = parser.parse_args(arguments)
    if options.seconds * RATE < FRAME or options.repeats < 1:
        parser.error(f"--seconds is at least {FRAME / RATE}, and --repeats at least 1")
    samples = np.random.default_rng(0).standard_normal((CHANNELS, round(options.seconds * RATE)))

    print(f"Millions of samples a second, over {CHANNELS} channels at {RATE} samples a second.\n")
    print(f"| Algorithm | {' | '.join(f'Chunks of {chunk}' for chunk in CHUNKS)} | scipy, one call |")
    print("|---" * (len(CHUNKS) + 2) + "|")
    for case in cases():
        runs: list[Callable[[], object]] = [partial(stream, case, samples, chunk) for chunk in CHUNKS]
        runs.append(partial(case.one_shot, samples))
        speeds = [samples.size / min(timeit.repeat(run, number=1, repeat=options.repeats)) / 1e6 for run in runs]
        print(f"| {case.name} | {' | '.join(f'{speed:.1f}' for speed in speeds)} |", flush=True)


if __name__ == "__main__":
    main()
