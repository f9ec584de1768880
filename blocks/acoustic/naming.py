"""Finding out which clusters are defective, which answers about pairs can never tell."""

from collections.abc import Sequence

import numpy as np

from rigflow.blocks.acoustic.assessment import TYPICAL, Assessment
from rigflow.blocks.acoustic.inspector import Asker
from rigflow.blocks.acoustic.messages import Answer, Ask, Floats, Question, Reply
from rigflow.blocks.acoustic.parameters import Questions
from rigflow.blocks.acoustic.survey import Survey
from rigflow.runtime import Input, Output

VOTES = 3
"""A cluster is named by the best of three, since one wrong name spoils every hit in it."""


def naming_share(questions: int, clusters: int) -> int:
    """The questions to keep for naming: a full vote if a third of them allows it, and one a cluster before all else."""
    return min(questions, max(clusters, min(VOTES * clusters, questions // 3)))


def members(membership: Floats, survey: Survey) -> list[list[int]]:
    """The numbers of the hits in each cluster, the most typical first."""
    if not membership.size:
        return []
    order = np.argsort(-membership.max(axis=1), kind="stable")
    numbers, labels = survey.heard_numbers[order], membership.argmax(axis=1)[order]
    return [numbers[labels == cluster].tolist() for cluster in range(membership.shape[1])]


def name_clusters(clusters: Sequence[Sequence[int]], ask: Ask, budget: int) -> tuple[Floats, list[Answer]]:
    """Ask about the hits of each cluster in turn, first to last, until each has a majority or `budget` is spent.

    Returns the answers, after each cluster's name: 1 for defective, 0 for sound and NaN if no answer says.
    """
    votes: list[list[bool]] = [[] for _ in clusters]
    answers: list[Answer] = []
    for _, cluster, hit in sorted((rank, k, hit) for k, hits in enumerate(clusters) for rank, hit in enumerate(hits)):
        cast = votes[cluster]
        if max(cast.count(True), cast.count(False)) > VOTES / 2:
            continue
        if len(answers) >= budget or (reply := ask(Question(hit))) is None:
            break
        answers.append(Answer(Question(hit), reply))
        if reply is not Reply.UNSURE:
            cast.append(reply is Reply.YES)
    # Of equal counts `max` keeps the first, so the more typical hit settles a tie.
    return np.array([max(cast, key=cast.count, default=np.nan) for cast in votes], dtype=float), answers


def assess(membership: Floats, survey: Survey, ask: Ask, questions: int, earlier: Sequence[Answer] = ()) -> Assessment:
    """Name the clusters with what the `earlier` answers leave of `questions`, and so give each hit its verdict."""
    clusters = members(membership, survey)
    names, answers = name_clusters(clusters, ask, questions - len(earlier))
    cluster = np.zeros(len(survey.numbers), np.int64)
    defect, probability = np.full((2, len(cluster)), np.nan)
    if clusters:
        labels = membership.argmax(axis=1)
        cluster[survey.heard] = labels + 1
        defect[survey.heard] = names[labels]
        # A cluster with no name is as likely to be one thing as the other.
        probability[survey.heard] = membership @ np.nan_to_num(names, nan=0.5)
        probability[np.isnan(defect)] = np.nan
    typical = [hits[:TYPICAL] for hits in clusters if hits]
    return Assessment(survey, cluster, defect, probability, typical, [*earlier, *answers])


class NameClusters(Asker):
    """Ask whether the most typical hits of each cluster are defective, with the questions that are left."""

    membership: Input[Floats]
    survey: Input[Survey]
    earlier: Input[list[Answer]]
    assessment: Output[Assessment]
    questions: Questions = 20

    def run(self) -> None:
        survey, earlier, membership = self.survey.receive(), self.earlier.receive(), self.membership.receive()
        self.assessment.send(self.conduct(survey, lambda ask: assess(membership, survey, ask, self.questions, earlier)))
