"""Cropping and resizing frames."""

from dataclasses import replace
from importlib import import_module
from typing import Annotated, Literal

from rigflow.blocks.vision.messages import Frame
from rigflow.runtime import Block, Input, Output, Param, ParameterError, block

Interpolation = Literal["auto", "nearest", "linear", "cubic", "area"]

_OPENCV_TYPES = ("uint8", "uint16", "int16", "float32", "float64")


@block
def crop(
    frame: Frame,
    *,
    x: Annotated[int, Param("The first column to keep, from 0", min=0)] = 0,
    y: Annotated[int, Param("The first row to keep, from 0", min=0)] = 0,
    width: Annotated[int | None, Param("Columns to keep. Without it, up to the right edge", min=1)] = None,
    height: Annotated[int | None, Param("Rows to keep. Without it, down to the bottom", min=1)] = None,
) -> Frame:
    """Keep a rectangle of each frame."""
    right, bottom = x + width if width else frame.width, y + height if height else frame.height
    if not (0 <= x < right <= frame.width and 0 <= y < bottom <= frame.height):
        raise ParameterError(
            f"the rectangle from ({x}, {y}) to ({right}, {bottom}) is not within the {frame.width} x {frame.height} "
            "frame: lower x, y, width or height"
        )
    return replace(frame, image=frame.image[y:bottom, x:right], origin=frame.as_captured(x, y))


def fitted_size(frame: Frame, width: int | None, height: int | None) -> tuple[int, int]:
    """The largest size of the frame's proportions that is within `width` and `height`."""
    factor = min(wanted / own for wanted, own in ((width, frame.width), (height, frame.height)) if wanted)
    return max(1, round(frame.width * factor)), max(1, round(frame.height * factor))


def resized(frame: Frame, width: int, height: int, interpolation: Interpolation = "auto") -> Frame:
    """The frame at another size, with the same type of pixel."""
    import cv2

    image = frame.image
    if interpolation == "auto":
        shrinks = width < frame.width or height < frame.height
        interpolation = "nearest" if image.dtype == bool else "area" if shrinks else "linear"
    # OpenCV's plain INTER_NEAREST shifts the image by half a pixel.
    flag = cv2.INTER_NEAREST_EXACT if interpolation == "nearest" else getattr(cv2, f"INTER_{interpolation.upper()}")
    if image.dtype.name in _OPENCV_TYPES:
        result = cv2.resize(image, (width, height), interpolation=flag)
    else:
        result = cv2.resize(image.astype(float), (width, height), interpolation=flag)
        if image.dtype.kind != "f":
            result = result.round().clip(int(image.min()), int(image.max()))
        result = result.astype(image.dtype)
    scale = frame.scale[0] * frame.width / width, frame.scale[1] * frame.height / height
    return replace(frame, image=result.reshape(height, width, *image.shape[2:]), scale=scale)


class Resize(Block):
    """Make each frame smaller or larger."""

    frame: Input[Frame]
    out: Output[Frame]
    width: Annotated[int | None, Param("The most columns", min=1, max=32768, live=True)] = None
    height: Annotated[int | None, Param("The most rows", min=1, max=32768, live=True)] = None
    stretch: Annotated[bool, "Fill both width and height, even if that changes the proportions"] = False
    interpolation: Annotated[
        Interpolation, Param("auto is area to shrink and linear to enlarge. Use nearest for labels", live=True)
    ] = "auto"

    def start(self) -> None:
        self._check_size()
        import_module("cv2")  # now, so that the first frame is not late

    def changed(self, parameter: str) -> None:
        self._check_size()

    def _check_size(self) -> None:
        if self.stretch and not (self.width and self.height):
            raise ParameterError("stretch needs both width and height")
        if not (self.width or self.height):
            raise ParameterError("there is no size to resize to: set width, height or both")

    def on_frame(self, frame: Frame) -> None:
        width, height = fitted_size(frame, self.width, self.height)
        if self.stretch and self.width and self.height:
            width, height = self.width, self.height
        self.out.send(resized(frame, width, height, self.interpolation))
