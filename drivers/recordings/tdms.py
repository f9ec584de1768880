"""National Instruments' TDMS, through npTDMS."""

import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rigflow.drivers.errors import ReadError
from rigflow.drivers.recordings.recording import CHUNK, Channel, Piece, Recording, cut_short
from rigflow.drivers.tables import SECONDS

LEAD_IN = struct.Struct("<4sI4x8s8x")
BIG_ENDIAN = 1 << 6


@contextmanager
def open_tdms(path: Path) -> Iterator[Recording]:
    from nptdms import TdmsFile

    _check_whole(path)
    # Given a path, npTDMS would trust an index file beside it, which may be stale.
    with path.open("rb") as stream:
        with _parsing(path):
            file = TdmsFile.open(stream)
            every = (one for group in file.groups() for one in group.channels())
            found = [one for one in every if len(one) and one.dtype.kind in "biuf"]
            uses = Counter(one.name for one in found)
            channels = [_channel(one, in_full=uses[one.name] > 1) for one in found]
        yield Recording(path, channels, lambda rows: _pieces(path, file, [found[row] for row in rows]))


def _pieces(path: Path, file: Any, channels: list[Any]) -> Iterator[Piece]:
    """The file's own chunks may be of any size, and need not hold every channel, so they are cut anew."""
    parts: list[list[NDArray[Any]]] = [[] for _ in channels]
    counts, left = np.zeros(len(channels), int), len(channels[0])
    with _parsing(path):
        for chunk in file.data_chunks():
            for row, channel in enumerate(channels):
                if len(values := chunk[channel.group_name][channel.name]):
                    parts[row].append(values[:])
                    counts[row] += len(values)
            if (ready := counts.min()) >= min(CHUNK, left):
                joined = [np.concatenate(part) for part in parts]
                taken = ready if ready == left else ready // CHUNK * CHUNK
                for first in range(0, taken, CHUNK):
                    yield None, np.array([values[first : first + CHUNK] for values in joined])
                parts, counts, left = [[values[taken:]] for values in joined], counts - taken, left - taken
    if left:
        raise cut_short(path, f"its last {left:,} samples are missing")


def _channel(found: Any, *, in_full: bool) -> Channel:
    name = f"{found.group_name}/{found.name}" if in_full else found.name
    step, unit = found.properties.get("wf_increment"), found.properties.get("wf_xunit_string", "")
    # A spectrum's increment is in hertz, and gives no rate.
    rate = 1 / (step * SECONDS[unit.lower()]) if step and unit.lower() in SECONDS else None
    return Channel(name, rate, str(found.properties.get("unit_string", "")), len(found))


def _check_whole(path: Path) -> None:
    """Follow the chain of segments to the file's end. npTDMS passes over a last one that is cut in its header."""
    size, position = path.stat().st_size, 0
    with path.open("rb") as stream:
        while position + LEAD_IN.size <= size:
            stream.seek(position)
            tag, contents, length = LEAD_IN.unpack(stream.read(LEAD_IN.size))
            if tag != b"TDSm":
                break
            position += LEAD_IN.size + int.from_bytes(length, "big" if contents & BIG_ENDIAN else "little")
    if position != size:
        raise cut_short(path, "one of its segments is incomplete")


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # npTDMS has no exception of its own, and raises whatever the bad bytes lead to.
        raise ReadError(f"cannot read {path} as TDMS: {error}") from None
