"""CSV files that keep every digit, and that a spreadsheet opens safely."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from rigflow.drivers.growing_file import GrowingFile
from rigflow.drivers.tables import format_row

Cell = str | float | None


class CsvWriter:
    """Writes rows under `headings`. None and NaN are empty cells, and text is never taken for a formula."""

    def __init__(self, path: Path, headings: Sequence[str]) -> None:
        self.headings = tuple(headings)
        self._file = GrowingFile(path)

    def write_row(self, cells: Iterable[Cell]) -> None:
        self._append(",".join(map(_format_cell, cells)) + "\n")

    def write_columns(self, columns: Sequence[NDArray[Any]]) -> None:
        """Write a row for each index of these arrays of real numbers."""
        # Nine digits give a float32 back exactly. Its repr would have seventeen, most of them noise.
        formats = ("%d" if c.dtype.kind != "f" else "%r" if c.itemsize > 4 else "%.9g" for c in columns)
        line = ",".join(formats) + "\n"
        rows = zip(*(column.tolist() for column in columns), strict=True)
        self._append("".join([line % row for row in rows]).replace("nan", ""))

    def close(self) -> None:
        self._file.close()

    def _append(self, text: str) -> None:
        if not self._file.size:
            text = format_row(self.headings) + text
            # Excel needs this mark to read µ or ° as UTF-8, but it trips some programs, so plain text goes without.
            text = text if text.isascii() else "\N{BYTE ORDER MARK}" + text
        self._file.append(text.encode(errors="replace"))


def _format_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return format_row([cell]).removesuffix("\n") if cell else ""
    if isinstance(cell, int):
        return f"{cell:d}"
    return "" if cell is None or cell != cell else repr(float(cell))
