"""Tables as spreadsheets save them: xlsx, any usual separator, decimal commas, title rows, units in the header."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from rigflow.drivers.errors import ReadError, reading
from rigflow.drivers.workbook import sheets

MAX_BYTES = 50_000_000
MAX_TITLE_ROWS = 1000
SEPARATORS = ",;\t|"
BLANKS = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
"""How people and programs write that a cell has no value."""

METRES = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
SECONDS = {
    **dict.fromkeys(("", "s", "sec", "second", "seconds"), 1.0),
    "ms": 1e-3,
    "us": 1e-6,
    "\N{MICRO SIGN}s": 1e-6,
    "\N{GREEK SMALL LETTER MU}s": 1e-6,
    "ns": 1e-9,
    "min": 60.0,
}
SYNONYMS = {"filename": "file", "file name": "file", "file_name": "file"}

HEADING = re.compile(
    r"(?P<name>.*?)\s*(?:[(\[]\s*(?P<unit>[^()\[\]]*?)\s*[)\]]|(?: in |[_/ ])\s*(?P<suffix>[mc]?m|[mu\u03bcn]?s))?",
    re.S,
)
NUMBER = re.compile(r"[+-]?(\d+(?:[.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.I)
CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")

Records = Iterator[tuple[int, list[str]]]
"""Each row that holds anything, with its line number."""


class NoHeader(ReadError):
    """The file is not a table with the columns that were asked for."""


@dataclass(frozen=True)
class Table:
    """The cells under a header. Columns go by their name in lower case, without its unit."""

    path: Path
    separator: str
    """Empty for a workbook."""
    header_line: int
    units: Mapping[str, str]
    """The unit of each column that the table has, or "" if its heading gives none."""
    lines: Sequence[int]
    """The line of each row."""
    columns: Mapping[str, Sequence[str]]

    def error(self, line: int, cause: str) -> ReadError:
        return ReadError(f"{self.path}:{line}: {cause}")

    def texts(self, column: str) -> Sequence[str]:
        """A column's cells, which are empty if the table does not have it."""
        return self.columns.get(column) or [""] * len(self.lines)

    def numbers(self, column: str, scales: Mapping[str, float]) -> list[float | None]:
        """A column's values times the scale of its unit. Empty cells, and all cells of an absent column, are None."""
        if column not in self.units:
            return [None] * len(self.lines)
        if (unit := self.units[column]) not in scales:
            known = ", ".join(filter(None, scales)) or "no unit"
            raise self.error(self.header_line, f"{column} is in {unit!r}, which is not known: use {known}")
        cells = list(zip(self.lines, self.columns[column], strict=True))
        values = [self._number(line, column, text, scales[unit], clock=scales is SECONDS) for line, text in cells]
        self._check_decimal_mark(column, cells)
        return values

    def _number(self, line: int, column: str, text: str, scale: float, *, clock: bool) -> float | None:
        text = text.replace("\N{MINUS SIGN}", "-")
        if NUMBER.fullmatch(text) and math.isfinite(value := float(text.replace(",", "."))):
            return value * scale
        if text.lower() in BLANKS:
            return None
        if clock and (match := CLOCK.fullmatch(text)):
            return 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3].replace(",", "."))
        raise self.error(line, f"{column} is {text!r}, which is not a plain number such as 1234.5")

    def _check_decimal_mark(self, column: str, cells: list[tuple[int, str]]) -> None:
        """Refuse 1,234 or 1.234 where it could mean a thousand times more than it is read as."""
        marked = {mark: [cell for cell in cells if mark in cell[1]] for mark in ".,"}
        # Spreadsheets separate with semicolons exactly where the comma is the decimal mark.
        usual = "," if self.separator == ";" else "."
        for mark, found in marked.items():
            doubtful = found and (mark != usual or all(marked.values()))
            if doubtful and all(THOUSANDS.fullmatch(text) for _, text in found):
                line, text = found[0]
                cause = f"{column} is {text!r}, where {mark!r} could mark decimals or thousands"
                raise self.error(line, f"{cause}: save it without thousands separators, or with four decimals")


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the named columns of UTF-8 text or a workbook. The header is the first row that names all `required`."""
    wanted = {*required, *optional}
    for separator, records in _readings(path):
        for line, header in islice(records, MAX_TITLE_ROWS):
            headings = [split_heading(cell) for cell in header]
            names = [name for name, _ in headings]
            if set(required) <= set(names):
                if twice := sorted(name for name in wanted if names.count(name) > 1):
                    raise ReadError(f"{path}:{line}: there are two columns called {twice[0]}: rename one")
                units = {name: unit for name, unit in headings if name in wanted}
                indices = {name: names.index(name) for name in units}
                rows = _rows(path, records, header, ragged=not separator)
                first = list(islice(rows, 1))
                if first and (below := _units_in(first[0][1], indices)):
                    units, first = units | below, []
                return Table(path, separator, line, units, *_columns(chain(first, rows), indices))
    raise NoHeader(f"{path}:1: no header found: the table needs a row of column names with {' and '.join(required)}")


def is_workbook(head: bytes) -> bool:
    """Whether a file that starts with these bytes is an xlsx workbook, or one of the older kind."""
    return head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def split_heading(cell: str) -> tuple[str, str]:
    """The name and unit in `X (mm)`, `x [mm]` or `x_mm`, in lower case."""
    match = HEADING.fullmatch(" ".join(unicodedata.normalize("NFKC", cell[:200]).lower().split()))
    assert match, "the pattern takes any text"
    return SYNONYMS.get(match["name"], match["name"]), match["unit"] or match["suffix"] or ""


def format_row(cells: Iterable[str | float | None]) -> str:
    """One line of CSV. None and NaN are empty cells, and text that a spreadsheet would run is marked as text."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_format_cell, cells))
    return line.getvalue().removesuffix("\r\n") + "\n"


def _format_cell(cell: str | float | None) -> str:
    if isinstance(cell, str):
        return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
    return "" if cell is None or math.isnan(cell) else f"{cell:.12g}"


def _readings(path: Path) -> Iterator[tuple[str, Records]]:
    """The ways to split the file into cells: each sheet of a workbook, or text with each separator."""
    with reading(path), path.open("rb") as file:
        if path.stat().st_size > MAX_BYTES:
            raise ReadError(f"{path} is larger than the {MAX_BYTES // 10**6} MB that a table may be")
        if is_workbook(file.read(4)):
            yield from (("", sheet) for sheet in sheets(path))
            return
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ReadError(f"{path}:{line}: this is not a table in UTF-8 text: save it as 'CSV UTF-8'") from None
    yield from ((separator, _records(path, text, separator)) for separator in SEPARATORS)


def _records(path: Path, text: str, separator: str) -> Records:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield reader.line_num, stripped
    except csv.Error as error:
        raise ReadError(f"{path}:{reader.line_num}: {error}") from None


def _rows(path: Path, records: Records, header: list[str], *, ragged: bool) -> Records:
    for line, cells in records:
        if not ragged and any(cells[len(header) :]):
            cause = f"{len(cells)} cells under {len(header)} column names"
            raise ReadError(f"{path}:{line}: {cause}: put quotes around a cell that holds the separator")
        if cells != header:  # Tables pasted one under another repeat it.
            yield line, cells


def _units_in(cells: list[str], indices: Mapping[str, int]) -> dict[str, str]:
    """The unit of each column, if this is a row of units under the header and not of values."""
    found = {name: cells[index].strip("()[]").lower() for name, index in indices.items() if index < len(cells)}
    units = {name: unit for name, unit in found.items() if unit not in BLANKS}
    return units if set(units.values()) <= {*METRES, *SECONDS} else {}


def _columns(
    rows: Iterable[tuple[int, list[str]]], indices: Mapping[str, int]
) -> tuple[list[int], dict[str, list[str]]]:
    lines = []
    columns: dict[str, list[str]] = {name: [] for name in indices}
    for line, cells in rows:
        lines.append(line)
        for name, index in indices.items():
            columns[name].append(cells[index] if index < len(cells) else "")
    return lines, columns
