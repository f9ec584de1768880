"""The cells of an xlsx workbook as text, through openpyxl."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from rigflow.drivers.errors import ReadError

MAX_UNPACKED = 60_000_000
"""Bytes: about 200,000 rows of five columns."""
MAX_COLUMNS = 256
MAX_ROWS = 1 << 20
"""As many as Excel has."""


def sheets(path: Path) -> Iterator[Iterator[tuple[int, list[str]]]]:
    """For each visible sheet, each row that holds anything, with its number."""
    import openpyxl

    with _parsing(path), zipfile.ZipFile(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist() if "/media/" not in entry.filename)
    if size > MAX_UNPACKED:
        raise ReadError(f"{path} unpacks to more than the {MAX_UNPACKED // 10**6} MB that a workbook may: save as CSV")
    # Given a path, openpyxl goes by the name's ending.
    with path.open("rb") as stream:
        with _parsing(path), warnings.catch_warnings(action="ignore"):  # They are about styles, which are not read.
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        with closing(book):
            yield from (_rows(path, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible")


def _rows(path: Path, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Some programs write wrong ones, and the rows beyond them would be lost.
    with _parsing(path):
        for number, row in enumerate(islice(sheet.iter_rows(values_only=True), MAX_ROWS), start=1):
            if any(cells := [_text(cell) for cell in row[:MAX_COLUMNS]]):
                yield number, cells


def _text(cell: object) -> str:
    return "" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Bad bytes surface as errors of zip, zlib, XML or openpyxl itself.
        raise ReadError(f"cannot read {path} as a workbook ({error}): save it as xlsx or 'CSV UTF-8'") from None
