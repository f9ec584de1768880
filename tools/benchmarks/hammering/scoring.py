"""Surveys whose truth is known, and the scores of a map against it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Self

import numpy as np

from rigflow.blocks.acoustic.assessment import Assessment
from rigflow.blocks.acoustic.messages import Ask, Floats, Spectra
from rigflow.blocks.acoustic.spectrum import survey_spectra
from rigflow.blocks.acoustic.stand_in import reply_from_truth
from rigflow.blocks.acoustic.survey import Survey
from rigflow.blocks.acoustic.timbre import Timbres, survey_timbres
from rigflow.drivers.survey import Hit, Truth, read_hits, read_truth

CARELESS = 0.1
"""The share of wrong answers in the figures that have any."""
FAMILIES = {"bridge-": "bridges", "slab-1": "Lin's slabs"}
"""Surveys from one source, by how their names start. Any other survey is a family of its own."""


@dataclass(frozen=True)
class Case:
    name: str
    hits: Sequence[Hit]
    truth: Truth

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(folder.name, list(read_hits(folder / "hits.csv")), read_truth(folder / "truth.csv"))

    @property
    def family(self) -> str:
        return next((name for start, name in FAMILIES.items() if self.name.startswith(start)), self.name)

    @cached_property
    def timbres(self) -> Timbres:
        return survey_timbres(self.hits)

    @cached_property
    def spectra(self) -> tuple[Survey, Spectra]:
        return survey_spectra(self.hits)

    @cached_property
    def known(self) -> Floats:
        return np.array([self.truth.get(hit.number) for hit in self.hits], float)

    def of_class(self, defective: bool) -> list[Hit]:
        return [hit for hit in self.hits if self.truth.get(hit.number) is defective]

    def inspector(self, seed: int, mistakes: float = 0.0) -> Ask:
        return partial(reply_from_truth, self.truth, mistakes=mistakes, seed=seed)

    def error(self, assessment: Assessment) -> float:
        return balanced_error(assessment.defect, self.known)


def balanced_error(defect: Floats, truth: Floats) -> float:
    """The mean of the miss and false-alarm rates. An undecided hit is an error; one with no truth is not scored."""
    return float(np.mean([np.mean(defect[truth == kind] != kind) for kind in (0, 1) if kind in truth]))


def best_named_error(assessment: Assessment, truth: Floats) -> float:
    """The error that the same clusters would have, had they been named with all the truth to hand."""
    namings = product((0, 1), repeat=assessment.cluster.max())
    return min(balanced_error(np.array([np.nan, *names])[assessment.cluster], truth) for names in namings)


def reliability(probability: Floats, truth: Floats, bins: int) -> Floats:
    """A row for each equal span of probability that has hits: their share, mean probability and share defective."""
    scored = ~np.isnan(probability + truth)
    probability, truth = probability[scored], truth[scored]
    index = np.minimum(probability * bins, bins - 1).astype(int)
    members = [index == span for span in np.unique(index)]
    return np.array([[hits.mean(), probability[hits].mean(), truth[hits].mean()] for hits in members]).reshape(-1, 3)


def calibration_error(probability: Floats, truth: Floats) -> float:
    """How far the share of defects is from the stated probability, on average over ten spans of probability."""
    share, stated, found = reliability(probability, truth, 10).T
    return float(share @ np.abs(stated - found))


def table(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> Iterator[str]:
    """Markdown, with numbers as percentages."""
    yield f"| {' | '.join(header)} |"
    yield "|---" * len(header) + "|"
    for row in rows:
        yield f"| {' | '.join(cell if isinstance(cell, str) else f'{100 * cell:.1f}' for cell in row)} |"
    yield ""


def spread(errors: Floats) -> str:
    return f"{100 * errors.mean():.1f} ± {100 * errors.std():.1f}"
