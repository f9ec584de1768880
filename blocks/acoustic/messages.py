"""The small messages of the hammering test: spectra, questions and answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from rigflow.drivers.audio import Sound

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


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
    checksum: str = field(default="", compare=False)
    """Of the hits' samples. It ties an answer to the sounds that it was about, whatever their numbers are later."""
    sounds: tuple[Sound, ...] = field(default=(), compare=False, repr=False)
    """The hits to play, once `AttachSounds` has added them."""

    @property
    def hits(self) -> tuple[int, ...]:
        return (self.a,) if self.b is None else (self.a, self.b)


class Reply(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    YES = "yes"
    NO = "no"
    UNSURE = "unsure"
    UNDO = "undo"
    """No answer to this question: the answer before it is taken back."""


@dataclass(frozen=True)
class Answer:
    """No `reply` means that the inspector takes no more questions."""

    question: Question
    reply: Reply | None


Ask = Callable[[Question], Reply | None]
"""An inspector, as the plain functions see one."""
