"""Where hits come from."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from rigflow.blocks.acoustic.finding import SPACING, ChannelChoice, Spacing
from rigflow.blocks.acoustic.loading import load_hits
from rigflow.blocks.acoustic.parameters import Seed
from rigflow.blocks.files.reading import FallbackRate
from rigflow.drivers.errors import ReadError
from rigflow.drivers.positions import WITHIN
from rigflow.drivers.slab import PRESETS, Preset
from rigflow.drivers.survey import Hit, Truth
from rigflow.runtime import Block, BlockError, Output, Param, block, context


@block
def read_hits(
    *,
    source: Annotated[Path, Param("A table of hit files, a folder of them, or one continuous recording", exists=True)],
    positions: Annotated[Path | None, Param("A table of x, y and perhaps section and time", exists=True)] = None,
    channel: ChannelChoice = 0,
    rate: FallbackRate = None,
    spacing: Spacing = SPACING,
    within: Annotated[float, Param("Seconds between a hit and its position, when paired by time", above=0)] = WITHIN,
) -> Iterator[Hit]:
    """Read the hits of a survey, and flag those that are clipped, silent or double."""
    try:
        yield from load_hits(source, positions, channel, rate=rate, spacing=spacing, within=within)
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
