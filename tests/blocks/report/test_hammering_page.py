import re
from dataclasses import replace
from functools import partial
from itertools import islice

import pytest

from rigflow.blocks.acoustic.paper import paper_method
from rigflow.blocks.acoustic.spectrum import survey_spectra
from rigflow.blocks.acoustic.stand_in import reply_from_truth
from rigflow.blocks.report.hammering_page import render_page
from rigflow.blocks.report.regions import cell_size, find_regions
from rigflow.drivers.slab import PRESETS

SLAB = PRESETS["case2"]
HITS = list(islice(SLAB.survey(), 5 * SLAB.columns))


def page(hits=HITS, questions=20, **settings):
    survey, spectra = survey_spectra(hits)
    assessment = paper_method(survey, spectra, partial(reply_from_truth, SLAB.truth()), questions=questions)
    cell = cell_size(survey.positions)
    regions = find_regions(survey.positions, assessment.defect == 1, cell)
    sounds = {hit.number: hit.sound for hit in hits}
    return render_page(assessment, spectra, cell, regions, sounds, method="paper", settings=settings, stopped=False)


def test_the_map_draws_each_hit_where_it_was_with_y_upwards():
    cells = re.findall(r'<rect x="(.+?)" y="(.+?)" width="(.+?)" height="(.+?)" class="(\w+)"', page())
    assert len(cells) == len(HITS)
    for hit, (*box, verdict) in zip(HITS, cells, strict=True):
        left, top, width, height = map(float, box)
        drawn = (left / width + 0.5) * 0.04, (4.5 - top / height) * 0.03
        assert drawn == pytest.approx(hit.position, abs=1e-3)
        assert (verdict == "defective") == SLAB.is_defective(hit.position)


def test_the_page_is_one_file_and_users_text_stays_text():
    html = page(source="<b>wall</b> & {{ 7 * 7 }}")
    assert {link.split(":")[0] for link in re.findall(r'(?:src|href)="(.*?)"', html)} == {"data"}
    assert html.count("<audio") == 6
    assert "&lt;b&gt;wall&lt;/b&gt; &amp; {{ 7 * 7 }}" in html
    assert "<b>wall" not in html


def test_only_simulated_hits_are_called_simulated():
    assert "Simulated." in page()
    assert "simulated" not in page([replace(hit, simulated=False) for hit in HITS]).lower()


def test_an_unnamed_survey_is_not_shown_as_free_of_defects():
    html = page(questions=0)
    assert "90 hits undecided" in html
    assert "none found" not in html


@pytest.mark.parametrize(
    "hits",
    [[], HITS[:1], [replace(hit, position=None) for hit in HITS], [replace(HITS[0], position=None), *HITS[1:]]],
    ids=["no hits", "one hit", "no positions", "one without a position"],
)
def test_what_is_missing_is_never_drawn_as_a_number(hits):
    html = re.sub(r'src=".*?"', "", page(hits))
    assert not re.search(r"\b(nan|inf|None[^ ])", html)
