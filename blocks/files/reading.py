"""Reading a recording as a stream of waveforms."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from rigflow.blocks.signal.messages import Channel, Waveform
from rigflow.drivers.errors import ReadError
from rigflow.drivers.recordings.formats import open_recording
from rigflow.drivers.recordings.recording import Recording
from rigflow.runtime import Block, BlockError, Output, Param, Timed, context

FallbackRate = Annotated[float | None, Param("Samples a second, for a file that does not say", above=0)]


class ReadWaveform(Block):
    """Read a sound file, a video's sound, TDMS, LVM or an instrument's text export, in chunks."""

    out: Output[Timed[Waveform]]
    file: Annotated[Path, Param("The recording", exists=True)]
    channels: Annotated[tuple[Channel, ...], "Names, or numbers from 0. Without it, all sampled as the first is"] = ()
    rate: FallbackRate = None
    paced: Annotated[bool, "Send in real time, as a device would, not as fast as possible"] = False

    def read(self) -> None:
        last = 0.0
        try:
            with open_recording(self.file) as recording:
                for waveform in self._waveforms(recording):
                    last = max(last, waveform.time_of(waveform.count - 1))
                    if self.paced:
                        self.out.advance(last)
                        context.sleep(max(0.0, last - context.now()))
                    self.out.send(Timed(waveform, last))
        except ReadError as error:
            raise BlockError(str(error)) from None

    def _waveforms(self, recording: Recording) -> Iterator[Waveform]:
        rows = list(dict.fromkeys(map(recording.number_of, self.channels))) or recording.like(0)
        if not self.channels and (left := [one.name for row, one in enumerate(recording.channels) if row not in rows]):
            context.log(f"left out, as their rate or length is not the first channel's: {', '.join(left)}")
        given = [recording.channels[row].name for row in rows]
        names = tuple(
            f"{name} ({row})" if given.count(name) > 1 else name for row, name in zip(rows, given, strict=True)
        )
        units = tuple(recording.channels[row].unit for row in rows)
        for chunk in recording.chunks(rows, self.rate):
            count = chunk.samples.shape[1]
            size = math.ceil(chunk.rate / 50) if self.paced else count
            for first in range(0, count, size):
                samples = chunk.samples[:, first : first + size]
                yield Waveform(samples, chunk.rate, chunk.start + first / chunk.rate, names, units)
