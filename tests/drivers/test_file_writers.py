import errno
import io
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from nptdms import TdmsFile
from numpy.testing import assert_allclose, assert_array_equal

from rigflow.drivers import wav_writer
from rigflow.drivers.csv_writer import CsvWriter
from rigflow.drivers.growing_file import GrowingFile, WriteError
from rigflow.drivers.tdms_writer import Group, TdmsWriter
from rigflow.drivers.wav_writer import WavWriter, wav_header

SAMPLES = np.random.default_rng(0).uniform(-1, 1, (3, 101))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("encoding", "error"), [("float32", 2**-24), ("int16", 2**-16), ("int24", 2**-24), ("int32", 2**-32)]
)
def test_libsndfile_reads_each_encoding_before_and_after_closing(tmp_path, channels, encoding, error):
    writer = WavWriter(path := tmp_path / "a.wav", channels, 8000, encoding)
    writer.write(SAMPLES[:channels])
    early = soundfile.read(path, always_2d=True)[0]
    writer.close()
    assert_allclose(early.T, SAMPLES[:channels], atol=error, rtol=0)
    assert_array_equal(soundfile.read(path, always_2d=True)[0], early)
    assert int.from_bytes(path.read_bytes()[4:8], "little") == path.stat().st_size - 8


def test_a_growing_wav_turns_into_rf64(tmp_path, monkeypatch):
    monkeypatch.setattr(wav_writer, "RIFF_LIMIT", 2000)
    writer, formats = WavWriter(path := tmp_path / "a.wav", 2, 8000), []
    for _ in range(3):
        writer.write(SAMPLES[:2])
        formats.append(soundfile.info(path).format)
    writer.close()
    assert formats == ["WAV", "WAV", "RF64"]
    assert_allclose(soundfile.read(path)[0].T, np.tile(SAMPLES[:2], 3), atol=1e-7)


@pytest.mark.skipif(os.name == "nt", reason="the file would not be sparse")
def test_the_header_of_a_file_past_4_gb(tmp_path):
    frames = 2**32 + 5
    (path := tmp_path / "a.wav").write_bytes(header := wav_header("int16", 1, 8000, frames))
    os.truncate(path, len(header) + 2 * frames)
    assert soundfile.info(path).frames == frames
    path.unlink()


class SmallDisk(io.FileIO):
    """Takes as much of a write as fits, and then fails, as a full disk does."""

    def write(self, data):
        if (room := 6000 - self.tell()) <= 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return super().write(data[:room])


def open_csv(path):
    writer = CsvWriter(path, ["x"])
    return writer, writer.write_columns, lambda: np.loadtxt(path, skiprows=1)


def open_wav(path):
    writer = WavWriter(path, 1, 8000)
    return writer, writer.write, lambda: soundfile.read(path)[0]


def open_tdms(path):
    writer = TdmsWriter(path)
    writer.begin(Group("g", ["x"], ["V"], 8000, np.datetime64("2020-01-01"), 0))
    return writer, writer.write, lambda: TdmsFile(path)["g"]["x"][:]


@pytest.mark.parametrize("opener", [open_csv, open_wav, open_tdms])
def test_a_full_disk_leaves_every_whole_write(tmp_path, monkeypatch, opener):
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda path, mode, buffering: SmallDisk(path, mode))
        writer, write, read = opener(tmp_path / "data")
    writes = 0
    with pytest.raises(WriteError, match=r"data: the disk is full\. Its first .* bytes are kept"):
        while True:
            write(SAMPLES[:1])
            writes += 1
    writer.close()
    assert_allclose(read(), np.tile(SAMPLES[0], writes), atol=1e-7)


def test_an_existing_file_is_never_overwritten(tmp_path):
    (path := tmp_path / "data").write_text("earlier")
    with pytest.raises(WriteError, match="exists"):
        GrowingFile(path)
    assert path.read_text() == "earlier"
