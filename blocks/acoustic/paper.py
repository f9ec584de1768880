"""The paper's method in one call, for notebooks and benchmarks: what the graph `hammering` does with blocks."""

from rigflow.blocks.acoustic.assessment import Assessment
from rigflow.blocks.acoustic.cepstrum import mfcc
from rigflow.blocks.acoustic.clustering import fuzzy_c_means
from rigflow.blocks.acoustic.messages import Ask, Spectra
from rigflow.blocks.acoustic.metric import must_links, rca
from rigflow.blocks.acoustic.naming import assess, naming_share
from rigflow.blocks.acoustic.query import compare_pairs
from rigflow.blocks.acoustic.survey import Survey


def paper_method(
    survey: Survey,
    spectra: Spectra,
    ask: Ask,
    *,
    questions: int = 20,
    clusters: int = 2,
    active: bool = True,
    use_position: bool = True,
    seed: int = 0,
) -> Assessment:
    """Assess a survey. Turning off `active`, `use_position` or both gives the methods that the paper compares with."""
    features = mfcc(spectra)
    budget = questions - naming_share(questions, clusters)
    answers = compare_pairs(features, survey, ask, budget, active, use_position, seed)
    learnt = rca(features, must_links(answers, survey))
    membership = fuzzy_c_means(learnt, survey, clusters=clusters, use_position=use_position, seed=seed)
    return assess(membership, survey, ask, questions, answers)
