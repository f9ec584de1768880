import numpy as np
import pytest

from rigflow.blocks.acoustic.messages import Reply
from rigflow.blocks.acoustic.naming import name_clusters, naming_share


@pytest.mark.parametrize(
    ("replies", "budget", "asked", "names"),
    [
        ("no yes no yes", 9, [1, 5, 2, 6], [0, 1]),
        ("yes yes no yes no", 9, [1, 5, 2, 6, 3], [0, 1]),
        ("yes no no yes", 4, [1, 5, 2, 6], [1, 0]),
        ("unsure no unsure no unsure yes", 9, [1, 5, 2, 6, 3, 4], [1, 0]),
        ("no", 1, [1], [0, np.nan]),
        ("unsure yes", 9, [1, 5], [np.nan, 1]),
    ],
    ids=["agreed", "outvoted", "tie", "unsure", "small budget", "inspector leaves"],
)
def test_clusters_are_named_by_majority(replies, budget, asked, names):
    script = map(Reply, replies.split())
    found, answers = name_clusters([[1, 2, 3, 4], [5, 6, 7]], lambda question: next(script, None), budget)
    assert [answer.question.a for answer in answers] == asked
    np.testing.assert_array_equal(found, names)


@pytest.mark.parametrize(("questions", "clusters", "kept"), [(20, 2, 6), (100, 2, 6), (20, 8, 8), (4, 2, 2), (1, 2, 1)])
def test_naming_comes_before_comparing(questions, clusters, kept):
    assert naming_share(questions, clusters) == kept
