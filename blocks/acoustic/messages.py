"""The messages of the hammering test, other than the hit itself."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Survey:
    """All the hits, one to a row. Positions and times that are not known are NaN."""

    numbers: Integers
    times: Floats
    positions: Floats
    heard: NDArray[np.bool_]
    """Which hits are analysed. Spectra, features and memberships have a row for each of these, and no others."""
    simulated: bool = False

    @property
    def heard_numbers(self) -> Integers:
        return self.numbers[self.heard]

    @property
    def heard_positions(self) -> Floats:
        return self.positions[self.heard]


@dataclass(frozen=True)
class Spectra:
    """A normalised spectrum in each row of `values`, at `frequencies` in hertz."""

    frequencies: Floats
    values: Floats


@dataclass(frozen=True)
class Question:
    """Are the hits numbered `a` and `b` alike? Or, with no `b`: is hit `a` defective?"""

    a: int
    b: int | None = None

    @property
    def hits(self) -> tuple[int, ...]:
        return (self.a,) if self.b is None else (self.a, self.b)


class Reply(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    YES = "yes"
    NO = "no"
    UNSURE = "unsure"


@dataclass(frozen=True)
class Answer:
    """No `reply` means that the inspector takes no more questions of this kind."""

    question: Question
    reply: Reply | None


Ask = Callable[[Question], Reply | None]
"""An inspector, as the plain functions see one."""


@dataclass(frozen=True)
class Assessment:
    """What the analysis makes of each hit of `survey`, heard or not."""

    survey: Survey
    cluster: Integers
    """From 1, the largest first; 0 for a hit that was not heard."""
    defect: Floats
    """1, 0, or NaN if undecided."""
    probability: Floats
    """Of a defect, or NaN if undecided."""
    typical: list[list[int]]
    """For each cluster, the numbers of the few hits that show it best."""
    answers: list[Answer]
