"""TDMS files, with the properties that make NI's tools read a channel as a waveform."""

import contextlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rigflow.drivers.growing_file import GrowingFile, WriteError


@dataclass(frozen=True)
class Group:
    """Channels that are sampled together, without a break."""

    name: str
    channels: Sequence[str]
    units: Sequence[str]
    rate: float
    epoch: np.datetime64
    """The moment, in UTC, that `offset` counts from."""
    offset: float
    """Seconds to the first sample."""


class TdmsWriter:
    """Writes one group after another. Each write is a whole segment, so the file can be read at any moment."""

    def __init__(self, path: Path, properties: Mapping[str, str | float | bool] | None = None) -> None:
        import nptdms

        self._nptdms, self._file, self._buffer = nptdms, GrowingFile(path), io.BytesIO()
        self._writer = nptdms.TdmsWriter(self._buffer)
        self._writer.open()
        self._group: Group | None = None
        self._count = 0
        self._append([nptdms.RootObject({"name": path.stem, **(properties or {})})])

    def begin(self, group: Group) -> None:
        self._end_group()
        self._group, self._count = group, 0

    def write(self, samples: NDArray[Any]) -> None:
        """Add to the group's channels, from a row for each."""
        assert self._group, "begin a group first"
        if samples.dtype.kind == "b" or samples.dtype == np.float16:  # LabVIEW's waveforms have neither
            samples = samples.astype(np.uint8 if samples.dtype.kind == "b" else np.float32)
        group = self._group
        samples = np.ascontiguousarray(samples, samples.dtype.newbyteorder("<"))
        self._append(
            [
                self._nptdms.ChannelObject(
                    group.name, name, row, None if self._count else _waveform_properties(group, unit, len(row))
                )
                for name, unit, row in zip(group.channels, group.units, samples, strict=True)
            ]
        )
        self._count += samples.shape[1]
        self._empty = samples[0, :0].copy()

    def close(self) -> None:
        with contextlib.suppress(WriteError):  # every sample is in the file without it
            self._end_group()
        self._file.close()

    def _end_group(self) -> None:
        """Replace the length of the first write with that of the whole waveform."""
        group, self._group = self._group, None
        if group and self._count:
            length = {"wf_samples": self._count}
            self._append([self._nptdms.ChannelObject(group.name, name, self._empty, length) for name in group.channels])

    def _append(self, objects: list[Any]) -> None:
        self._buffer.seek(0)
        self._buffer.truncate()
        self._writer.write_segment(objects)
        self._file.append(self._buffer.getvalue())


def _waveform_properties(group: Group, unit: str, count: int) -> dict[str, Any]:
    return {
        "wf_increment": 1 / group.rate,
        "wf_start_time": group.epoch,
        "wf_start_offset": float(group.offset),
        "wf_samples": count,
        "wf_xname": "Time",
        "wf_xunit_string": "s",
        "unit_string": unit,
        "NI_UnitDescription": unit,
    }
