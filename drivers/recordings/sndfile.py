"""WAV, FLAC, AIFF and Ogg, through libsndfile."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rigflow.drivers.errors import ReadError
from rigflow.drivers.recordings.recording import CHUNK, Piece, Recording, cut_short, numbered

OVERSTATED = re.compile(r"^ *(?:data|SSND|Riff size|riff|Data Size) *: (\d+) \(should be (\d+)\)", re.M)
"""libsndfile reads what is left of a truncated file without complaint, and says so only in its log."""
OPEN_ENDED = 0x7FFFF000
"""A program that writes to a pipe cannot know the length, and gives one of about 2 or 4 GiB."""


@contextmanager
def open_sndfile(path: Path) -> Iterator[Recording]:
    import soundfile

    def pieces(rows: list[int]) -> Iterator[Piece]:
        left = file.frames
        while left:
            samples = file.read(min(left, CHUNK), dtype="float32", always_2d=True)
            if not len(samples):
                raise cut_short(path, f"it ends after {file.frames - left:,} of {file.frames:,} samples")
            left -= len(samples)
            yield None, samples.T[rows]

    try:
        with soundfile.SoundFile(path) as file:
            _check_whole(path, file.extra_info)
            yield Recording(path, numbered(file.channels, float(file.samplerate)), pieces)
    except soundfile.LibsndfileError as error:
        raise ReadError(f"cannot read {path} as sound, as it is damaged or cut short: {error.error_string}") from None


def _check_whole(path: Path, log: str) -> None:
    if "should be" in log:
        for match in OVERSTATED.finditer(log):
            stated, present = map(int, match.groups())
            if stated > present and stated % 2**31 < OPEN_ENDED:
                raise cut_short(path, f"its header gives {stated:,} bytes, and {present:,} are there")
    if "lacks an end-of-stream" in log or "Junk after the last page" in log:
        raise cut_short(path, "its last page is missing")
