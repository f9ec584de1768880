"""Learning a metric from the inspector's answers: chunklets and relevant component analysis (equations 7 and 8)."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Self

import numpy as np

from rigflow.blocks.acoustic.messages import Answer, Floats, Reply
from rigflow.blocks.acoustic.survey import Survey
from rigflow.runtime import Param, block

LEAST_SHRINKAGE = 0.05
"""A single must-link shows no sampling noise at all, so the estimate alone would leave its covariance singular."""


def chunklets(links: Iterable[Sequence[int]]) -> list[list[int]]:
    """The groups that must-links form, since two hits that are like a third are like each other."""
    groups: list[set[int]] = []
    for link in map(set, links):
        joined = link.union(*(group for group in groups if group & link))
        groups = [*(group for group in groups if not group & link), joined]
    return sorted(map(sorted, groups))


def ledoit_wolf(deviations: Floats) -> float:
    """Ledoit and Wolf's shrinkage: the share of a covariance's distance from a sphere that is sampling noise."""
    count, size = deviations.shape
    covariance = deviations.T @ deviations / count
    distance = (covariance**2).sum() - np.trace(covariance) ** 2 / size
    noise = (((deviations**2).sum(axis=1) ** 2).mean() - (covariance**2).sum()) / count
    return float(noise / distance) if distance > max(noise, 0) else 1.0


class RCA:
    """Relevant component analysis: shrink the directions in which hits that are alike still differ.

    A few must-links give a singular covariance, so it is blended with a sphere of the same size. `shrinkage` is the
    sphere's share; by default it is estimated from the must-links, and fades as they add up.
    """

    def __init__(self, shrinkage: float | None = None) -> None:
        self.shrinkage = shrinkage

    def fit(self, features: Floats, chunks: Sequence[Sequence[int]]) -> Self:
        """Learn from `chunks`, lists of rows that belong together. With none, the transform changes nothing."""
        size = features.shape[1]
        self.covariance_: Floats = np.eye(size)
        deviations = [features[list(chunk)] - features[list(chunk)].mean(axis=0) for chunk in chunks]
        if any(deviation.any() for deviation in deviations):
            within = np.concatenate(deviations)
            covariance = within.T @ within / len(within)
            share = max(ledoit_wolf(within), LEAST_SHRINKAGE) if self.shrinkage is None else self.shrinkage
            self.covariance_ = (1 - share) * covariance + share * np.trace(covariance) / size * np.eye(size)
        variances, axes = np.linalg.eigh(self.covariance_)
        self.whitening_: Floats = axes / np.sqrt(variances) @ axes.T
        return self

    def transform(self, features: Floats) -> Floats:
        return features @ self.whitening_


@block
def must_links(answers: list[Answer], survey: Survey) -> list[list[int]]:
    """Group the hits that were called the same into chunklets, as rows of the features."""
    row = {number: index for index, number in enumerate(survey.heard_numbers.tolist())}
    return chunklets([row[hit] for hit in answer.question.hits] for answer in answers if answer.reply is Reply.SAME)


@block
def rca(
    features: Floats,
    chunks: list[list[int]],
    *,
    shrinkage: Annotated[float | None, Param("1 changes nothing; by default, estimated", above=0, max=1)] = None,
) -> Floats:
    """Whiten the features by the spread within chunklets."""
    return RCA(shrinkage).fit(features, chunks).transform(features)
