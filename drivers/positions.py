"""Where hits are: reading their places from a table, and pairing those with the hits."""

import logging
import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, TypeVar, cast

from rigflow.drivers.errors import ReadError
from rigflow.drivers.tables import METRES, SECONDS, Table, read_table

WITHIN = 0.5
"""Seconds between a hit and the row that gives its position."""
COLUMNS = ("x", "y", "time", "section")

Position = tuple[float, float]
T = TypeVar("T")

log = logging.getLogger(__name__)


class Place(NamedTuple):
    position: Position | None = None
    time: float | None = None
    section: str = ""


def places_in(table: Table) -> list[Place]:
    """The place of each row, from whichever of the columns `x`, `y`, `time` and `section` the table has."""
    sections = [" ".join(name.split()) for name in table.texts("section")]
    spellings = {name.casefold(): name for name in reversed(sections)}
    columns = table.numbers("x", METRES), table.numbers("y", METRES), table.numbers("time", SECONDS), sections
    places = []
    for line, x, y, time, section in zip(table.lines, *columns, strict=True):
        if (x is None) != (y is None):
            raise table.error(line, f"{'x' if x is None else 'y'} is missing: give both x and y, or neither")
        # It could mean "as above", as a merged cell does, or "none".
        if x is not None and not section and len(spellings) > 1:
            raise table.error(line, "section is empty, but other rows have one: fill it in on every row")
        places.append(Place(None if x is None or y is None else (x, y), time, spellings[section.casefold()]))
    return places


@dataclass(frozen=True)
class Positions:
    """A table of positions, apart from the hits."""

    table: Table
    places: list[Place]

    @classmethod
    def read(cls, path: Path) -> "Positions":
        table = read_table(path, ["x", "y"], [*COLUMNS, "hit", "file"])
        if not table.lines:
            raise table.error(table.header_line, "there are no positions under the header")
        return cls(table, places_in(table))

    @property
    def timed(self) -> bool:
        return any(place.time is not None for place in self.places)

    def mismatch(self, source: Path, hits: int) -> str:
        return f"{source} has {hits} hits, but {self.table.path} has {len(self.places)} positions"

    def in_order(self) -> list[Place]:
        """As the rows come or, where the column `hit` gives each its own number, by that."""
        labels = zip(self.table.texts("hit"), self.places, strict=True)
        by_number = {float(label): place for label, place in labels if re.fullmatch(r"\d+(\.0*)?", label)}
        return (
            [by_number[number] for number in sorted(by_number)] if len(by_number) == len(self.places) else self.places
        )

    def by_name(self, source: Path, files: Sequence[str]) -> list[Place] | None:
        """The place of each file, or None if the table's column `file` does not tell its rows apart."""
        rows = [_parts(name) for name in self.table.texts("file")]
        if not all(rows) or len(set(rows)) < len(rows):
            return None
        # Folders count only as far as they must, since the two tables may start their paths from different places.
        depth = 1
        while len({row[-depth:] for row in rows}) < len(rows):
            depth += 1
        named = {row[-depth:]: place for row, place in zip(rows, self.places, strict=True)}
        if missing := next((name for name in files if _parts(name)[-depth:] not in named), None):
            raise ReadError(f"{self.table.path} has no row for {missing}, which is one of the hits in {source}")
        return [named[_parts(name)[-depth:]] for name in files]

    def by_time(
        self, source: Path, hits: Iterable[tuple[float, T]], within: float = WITHIN
    ) -> Iterator[tuple[T, Place]]:
        """Give each of `hits`, which come in order of time, the nearest row, unless another hit is nearer to that.

        So a row that is missing, or a hit that is, shifts no other pair. Hits left without a row are logged.
        """
        timed = []
        for line, place in zip(self.table.lines, self.places, strict=True):
            if place.time is None:
                raise self.table.error(line, "time is missing: give one on every row, or on none")
            timed.append((place.time, place))
        timed.sort(key=lambda row: row[0])
        times = [time for time, _ in timed]
        count, before, unplaced = 0, -math.inf, []
        for (time, hit), (after, _) in pairwise(chain(hits, [(math.inf, None)])):
            count += 1
            index = bisect_left(times, time)
            near = timed[max(index - 1, 0) : index + 1]
            moment, place = min(near, key=lambda row: abs(row[0] - time))
            if abs(moment - time) > within or not (before + time) / 2 < moment <= (time + after) / 2:
                unplaced.append(time)
                place = Place()
            yield cast(T, hit), place
            before = time
        if count and len(unplaced) == count:
            spans = f"{unplaced[0]:g} to {unplaced[-1]:g} s, and the rows from {times[0]:g} to {times[-1]:g} s"
            raise ReadError(
                f"{self.mismatch(source, count)}, and no two are within {within:g} s. The hits run from {spans}: "
                "count time from the start of the recording, or remove the column time to pair them in order"
            )
        if unplaced or count != len(times):
            listed = ", ".join(f"{time:.2f}" for time in unplaced[:10]) + ("..." if unplaced[10:] else "")
            left = f"; {len(unplaced)} hits have no position, at {listed} s" if unplaced else ""
            log.warning(f"{self.mismatch(source, count)}: {count - len(unplaced)} were paired by time{left}")


def _parts(name: str) -> tuple[str, ...]:
    return PureWindowsPath(name.casefold()).parts
