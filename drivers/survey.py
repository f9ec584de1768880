"""The tables of a hammering survey: its hits, their positions, and the truth about them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rigflow.drivers.audio import Sound, read_sound
from rigflow.drivers.errors import ReadError
from rigflow.drivers.tables import BLANKS, Table, read_table

METRES = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
SECONDS = {"": 1.0, "s": 1.0, "ms": 0.001, "min": 60.0}
FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}

Position = tuple[float, float]
Truth = dict[int, bool | None]
"""Whether each hit, by its number, is over a defect. None where nobody could say."""


@dataclass(frozen=True)
class Hit:
    """The sound of one hammer blow. `number` counts from 1, `position` is in metres and `time` in seconds."""

    number: int
    sound: Sound
    position: Position | None = None
    time: float | None = None
    simulated: bool = False
    section: str = ""
    """The wall, slab or tunnel ring that `position` is on, or "" if the survey has only one."""
    flags: tuple[str, ...] = ()
    """What is wrong with the sound: any of "clipped", "silent" and "double"."""


def read_hits(source: Path, positions: Path | None = None) -> Iterator[Hit]:
    """The hits of a table with the column `file` and perhaps `x`, `y` and `time`, read one at a time.

    A table of `positions`, one row for each hit in order, takes the place of `x` and `y`.
    """
    table = read_table(source, ["file"], ["x", "y", "time"])
    if not table.rows:
        raise table.error(table.header_line, "there are no hits under the header")
    places = _positions(read_table(positions, ["x", "y"]) if positions else table)
    if len(places) != len(table.rows):
        raise ReadError(f"{source} has {len(table.rows)} hits, but {positions} has {len(places)} positions")
    times = table.numbers("time", SECONDS)
    for number, (row, place, time) in enumerate(zip(table.rows, places, times, strict=True), start=1):
        if not (name := row.cells["file"]) or "\0" in name:
            raise table.error(row.line, "this row names no file")
        try:
            sound = read_sound(source.parent / name.replace("\\", "/"))
        except ReadError as error:
            raise table.error(row.line, str(error)) from None
        yield Hit(number, sound, place, time)


def _positions(table: Table) -> list[Position | None]:
    places: list[Position | None] = []
    for row, x, y in zip(table.rows, table.numbers("x", METRES), table.numbers("y", METRES), strict=True):
        if (x is None) != (y is None):
            raise table.error(row.line, f"{'x' if x is None else 'y'} is missing: give both x and y, or neither")
        places.append(None if x is None or y is None else (x, y))
    return places


def read_truth(path: Path) -> Truth:
    """Read a table with the columns `hit` (from 1) and `defect` (1, 0 or empty)."""
    table = read_table(path, ["hit", "defect"])
    truth: Truth = {}
    for row, hit in zip(table.rows, table.numbers("hit", {"": 1.0}), strict=True):
        if hit is None or hit < 1 or not hit.is_integer():
            raise table.error(row.line, f"hit is {row.cells['hit']!r}, but hits are numbered 1, 2, 3...")
        if int(hit) in truth:
            raise table.error(row.line, f"hit {int(hit)} is listed twice")
        flag = row.cells["defect"].lower()
        if flag[1:2] in (".", ",") and not flag[2:].strip("0"):  # A column with gaps is often saved as 1.0 and 0.0.
            flag = flag[0]
        if flag not in FLAGS and flag not in BLANKS:
            raise table.error(row.line, f"defect is {row.cells['defect']!r}: write 1, 0 or nothing")
        truth[int(hit)] = FLAGS.get(flag)
    if not truth:
        raise table.error(table.header_line, "there are no answers under the header")
    return truth
