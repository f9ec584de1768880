"""Files as other programs wrote them, against readings that share no code with the readers."""

import av
import numpy as np
import pytest
from nptdms import TdmsFile
from scipy.io import wavfile

from rigflow.drivers.recordings.formats import open_recording, read_sound


def every_channel(path):
    with open_recording(path) as recording:
        count = len(recording.channels)
    return [read_sound(path, channel) for channel in range(count)]


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_wav(data):
    paths = sorted((data / "formats/wav").iterdir())
    assert len(paths) == 13
    for path in paths:
        if "ulaw" in path.name:
            with av.open(str(path)) as file:
                rate, raw = 8000, next(file.decode()).to_ndarray().T
        else:
            rate, raw = wavfile.read(path)
        scale = 1 if raw.dtype.kind == "f" else 2.0 ** (8 * raw.itemsize - 1)
        expected = raw.reshape(len(raw), -1).T / scale - (raw.dtype.kind == "u")
        sounds = every_channel(path)
        assert {sound.rate for sound in sounds} == {rate}
        np.testing.assert_allclose([sound.samples for sound in sounds], expected, atol=1e-6, err_msg=path.name)


@pytest.mark.parametrize(
    ("name", "rates"),
    [("Digital_Input", [2000, 40, 0.8]), ("big_endian", [1000] * 2), ("raw1", [5e4] * 7), ("raw_timestamps", [1000])],
)
def test_tdms(data, name, rates):
    """npTDMS is the only other reader to hand, so this checks the chunks and the rates against its whole arrays."""
    sounds = every_channel(path := data / f"formats/tdms/{name}.tdms")
    assert [sound.rate for sound in sounds] == pytest.approx(rates)
    for sound, channel in zip(
        sounds, (one for group in TdmsFile(path).groups() for one in group.channels()), strict=True
    ):
        np.testing.assert_allclose(sound.samples, channel[:], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "rate", "columns"),
    [
        ("long_single_header_multi_ch", 1 / 0.000977, [1, 2, 3]),
        ("multi_time_column", 51_200, [1, 3]),
        ("no_decimal_separator", 4000, [1, 3, 5]),
        ("short", 25_600, [1, 2]),
        ("short_new_line_end", 25_600, [1, 2]),
        ("with_comments", 1, [1, 2, 3]),
        ("with_empty_fields", 1000, [1, 2, 7]),
    ],
)
def test_lvm(data, name, rate, columns):
    sounds = every_channel(path := data / f"formats/lvm/{name}.lvm")
    rows = path.read_text("latin-1").split("Comment\n")[1].replace(",", ".").splitlines()
    expected = [[float(row.split("\t")[column]) for row in rows if row.strip()] for column in columns]
    assert [sound.rate for sound in sounds] == pytest.approx([rate] * len(columns))
    np.testing.assert_allclose([sound.samples for sound in sounds], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "header", "rate"),
    [("commas", 0, 2e6), ("labview-tabs", 0, 2e5), ("lecroy-header", 5, 625e3), ("spaces", 0, 1e6)],
)
def test_scope(data, name, header, rate):
    [sound] = every_channel(path := data / f"formats/scope/{name}.txt")
    expected = [float(row.replace(",", " ").split()[1]) for row in path.read_text().splitlines()[header:]]
    assert sound.rate == pytest.approx(rate)
    np.testing.assert_allclose(sound.samples, expected, rtol=1e-6)
