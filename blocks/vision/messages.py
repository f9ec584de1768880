"""What vision blocks send each other."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from rigflow.runtime import BlockError


@dataclass(frozen=True, eq=False)
class Frame:
    """One image. Its capture time is the time of its message.

    Positions are (x, y) in pixels from the image's top left corner, so the middle of the first pixel is (0.5, 0.5).
    """

    image: NDArray[Any]
    """Height x width, or height x width x channels. Colour is blue, green, red, as OpenCV has it."""
    index: int = 0
    """Its number in its source, from 0."""
    source: str = ""
    """The camera or file."""
    unit: str = ""
    """For a measured image, such as "K" for a thermal one."""
    origin: tuple[float, float] = (0.0, 0.0)
    """Where its top left corner is in the image as captured."""
    scale: tuple[float, float] = (1.0, 1.0)
    """The width and height of its pixels, in those of the image as captured."""

    def __post_init__(self) -> None:
        if self.image.ndim not in (2, 3) or not self.image.size:
            raise BlockError(f"an image is height x width, perhaps x channels, and not empty: got {self.image.shape}")

    @property
    def width(self) -> int:
        return int(self.image.shape[1])

    @property
    def height(self) -> int:
        return int(self.image.shape[0])

    def as_captured(self, x: float, y: float) -> tuple[float, float]:
        """Where a position in this image was before any cropping and resizing."""
        return self.origin[0] + x * self.scale[0], self.origin[1] + y * self.scale[1]
