"""Many coloured cells as one PNG image, which a browser opens at once."""

import base64
import struct
import zlib

import numpy as np
from numpy.typing import NDArray

from rigflow.blocks.acoustic.messages import Floats

Bytes = NDArray[np.uint8]


def paint(corners: Floats, cell: Floats, size: Floats, colours: Bytes) -> Bytes:
    """An RGBA image of `size`, with a `cell` in each of `colours` at each of `corners`. Later cells cover earlier.

    Lengths are in pixels, across and then down. No cell is smaller than a pixel, so none is lost.
    """
    shape = np.maximum(size.round(), 1).astype(int)
    first = np.clip((corners * shape / size).round(), 0, shape - 1).astype(int)
    last = np.clip(((corners + cell) * shape / size).round() - 1, first, shape - 1).astype(int)
    top = np.full(shape[::-1], -1)
    for offset in np.ndindex(*(last - first).max(axis=0) + 1):
        x, y = np.minimum(first + offset, last).T
        np.maximum.at(top, (y, x), np.arange(len(corners)))
    opaque = np.column_stack([colours, np.full(len(colours), 255, np.uint8)])
    image: Bytes = np.vstack([opaque, np.zeros(4, np.uint8)])[top]
    return image


def png_address(image: Bytes) -> str:
    """An RGBA image as a data URL."""
    height, width, _ = image.shape
    unfiltered = np.column_stack([np.zeros(height, np.uint8), image.reshape(height, -1)])
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0),
        b"IDAT" + zlib.compress(unfiltered.tobytes()),
        b"IEND",
    ]
    body = b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n" + body).decode()
