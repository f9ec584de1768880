"""Writing waveforms as sound."""

from typing import Annotated

import numpy as np

from rigflow.blocks.files.series import Series, writing
from rigflow.blocks.signal.messages import Samples, Waveform
from rigflow.blocks.signal.stream import StreamBlock
from rigflow.drivers.wav_writer import Encoding, WavWriter, unfit
from rigflow.runtime import BlockError, Param, context


def to_full_scale(samples: Samples, full_scale: float | None = None) -> Samples:
    """Samples over `full_scale`. Without it, floats stay as they are and integers fill the range of their type."""
    values = np.asarray(samples, np.float64)
    if full_scale or samples.dtype.kind not in "iu":
        return values / (full_scale or 1.0)
    half = 2.0 ** (8 * samples.itemsize - 1)
    return np.asarray(values / half - (samples.dtype.kind == "u"))


class WriteWav(StreamBlock):
    """Write a waveform to a WAV file, which becomes RF64 past 4 GB.

    WAV has no times, so each record, and each stretch after a break, gets a file of its own.
    """

    file: Annotated[str, "The file's name in the run's folder"] = "data.wav"
    encoding: Annotated[Encoding, "float32 holds any value. The others hold up to full scale"] = "float32"
    full_scale: Annotated[
        float | None, Param("The value written as 1. Without it, 1 or the range of integer samples", above=0)
    ] = None
    clip: Annotated[bool, "Clip and count what the encoding cannot hold, rather than fail the run"] = False

    _writer: WavWriter | None = None
    _clipped = 0

    def start(self) -> None:
        self._series = Series(self.file)

    def begin(self, first: Waveform) -> None:
        path, rate = self._series.next(), round(first.rate)
        if self._series.count > 1 and not first.record:
            context.log(f"the stream has a break, so it goes on from {first.start:g} s in {path.name}")
        with writing():
            self._writer = WavWriter(path, len(first.names), rate, self.encoding)
        if rate != first.rate and (self._series.count == 1 or not first.record):
            context.log(f"WAV rates are whole numbers, so {path.name} says {rate} for {first.rate:.12g}")

    def process(self, samples: Samples) -> None:
        assert self._writer
        scaled = to_full_scale(samples, self.full_scale)
        beyond = unfit(scaled, self.encoding)
        with writing():
            if self.clip or not beyond.any():
                self._writer.write(scaled)
                self._clipped += int(beyond.sum())
                return
            index, row = np.argwhere(beyond.T)[0]
            self._writer.write(scaled[:, :index])
        time = self._stretch.time_of(self._stretch.count - samples.shape[1] + index)
        raise BlockError(
            f"{self._stretch.names[row]} is {samples[row, index]:g} at {time:g} s, which {self.encoding} cannot hold: "
            "raise full_scale, use the encoding float32, or set clip"
        )

    def flush(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            with writing():
                writer.close()

    def finish(self) -> None:
        if not self._series.count:
            context.log(f"nothing arrived, so there is no {self.file}")

    def close(self) -> None:
        if self._clipped:
            context.log(f"samples clipped in {self.file}: {self._clipped}")
        self.flush()
