"""The results of a hammering test: hits.csv, regions.csv and report.html."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, fields
from typing import Annotated, Literal

import numpy as np

from rigflow.blocks.acoustic.assessment import Assessment
from rigflow.blocks.acoustic.listening import Clips
from rigflow.blocks.acoustic.messages import Spectra
from rigflow.blocks.report.hammering_page import Samples, render_page
from rigflow.blocks.report.regions import Region
from rigflow.blocks.report.sections import Section, sections_of
from rigflow.drivers.survey import Hit
from rigflow.drivers.tables import format_row
from rigflow.runtime import Block, Input, context


def hits_table(assessment: Assessment) -> Iterator[str]:
    survey = assessment.survey
    cluster = np.where(survey.heard, assessment.cluster, np.nan)
    columns = [survey.numbers, survey.times, survey.positions, cluster, assessment.defect]
    numbers = np.column_stack([*columns, assessment.probability.round(4)])
    yield format_row(["hit", "time", "x", "y", "cluster", "defect", "probability", "section", "flags"])
    for row, section, flags in zip(numbers, survey.sections, survey.faults, strict=True):
        yield format_row([*row.tolist(), section, flags])


def regions_table(sections: Sequence[Section]) -> Iterator[str]:
    yield format_row(["region", *(field.name for field in fields(Region)), "section"])
    for section in sections:
        for number, region in enumerate(section.regions, start=section.first_region):
            yield format_row([number, *astuple(region), section.name])


def summary(assessment: Assessment, sections: Sequence[Section]) -> str:
    defect, heard = assessment.defect, assessment.survey.heard
    counts = {"defective": defect == 1, "sound": defect == 0, "undecided": np.isnan(defect) & heard, "silent": ~heard}
    line = "Hits: " + (", ".join(f"{hits.sum()} {name}" for name, hits in counts.items() if hits.any()) or "none")
    if regions := sum(len(section.regions) for section in sections):
        line += f". Defective regions: {regions}"
    return f"{line} (simulated)" if assessment.survey.simulated else line


class HammeringResults(Block):
    """Write hits.csv, regions.csv and report.html, and keep them up to date while the assessment changes."""

    hit: Input[Hit]
    spectra: Input[Spectra]
    assessment: Input[Assessment]
    method: Annotated[Literal["auto", "paper"], "The method that made the assessment"] = "auto"

    def start(self) -> None:
        self._clips = Clips()
        self._spectra: Spectra | None = None
        self._latest: Assessment | None = None

    def on_hit(self, hit: Hit) -> None:
        self._clips.add(hit)

    def on_spectra(self, spectra: Spectra) -> None:
        self._spectra = spectra

    def on_assessment(self, assessment: Assessment) -> None:
        self._latest = assessment
        with suppress(PermissionError):  # Windows cannot replace a file that a spreadsheet has open.
            self._write(assessment, samples=None, running=True)

    def finish(self) -> None:
        if assessment := self._latest:
            sounds = {hit: self._clips[hit] for typical in assessment.typical for hit in typical}
            samples = Samples(self._spectra, sounds) if self._spectra else None
            sections = self._write(assessment, samples, running=False)
            context.log(f"{summary(assessment, sections)}. See report.html.")

    def close(self) -> None:
        self._clips.close()

    def _write(self, assessment: Assessment, samples: Samples | None, running: bool) -> list[Section]:
        sections = sections_of(assessment)
        facts = {"method": self.method, "settings": context.settings(), "stopped": context.stopping()}
        _replace("report.html", [render_page(assessment, sections, samples, running=running, **facts)])
        _replace("regions.csv", regions_table(sections))
        _replace("hits.csv", hits_table(assessment))
        return sections


def _replace(name: str, lines: Iterable[str]) -> None:
    """Whoever looks at the file meanwhile sees the old one or the new, and never half of one."""
    draft = context.result_path(f"{name}.part")
    with draft.open("w", encoding="utf-8") as file:
        file.writelines(lines)
    draft.replace(context.result_path(name))
