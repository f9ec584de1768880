"""What either method makes of a survey."""

from dataclasses import dataclass

from rigflow.blocks.acoustic.messages import Answer, Floats, Integers
from rigflow.blocks.acoustic.survey import Survey

TYPICAL = 3


@dataclass(frozen=True)
class Assessment:
    """The verdict on each hit of `survey`, heard or not."""

    survey: Survey
    cluster: Integers
    """From 1, the largest first; 0 for a hit that was not heard."""
    defect: Floats
    """1, 0, or NaN if undecided."""
    probability: Floats
    """Of a defect, or NaN if undecided."""
    typical: list[list[int]]
    """For each cluster, the numbers of the few hits that show it best."""
    answers: list[Answer]
