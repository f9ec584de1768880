"""LabVIEW's measurement files, through lvm_read. It holds all that it is given, so it is given batches of rows."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, groupby, islice, takewhile
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from rigflow.drivers.errors import ReadError
from rigflow.drivers.recordings.recording import Channel, Piece, Recording, cut_short

BATCH = 16_384
MAX_HEADER = 1000
"""Lines."""
ROW = re.compile(r"[\t,]* *([-+]?[.,]?\d|NaN|-?Inf)")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    """Rows of one segment, with a column for each of `names`, and the segment's header as lvm_read gives it."""

    lines: list[int]
    segment: dict[str, Any]

    @property
    def names(self) -> list[str]:
        return [name.strip() for name in self.segment["Channel names"]]

    @property
    def columns(self) -> list[int]:
        """Those that hold a channel. LabVIEW also lists channels to which nothing was written."""
        listed = [column for column, name in enumerate(self.names) if name not in ("X_Value", "Comment", "")]
        return [column for column in listed if self.field("Samples", column) != 0]

    def field(self, key: str, column: int) -> Any:
        """What the header says of a column. Its fields start after the first column of times."""
        values = self.segment.get(key, [])
        index = column - (self.names[0] == "X_Value")
        return values[index] if index < len(values) else None

    def times(self, column: int) -> NDArray[np.float64] | None:
        before = [index for index, name in enumerate(self.names[:column]) if name == "X_Value"]
        return self.segment["data"][:, before[-1]] if before else None


@contextmanager
def open_lvm(path: Path) -> Iterator[Recording]:
    # LabVIEW writes the Windows code page.
    with path.open(encoding="cp1252", errors="replace") as file:
        batches = _batches(path, file)
        if (first := next(batches, None)) is None:
            raise ReadError(f"{path} holds no samples")
        channels = [_channel(first, column) for column in first.columns]

        def pieces(rows: list[int]) -> Iterator[Piece]:
            columns = [first.columns[row] for row in rows]
            return _pieces(path, chain([first], batches), columns, channels[rows[0]].rate)

        yield Recording(path, channels, pieces)


def _channel(batch: Batch, column: int) -> Channel:
    step, times = batch.field("Delta_X", column), batch.times(column)
    if not (isinstance(step, int | float) and step > 0):
        step = None
    elif times is not None and len(times) > 2:
        # Delta_X is often rounded to six decimals, which is 2% of a step at 51.2 kHz, so even times say more.
        mean = (times[-1] - times[0]) / (len(times) - 1)
        even = np.abs(times - times[0] - mean * np.arange(len(times))).max() < mean / 2
        step = mean if even and abs(mean - step) * len(times) > 2e-6 else step
    unit = batch.field("Y_Unit_Label", column) or ""
    return Channel(batch.names[column], step and 1 / step, unit, batch.field("Samples", column))


def _pieces(path: Path, batches: Iterator[Batch], columns: list[int], rate: float | None) -> Iterator[Piece]:
    count, zero, last = 0, None, np.nan
    for batch in batches:
        data = batch.segment["data"]
        samples = data[:, columns].T if data.shape[1] > max(columns) else np.full((1, len(data)), np.nan)
        if not (whole := np.isfinite(samples).all(axis=0)).all():
            raise ReadError(f"{path}:{batch.lines[whole.argmin()]}: a value is missing, or is not a number")
        count += len(data)
        if (times := batch.times(columns[0])) is None or not rate:
            yield None, samples
            continue
        zero = times[0] if zero is None else zero
        steps = np.diff(times, prepend=last) * rate
        # Times have six decimals, and may start again with each segment.
        jumps = np.flatnonzero((steps > 0) & (np.abs(steps - 1) > 0.05 + 1e-6 * rate))
        last = times[-1]
        yield None, samples[:, : jumps[0] if jumps.size else None]
        for jump, end in zip(jumps, [*jumps[1:], None], strict=False):
            yield float(times[jump] - zero), samples[:, jump:end]
    # People shorten these files in an editor and leave the header as it was, so this is no proof of damage.
    if (stated := batch.field("Samples", columns[0])) and count % stated:
        log.warning(f"{path} may be cut short: it has {count:,} samples, in segments that should have {stated:,}")


def _batches(path: Path, file: TextIO) -> Iterator[Batch]:
    import lvm_read

    top = list(takewhile(lambda line: "***End_of_Header***" not in line, islice(file, MAX_HEADER)))
    separator = "\t" if "\t" in "".join(top) else ","
    preamble = [line.rstrip(separator + "\n ") + "\n" for line in top]
    if separator == "\t":  # Older files use the decimal comma without saying so, and a point is read either way.
        preamble.append("Decimal_Separator\t,\n")
    header: list[str] = []
    names = None
    filled = ((number, line) for number, line in enumerate(file, len(top) + 2) if line.strip("\t,\n "))
    for is_data, lines in groupby(filled, key=lambda entry: bool(ROW.match(entry[1]))):
        while rows := list(islice(lines, BATCH if is_data else MAX_HEADER)):
            numbers, texts = map(list, zip(*rows, strict=True))
            if not is_data:
                if not texts[-1].startswith("X_Value"):
                    raise cut_short(path, f"line {numbers[-1]} is neither a row of numbers nor a whole header")
                header = [text.rstrip(" \n") + "\n" for text in texts]
                continue
            try:
                batch = Batch(numbers, lvm_read.read_lines([*preamble, "\n", *header, *texts], separator)[0])
                names = names or batch.names
            except (ValueError, SyntaxError, KeyError, IndexError):
                raise cut_short(path, f"the header above line {numbers[0]} cannot be read") from None
            if batch.names != names:
                raise ReadError(f"{path}:{numbers[0]}: the channels change here: save each part by itself")
            if not texts[-1].endswith("\n"):
                log.warning(f"{path} may be cut short: its last line is not ended")
            yield batch
