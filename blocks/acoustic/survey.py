"""All that is kept of a survey's hits, other than how they sound."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rigflow.blocks.acoustic.messages import Floats, Integers, Question
from rigflow.blocks.acoustic.neighbours import side_by_side
from rigflow.drivers.survey import Hit

SILENCE = 1e-3
"""A hit this far below the survey's median peak, 60 dB, holds nothing but the recorder's noise."""


@dataclass(frozen=True)
class Survey:
    """Hits, one to a row. Positions and times that are not known are NaN."""

    numbers: Integers
    times: Floats
    positions: Floats
    peaks: Floats
    checksums: Integers
    """Of each hit's samples."""
    sections: list[str]
    flags: list[str]
    """Each hit's flags, with spaces between them."""
    simulated: bool = False

    @classmethod
    def of(cls, hits: Sequence[Hit], peaks: Iterable[float]) -> Self:
        return cls(
            np.array([hit.number for hit in hits], np.int64),
            np.array([hit.time for hit in hits], float),
            np.array([hit.position or (None, None) for hit in hits], float).reshape(-1, 2),
            np.fromiter(peaks, float),
            np.array([zlib.crc32(hit.sound.samples.tobytes()) for hit in hits], np.int64),
            [hit.section for hit in hits],
            [" ".join(hit.flags) for hit in hits],
            any(hit.simulated for hit in hits),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        parts = parts or [cls.of([], [])]
        return cls(
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.positions for part in parts]),
            np.concatenate([part.peaks for part in parts]),
            np.concatenate([part.checksums for part in parts]),
            [section for part in parts for section in part.sections],
            [flags for part in parts for flags in part.flags],
            any(part.simulated for part in parts),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def heard(self) -> NDArray[np.bool_]:
        """Which hits are analysed. Spectra, features and memberships have a row for each of these, and no others."""
        heard: NDArray[np.bool_] = np.array(["silent" not in flags for flags in self.flags], bool)
        heard &= self.peaks > (SILENCE * np.median(self.peaks) if len(self) else 0)
        return heard

    @cached_property
    def faults(self) -> list[str]:
        """`flags`, with "silent" for every hit that is not heard."""
        return [
            flags if heard or "silent" in flags else f"{flags} silent".strip()
            for flags, heard in zip(self.flags, self.heard.tolist(), strict=True)
        ]

    @cached_property
    def heard_numbers(self) -> Integers:
        return self.numbers[self.heard]

    @cached_property
    def section_rows(self) -> dict[str, Integers]:
        """The rows of each section, in the order that the sections first appear."""
        rows: dict[str, list[int]] = {}
        for row, section in enumerate(self.sections):
            rows.setdefault(section, []).append(row)
        return {section: np.array(members) for section, members in rows.items()}

    @cached_property
    def layout(self) -> Floats:
        """The positions of the heard hits in one plane, on which no section is near another."""
        return side_by_side(self.positions, list(self.section_rows.values()))[self.heard]

    def stamp(self, question: Question) -> Question | None:
        """`question` with the checksum of its hits' sounds, or None if one of them has not been heard."""
        rows = [np.flatnonzero((self.numbers == hit) & self.heard) for hit in question.hits]
        if not all(map(len, rows)):
            return None
        return replace(question, checksum="-".join(f"{self.checksums[row[0]]:08x}" for row in rows))
