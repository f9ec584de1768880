"""A hammering survey on disk: a file for each hit, and the truth about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rigflow.drivers.audio import Sound
from rigflow.drivers.errors import ReadError
from rigflow.drivers.hit_files import hit_files, locate, own_table, visible_files
from rigflow.drivers.positions import COLUMNS, WITHIN, Place, Positions, places_in
from rigflow.drivers.positions import Position as Position
from rigflow.drivers.recordings.formats import read_sound
from rigflow.drivers.tables import BLANKS, NoHeader, Table, read_table

FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}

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


def read_hits(
    source: Path,
    positions: Path | None = None,
    channel: int | str = 0,
    rate: float | None = None,
    within: float = WITHIN,
) -> Iterator[Hit]:
    """The hits of a folder, or of a table with the column `file`, read one at a time.

    A table of `positions` takes the place of the source's `x` and `y`. `rate` is for files that do not give theirs.
    """
    if source.is_dir():
        listing = visible_files(source)
        table = own_table(source, listing, COLUMNS)
    else:
        try:
            table = read_table(source, ["file"], COLUMNS)
        except NoHeader as error:
            raise ReadError(f"{error}. Nor is it a recording, which has only numbers under its header") from None
    folder = table.path.parent if table else source
    names = _listed_in(table) if table else hit_files(source, listing)
    places = places_in(table) if table else [Place()] * len(names)
    if positions:
        given = _pair(source, names, places, Positions.read(positions), within)
        places = [
            Place(new.position, new.time if old.time is None else old.time, new.section or old.section)
            for old, new in zip(places, given, strict=True)
        ]
    for index, (name, place) in enumerate(zip(names, places, strict=True)):
        try:
            sound = read_sound(locate(folder, name), channel, rate)
        except ReadError as error:
            raise (table.error(table.lines[index], str(error)) if table else error) from None
        yield Hit(index + 1, sound, place.position, place.time, section=place.section)


def _listed_in(table: Table) -> Sequence[str]:
    if not table.lines:
        raise table.error(table.header_line, "there are no hits under the header")
    for line, name in zip(table.lines, table.texts("file"), strict=True):
        if not name or "\0" in name:
            raise table.error(line, "this row names no file")
    return table.texts("file")


def _pair(source: Path, names: Sequence[str], own: list[Place], positions: Positions, within: float) -> list[Place]:
    timed = sorted((place.time, index) for index, place in enumerate(own) if place.time is not None)
    if positions.timed and len(timed) == len(own):
        paired = dict(positions.by_time(source, timed, within))
        return [paired[index] for index in range(len(own))]
    if len(positions.places) != len(names):
        raise ReadError(positions.mismatch(source, len(names)))
    return positions.by_name(source, names) or positions.in_order()


def read_truth(path: Path) -> Truth:
    """Read a table with the columns `hit` (from 1) and `defect` (1, 0 or empty)."""
    table = read_table(path, ["hit", "defect"])
    truth: Truth = {}
    columns = table.numbers("hit", {"": 1.0}), table.texts("hit"), table.texts("defect")
    for line, hit, label, defect in zip(table.lines, *columns, strict=True):
        if hit is None or hit < 1 or not hit.is_integer():
            raise table.error(line, f"hit is {label!r}, but hits are numbered 1, 2, 3...")
        if int(hit) in truth:
            raise table.error(line, f"hit {int(hit)} is listed twice")
        flag = defect.lower()
        if flag[1:2] in (".", ",") and not flag[2:].strip("0"):  # A column with gaps is often saved as 1.0 and 0.0.
            flag = flag[0]
        if flag not in FLAGS and flag not in BLANKS:
            raise table.error(line, f"defect is {defect!r}: write 1, 0 or nothing")
        truth[int(hit)] = FLAGS.get(flag)
    if not truth:
        raise table.error(table.header_line, "there are no answers under the header")
    return truth
