"""Writing any message as rows of a table."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from rigflow.blocks.files.series import Series, writing
from rigflow.blocks.flow.parts import parts_of
from rigflow.blocks.signal.messages import Spectrum, Waveform
from rigflow.blocks.signal.stream import Stretch
from rigflow.drivers.csv_writer import Cell, CsvWriter
from rigflow.runtime import Block, BlockError, Input, Timed, context

MAX_COLUMNS = 16_384
"""As many as a spreadsheet has."""

TIME = "time (s)"
_TIME_DECIMALS = 12

Columns = list[tuple[str, NDArray[Any]]]


def cells_of(value: Any, name: str = "") -> Iterator[tuple[str, Cell]]:
    """The plain values within a message, each under a path such as `position.x`."""
    if isinstance(value, np.ndarray) and value.size > MAX_COLUMNS:
        raise BlockError(f"{name or 'the message'} has {value.size:,} values, too many for a row: use flow.pick")
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, complex):
        value = {"real": value.real, "imag": value.imag}
    if (parts := parts_of(value)) is None:
        yield name or "value", value.hex() if isinstance(value, bytes) else value
        return
    for key, part in parts.items():
        yield from cells_of(part, f"{name}.{key}" if name else key)


def spectrum_columns(spectrum: Spectrum) -> Columns:
    columns: Columns = [("frequency (Hz)", spectrum.frequencies)]
    for name, unit, row in zip(spectrum.names, spectrum.units, spectrum.values, strict=True):
        if row.dtype.kind == "c":
            columns += [(_heading(f"{name} gain", unit), np.abs(row)), (f"{name} phase (rad)", np.angle(row))]
        else:
            columns.append((_heading(f"{name} {spectrum.quantity}", unit), row))
    return columns


def _heading(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


class WriteCsv(Block):
    """Write numbers, dataclasses, waveforms or spectra to a CSV file, with their times.

    A waveform has a row for each sample, a spectrum for each frequency, and anything else one row. A message that needs
    other columns starts a new file.
    """

    value: Input[Timed[Any | Waveform | Spectrum]]
    file: Annotated[str, "The file's name in the run's folder"] = "data.csv"

    _writer: CsvWriter | None = None
    _stretch: Stretch | None = None

    def start(self) -> None:
        self._series = Series(self.file)

    def on_value(self, message: Timed[Any]) -> None:
        value, time = message.value, round(message.time, _TIME_DECIMALS)
        with writing():
            if isinstance(value, Waveform):
                self._write_waveform(value)
            elif isinstance(value, Spectrum):
                self._write_columns([(TIME, np.full(value.values.shape[1], time)), *spectrum_columns(value)])
            else:
                self._write_row(time, dict(cells_of(value)))

    def finish(self) -> None:
        if not self._writer:
            context.log(f"nothing arrived, so there is no {self.file}")

    def close(self) -> None:
        if self._writer:
            with writing():
                self._writer.close()

    def _write_waveform(self, chunk: Waveform) -> None:
        if not chunk.count:
            return
        if not (self._stretch and self._stretch.is_continued_by(chunk)):
            self._stretch = Stretch(chunk)
        times = self._stretch.time_of(self._stretch.count + np.arange(chunk.count)).round(_TIME_DECIMALS)
        self._stretch.count += chunk.count
        self._write_columns([(TIME, times), *zip(map(_heading, chunk.names, chunk.units), chunk.samples, strict=True)])

    def _write_columns(self, columns: Columns) -> None:
        headings, arrays = zip(*columns, strict=True)
        writer = self._writer if self._writer and self._writer.headings == headings else self._open(headings)
        writer.write_columns(arrays)

    def _write_row(self, time: float, cells: dict[str, Cell]) -> None:
        writer, filled = self._writer, {name for name, cell in cells.items() if cell is not None}
        if not writer or not filled.issubset(writer.headings):
            # The old columns stay, so that messages of a few alternating shapes do not each start a file.
            writer = self._open([TIME, *dict.fromkeys([*(writer.headings[1:] if writer else ()), *cells])])
        writer.write_row([time, *map(cells.get, writer.headings[1:])])

    def _open(self, headings: Sequence[str]) -> CsvWriter:
        path = self._series.next()
        if self._writer:
            self._writer.close()
            context.log(f"the columns have changed, so it goes on in {path.name}")
        self._writer = CsvWriter(path, headings)
        return self._writer
