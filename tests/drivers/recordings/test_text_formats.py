import numpy as np
import pytest

from rigflow.drivers.errors import ReadError
from rigflow.drivers.recordings import export, lvm
from rigflow.drivers.recordings.formats import is_recording, open_recording, read_sound

VALUES = [0.5, -1.25, 2.0, 0.75, -0.5, 1.5]


@pytest.fixture(autouse=True, params=[4, 1000])
def batch(request, monkeypatch):
    monkeypatch.setattr(export, "BATCH", request.param)
    monkeypatch.setattr(lvm, "BATCH", request.param)


@pytest.fixture
def save(tmp_path):
    def save(text):
        (tmp_path / "a.txt").write_bytes(text.encode())
        return tmp_path / "a.txt"

    return save


def rows(form, step=2e-5):
    return "".join(form.format(t=(index - 2) * step, v=value, i=index) for index, value in enumerate(VALUES))


@pytest.mark.parametrize(
    "text",
    [
        rows("{t:e},{v}\n"),
        rows("{t: .6f} {v: .3f}\r\n"),
        "\ufeffZeit (ms);Kanal A\n\n" + rows("{t:.2f};{v};\n\n", 0.02).replace(".", ","),
        "Time\tA\n(µs)\t(V)\n" + rows("{t}\t{v}\n", 20).replace(".", ","),
        "Model,X1\nFile,C:\\a.dat\nPoints,6\nx-axis,1\nsecond,Volt\n" + rows("{t:e},{v}\n"),
        "# Time [ms]  Sound pressure [Pa]\n" + rows("{t:.2f}  {v}\n", 0.02),
        "Mic,time_ms\n" + rows('"{v}","{t:.2f}"\n', 0.02).replace(".", ","),
        "Time (ms),Mic\nGain,2.5\nMode,AC\n" + rows("{t:.2f},{v}\n", 0.02),
    ],
)
def test_exports_read_alike(save, text):
    assert is_recording(save(text))
    sound = read_sound(save(text))
    assert (sound.samples.tolist(), sound.rate) == (VALUES, 50_000)


@pytest.mark.parametrize("text", [rows("{v}\n"), rows("{i},{v}\n"), "Mic,Force\n" + rows("{v},{i}\n")])
def test_without_times_the_rate_must_be_given(save, text):
    with pytest.raises(ReadError, match="set rate"):
        read_sound(save(text))
    sound = read_sound(save(text), rate=8000)
    assert (sound.samples.tolist(), sound.rate) == (VALUES, 8000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rows("{t:e},{v}\n") + "8e-5", ":7: .* not a row of 2"),
        (rows("{t:e},{v}\n") + "12e-5,1\n", ":7: the time steps by 6e-05"),
        (rows("{t:e},{v}\n").replace("-1.25", "oops"), ":2: .*oops"),
        ("t,v\nNaN,1\n" + rows("{t:e},{v}\n"), ":2: "),
        ("time (h),v\n" + rows("{t:e},{v}\n"), ": its times are in 'h'"),
        (rows("{t},{v}\n", 20), ": .*name their unit"),
    ],
)
def test_a_doubtful_export_is_refused(save, text, message):
    with pytest.raises(ReadError, match=rf"a\.txt{message}"):
        read_sound(save(text))


@pytest.mark.parametrize("text", ["file,x,y\n1.wav,1,2\n2.wav,3,4\n", "Wall\nFile;x\n001;1\n002;2\n003;3\n", "Notes\n"])
def test_a_table_of_files_is_no_recording(save, text):
    assert not is_recording(save(text))


def labview(*segments, step="0.001000"):
    text = "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tOne\n***End_of_Header***\t\n"
    for times in segments:
        text += f"\t\nChannels\t1\t\nSamples\t6\t\nDelta_X\t{step}\t\n***End_of_Header***\t\t\nX_Value\tMic\tComment\n"
        text += "".join(f"{time:.6f}\t{value}\n" for time, value in zip(times, VALUES, strict=False))
    return text


@pytest.mark.parametrize("mark", ".,")
def test_lvm_segments_join_unless_time_jumps(save, mark):
    times = np.arange(6) / 1000
    with open_recording(save(labview(times, times + 0.006, times + 2).replace(".", mark))) as recording:
        chunks = list(recording.chunks([0]))
    assert np.hstack([chunk.samples[0] for chunk in chunks]).tolist() == 3 * VALUES
    assert [(chunk.start, chunk.rate) for chunk in chunks if not chunk.follows] == [(0, 1000), (2, 1000)]


def test_lvm_times_correct_a_rounded_step(save):
    assert read_sound(save(labview(np.arange(6) / 800))).rate == pytest.approx(800)


def test_a_damaged_lvm_is_named(save, caplog):
    text = labview(np.arange(6) / 1000)
    with pytest.raises(ReadError, match=r"a\.txt:16: a value is missing"):
        read_sound(save(text[:-5]))
    with pytest.raises(ReadError, match=r"a\.txt is cut short or damaged: line 18"):
        read_sound(save(text + "\t\nChannels\t1\t\n"))
    read_sound(save(labview(np.arange(4) / 1000)))
    assert "a.txt may be cut short: it has 4 samples" in caplog.text
