import base64
import re
from dataclasses import replace
from functools import partial
from itertools import islice

import cv2
import numpy as np
import pytest

from rigflow.blocks.acoustic.auto import auto_method
from rigflow.blocks.acoustic.stand_in import reply_from_truth
from rigflow.blocks.acoustic.timbre import survey_timbres
from rigflow.blocks.report import hammering_page
from rigflow.blocks.report.hammering_page import Samples, render_page
from rigflow.blocks.report.raster import paint
from rigflow.blocks.report.sections import sections_of, spots_to_hit_again
from rigflow.drivers.slab import PRESETS

SLAB = PRESETS["case2"]
HITS = list(islice(SLAB.survey(), 5 * SLAB.columns))


def assess(hits=HITS, questions=20):
    return auto_method(survey_timbres(hits), partial(reply_from_truth, SLAB.truth()), questions=questions)


def page(hits=HITS, questions=20, **settings):
    assessment = assess(hits, questions)
    samples = Samples(survey_timbres(hits).spectra(), {hit.number: hit.sound for hit in hits})
    facts = {"method": "auto", "settings": settings, "stopped": False, "running": False}
    return render_page(assessment, sections_of(assessment), samples, **facts)


def test_the_map_draws_each_hit_where_it_was_with_y_upwards():
    cells = re.findall(r'<rect x="(.+?)" y="(.+?)" width="(.+?)" height="(.+?)" class="(\w+)"', page())
    assert len(cells) == len(HITS)
    for hit, (*box, verdict) in zip(HITS, cells, strict=True):
        left, top, width, height = map(float, box)
        drawn = (left / width + 0.5) * 0.04, (4.5 - top / height) * 0.03
        assert drawn == pytest.approx(hit.position, abs=1e-3)
        assert (verdict == "defective") == SLAB.is_defective(hit.position)


def test_a_large_survey_is_drawn_as_an_image_of_the_same_map(monkeypatch):
    monkeypatch.setattr(hammering_page, "MOST_CELLS", 10)
    html = page()
    png = base64.b64decode(re.search(r'<image [^>]*base64,(.*?)"', html)[1])
    image = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
    blue, _, red = cv2.resize(image, (SLAB.columns, 5), interpolation=cv2.INTER_AREA)[::-1].reshape(-1, 3).T
    assert (red > blue).tolist() == [SLAB.is_defective(hit.position) for hit in HITS]
    assert "<rect" not in html


def test_a_cell_smaller_than_a_pixel_still_shows():
    colours = np.array([[1, 1, 1], [9, 9, 9]], np.uint8)
    image = paint(np.array([[1.0, 0], [1.1, 0]]), np.array([0.1, 0.1]), np.array([3.0, 1]), colours)
    assert image.tolist() == [[[0, 0, 0, 0], [9, 9, 9, 255], [0, 0, 0, 0]]]


def test_sections_at_the_same_coordinates_have_their_own_maps_and_regions():
    walls = [replace(hit, section="<north>") for hit in HITS]
    walls += [replace(hit, number=hit.number + 1000, section="south") for hit in HITS]
    truth = {hit.number: SLAB.is_defective(hit.position) for hit in walls}
    north, south = sections_of(auto_method(survey_timbres(walls), partial(reply_from_truth, truth)))
    assert north.regions == south.regions == sections_of(assess())[0].regions
    assert south.first_region == 3
    html = page(walls)
    assert html.count("The verdict of each hit") == 2
    assert "&lt;north&gt;" in html


def test_places_to_hit_again_are_the_most_unsure_and_lie_apart():
    assessment = assess()
    probability = assessment.defect.copy()
    assert not assessment.defect[[0, 1, 9, 17]].any()
    probability[[0, 1, 9, 17]] = 0.4, 0.45, 0.3, 0.2
    assessment = replace(assessment, probability=probability)
    assert spots_to_hit_again(assessment, sections_of(assessment)) == [1, 9]


def test_a_faulty_recording_is_to_be_hit_again():
    assert "marked clipped and double" in page([replace(HITS[0], flags=("clipped", "double")), *HITS[1:]])


def test_the_page_is_one_file_and_users_text_stays_text():
    html = page(source="<b>wall</b> & {{ 7 * 7 }}")
    assert {link.split(":")[0] for link in re.findall(r'(?:src|href)="(.*?)"', html)} == {"data"}
    assert html.count("<audio") == 3 * len(assess().typical)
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
