"""Both methods on surveys whose truth is known, and the default on the hard cases."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from rigflow.blocks.acoustic.auto import auto_method
from rigflow.blocks.acoustic.messages import Ask, Floats, Question, Reply
from rigflow.blocks.acoustic.paper import paper_method
from rigflow.drivers.slab import PRESETS, Casting, Defect, Rectangle, Slab
from rigflow.drivers.survey import Hit
from rigflow.tools.benchmarks.hammering.scoring import (
    CARELESS,
    Case,
    best_named_error,
    calibration_error,
    reliability,
    spread,
    table,
)

VARIANTS = {
    "Full method": {"active": True, "use_position": True},
    "Random pairs": {"active": False, "use_position": True},
    "No position": {"active": True, "use_position": False},
    "Neither": {"active": False, "use_position": False},
}
RARE = 0.02


def compare_methods(cases: Sequence[Case], seeds: int) -> Iterator[str]:
    errors = np.empty((len(cases), 5, seeds))
    stated: dict[float, list[Floats]] = {0: [], CARELESS: []}
    for (index, case), seed in product(enumerate(cases), range(seeds)):
        for column, mistakes in ((0, 0.0), (3, CARELESS)):
            auto = auto_method(case.timbres, case.inspector(seed, mistakes), seed=seed)
            paper = paper_method(*case.spectra, case.inspector(seed, mistakes), seed=seed)
            errors[index, column : column + 2, seed] = case.error(auto), case.error(paper)
            stated[mistakes].append(np.array([auto.probability, case.known]))
            if not mistakes:
                errors[index, 2, seed] = best_named_error(paper, case.known)
    header = [
        "Survey",
        "auto",
        "paper",
        "paper, best named",
        *(f"{m}, {CARELESS:.0%} wrong" for m in ("auto", "paper")),
    ]
    rows = zip([*(case.name for case in cases), "mean"], [*errors, errors.mean(axis=0)], strict=True)
    yield f"Balanced error in percent with 20 questions: mean ± standard deviation over {seeds} seeds.\n"
    yield from table(header, ([name, *map(spread, row)] for name, row in rows))

    yield "Calibration of auto: the percentage of hits that are defective, by the probability stated for them.\n"
    calibration: list[list[str | float]] = []
    for mistakes, runs in stated.items():
        probability, truth = np.hstack(runs)
        spans = [f"{found:.0%} at {said:.0%}" for _, said, found in reliability(probability, truth, bins=5)]
        each = [calibration_error(*np.hstack(runs[start : start + seeds])) for start in range(0, len(runs), seeds)]
        calibration.append([f"{mistakes:.0%}", ", ".join(spans), calibration_error(probability, truth), max(each)])
    yield from table(["Wrong answers", "Defective, at the stated probability", "Mean gap", "Worst survey"], calibration)


def paper_errors(case: Case, seeds: int) -> Floats:
    """By variant and seed."""
    survey, spectra = case.spectra
    return np.array(
        [
            [case.error(paper_method(survey, spectra, case.inspector(s), seed=s, **variant)) for s in range(seeds)]
            for variant in VARIANTS.values()
        ]
    )


def compare_variants(cases: Sequence[Case], seeds: int) -> Iterator[str]:
    errors = {case.name: paper_errors(case, seeds) for case in cases}
    errors["mean"] = np.mean(list(errors.values()), axis=0)
    yield f"The paper's method and the three that it compares with: balanced error in percent, over {seeds} seeds.\n"
    yield from table(["Survey", *VARIANTS], ([name, *map(spread, rows)] for name, rows in errors.items()))


def uneven(case: Case, seed: int) -> Case:
    """Each hit louder or quieter at random, by 6 dB in the mean square, as blows by hand are."""
    gains = (10 ** np.random.default_rng(seed).normal(0, 6 / 20, len(case.hits))).tolist()
    sounds = (replace(hit.sound, samples=hit.sound.samples * gain) for hit, gain in zip(case.hits, gains, strict=True))
    return replace(case, hits=[replace(hit, sound=sound) for hit, sound in zip(case.hits, sounds, strict=True)])


def as_sections(cases: Sequence[Case]) -> Case:
    hits: list[Hit] = []
    truth = {}
    for case in cases:
        for hit in case.hits:
            hits.append(replace(hit, number=len(hits) + 1, section=case.name))
            truth[len(hits)] = case.truth.get(hit.number)
    return Case("", hits, truth)


def other_conditions(cases: Sequence[Case], seeds: int) -> Iterator[str]:
    def errors(case: Case, seed: int, use_position: bool = True) -> tuple[float, float]:
        (survey, spectra), ask = case.spectra, case.inspector(seed)
        auto = auto_method(case.timbres, ask, use_position=use_position, seed=seed)
        return case.error(auto), case.error(paper_method(survey, spectra, ask, use_position=use_position, seed=seed))

    runs = list(product(cases, range(seeds)))
    conditions = {
        "No positions": [errors(case, seed, use_position=False) for case, seed in runs],
        "Each hit's loudness changed at random, by 6 dB rms": [errors(uneven(case, seed), seed) for case, seed in runs],
    }
    for name in dict.fromkeys(case.family for case in cases):
        if len(kin := [case for case in cases if case.family == name]) > 1:
            whole = as_sections(kin)
            conditions[f"All {name} as sections, with 20 questions in all"] = [errors(whole, s) for s in range(seeds)]
    yield "Mean balanced error in harder conditions.\n"
    yield from table(["", "auto", "paper"], ([name, *np.mean(rows, axis=0)] for name, rows in conditions.items()))


def thinned(case: Case, seed: int) -> Case:
    """The sound hits, and so many defective ones around a random one that they are 2% of the survey."""
    sound, defective = case.of_class(False), case.of_class(True)
    defective = [defective[index] for index in np.random.default_rng(seed).permutation(len(defective))]
    middle = defective[0].position or (0, 0)
    defective.sort(key=lambda hit: np.linalg.norm(np.subtract(hit.position or middle, middle)))
    kept = sound + defective[: max(round(len(sound) * RARE / (1 - RARE)), 1)]
    return Case(case.name, sorted(kept, key=lambda hit: hit.number), case.truth)


def small_defect(seed: int) -> Case:
    """A simulated slab of 400 hits, 8 of them over a delamination at a random place and depth."""
    rng = np.random.default_rng(seed)
    defect = Defect(
        "delamination", Rectangle(rng.uniform(0, 0.8), rng.uniform(0, 0.9), 0.2, 0.1), rng.uniform(0.02, 0.06)
    )
    slab = Slab((Casting(Rectangle(0, 0, 1, 1), (defect,)),), columns=20, rows=20)
    return Case("simulated slab", list(slab.survey(seed)), slab.truth())


def exacting_inspector(slab: Slab) -> Ask:
    """One who calls two hits the same only if they are on the same defect, or on none, and in the same concrete."""
    kinds = [(slab.casting_at(place).stiffness, slab.casting_at(place).defect_at(place)) for place in slab.grid()]

    def ask(question: Question) -> Reply:
        if question.b is None:
            return Reply.YES if kinds[question.a - 1][1] else Reply.NO
        return Reply.SAME if kinds[question.a - 1] == kinds[question.b - 1] else Reply.DIFFERENT

    return ask


def flagged(cases: Sequence[Case], defective: bool) -> Floats:
    """For the case of each seed, the share that is called defective of its hits that are, or are not."""
    verdicts = (auto_method(case.timbres, case.inspector(seed), seed=seed).defect for seed, case in enumerate(cases))
    return np.array([np.mean(d[c.known == defective] == 1) for d, c in zip(verdicts, cases, strict=True)])


def hard_cases(cases: Sequence[Case], seeds: int) -> Iterator[str]:
    def rare(thin: Sequence[Case]) -> list[str | float]:
        found = flagged(thin, True)
        return [f"{np.count_nonzero(found)} of {seeds}", found.mean(), flagged(thin, False).mean()]

    rows: list[list[str | float]] = []
    for case in (case for case in cases if case.of_class(True) and case.of_class(False)):
        alone = [flagged([Case("", case.of_class(kind), case.truth)] * seeds, kind).mean() for kind in (False, True)]
        rows.append([case.name, *alone, *rare([thinned(case, seed) for seed in range(seeds)])])
    rows.append(["simulated slab", "", "", *rare([small_defect(seed) for seed in range(seeds)])])
    yield "Percentage of hits that auto calls defective.\n"
    header = ["Survey", "Sound hits alone", "Defective hits alone", "2% defect: runs that find it", "Of its hits"]
    yield from table([*header, "Of the others"], rows)

    slab = PRESETS["case3"]
    third = [Case("case3", list(slab.survey(seed)), slab.truth()) for seed in range(seeds)]
    inspectors = {
        "Both are sound, or both defective": third[0].inspector(0),
        "Same defect and batch": exacting_inspector(slab),
    }
    rows = []
    for name, ask in inspectors.items():
        runs = [auto_method(case.timbres, ask, seed=seed) for seed, case in enumerate(third)]
        four = sum(len(run.typical) == 4 for run in runs)
        rows.append([name, spread(np.array([third[0].error(run) for run in runs])), f"{four} of {seeds}"])
    yield "The simulated case 3, with auto.\n"
    yield from table(['What "same" means', "Balanced error", "Runs with 4 clusters"], rows)
