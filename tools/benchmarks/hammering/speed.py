"""Time and memory on large simulated surveys, and two steps side by side with the libraries that also do them."""

import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from rigflow.blocks.acoustic.auto import Inquiry, interview
from rigflow.blocks.acoustic.cepstrum import COEFFICIENTS, FILTERS
from rigflow.blocks.acoustic.clustering import FuzzyCMeans
from rigflow.blocks.acoustic.learner import DefectLearner
from rigflow.blocks.acoustic.messages import Question, Reply
from rigflow.blocks.acoustic.spectrum import WINDOW, excerpt
from rigflow.blocks.acoustic.stand_in import reply_from_truth
from rigflow.blocks.acoustic.timbre import BATCH, energies, survey_timbres
from rigflow.drivers.audio import wav_bytes
from rigflow.drivers.slab import PRESETS
from rigflow.drivers.survey import Hit
from rigflow.tools.benchmarks.hammering.scoring import Case, table

SLAB = PRESETS["case3"]
GIRTH = 200
"""Hits around the tunnel, 5 cm apart."""
TAKES = 8


@cache
def recordings() -> list[Hit]:
    return [hit for seed in range(TAKES) for hit in SLAB.survey(seed)]


def tunnel(size: int) -> tuple[Case, list[int]]:
    """A lining tiled with the simulated case 3, and which of the `recordings` each of its hits is."""
    along, around = np.divmod(np.arange(size), GIRTH)
    cells = around % SLAB.rows * SLAB.columns + along % SLAB.columns
    takes = (cells + np.random.default_rng(0).integers(TAKES, size=size) * SLAB.rows * SLAB.columns).tolist()
    places = zip((along / 20).tolist(), (around / 20).tolist(), strict=True)
    hits = [
        Hit(n, recordings()[take].sound, place) for n, (take, place) in enumerate(zip(takes, places, strict=True), 1)
    ]
    truth = SLAB.truth()
    return Case("tunnel", hits, {number: truth[cell + 1] for number, cell in enumerate(cells.tolist(), 1)}), takes


def save_tunnel(folder: Path, size: int) -> None:
    case, takes = tunnel(size)
    for take in set(takes):
        (folder / f"{take}.wav").write_bytes(wav_bytes(recordings()[take].sound))
    rows = (
        f"{take}.wav,{','.join(map(str, hit.position or ()))}\n" for take, hit in zip(takes, case.hits, strict=True)
    )
    (folder / "hits.csv").write_text("file,x,y\n" + "".join(rows))
    (folder / "truth.csv").write_text("hit,defect\n" + "".join(f"{n},{int(bool(v))}\n" for n, v in case.truth.items()))


def whole_run(size: int) -> str:
    """Of the real command. Memory is the most that its processes held at once, with shared pages counted in each."""
    import psutil

    with tempfile.TemporaryDirectory() as folder:
        save_tunnel(Path(folder), size)
        command = [sys.executable, "-m", "rigflow.tools.cli", "run", "hammering", "--out=out"]
        began, peak = time.perf_counter(), 0
        run = psutil.Popen(
            [*command, "--set=source=hits.csv", "--set=answers=truth.csv"], cwd=folder, stderr=subprocess.DEVNULL
        )
        while run.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(process.memory_info().rss for process in [run, *run.children(recursive=True)]))
            time.sleep(0.1)
        seconds = time.perf_counter() - began
        if run.returncode:
            sys.exit(f"The run failed:\n{Path(folder, 'out/run.log').read_text()}")
        report = Path(folder, "out/report.html").stat().st_size
    return f"{seconds:.1f} s, {peak / 1e6:.0f} MB; report.html {report / 1e6:.1f} MB"


def questions(size: int) -> str:
    case, _ = tunnel(size)
    interview(Inquiry(DefectLearner(), 1), tunnel(10)[0].timbres, case.inspector(0))  # loads scipy, as `start` does
    timbres, inquiry, waits = case.timbres, Inquiry(DefectLearner()), []
    answered = time.perf_counter()

    def ask(question: Question) -> Reply:
        nonlocal answered
        waits.append(time.perf_counter() - answered)
        answered = time.perf_counter()
        return reply_from_truth(case.truth, question)

    error = case.error(interview(inquiry, timbres, ask))
    mapping = best_time(inquiry.assessment)
    return f"first {waits[0]:.2f} s, slowest next {max(waits[1:]):.3f} s, map {mapping:.3f} s; error {error:.1%}"


def best_time(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=5))


def features() -> Iterator[list[str]]:
    import librosa

    hits = recordings()
    rate = hits[0].sound.rate
    blows = np.array([excerpt(hit.sound, WINDOW).samples for hit in hits])

    def ours() -> object:
        return [energies(blows[start : start + BATCH], rate) for start in range(0, len(blows), BATCH)]

    def theirs(size: int) -> float:
        batches = np.split(blows, range(size, len(blows), size))
        options = {"n_mfcc": COEFFICIENTS, "n_mels": FILTERS, "n_fft": blows.shape[1], "center": False}
        return best_time(lambda: [librosa.feature.mfcc(y=batch, sr=rate, **options) for batch in batches])

    times = np.array([best_time(ours), min(map(theirs, (BATCH, 256, len(blows))))]) / len(blows)
    yield [
        "Features of a hit that is cut out",
        _against(1e6 * times[0], 1e6 * times[1], "µs", "librosa's batched MFCC"),
    ]
    whole = best_time(lambda: survey_timbres(hits)) / len(hits)
    yield ["The same, with finding its onset and cutting it out", f"{1e6 * whole:.1f} µs"]


def clustering(size: int) -> str:
    """The time of 40 more iterations, so that neither side's start is counted."""
    from skfuzzy import cmeans

    rows = np.random.default_rng(0).normal(size=(size, COEFFICIENTS))
    columns, positions = rows.T.copy(), np.column_stack(np.divmod(np.arange(size), GIRTH)).astype(float)
    model = FuzzyCMeans(starts=1, tolerance=0)

    def each(run: Callable[[int], object]) -> float:
        return 1e3 * (best_time(lambda: run(45)) - best_time(lambda: run(5))) / 40

    ours = each(lambda count: replace(model, iterations=count).fit(rows, positions))
    theirs = each(lambda count: cmeans(columns, 2, 2.0, error=0, maxiter=count, seed=0))
    return _against(ours, theirs, "ms", "scikit-fuzzy's plain one")


def _against(ours: float, theirs: float, unit: str, peer: str) -> str:
    return f"{ours:.2f} {unit}; {peer} {theirs:.2f} {unit}, {theirs / ours:.1f} times as long"


def speed() -> Iterator[str]:
    def rows() -> Iterator[list[str]]:
        yield from ([f"`rigflow run hammering`, {size:,} hits", whole_run(size)] for size in (10_000, 30_000, 100_000))
        yield from ([f"Questions at {size:,} hits", questions(size)] for size in (1000, 100_000))
        yield from features()
        yield from (
            [f"An iteration of spatial fuzzy c-means, {size:,} hits", clustering(size)] for size in (1000, 100_000)
        )

    return table(["Simulated hits", "Measured"], rows())
