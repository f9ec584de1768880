"""Finding the files of a survey that has one for each hit."""

import logging
import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from rigflow.drivers.errors import ReadError, reading
from rigflow.drivers.recordings.export import find_layout
from rigflow.drivers.tables import NoHeader, Table, read_table

RECORDINGS = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".au", ".caf", ".ogg", ".oga", ".opus"),
    *(".mp3", ".m4a", ".aac", ".amr", ".wma", ".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".mts"),
    *(".tdms", ".lvm"),
}
TEXTS = {".txt", ".csv", ".tsv", ".dat", ".asc"}
OWN_TABLE = re.compile(r"hits\.(csv|tsv|txt|xlsx)", re.I)

log = logging.getLogger(__name__)


def visible_files(folder: Path) -> list[str]:
    """The names of the files, with 2 before 10. Hidden files and editors' lock files are left out."""
    with reading(folder), os.scandir(folder) as entries:
        names = [entry.name for entry in entries if not entry.name.startswith((".", "~")) and not entry.is_dir()]
    return sorted(names, key=_natural)


def own_table(folder: Path, names: Sequence[str], columns: Sequence[str]) -> Table | None:
    """The folder's own table of its hit files. A `hits.csv` without the column `file` is a run's result."""
    tables = []
    for name in filter(OWN_TABLE.fullmatch, names):
        with suppress(NoHeader):
            tables.append(read_table(folder / name, ["file"], columns))
    if len(tables) > 1:
        raise ReadError(f"{folder} has both {tables[0].path.name} and {tables[1].path.name}: give one as the source")
    if not tables:
        return None
    table, found = tables[0], sum(_suffix(name) in RECORDINGS for name in names)
    if found > len(table.lines):
        log.warning(f"{folder} has {found} recordings, but only the {len(table.lines)} in {table.path.name} are used")
    return table


def hit_files(folder: Path, names: Sequence[str]) -> list[str]:
    """Those of `names` that are hits. Text counts only where there is nothing else, as it is mostly notes."""
    texts = [name for name in names if _suffix(name) in TEXTS]
    hits = [name for name in names if _suffix(name) in RECORDINGS] or [n for n in texts if _is_export(folder / n)]
    if not hits:
        raise ReadError(f"{folder} holds no recordings. Its subfolders are not searched: list their files in a table")
    if passed := sorted(set(texts) - set(hits), key=_natural):
        log.warning(f"Not read as hits in {folder}: {', '.join(passed[:5])}{'...' if passed[5:] else ''}")
    stem, count = Counter(os.path.splitext(name)[0] for name in hits).most_common(1)[0]
    if count > 1:
        raise ReadError(f"{folder} has {stem} in {count} formats: keep one, or list the files in a table")
    return hits


def locate(folder: Path, name: str) -> Path:
    """The file that a table names, perhaps as Windows allows: with backslashes, or in another letter case."""
    name = name.replace("\\", "/")
    if os.path.exists(path := folder / name):
        return path
    found = folder
    for part in Path(name).parts:
        spellings = [] if os.path.exists(found / part) else _spellings(found).get(part.casefold(), [])
        found /= spellings[0] if len(spellings) == 1 else part
    return found


@lru_cache(maxsize=8)
def _spellings(folder: Path) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    with suppress(OSError):
        for name in os.listdir(folder):
            spellings.setdefault(name.casefold(), []).append(name)
    return spellings


def _is_export(path: Path) -> bool:
    with reading(path):
        if (layout := find_layout(path)) is None:
            return not path.stat().st_size  # A failed export is refused by name, or it would shift the later hits.
    return "defect" not in layout.names and not {"x", "y"} <= set(layout.names)


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(24), os.path.splitext(name)[0].casefold()), name
