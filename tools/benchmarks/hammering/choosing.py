"""Choose the learner's prior, and score that choice on surveys that had no part in it."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from rigflow.blocks.acoustic.auto import Inquiry, interview
from rigflow.blocks.acoustic.belief import Prior
from rigflow.blocks.acoustic.learner import DefectLearner
from rigflow.blocks.acoustic.likeness import Kernel
from rigflow.blocks.acoustic.messages import Floats
from rigflow.tools.benchmarks.hammering.scoring import CARELESS, Case, table

KERNELS = {
    "equal weights": (Kernel(1, 1, 1),),
    "mostly the sound around": (Kernel(1, 3, 1),),
    "three kernels": Prior().kernels,
}
PRIORS = {
    f"{name}, noise {noise}, sharpness {sharpness}": Prior(kernels, noise, sharpness)
    for (name, kernels), noise, sharpness in product(KERNELS.items(), (0.05, 0.2), (1.1, 1.5))
}
CHOOSING_SEEDS = 1000
"""The first of them, so that a lucky seed cannot both choose a prior and score it."""


def errors(case: Case, prior: Prior, seeds: range) -> Floats:
    """The mean balanced error with right answers, and with some wrong."""

    def error(seed: int, mistakes: float) -> float:
        inquiry = Inquiry(DefectLearner(prior, seed=seed))
        return case.error(interview(inquiry, case.timbres, case.inspector(seed, mistakes)))

    return np.array([np.mean([error(seed, mistakes) for seed in seeds]) for mistakes in (0, CARELESS)])


def choose(cases: Sequence[Case], seeds: int) -> Iterator[str]:
    trials = range(CHOOSING_SEEDS, CHOOSING_SEEDS + seeds)
    losses = np.array([[errors(case, prior, trials).mean() for case in cases] for prior in PRIORS.values()])
    families = np.array([case.family for case in cases])
    names = list(dict.fromkeys(families.tolist()))
    by_family = np.column_stack([losses[:, families == name].mean(axis=1) for name in names])
    yield f"Balanced error, as the mean of right and {CARELESS:.0%} wrong answers. Each family counts alike.\n"
    yield from table(
        ["Prior", *names, "mean"], ([p, *row, row.mean()] for p, row in zip(PRIORS, by_family, strict=True))
    )

    rows, held_out = [], []
    for index, name in enumerate(names if len(names) > 1 else []):
        choice = list(PRIORS)[np.delete(by_family, index, axis=1).mean(axis=1).argmin()]
        scores = [errors(case, PRIORS[choice], range(seeds)) for case in cases if case.family == name]
        rows.append([name, choice, *np.mean(scores, axis=0)])
        held_out += scores
    if held_out:
        rows.append(["mean of all surveys, each held out", "", *np.mean(held_out, axis=0)])
        yield from table(["Family left out", "Chosen on the others", "Error", f"{CARELESS:.0%} wrong"], rows)
    best = list(PRIORS)[by_family.mean(axis=1).argmin()]
    yield f"Chosen on all families: {best}. That is {'' if PRIORS[best] == Prior() else 'not '}the default."
