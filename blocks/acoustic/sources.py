"""Where hits come from."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from rigflow.blocks.acoustic.parameters import Seed
from rigflow.drivers import survey
from rigflow.drivers.errors import ReadError
from rigflow.drivers.slab import PRESETS, Preset
from rigflow.drivers.survey import Hit, Truth
from rigflow.runtime import Block, BlockError, Output, Param, block, context


@block
def read_hits(
    *,
    source: Annotated[Path, Param("A table of sound files, with the column file and perhaps x, y, time", exists=True)],
    positions: Annotated[Path | None, Param("A table of x and y, a row for each hit in order", exists=True)] = None,
    channel: Annotated[int | str, "The name, or number from 0, of the channel to listen to"] = 0,
) -> Iterator[Hit]:
    """Read a survey that has one sound file for each hit."""
    try:
        yield from survey.read_hits(source, positions)
    except ReadError as error:
        raise BlockError(str(error)) from None


class VirtualSlab(Block):
    """Simulate a survey of one of the paper's laboratory cases, and tell the truth about it."""

    hit: Output[Hit]
    truth: Output[Truth]
    preset: Annotated[Preset, "One delamination, two, or a delamination and a void in different concrete"] = "case2"
    seed: Seed = 0

    def read(self) -> None:
        slab = PRESETS[self.preset]
        context.log(f"These hits are simulated: the virtual slab {self.preset}")
        self.truth.send(slab.truth())
        for hit in slab.survey(self.seed):
            self.hit.send(hit)
