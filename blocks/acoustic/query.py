"""Choosing the pairs of hits to ask about (equation 6)."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np

from rigflow.blocks.acoustic.inspector import Asker
from rigflow.blocks.acoustic.messages import Answer, Ask, Floats, Integers, Question, Reply
from rigflow.blocks.acoustic.metric import chunklets
from rigflow.blocks.acoustic.naming import naming_share
from rigflow.blocks.acoustic.parameters import Clusters, Questions, Seed, UsePosition
from rigflow.blocks.acoustic.survey import Survey
from rigflow.runtime import Input, Output

BATCH = 4096
BASELINE = 1e-3
"""Added to each pair's weight, whose mean is 1 or 2, so that even identical hits are drawn in the end."""


def draw_pairs(count: int, spaces: Sequence[Floats], rng: np.random.Generator) -> Iterator[tuple[int, int]]:
    """Every pair of `count` rows, once, each next one drawn in proportion to its summed distance in `spaces`.

    Each space's distances are divided by their mean, so units do not matter. With no spaces, all pairs are as likely.
    Uniform pairs are kept with a chance in proportion to their weight, which needs no table of all pairs.
    """
    if count < 2:
        return
    sample = _uniform_pairs(count, rng)
    scaled = [space / mean for space in spaces if (mean := _mean_distance(space, sample)) > 0]
    # No two points are further apart than twice the furthest is from the middle.
    ceiling = BASELINE + sum(2 * np.nanmax(np.linalg.norm(s - np.nanmean(s, axis=0), axis=1)) for s in scaled)
    drawn: set[tuple[int, int]] = set()
    while len(drawn) < count * (count - 1) // 2:
        pairs = _uniform_pairs(count, rng)
        # A hit with no position is taken to be at the mean distance from every other.
        weights = BASELINE + sum(np.nan_to_num(_distances(space, pairs), nan=1) for space in scaled)
        for a, b in pairs[rng.uniform(0, ceiling, BATCH) < weights].tolist():
            if (a, b) not in drawn:
                drawn.add((a, b))
                yield a, b


def compare_pairs(
    features: Floats,
    survey: Survey,
    ask: Ask,
    budget: int,
    active: bool = True,
    use_position: bool = True,
    seed: int = 0,
) -> list[Answer]:
    """Ask about at most `budget` pairs, never one that earlier answers have already linked."""
    spaces = [features, survey.layout] if use_position else [features]
    numbers = survey.heard_numbers.tolist()
    answers: list[Answer] = []
    linked: list[list[int]] = []
    for a, b in draw_pairs(len(features), spaces if active else [], np.random.default_rng(seed)):
        if any(a in chunk and b in chunk for chunk in linked):
            continue
        question = Question(numbers[a], numbers[b])
        if len(answers) >= budget or (reply := ask(question)) is None:
            break
        answers.append(Answer(question, reply))
        if reply is Reply.SAME:
            linked = chunklets([*linked, (a, b)])
    return answers


class PairQuery(Asker):
    """Ask whether pairs of hits are alike, with the questions that naming the clusters can spare."""

    features: Input[Floats]
    survey: Input[Survey]
    answers: Output[list[Answer]]
    questions: Questions = 20
    clusters: Clusters = 2
    active: Annotated[bool, "Prefer pairs that are far apart; if false, draw them at random"] = True
    use_position: UsePosition = True
    seed: Seed = 0

    def run(self) -> None:
        survey, features = self.survey.receive(), self.features.receive()
        budget = self.questions - naming_share(self.questions, self.clusters)
        options = budget, self.active, self.use_position, self.seed
        self.answers.send(self.conduct(survey, lambda ask: compare_pairs(features, survey, ask, *options)))


def _uniform_pairs(count: int, rng: np.random.Generator) -> Integers:
    first = rng.integers(count, size=BATCH)
    return np.sort(np.column_stack([first, (first + rng.integers(1, count, size=BATCH)) % count]))


def _distances(space: Floats, pairs: Integers) -> Floats:
    distances: Floats = np.linalg.norm(space[pairs[:, 0]] - space[pairs[:, 1]], axis=1)
    return distances


def _mean_distance(space: Floats, pairs: Integers) -> float:
    distances = _distances(space, pairs)
    known = distances[np.isfinite(distances)]
    return float(known.mean()) if known.size else 0.0
