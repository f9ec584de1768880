"""Score the paper's method, and the three that it compares with, on surveys whose truth is known."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from rigflow.blocks.acoustic.messages import Assessment, Floats
from rigflow.blocks.acoustic.paper import paper_method
from rigflow.blocks.acoustic.spectrum import survey_spectra
from rigflow.blocks.acoustic.stand_in import reply_from_truth
from rigflow.drivers.errors import ReadError
from rigflow.drivers.survey import read_hits, read_truth

VARIANTS = {
    "Full method": {"active": True, "use_position": True},
    "Random pairs": {"active": False, "use_position": True},
    "No position": {"active": True, "use_position": False},
    "Neither": {"active": False, "use_position": False},
}
NAMINGS = ("Clusters named by the questions", "Clusters named the best way")


def balanced_error(defect: Floats, truth: Floats) -> float:
    """The mean of the miss and false-alarm rates. An undecided hit is an error; one with no truth is not scored."""
    return float(np.mean([np.mean(defect[truth == kind] != kind) for kind in (0, 1) if kind in truth]))


def best_named_error(assessment: Assessment, truth: Floats) -> float:
    """The error that the same clusters would have, had they been named with all the truth to hand."""
    namings = product((0, 1), repeat=assessment.cluster.max())
    return min(balanced_error(np.array([np.nan, *names])[assessment.cluster], truth) for names in namings)


def score(folder: Path, seeds: int, questions: int = 20, mistakes: float = 0.0) -> Floats:
    """One survey's balanced errors, by naming, variant and seed."""
    survey, spectra = survey_spectra(read_hits(folder / "hits.csv"))
    truth = read_truth(folder / "truth.csv")
    known = np.array([truth.get(number) for number in survey.numbers.tolist()], dtype=float)
    errors = np.empty((len(NAMINGS), len(VARIANTS), seeds))
    for (index, variant), seed in product(enumerate(VARIANTS.values()), range(seeds)):
        ask = partial(reply_from_truth, truth, mistakes=mistakes, seed=seed)
        assessment = paper_method(survey, spectra, ask, questions=questions, seed=seed, **variant)
        errors[:, index, seed] = balanced_error(assessment.defect, known), best_named_error(assessment, known)
    return errors


def table(errors: Mapping[str, Floats]) -> Iterator[str]:
    """Markdown, from each survey's errors by variant and seed."""
    yield f"| Survey | {' | '.join(VARIANTS)} |"
    yield "|---" * (len(VARIANTS) + 1) + "|"
    for name, by_variant in {**errors, "mean": np.mean(list(errors.values()), axis=0)}.items():
        yield f"| {name} | {' | '.join(f'{row.mean():.1f} ± {row.std():.1f}' for row in 100 * by_variant)} |"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m rigflow.tools.benchmarks.hammering", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of surveys, each a folder with hits.csv and truth.csv")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--questions", type=int, default=20)
    parser.add_argument("--mistakes", type=float, default=0.0, help="the probability of a wrong answer")
    options = parser.parse_args(arguments)
    if options.seeds < 1 or options.questions < 0 or not 0 <= options.mistakes <= 1:
        parser.error("--seeds is at least 1, --questions at least 0, and --mistakes from 0 to 1")
    if not (folders := sorted(path.parent for path in options.data.glob("*/truth.csv"))):
        parser.error(f"no folder in {options.data} has a truth.csv")
    try:
        errors = {folder.name: score(folder, options.seeds, options.questions, options.mistakes) for folder in folders}
    except ReadError as error:
        parser.error(str(error))

    print(f"Balanced error in percent: mean ± standard deviation over {options.seeds} seeds.")
    print(f"{options.questions} questions, answered from the truth and {options.mistakes:.0%} of them wrongly.")
    print("Answers from the truth are better than a listener's.")
    for index, naming in enumerate(NAMINGS):
        print(f"\n{naming}\n", *table({name: error[index] for name, error in errors.items()}), sep="\n")


if __name__ == "__main__":
    main()
