"""The text that oscilloscopes and loggers export: any header, then a row for each sample, usually time first."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from rigflow.drivers.errors import ReadError
from rigflow.drivers.recordings.recording import Channel, Piece, Recording
from rigflow.drivers.tables import NUMBER, SECONDS, split_heading

HEAD = 32_768
"""The characters in which the rows of numbers must start."""
BATCH = 32_768
SEPARATORS = (";", "\t", "|", ",", None)
"""None is any run of spaces. Commas come late, as they may be decimal marks."""
NO_NUMBER = re.compile(r"[-+]?inf|nan|n/a|#.*[!?]|#n/a|.*\d[.,]\d.*|", re.I)
"""What stands where a number has been lost."""
TIME = re.compile(r"t$|time|zeit|temps|tiempo|sec(ond)?s?$")
TIME_UNIT = re.compile(r"\W*(?:(?:time|zeit|t) *[(\[](\w?s)[)\]]|(?:time|x|horizontal)[ _]?units?\W+(\w?s)\b)")
INDEX = re.compile(r"index|sample|seq|point|n$|no\.?$|#")
IN_BRACKETS = re.compile(r"(.*?)\s*[(\[]\s*(.*?)\s*[)\]]")

Rows = NDArray[np.float64]


@dataclass(frozen=True)
class Layout:
    path: Path
    separator: str | None
    skip: int
    """The lines above the numbers."""
    headings: list[str]
    """One for each column, with its unit in brackets if it has one. Empty where the file names none."""
    time_unit: str
    """As any line of the header gives it."""

    @property
    def names(self) -> list[str]:
        return [split_heading(heading)[0] for heading in self.headings]

    def batches(self) -> Iterator[tuple[list[int], Rows]]:
        """The rows of numbers, with the line of each."""
        with _open(self.path) as file:
            lines = enumerate(islice(file, self.skip, None), self.skip + 1)
            while batch := list(islice(lines, BATCH)):
                if filled := {number: text for number, line in batch if (text := _trim(line))}:
                    yield list(filled), self._parse(filled)

    def _parse(self, lines: dict[int, str]) -> Rows:
        text = "\n".join(lines.values()).replace("\N{MINUS SIGN}", "-")
        if self.separator == "," and '"' in text:
            text = re.sub(r'"[^"\n]*"', lambda cell: cell[0].replace(",", "."), text)
        plain = (text if self.separator == "," else text.replace(",", ".")).replace('"', "").split("\n")
        try:
            rows = np.loadtxt(plain, delimiter=self.separator, comments=None, ndmin=2)
            if rows.shape[1] == len(self.headings):
                return rows
        except ValueError:
            pass
        count = len(self.headings)
        bad = next((line for line, row in lines.items() if _width(row, self.separator) != count), min(lines))
        raise ReadError(f"{self.path}:{bad}: {lines[bad][:60]!r} is not a row of {count} plain numbers")


def find_layout(path: Path) -> Layout | None:
    """How the file's numbers are laid out, or None if it is other text, such as a table of files."""
    with _open(path) as file:
        head = file.read(HEAD)
    lines = [_trim(line) for line in head.split("\n")[: -1 if len(head) == HEAD else None]]
    last = [line for line in lines if line][-9:]
    for separator in SEPARATORS:
        widths = Counter(_width(line, separator) for line in last)
        if width := next((width for width, count in widths.items() if width > 1 and 2 * count > len(last)), 0):
            break
    else:
        separator, width = None, 1
        if 2 * sum(_width(line, None) == 1 for line in last) <= len(last):
            return None
    # A header may hold a row of numbers too, so the samples start with the first three in a row.
    filled = [index for index, line in enumerate(lines) if line]
    runs = (at for at in range(len(filled)) if all(_width(lines[i], separator) == width for i in filled[at : at + 3]))
    start = next(runs, len(filled))
    while start and _is_damaged_row(_cells(lines[filled[start - 1]], separator)):
        start -= 1
    if start == len(filled):
        return None
    header = [lines[index] for index in filled[:start]]
    unit = next((match[1] or match[2] for line in header[::-1] if (match := TIME_UNIT.match(line.lower()))), "")
    layout = Layout(path, separator, filled[start], _headings(header, separator, width), unit)
    return None if "file" in layout.names else layout


@contextmanager
def open_export(path: Path) -> Iterator[Recording]:
    if (layout := find_layout(path)) is None:
        raise ReadError(f"{path} is not a recording: it has no rows of plain numbers in UTF-8 text")
    # A short file is parsed once. A long one is parsed twice, as its rate comes from the times of all its rows.
    kept = list(islice(layout.batches(), 2))

    def batches() -> Iterator[tuple[list[int], Rows]]:
        return iter(kept) if len(kept) < 2 else layout.batches()

    axis, rate = _time_axis(layout, batches()) if len(layout.headings) > 1 else (None, None)
    columns = [column for column in range(len(layout.headings)) if column != axis]

    def pieces(rows: list[int]) -> Iterator[Piece]:
        return ((None, values.T[[columns[row] for row in rows]]) for _, values in batches())

    channels = []
    for row, heading in enumerate(layout.headings[column] for column in columns):
        name, unit = match.groups() if (match := IN_BRACKETS.fullmatch(heading)) else (heading, "")
        channels.append(Channel(name or f"ch{row}", rate, unit))
    yield Recording(path, channels, pieces)


def _time_axis(layout: Layout, batches: Iterator[tuple[list[int], Rows]]) -> tuple[int | None, float | None]:
    """The column that counts time or samples, if there is one, and the rate that it gives."""
    axis = next((column for column, name in enumerate(layout.names) if TIME.match(name)), 0)
    name, unit = split_heading(layout.headings[axis])
    unit = unit or (name if name in SECONDS else "") or layout.time_unit
    count, first, last = 0, math.nan, math.nan
    shortest, longest = (math.inf, 0), (-math.inf, 0)
    for lines, rows in batches:
        times = rows[:, axis]
        if not (finite := np.isfinite(times)).all():
            raise ReadError(f"{layout.path}:{lines[finite.argmin()]}: a value is not a finite number")
        if not count and not (TIME.match(name) or unit in SECONDS.keys() - {""}) and _wanders(times):
            return None, None
        steps = np.diff(times, prepend=last)
        if np.isfinite(steps).any():
            shortest = min(shortest, (np.nanmin(steps), lines[np.nanargmin(steps)]))
            longest = max(longest, (np.nanmax(steps), lines[np.nanargmax(steps)]))
        count, first, last = count + len(times), first if count else times[0], times[-1]
    if count < 2:
        return axis, None
    mean = (last - first) / (count - 1)
    # Times are printed with few digits, so steps differ. One that is off by half a sample is a missing or extra row.
    step, line = shortest if mean - shortest[0] > longest[0] - mean else longest
    if not abs(step - mean) < mean / 2:
        cause = f"the time steps by {step:g} here, and by {mean:g} on average"
        raise ReadError(f"{layout.path}:{line}: {cause}: export evenly spaced samples, with enough digits")
    if shortest[0] == longest[0] == 1 and (not unit or INDEX.match(name)):
        return axis, None
    if unit not in SECONDS:
        raise ReadError(f"{layout.path}: its times are in {unit!r}, which is not known: use s, ms, us or ns")
    if not unit and mean >= 1:
        raise ReadError(f"{layout.path}: its times step by {mean:g}: name their unit, as in the heading 'time (ms)'")
    return axis, float(f"{1 / (mean * SECONDS[unit]):.9g}")


def _wanders(values: Rows) -> bool:
    """Whether this is a signal. Times may have a fault, but mostly rise."""
    return bool(np.count_nonzero(np.diff(values) < 0) > 0.1 * len(values))


def _is_damaged_row(cells: list[str]) -> bool:
    """Whether a line just above the samples is a sample too, which must not pass for part of the header."""
    numbers = [bool(NUMBER.fullmatch(cell)) for cell in cells]
    return len(cells) > 1 and (numbers[0] or (all(numbers[1:]) and bool(NO_NUMBER.fullmatch(cells[0]))))


def _headings(header: list[str], separator: str | None, width: int) -> list[str]:
    """From the last line of the header, or from the last two where the units have a line of their own."""
    rows = [_cells(line.lstrip("#% ") or line, separator) for line in header[-2:]]
    if separator is None:
        rows = [re.findall(r"[^\s(\[]+(?:\s*[(\[].*?[)\]])?|[(\[].*?[)\]]", " ".join(row)) for row in rows]
    if not rows or len(rows[-1]) != width:
        return [""] * width
    units = [cell.strip("()[] ") for cell in rows[-1]]
    if units[0].lower() in SECONDS.keys() - {""}:
        names = rows[0] if len(rows) == 2 and len(rows[0]) == width else [""] * width
        return [f"{name} ({unit})" for name, unit in zip(names, units, strict=True)]
    return rows[-1]


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _trim(line: str) -> str:
    return line.rstrip(" \t\n;,|\N{NO-BREAK SPACE}")


def _cells(line: str, separator: str | None) -> list[str]:
    cells = line.split('","' if separator == "," and '","' in line else separator)
    return [cell.strip().strip('"') for cell in cells]


def _width(line: str, separator: str | None) -> int:
    """How many numbers the line holds, or 0 if it holds anything else."""
    cells = _cells(line.replace("\N{MINUS SIGN}", "-"), separator)
    return len(cells) if all(NUMBER.fullmatch(cell) for cell in cells) else 0
