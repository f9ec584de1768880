"""Count the hits in real and simulated recordings, and time the finding and the reading of hits."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import psutil
import soundfile

from rigflow.blocks.acoustic.finding import HitFinder
from rigflow.blocks.acoustic.loading import load_hits
from rigflow.drivers.recordings.formats import read_sound
from rigflow.drivers.soundscape import Signal, Soundscape, with_echoes
from rigflow.drivers.tables import read_table

FLUTTER = ((0.18, -6.0), (0.36, -12.0), (0.54, -18.0), (0.72, -24.0))
SCENES = {
    "8 kHz": Soundscape(rate=8000),
    "192 kHz": Soundscape(rate=192_000, hits=6),
    "Five hits a second": Soundscape(gap=0.2, jitter=0.08),
    "Three a second, 18 dB apart": Soundscape(gap=0.33, spread=18),
    "A machine's beat, 18 dB apart": Soundscape(gap=0.25, jitter=0, spread=18),
    "Slow and uneven, 18 dB apart": Soundscape(rate=16_000, gap=3, jitter=0.8, spread=18),
    "Hiss 35 dB below the peak": Soundscape(noise=-35),
    "Rumble 25 dB below the peak": Soundscape(noise=-25, rumble=True),
    "Bounces, 18 dB apart": Soundscape(bounce=True, spread=18),
    "A hall that rings for 2 s": Soundscape(reverberation=2, gap=1),
    "A tunnel: 1 s of ring, echo at 0.3 s": Soundscape(reverberation=1, gap=1.2, echoes=((0.3, -8),), spread=18),
    "Flutter between two walls": Soundscape(gap=1.2, echoes=FLUTTER),
    "Only hiss": Soundscape(hits=0),
    "Only rumble": Soundscape(hits=0, rumble=True),
}
TOO_HARD = {
    "Hiss 35 dB below the peak, 18 dB apart": Soundscape(noise=-35, spread=18),
    "Three a second in a hall, 18 dB apart": Soundscape(reverberation=2, gap=0.33, spread=18),
}


def hit_times(samples: Signal, rate: float, chunk: int = 1 << 16) -> Signal:
    finder = HitFinder(rate)
    hits = [hit for first in range(0, len(samples), chunk) for hit in finder.push(samples[first : first + chunk])]
    return np.array([hit.time for hit in [*hits, *finder.flush()]], float)


def conditions(samples: Signal, rate: float) -> Iterator[tuple[str, Signal]]:
    """A recording as it is, and spoilt in each way that must not change its count."""
    yield "As recorded", samples
    yield "20 dB quieter, in 16 bits", np.round(samples * 0.1 * 32768) / 32768
    clock = np.arange(len(samples)) / rate
    for mains in (50, 60):
        hum = sum(np.sin(2 * np.pi * mains * order * clock) / order for order in (1, 2, 3, 5, 7))
        yield f"{mains} Hz hum at a tenth of the peak", samples + 0.1 * np.abs(samples).max() * hum
    times = hit_times(samples, rate)
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, clock)
    for parity, name in enumerate(("Odd", "Even")):
        yield f"{name} hits 18 dB softer", samples * np.where(nearest % 2 == parity, 10 ** (-18 / 20), 1)
    yield "A bounce at 60 ms, -6 dB", with_echoes(samples, rate, ((0.06, -6),))
    yield "An echo at 0.12 s, -6 dB", with_echoes(samples, rate, ((0.12, -6),))
    yield "An echo at 0.35 s, -10 dB", with_echoes(samples, rate, ((0.35, -10),))
    yield "Flutter every 0.18 s", with_echoes(samples, rate, FLUTTER)


def real_counts(folder: Path) -> tuple[dict[str, int], dict[str, list[int]]]:
    """The true count of each file in `counts.csv`, and the counts found in each condition."""
    table = read_table(folder / "counts.csv", ["file", "hits"])
    truth = dict(zip(table.texts("file"), map(int, table.texts("hits")), strict=True))
    found: dict[str, list[int]] = {}
    for name in truth:
        sound = read_sound(folder / name)
        samples = sound.samples.astype(float)
        for condition, spoilt in conditions(samples, sound.rate):
            found.setdefault(condition, []).append(len(hit_times(spoilt, sound.rate)))
        found.setdefault("In chunks of 997 samples", []).append(len(hit_times(samples, sound.rate, 997)))
    return truth, found


def errors(scene: Soundscape, seed: int) -> tuple[int, int]:
    """The hits missed and those invented. A hit must be found within 5 ms."""
    samples, truth = scene.render(seed)
    close = np.abs(hit_times(samples, scene.rate)[:, None] - truth) < 0.005
    return int((~close.any(axis=0)).sum()), int((~close.any(axis=1)).sum())


def write_long(path: Path, minutes: float) -> int:
    """Write a simulated recording at 48 kHz, and return its number of hits."""
    samples, times = Soundscape(hits=60, gap=1).render()
    repeats = max(round(minutes * 60 * 48_000 / len(samples) + 0.5), 1)
    with soundfile.SoundFile(path, "w", 48_000, 1, "PCM_16") as file:
        for _ in range(repeats):
            file.write(samples)
    return repeats * len(times)


def write_table(folder: Path, rows: int) -> Path:
    """A table that lists 1,000 simulated hits of 50 ms over and over."""
    samples, times = Soundscape(hits=1000, gap=0.1).render()
    for index, first in enumerate(np.round((times - 0.003) * 48_000).astype(int)):
        soundfile.write(folder / f"{index}.wav", samples[first : first + 2400], 48_000)
    path = folder / f"{rows}.csv"
    path.write_text("file,x,y\n" + "".join(f"{row % 1000}.wav,{row % 300},{row // 300}\n" for row in range(rows)))
    return path


def timed(*arguments: str | Path) -> tuple[str, str]:
    """What a new Python prints, and a table's cells for its seconds and the megabytes of its largest process."""
    began, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        while run.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, *(process.memory_info().rss for process in [run, *run.children(recursive=True)]))
            time.sleep(0.05)
        printed, complaints = run.communicate()
        if run.returncode:
            sys.exit(complaints)
    return printed, f"{time.perf_counter() - began:.1f} | {peak / 1e6:.0f}"


def timed_load(source: Path) -> str:
    code = f"import pathlib, sys; from {load_hits.__module__} import load_hits as load; "
    count, cost = timed("-c", code + "print(sum(1 for _ in load(pathlib.Path(sys.argv[1]))))", source)
    return f"{int(count):,} | {cost}"


def timed_run(source: Path, hits: int) -> str:
    answers, out = source.with_name("truth.csv"), source.with_name("out")
    answers.write_text("hit,defect\n" + "".join(f"{hit + 1},0\n" for hit in range(hits)))
    settings = f"--set=source={source}", f"--set=answers={answers}", f"--out={out}"
    _, cost = timed("-m", "rigflow.tools.cli", "run", "hammering", *settings)
    return f"{len(read_table(out / 'hits.csv', ['hit']).lines):,} | {cost}"


def table(*headings: str) -> None:
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m rigflow.tools.benchmarks.hits", description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder with continuous/counts.csv and hammering/")
    parser.add_argument("--seeds", type=int, default=10, help="simulated recordings of each scene")
    parser.add_argument("--minutes", type=float, default=60, help="the length of the long recording")
    parser.add_argument("--files", type=int, default=100_000, help="the rows of the long table")
    options = parser.parse_args(arguments)
    if options.data:
        if not (options.data / "continuous" / "counts.csv").is_file():
            parser.error(f"{options.data} has no continuous/counts.csv")
        truth, found = real_counts(options.data / "continuous")
        table("Hits found", *truth)
        for condition, counts in {"True count": list(truth.values()), **found}.items():
            print(f"| {condition} | {' | '.join(map(str, counts))} |")
        columns = "hits", "clipped", "silent", "double"
        table("Survey", *map(str.title, columns))
        for survey in sorted(options.data.glob("hammering/*/hits.csv")):
            flags = Counter(flag for hit in load_hits(survey) for flag in ("hits", *hit.flags))
            print(f"| {survey.parent.name} | {' | '.join(str(flags[name]) for name in columns)} |")

    table("Simulated scene", "Hits", "Missed", "Invented")
    for name, scene in (SCENES | TOO_HARD).items():
        missed, invented = np.sum([(0, 0), *(errors(scene, seed) for seed in range(options.seeds))], axis=0)
        print(f"| {name} | {scene.hits * options.seeds} | {missed} | {invented} |")

    table("Simulated source", "True hits", "Hits", "Seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as scratch:
        for minutes in (options.minutes / 10, options.minutes):
            count = write_long(path := Path(scratch, "long.wav"), minutes)
            print(f"| {minutes:g} minutes of 48 kHz WAV | {count:,} | {timed_load(path)} |")
        print(f"| The same through `rigflow run hammering` | {count:,} | {timed_run(path, count)} |")
        for rows in (options.files // 10, options.files):
            print(f"| A table of 50 ms WAV files | {rows:,} | {timed_load(write_table(Path(scratch), rows))} |")


if __name__ == "__main__":
    main()
