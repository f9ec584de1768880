"""Taking waveforms apart by channel, and putting them together."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from rigflow.blocks.signal.messages import Channel, Waveform
from rigflow.runtime import Block, BlockError, Input, Output, ParameterError, block, context


@block
def select_channels(
    waveform: Waveform, *, channels: Annotated[list[Channel], "Names, or numbers from 0, in the order wanted"]
) -> Waveform:
    """Keep some of a waveform's channels."""
    rows = [waveform.row_of(channel) for channel in channels]
    if not rows or len(set(rows)) < len(rows):
        raise ParameterError(f"channels is {channels}: give at least one channel, and none twice")
    names, units = (tuple(labels[row] for row in rows) for labels in (waveform.names, waveform.units))
    return replace(waveform, samples=waveform.samples[rows], names=names, units=units)


def side_by_side(a: Waveform, b: Waveform) -> Waveform:
    """The channels of two waveforms that start together, for as long as both last."""
    count, names = min(a.count, b.count), a.names + b.names
    if len(set(names)) < len(names):
        names = (*(f"a.{name}" for name in a.names), *(f"b.{name}" for name in b.names))
    samples = np.vstack([a.samples[:, :count], b.samples[:, :count]])
    return Waveform(samples, a.rate, a.start, names, a.units + b.units, a.record and b.record)


class Combine(Block):
    """Put the channels of two waveforms of the same rate into one, matching their samples by time.

    If a name is in both, all names get `a.` or `b.` in front. It ends when either input does.
    """

    a: Input[Waveform]
    b: Input[Waveform]
    out: Output[Waveform]

    _alone = 0

    def run(self) -> None:
        a, b = _next_samples(self.a), _next_samples(self.b)
        while True:
            if a.rate != b.rate:
                raise BlockError(
                    f"a has {a.rate:.12g} samples a second and b {b.rate:.12g}: use signal.Resample on one"
                )
            # Half a sample apart is a tie, and the bias keeps rounding errors from deciding it chunk by chunk.
            if lead := round((b.start - a.start) * a.rate + 1e-3):
                self._alone += min(lead, a.count) if lead > 0 else min(-lead, b.count)
                a, b = a.after(max(lead, 0)), b.after(max(-lead, 0))
            else:
                self.out.send(both := side_by_side(a, b))
                a, b = a.after(both.count), b.after(both.count)
            a, b = a if a.count else _next_samples(self.a), b if b.count else _next_samples(self.b)

    def finish(self) -> None:
        if self._alone:
            context.log(f"samples left out, as the other input had none at their time: {self._alone}")


def _next_samples(port: Input[Waveform]) -> Waveform:
    while not (chunk := port.receive()).count:
        pass
    return chunk
