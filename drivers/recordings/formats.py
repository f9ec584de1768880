"""Opening a recording of any format. Its first bytes say which, as file names often mislead."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import numpy as np

from rigflow.drivers.audio import Sound
from rigflow.drivers.errors import ReadError, reading
from rigflow.drivers.recordings import export, ffmpeg, lvm, sndfile, tdms
from rigflow.drivers.recordings.recording import Recording
from rigflow.drivers.tables import is_workbook

MAX_SAMPLES = 10_000_000
"""The most samples of a file that is held whole: 52 s at 192 kHz."""
MAX_BYTES = 250_000_000
"""The same limit for a file that would take long to count the samples of."""

READERS = (
    (re.compile(rb"(RIFF|RIFX|RF64)....WAVE|riff|fLaC|FORM|OggS|\.snd", re.S), sndfile.open_sndfile),
    (re.compile(rb"TDSm"), tdms.open_tdms),
    (re.compile(rb"\W*LabVIEW Measurement"), lvm.open_lvm),
    # UTF-16 is sent to the text reader too, which says how to save it.
    (re.compile(rb"\xff\xfe.\0|\xfe\xff|[^\0-\x08]+\Z", re.S), export.open_export),
    (re.compile(rb""), ffmpeg.open_ffmpeg),
)

log = logging.getLogger(__name__)


def first_bytes(path: Path) -> bytes:
    with reading(path), open(path, "rb", buffering=0) as file:
        return file.read(512)


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    if not (head := first_bytes(path)):
        raise ReadError(f"{path} is empty")
    with reading(path), _reader_of(head)(path) as recording:
        if not recording.channels:
            raise ReadError(f"{path} has no channel of numbers")
        yield recording


def is_recording(path: Path) -> bool:
    """False for a workbook, and for text that is not an instrument's rows of numbers."""
    head = first_bytes(path)
    if _reader_of(head) is export.open_export:
        return export.find_layout(path) is not None
    return bool(head) and not is_workbook(head)


def read_sound(path: Path, channel: int | str = 0, rate: float | None = None) -> Sound:
    """One channel of a whole file. Channels are never mixed, as they may be different sensors."""
    parts, count, jumps = [], 0, -1
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise _too_long(path, f"{MAX_BYTES // 10**6} MB")
    with open_recording(path) as recording:
        row = recording.number_of(channel)
        for chunk in recording.chunks([row], rate):
            parts.append(chunk.samples[0])
            count, jumps, rate = count + chunk.samples.size, jumps + (not chunk.follows), chunk.rate
            if count > MAX_SAMPLES:
                raise _too_long(path, f"{MAX_SAMPLES:,} samples")
    if not parts or rate is None:
        raise ReadError(f"{path} holds no samples")
    if jumps:
        log.warning(f"{path} is not evenly sampled: its {jumps} jumps in time were closed up")
    return Sound(np.concatenate(parts, dtype=np.float32), rate, recording.full_scale)


def _too_long(path: Path, limit: str) -> ReadError:
    return ReadError(f"{path} has more than the {limit} that one hit may have: give a long recording as the source")


def _reader_of(head: bytes) -> Callable[[Path], AbstractContextManager[Recording]]:
    return next(reader for signature, reader in READERS if signature.match(head))
