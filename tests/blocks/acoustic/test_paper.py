from functools import cache, partial
from itertools import islice

import numpy as np
import pytest

from rigflow.blocks.acoustic.messages import Question, Reply
from rigflow.blocks.acoustic.paper import paper_method
from rigflow.blocks.acoustic.spectrum import survey_spectra
from rigflow.blocks.acoustic.stand_in import reply_from_truth
from rigflow.drivers.slab import PRESETS
from rigflow.tools.benchmarks.hammering.scoring import Case, balanced_error, best_named_error


@cache
def simulated(preset="case2", hits=None):
    slab = PRESETS[preset]
    return *survey_spectra(islice(slab.survey(), hits)), partial(reply_from_truth, slab.truth())


@pytest.mark.parametrize(("preset", "clusters"), [("case1", 2), ("case2", 2), ("case3", 4)])
def test_the_simulated_cases_are_mapped(preset, clusters):
    assessment = paper_method(*simulated(preset), clusters=clusters)
    assert balanced_error(assessment.defect, np.array(list(PRESETS[preset].truth().values()))) < 0.05
    assert set(assessment.cluster) == set(range(1, clusters + 1))
    assert np.mean((assessment.probability > 0.5) == assessment.defect) > 0.98


@pytest.mark.parametrize(("questions", "named"), [(0, 0), (1, 1), (2, 2), (7, 2), (20, 2)])
def test_every_question_counts(questions, named):
    survey, spectra, ask = simulated()
    asked = []
    assessment = paper_method(survey, spectra, lambda q: asked.append(q) or ask(q), questions=questions)
    assert [answer.question for answer in assessment.answers] == asked
    assert len(asked) <= questions
    assert len(set(assessment.cluster[~np.isnan(assessment.defect)])) == named
    np.testing.assert_array_equal(np.isnan(assessment.probability), np.isnan(assessment.defect))


@pytest.mark.parametrize("hits", [0, 1, 2, 3, 6])
def test_tiny_sound_surveys_are_called_sound_with_no_needless_question(hits):
    assessment = paper_method(*simulated(hits=hits), clusters=4, questions=50)
    assert assessment.defect.tolist() == [0] * hits
    assert sum(answer.reply is Reply.SAME for answer in assessment.answers) == max(hits - 1, 0)


def test_the_stand_in_is_unsure_or_wrong_as_told():
    truth = {1: True, 2: True, 3: False, 4: None}
    questions = [Question(1, 2), Question(1, 3), Question(1, 4), Question(1), Question(3), Question(9)]
    for mistakes, replies in ((0, "same different unsure yes no unsure"), (1, "different same unsure no yes unsure")):
        assert [reply_from_truth(truth, question, mistakes) for question in questions] == replies.split()
    wrong = [reply_from_truth(truth, Question(1), 0.1, seed) is Reply.NO for seed in range(2000)]
    assert np.mean(wrong) == pytest.approx(0.1, abs=0.02)


def test_balanced_error_counts_undecided_hits_and_skips_unknown_truth():
    assert balanced_error(np.array([1, np.nan, 0, 0, 0, 1, 1]), np.array([1, 1, 0, 0, 0, 0, np.nan])) == 0.375


def test_real_surveys_are_within_four_points_of_the_yardstick(data):
    cases = [Case.read(folder) for folder in sorted((data / "hammering").iterdir())]
    errors = [
        best_named_error(paper_method(*case.spectra, case.inspector(seed), seed=seed), case.known)
        for case in cases
        for seed in range(5)
    ]
    assert len(cases) == 9
    assert np.mean(errors) == pytest.approx(0.246, abs=0.04)
