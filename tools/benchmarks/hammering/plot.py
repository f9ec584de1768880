"""Error against the number of questions, for both methods, as an SVG."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from rigflow.blocks.acoustic.auto import Inquiry
from rigflow.blocks.acoustic.learner import DefectLearner
from rigflow.blocks.acoustic.messages import Answer, Floats
from rigflow.blocks.acoustic.paper import paper_method
from rigflow.blocks.report.axes import Axis, points
from rigflow.tools.benchmarks.hammering.scoring import CARELESS, Case

BUDGETS = (2, 4, 6, 10, 15, 20, 30, 40)


def auto_curve(case: Case, seed: int, mistakes: float) -> Iterator[float]:
    """One run gives the whole curve, since no question depends on how many may follow."""
    inquiry, ask = Inquiry(DefectLearner(seed=seed), questions=0), case.inspector(seed, mistakes)
    inquiry.add(case.timbres)
    inquiry.complete = True
    for inquiry.questions in BUDGETS:
        while question := inquiry.next_question():
            inquiry.hear(Answer(question, ask(question)))
        yield case.error(inquiry.assessment())


def paper_curve(case: Case, seed: int, mistakes: float) -> Iterator[float]:
    for budget in BUDGETS:
        yield case.error(paper_method(*case.spectra, case.inspector(seed, mistakes), questions=budget, seed=seed))


def plot(cases: Sequence[Case], seeds: int) -> str:
    x, y = Axis(0, BUDGETS[-1], 50, 470), Axis(0, 50, 270, 12)
    parts = [f'<path d="M{x.start} {at}H{x.end}" stroke="#dfe4e9"/>' for at, _ in y.ticks()]
    parts += [f'<text x="{x.start - 8}" y="{at + 4}" text-anchor="end">{label}</text>' for at, label in y.ticks()]
    parts += [f'<text x="{at}" y="{y.start + 18}" text-anchor="middle">{label}</text>' for at, label in x.ticks()]
    methods = (("auto", auto_curve, "#c8372d"), ("paper", paper_curve, "#3b6ea5"))
    for (name, curve, colour), mistakes in product(methods, (0.0, CARELESS)):
        runs = [list(curve(case, seed, mistakes)) for case, seed in product(cases, range(seeds))]
        heights: Floats = y(100 * np.mean(runs, axis=0))
        dashes, label = (' stroke-dasharray="5 4"', f"{name}, {mistakes:.0%} wrong") if mistakes else ("", name)
        line = points(x(BUDGETS), heights)
        parts += [
            f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"{dashes}/>',
            f'<text x="{x.end + 8}" y="{heights[-1] + (0 if mistakes else 7):.1f}" fill="{colour}">{label}</text>',
        ]
    return "\n".join(
        [
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 316" width="600" font-family="sans-serif" '
            'font-size="12" fill="#1f2933">',
            '<rect width="600" height="316" fill="#fff"/>',
            *parts,
            '<text x="260" y="308" text-anchor="middle">Questions</text>',
            '<text transform="translate(16 140) rotate(-90)" text-anchor="middle">Mean balanced error (%)</text>',
            "</svg>\n",
        ]
    )
