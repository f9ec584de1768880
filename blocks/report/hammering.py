"""The results of a hammering test: hits.csv, regions.csv and report.html."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import astuple, fields
from typing import Annotated, Literal

import numpy as np

from rigflow.blocks.acoustic.listening import Clips
from rigflow.blocks.acoustic.messages import Assessment, Spectra
from rigflow.blocks.report.hammering_page import render_page
from rigflow.blocks.report.regions import Region, cell_size, find_regions
from rigflow.drivers.survey import Hit
from rigflow.drivers.tables import format_row
from rigflow.runtime import Block, Input, context


def hits_table(assessment: Assessment) -> Iterator[str]:
    survey = assessment.survey
    cluster = np.where(survey.heard, assessment.cluster, np.nan)
    columns = [survey.numbers, survey.times, survey.positions, cluster, assessment.defect]
    yield format_row(["hit", "time", "x", "y", "cluster", "defect", "probability"])
    yield from map(format_row, np.column_stack([*columns, assessment.probability.round(4)]).tolist())


def regions_table(regions: Sequence[Region]) -> Iterator[str]:
    yield format_row(["region", *(field.name for field in fields(Region))])
    for number, region in enumerate(regions, start=1):
        yield format_row([number, *astuple(region)])


def summary(assessment: Assessment, regions: Sequence[Region]) -> str:
    defect = assessment.defect
    counts = {"defective": defect == 1, "sound": defect == 0, "undecided": np.isnan(defect)}
    line = "Hits: " + (", ".join(f"{hits.sum()} {name}" for name, hits in counts.items() if hits.any()) or "none")
    if regions:
        line += f". Defective regions: {len(regions)}"
    return f"{line} (simulated)" if assessment.survey.simulated else line


class HammeringResults(Block):
    """Write hits.csv, regions.csv and report.html."""

    hit: Input[Hit]
    spectra: Input[Spectra]
    assessment: Input[Assessment]
    method: Annotated[Literal["paper"], "The method that made the assessment"] = "paper"

    def run(self) -> None:
        with closing(Clips()) as clips:
            for hit in self.hit:
                clips.add(hit)
            spectra, assessment = self.spectra.receive(), self.assessment.receive()
            sounds = {number: clips[number] for typical in assessment.typical for number in typical}
        _write("hits.csv", hits_table(assessment))
        cell = cell_size(assessment.survey.positions)
        regions = find_regions(assessment.survey.positions, assessment.defect == 1, cell)
        _write("regions.csv", regions_table(regions))
        facts = {"method": self.method, "settings": context.settings(), "stopped": context.stopping()}
        _write("report.html", [render_page(assessment, spectra, cell, regions, sounds, **facts)])
        context.log(f"{summary(assessment, regions)}. See report.html.")


def _write(name: str, lines: Iterable[str]) -> None:
    context.result_path(name).write_text("".join(lines), encoding="utf-8")
