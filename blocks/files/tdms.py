"""Writing waveforms for LabVIEW and DIAdem."""

import time
from typing import Annotated

import numpy as np

from rigflow.blocks.files.series import Series, writing
from rigflow.blocks.signal.messages import Samples, Waveform
from rigflow.blocks.signal.stream import StreamBlock
from rigflow.drivers.tdms_writer import Group, TdmsWriter
from rigflow.runtime import context


class WriteTdms(StreamBlock):
    """Write a waveform to a TDMS file, with its rate, start time and units.

    A TDMS waveform is evenly spaced, so each record, and each stretch after a break, gets a group of its own.
    """

    file: Annotated[str, "The file's name in the run's folder"] = "data.tdms"
    group: Annotated[str, "The name of the first group. Later ones get a number"] = "Data"
    properties: Annotated[dict[str, bool | int | float | str] | None, "For the file, such as {author: Kim}"] = None

    _groups = 0

    def start(self) -> None:
        with writing():
            self._writer = TdmsWriter(Series(self.file).next(), self.properties)

    def begin(self, first: Waveform) -> None:
        if not self._groups:
            self._epoch = np.datetime64(round((time.time() - context.now()) * 1e6), "us")
        self._groups += 1
        name = self.group if self._groups == 1 else f"{self.group} {self._groups}"
        if self._groups > 1 and not first.record:
            context.log(f"the stream has a break, so it goes on from {first.start:g} s in the group {name!r}")
        with writing():
            self._writer.begin(Group(name, first.names, first.units, first.rate, self._epoch, first.start))

    def process(self, samples: Samples) -> None:
        with writing():
            self._writer.write(samples)

    def close(self) -> None:
        with writing():
            self._writer.close()
