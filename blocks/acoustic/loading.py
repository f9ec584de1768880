"""The hits of a survey, whichever way it was recorded."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rigflow.blocks.acoustic.finding import SPACING, HitFinder
from rigflow.blocks.acoustic.quality import flagged
from rigflow.drivers.errors import ReadError
from rigflow.drivers.positions import WITHIN, Place, Positions
from rigflow.drivers.recordings.formats import is_recording, open_recording, read_sound
from rigflow.drivers.survey import Hit, read_hits

ONE_HIT = 0.1
"""Seconds. A recording no longer than this is an instrument's capture of a single hit."""


def load_hits(
    source: Path,
    positions: Path | None = None,
    channel: int | str = 0,
    *,
    rate: float | None = None,
    spacing: float = SPACING,
    within: float = WITHIN,
) -> Iterator[Hit]:
    """The flagged hits of a table of files, a folder of them or one continuous recording, one at a time."""
    if source.is_dir() or not is_recording(source):
        return flagged(read_hits(source, positions, channel, rate, within))
    hits = _found_in(source, channel, rate, spacing)
    return _placed(hits, source, Positions.read(positions), within) if positions else hits


def _found_in(path: Path, channel: int | str, rate: float | None, spacing: float) -> Iterator[Hit]:
    finder, seconds = None, 0.0
    with open_recording(path) as recording:
        row = recording.number_of(channel)
        for chunk in recording.chunks([row], rate):
            if finder is None or not chunk.follows:
                yield from finder.flush() if finder else ()
                count = finder.count if finder else 0
                finder = HitFinder(chunk.rate, spacing, start=chunk.start, count=count, full_scale=recording.full_scale)
            yield from finder.push(chunk.samples[0])
            seconds += chunk.samples.size / chunk.rate
    if finder is None or (seconds <= ONE_HIT and not finder.count):
        yield from flagged([Hit(1, read_sound(path, channel, rate), time=0.0)])
        return
    yield from finder.flush()
    if not finder.count:
        others = f", or choose another of its {len(recording.channels)} channels" if recording.channels[1:] else ""
        heard = f"{seconds:.4g} s at {finder.rate:g} Hz, channel {recording.channels[row].name}"
        raise ReadError(f"no hits were found in {path} ({heard}): check that they can be heard above the noise{others}")


def _placed(hits: Iterator[Hit], source: Path, positions: Positions, within: float) -> Iterator[Hit]:
    if positions.timed:
        pairs = positions.by_time(source, ((hit.time or 0.0, hit) for hit in hits), within)
    else:
        pairs = _in_order(hits, source, positions)
    return (replace(hit, position=place.position, section=place.section) for hit, place in pairs)


def _in_order(hits: Iterator[Hit], source: Path, positions: Positions) -> Iterator[tuple[Hit, Place]]:
    places, count = positions.in_order(), 0
    for count, hit in enumerate(hits, start=1):
        if count <= len(places):
            yield hit, places[count - 1]
    if count != len(places):
        raise ReadError(
            f"{positions.mismatch(source, count)}, so they cannot be paired in order: add a column time to pair them "
            "by time, or run without positions to see the time of each hit in hits.csv"
        )
