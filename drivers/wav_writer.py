"""WAV files of any length, which can be read at any moment while they grow."""

import struct
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rigflow.drivers.growing_file import GrowingFile, WriteError

Encoding = Literal["float32", "int16", "int24", "int32"]

RIFF_LIMIT = 2**32 - 1
"""The most that a RIFF size field holds. A larger file becomes RF64, which keeps its sizes in a ds64 chunk."""

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_GUID_TAIL = bytes.fromhex("000000001000800000aa00389b71")


def wav_header(encoding: Encoding, channels: int, rate: int, frames: int) -> bytes:
    """Its length does not depend on `frames`, so it can be written again in place."""
    bits, tag = int(encoding[-2:]), _FLOAT if encoding == "float32" else _PCM
    stride = channels * bits // 8
    layout = struct.pack("<HIIHH", channels, rate, rate * stride, stride, bits)
    if channels > 2:
        form = struct.pack("<H", _EXTENSIBLE) + layout + struct.pack("<HHIH", 22, bits, 0, tag) + _GUID_TAIL
    else:
        form = struct.pack("<H", tag) + layout + (b"\0\0" if tag == _FLOAT else b"")
    middle = _chunk(b"fmt ", form) + _chunk(b"fact", struct.pack("<I", min(frames, 0xFFFFFFFF)))
    data = frames * stride
    total = 48 + len(middle) + data + data % 2
    if total <= RIFF_LIMIT:
        kind, sizes = b"RIFF", _chunk(b"JUNK", bytes(28))
    else:
        kind, sizes = b"RF64", _chunk(b"ds64", struct.pack("<QQQI", total, data, frames, 0))
        total = data = 0xFFFFFFFF
    return kind + struct.pack("<I", total) + b"WAVE" + sizes + middle + b"data" + struct.pack("<I", data)


def _chunk(name: bytes, body: bytes) -> bytes:
    return name + struct.pack("<I", len(body)) + body


def unfit(samples: NDArray[Any], encoding: Encoding) -> NDArray[np.bool_]:
    """Which samples the encoding cannot hold, where 1 is full scale."""
    if encoding == "float32":
        return np.asarray(np.isfinite(samples) & (np.abs(samples) > np.finfo(np.float32).max))
    return np.asarray(~(np.abs(samples) <= 1))


def _encode(samples: NDArray[Any], encoding: Encoding) -> bytes:
    if encoding == "float32":
        with np.errstate(over="ignore"):
            return samples.T.astype("<f4").tobytes()
    bits = int(encoding[-2:])
    full = 2 ** (bits - 1)
    scaled = np.nan_to_num(np.clip(samples.T, -1, 1).astype(float)) * full
    counts = np.minimum(scaled.round(), full - 1).astype("<i4", order="C")
    octets: NDArray[np.uint8] = counts.view(np.uint8).reshape(-1, 4)
    return octets[:, : bits // 8].tobytes()


class WavWriter:
    """Writes samples with a row for each channel, where 1 is full scale. Those that are `unfit` are clipped."""

    def __init__(self, path: Path, channels: int, rate: int, encoding: Encoding = "float32") -> None:
        if not (0 < rate * channels * 4 < 2**32 and channels * 4 < 2**16):
            raise WriteError(f"cannot write {path}: WAV cannot hold {channels} channels of {rate} samples a second")
        self._encoding: Encoding = encoding
        self._channels, self._rate, self._frames = channels, rate, 0
        self._file = GrowingFile(path)
        self._file.append(self._header())

    def write(self, samples: NDArray[Any]) -> None:
        # The samples go first, so the header never claims more than the file has.
        self._file.append(_encode(samples, self._encoding))
        self._frames += samples.shape[1]
        self._file.overwrite(0, self._header())

    def close(self) -> None:
        try:
            if self._file.size % 2:
                self._file.append(b"\0")  # a chunk has an even length
        finally:
            self._file.close()

    def _header(self) -> bytes:
        return wav_header(self._encoding, self._channels, self._rate, self._frames)
