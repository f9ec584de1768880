from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from rigflow.blocks.acoustic.auto import Inquiry, auto_method
from rigflow.blocks.acoustic.learner import DefectLearner
from rigflow.blocks.acoustic.messages import Answer, Question, Reply
from rigflow.blocks.acoustic.timbre import in_batches, survey_timbres
from rigflow.drivers.slab import PRESETS
from rigflow.tools.benchmarks.hammering.accuracy import exacting_inspector, small_defect
from rigflow.tools.benchmarks.hammering.scoring import Case, calibration_error


@cache
def simulated(preset="case2"):
    return Case(preset, list(PRESETS[preset].survey()), PRESETS[preset].truth())


def assess(case, seed=0, mistakes=0.0, **options):
    return auto_method(case.timbres, case.inspector(seed, mistakes), seed=seed, **options)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_simulated_cases_are_mapped_though_different_defects_are_called_different(preset):
    case = simulated(preset)
    assert case.error(auto_method(case.timbres, exacting_inspector(PRESETS[preset]))) < 0.01


def test_two_batches_and_two_defects_make_four_clusters():
    case = simulated("case3")
    kinds = [(hit.position[0] > 0.36, case.truth[hit.number]) for hit in case.hits]
    cluster = assess(case).cluster.tolist()
    assert len(set(zip(cluster, kinds, strict=True))) == len(set(cluster)) == 4


@pytest.mark.parametrize("defective", [False, True])
def test_a_surface_of_one_class_is_not_split(defective):
    case = Case("", simulated().of_class(defective), simulated().truth)
    assert set(assess(case).defect) == {defective}


@pytest.mark.parametrize("seed", range(3))
def test_a_defect_of_two_percent_is_found(seed):
    case = small_defect(seed)
    assert case.known.mean() == 0.02
    assert case.error(assess(case)) == 0


@pytest.mark.parametrize("wrong", [0, 1, 5])
def test_one_wrong_answer_is_outvoted_even_the_first(wrong):
    case, asked = simulated(), []

    def ask(question):
        asked.append(question)
        return case.inspector(0, mistakes=len(asked) == wrong + 1)(question)

    assert case.error(auto_method(case.timbres, ask)) < 0.02


@pytest.mark.parametrize("questions", [0, 1, 7, 40])
def test_every_question_counts_most_are_pairs_and_none_comes_twice(questions):
    asked = [frozenset(answer.question.hits) for answer in assess(simulated(), questions=questions).answers]
    assert len(set(asked)) == len(asked) == questions
    assert sum(len(hits) == 1 for hits in asked) <= 2 + questions / 4


def test_nothing_is_decided_by_an_inspector_who_is_always_unsure():
    assessment = auto_method(simulated().timbres, lambda _: Reply.UNSURE)
    assert np.isnan(assessment.defect).all()
    assert len({answer.question for answer in assessment.answers}) == 20


@pytest.mark.parametrize("count", [0, 1, 2, 3])
@pytest.mark.parametrize("alike", [False, True], ids=["distinct", "identical"])
def test_tiny_surveys_run_out_of_questions(count, alike):
    first, *_ = hits = simulated().hits
    hits = [replace(first, number=hit.number) if alike else hit for hit in hits[:count]]
    assessment = assess(Case("", hits, simulated().truth))
    assert assessment.defect.tolist() == [0] * count
    assert len(assessment.answers) <= count * (count + 1) / 2


def test_the_estimator_works_on_plain_arrays():
    rng = np.random.default_rng(0)
    truth = np.arange(200) < 50
    learner, answers = DefectLearner().fit(rng.normal(size=(200, 3)) + 5 * truth[:, None]), []
    ask = Case("", [], dict(enumerate(truth.tolist(), start=1))).inspector(0)
    for _ in range(10):
        answers.append(Answer(question := learner.next_question(), ask(question)))
        learner.learn(answers)
    np.testing.assert_array_equal(learner.probability() > 0.5, truth)
    assert np.isnan(learner.learn([Answer(Question(1, 2), Reply.SAME)]).probability()).all()


def test_paced_questions_do_not_depend_on_when_hits_arrive():
    case = simulated()

    def questions(answer_at_once):
        inquiry = Inquiry(DefectLearner(), questions=12, pace=30)
        for batch in [*in_batches(case.hits, 30), None]:
            inquiry.add(batch) if batch else setattr(inquiry, "complete", True)
            while (answer_at_once or inquiry.complete) and (question := inquiry.next_question()):
                inquiry.hear(Answer(question, case.inspector(0)(question)))
        return [answer.question for answer in inquiry.answers]

    assert questions(True) == questions(False)
    assert [max(question.hits) <= 30 * k for k, question in enumerate(questions(True), start=1)] == [True] * 12


def test_sections_are_not_neighbours_and_share_one_spacing():
    fine = [replace(hit, section="a") for hit in simulated().hits[:36]]
    coarse = [replace(hit, section="b", position=(10 * hit.position[0], 10 * hit.position[1])) for hit in fine]
    a, b = np.split(survey_timbres(fine + coarse).survey.layout, 2)
    np.testing.assert_allclose(a - a[0], b - b[0], atol=1e-9)
    assert b[:, 0].min() - a[:, 0].max() > 10 * (a[1, 0] - a[0, 0])


def test_timbre_does_not_depend_on_the_sample_rate():
    slab, hit = replace(PRESETS["case2"], noise=0), simulated().hits[0]
    sounds = [slab.strike((0.15, 0.2), np.random.default_rng(0), rate=rate) for rate in (44_100, 125_000, 16_000)]
    timbres = survey_timbres(replace(hit, sound=sound) for sound in sounds)
    usual, fast, _ = timbres.bands
    assert np.abs(usual - fast).sum() < 0.1 * usual.sum()
    assert 7000 < timbres.spectra().frequencies[-1] < 8000


def test_real_surveys_meet_the_targets(data):
    cases = [Case.read(folder) for folder in sorted((data / "hammering").iterdir())]
    for mistakes, most in ((0.1, 0.15), (0, 0.082)):
        runs = [(case, assess(case, seed, mistakes)) for seed in range(5) for case in cases]
        assert np.mean([case.error(run) for case, run in runs]) < most
    assert calibration_error(*np.hstack([[run.probability, case.known] for case, run in runs])) < 0.04
    for case in cases:
        assert np.mean(assess(Case("", case.of_class(False), case.truth)).defect == 1) <= 0.02
        assert np.mean(assess(Case("", case.of_class(True), case.truth)).defect == 1) >= 0.98
