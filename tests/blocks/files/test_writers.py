import csv
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from nptdms import TdmsFile
from numpy.testing import assert_allclose, assert_array_equal

from rigflow.blocks.files.csv import WriteCsv
from rigflow.blocks.files.tdms import WriteTdms
from rigflow.blocks.files.wav import WriteWav
from rigflow.blocks.signal.messages import Spectrum, Waveform
from rigflow.runtime.testing import RunFailed, run_block

SAMPLES = np.random.default_rng(0).standard_normal((2, 200)).astype(np.float32)
LABELS = {"names": ("mic", "force"), "units": ("Pa", "µN")}
LOGGER = """
blocks:
  ramp: {use: signal.Generator, with: {shape: sawtooth, frequency: 1, rate: 4096, chunk: 64}}
  csv: {use: files.WriteCsv}
  wav: {use: files.WriteWav}
  tdms: {use: files.WriteTdms}
wires: [ramp.out -> csv.value, ramp.out -> wav.waveform, ramp.out -> tdms.waveform]
"""
READERS = {
    "data.csv": lambda path: np.loadtxt(path, delimiter=",", skiprows=1)[:, 1],
    "data.wav": lambda path: soundfile.read(path)[0],
    "data.tdms": lambda path: TdmsFile(path)["Data"]["ch0"][:],
}


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@settings(max_examples=6)
@given(st.lists(st.integers(0, 200), max_size=8).map(sorted))
def test_files_do_not_depend_on_the_chunks(cuts):
    chunks = [Waveform(SAMPLES[:, a:b], 51200, 10 + a / 51200, **LABELS) for a, b in pairwise([0, *cuts, 200])]
    times = 10 + np.arange(200) / 51200
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_block(WriteCsv, {"value": chunks}, out=folder / "csv")
        run_block(WriteWav, {"waveform": chunks}, out=folder / "wav")
        run_block(WriteTdms, {"waveform": chunks}, out=folder / "tdms")
        headings, *table = rows(folder / "csv" / "data.csv")
        sound, rate = soundfile.read(folder / "wav" / "data.wav", dtype="float32")
        channels = TdmsFile(folder / "tdms" / "data.tdms")["Data"].channels()
    assert (headings, rate) == (["time (s)", "mic (Pa)", "force (µN)"], 51200)
    assert_allclose(np.array(table, float)[:, 0], times, 1e-13)
    assert_allclose(channels[1].time_track(), times, 1e-13)
    assert channels[1].properties["wf_samples"] == 200
    for read in (np.array(table, np.float32).T[1:], sound.T, np.array([channel[:] for channel in channels])):
        assert_array_equal(read, SAMPLES, strict=True)


@dataclass
class Reading:
    note: str
    place: dict | None
    count: int = 2**60 + 1


def test_dataclasses_become_columns_and_text_stays_text(tmp_path):
    readings = [Reading("=1+1", {"x": [-0.1, float("nan")]}), Reading('nan, "b"\n', None), {"other": True}]
    run_block(WriteCsv, {"value": readings}, out=tmp_path)
    assert rows(tmp_path / "data.csv") == [
        ["time (s)", "note", "place.x.0", "place.x.1", "count"],
        ["0.0", "'=1+1", "-0.1", "", "1152921504606846977"],
        ["1.0", 'nan, "b"\n', "", "", "1152921504606846977"],
    ]
    assert [row[-1] for row in rows(tmp_path / "data-2.csv")] == ["other", "1"]


def test_a_response_has_a_row_for_each_frequency(tmp_path):
    run_block(
        WriteCsv, {"value": [Spectrum(np.array([[2, np.nan, -3 + 0j]]), 5, "response", ("y",), ("m/N",))]}, out=tmp_path
    )
    assert rows(tmp_path / "data.csv") == [
        ["time (s)", "frequency (Hz)", "y gain (m/N)", "y phase (rad)"],
        ["0.0", "0.0", "2.0", "0.0"],
        ["0.0", "5.0", "", ""],
        ["0.0", "10.0", "3.0", repr(np.pi)],
    ]


@pytest.mark.parametrize("bad", [2.5, np.nan])
def test_wav_never_clips_silently(tmp_path, bad):
    inputs, params = {"waveform": [Waveform(np.array([1, -2, bad, 0]), 100)]}, {"encoding": "int16", "full_scale": 2}
    with pytest.raises(RunFailed, match=f"ch0 is {bad} at 0.02 s, which int16 cannot hold"):
        run_block(WriteWav, inputs, out=tmp_path / "strict", **params)
    assert soundfile.read(tmp_path / "strict" / "data.wav")[0].tolist() == [0.5, -1]
    run_block(WriteWav, inputs, out=tmp_path / "clip", clip=True, **params)
    assert "samples clipped in data.wav: 1" in (tmp_path / "clip" / "run.log").read_text()


def test_integer_samples_are_written_as_they_are(tmp_path):
    samples = np.array([-32768, -1, 0, 32767], np.int16)
    run_block(WriteWav, {"waveform": [Waveform(samples, 100)]}, out=tmp_path, encoding="int16")
    assert_array_equal(soundfile.read(tmp_path / "data.wav", dtype="int16")[0], samples)


def test_a_break_starts_a_new_file_or_group(tmp_path):
    inputs = {"waveform": [Waveform(SAMPLES, 100, **LABELS), Waveform(np.arange(3, dtype=np.int16), 50, 7)]}
    run_block(WriteWav, inputs, out=tmp_path / "wav")
    assert [soundfile.info(tmp_path / "wav" / name).frames for name in ("data.wav", "data-2.wav")] == [200, 3]
    run_block(WriteTdms, inputs, out=tmp_path / "tdms", properties={"author": "Kim", "serial": 12})
    file = TdmsFile(tmp_path / "tdms" / "data.tdms")
    assert file.properties == {"name": "data", "author": "Kim", "serial": 12}
    assert file["Data"]["force"].properties["unit_string"] == "µN"
    later = file["Data 2"]["ch0"]
    assert (later.dtype, later.properties["wf_start_offset"], later.properties["wf_increment"]) == (np.int16, 7, 0.02)
    assert abs(later.properties["wf_start_time"] - np.datetime64("now")) < np.timedelta64(10, "m")


@pytest.mark.parametrize("file", ["../data.csv", ""])
def test_files_stay_in_the_run_folder(file):
    with pytest.raises(RunFailed, match="within the run's folder"):
        run_block(WriteCsv, {"value": [1]}, file=file)


def test_files_are_readable_after_the_writers_are_killed(rigflow):
    rigflow.write("graph.yaml", LOGGER)
    running, out = rigflow.start("run", "graph.yaml", "--out", "out"), rigflow.folder / "out"
    rigflow.wait_for(lambda: all((out / name).exists() and (out / name).stat().st_size > 4000 for name in READERS))
    family = psutil.Process(running.process.pid).children(recursive=True)
    for writer in [one for one in family if any(Path(file.path).name in READERS for file in one.open_files())]:
        writer.kill()
    assert running.finish()[0] == 1
    for name, read in READERS.items():
        samples = read(out / name)
        assert len(samples) >= 64
        assert_array_equal(samples, (np.arange(len(samples)) / 2048 + 1) % 2 - 1)
