"""Text tables as spreadsheets save them: any usual separator, decimal commas, title rows, units in the header."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rigflow.drivers.errors import ReadError

MAX_BYTES = 50_000_000
SEPARATORS = ",;\t|"
BLANKS = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
"""How people and programs write that a cell has no value."""

HEADING = re.compile(r"(?P<name>.*?)\s*(?:[(\[]\s*(?P<unit>[^()\[\]]*?)\s*[)\]]|[_/ ]\s*(?P<suffix>[mc]?m|m?s))?", re.S)
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.I)
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Row:
    line: int
    cells: Mapping[str, str]


@dataclass(frozen=True)
class Table:
    """The rows under a header. Columns go by their name in lower case, without its unit."""

    path: Path
    separator: str
    header_line: int
    units: Mapping[str, str]
    """The unit of each column that the table has, or "" if its heading gives none."""
    rows: Sequence[Row]

    def error(self, line: int, cause: str) -> ReadError:
        return ReadError(f"{self.path}:{line}: {cause}")

    def numbers(self, column: str, scales: Mapping[str, float]) -> list[float | None]:
        """A column's values times the scale of its unit. Empty cells, and all cells of an absent column, are None."""
        if column not in self.units:
            return [None] * len(self.rows)
        if (unit := self.units[column]) not in scales:
            known = ", ".join(filter(None, scales)) or "no unit"
            raise self.error(self.header_line, f"{column} is in {unit!r}, which is not known: use {known}")
        values = [self._number(row, column) for row in self.rows]
        self._check_decimal_mark(column)
        return [None if value is None else value * scales[unit] for value in values]

    def _number(self, row: Row, column: str) -> float | None:
        text = row.cells[column].replace("\N{MINUS SIGN}", "-")
        if text.lower() in BLANKS:
            return None
        if not NUMBER.fullmatch(text) or not math.isfinite(value := float(text.replace(",", "."))):
            raise self.error(row.line, f"{column} is {text!r}, which is not a plain number such as 1234.5")
        return value

    def _check_decimal_mark(self, column: str) -> None:
        """Refuse 1,234 or 1.234 where it could mean a thousand times more than it is read as."""
        marked = {mark: [row for row in self.rows if mark in row.cells[column]] for mark in ".,"}
        # Spreadsheets separate with semicolons exactly where the comma is the decimal mark.
        usual = "," if self.separator == ";" else "."
        for mark, rows in marked.items():
            if rows and (mark != usual or all(marked.values())):
                self._check_not_thousands(column, mark, rows)

    def _check_not_thousands(self, column: str, mark: str, rows: Sequence[Row]) -> None:
        if all(THOUSANDS.fullmatch(row.cells[column]) for row in rows):
            cause = f"{column} is {rows[0].cells[column]!r}, where {mark!r} could mark decimals or thousands"
            raise self.error(rows[0].line, f"{cause}: save it without thousands separators, or with four decimals")


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the named columns of a UTF-8 table. Its header is the first row that names all those `required`."""
    text = _read_text(path)
    wanted = {*required, *optional}
    for separator in SEPARATORS:
        records = _records(path, text, separator)
        for line, cells in records:
            headings = [_heading(cell) for cell in cells]
            names = [name for name, _ in headings]
            if set(required) <= set(names):
                if twice := sorted(name for name in wanted if names.count(name) > 1):
                    raise ReadError(f"{path}:{line}: there are two columns called {twice[0]}: rename one")
                units = {name: unit for name, unit in headings if name in wanted}
                return Table(path, separator, line, units, list(_rows(path, records, cells, names)))
    raise ReadError(f"{path}:1: no header found: the table needs a row of column names with {' and '.join(required)}")


def format_row(cells: Iterable[str | float | None]) -> str:
    """One line of CSV. None and NaN are empty cells, and text that a spreadsheet would run is marked as text."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_format_cell, cells))
    return line.getvalue().removesuffix("\r\n") + "\n"


def _format_cell(cell: str | float | None) -> str:
    if isinstance(cell, str):
        return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
    return "" if cell is None or math.isnan(cell) else f"{cell:.12g}"


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ReadError(f"{path} is larger than the {MAX_BYTES // 10**6} MB that a table may be")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ReadError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ReadError(f"{path}:{line}: this is not a table in UTF-8 text: save it as 'CSV UTF-8'") from None


def _records(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with its line number."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield reader.line_num, stripped
    except csv.Error as error:
        raise ReadError(f"{path}:{reader.line_num}: {error}") from None


def _heading(cell: str) -> tuple[str, str]:
    """The name and unit in `X (mm)`, `x [mm]` or `x_mm`."""
    match = HEADING.fullmatch(cell.lower())
    assert match, "the pattern takes any text"
    return match["name"], match["unit"] or match["suffix"] or ""


def _rows(path: Path, records: Iterator[tuple[int, list[str]]], header: list[str], names: list[str]) -> Iterator[Row]:
    for line, cells in records:
        if any(cells[len(names) :]):
            cause = f"{len(cells)} cells under {len(names)} column names"
            raise ReadError(f"{path}:{line}: {cause}: put quotes around a cell that holds the separator")
        if cells != header:  # Tables pasted one under another repeat it.
            yield Row(line, dict(zip(names, cells + [""] * len(names), strict=False)))
