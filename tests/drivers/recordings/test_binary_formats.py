import av
import numpy as np
import pytest
import soundfile
from nptdms import ChannelObject, TdmsWriter

from rigflow.drivers.errors import ReadError
from rigflow.drivers.recordings import formats
from rigflow.drivers.recordings.formats import open_recording, read_sound
from rigflow.drivers.recordings.recording import CHUNK

RATE = 48_000
CLOCK = np.arange(4 * RATE) / RATE
STEREO = (0.5 * np.sin(2 * np.pi * np.outer([300, 700], CLOCK + CLOCK**2 / 8))).astype(np.float32)
CODECS = {"m4a": "aac", "mp4": "aac", "mov": "aac", "mkv": "flac", "mp3": "libmp3lame"}


def encode(path, *, sound=True, delay=0):
    """With the index first, so that a file which is cut short can still be opened."""
    kind = path.suffix[1:]
    with av.open(str(path), "w", options={"movflags": "faststart"} if CODECS[kind] == "aac" else {}) as file:
        picture = None if kind in ("m4a", "mp3") else file.add_stream("mpeg4", rate=5, width=32, height=32)
        if sound:
            track = file.add_stream(CODECS[kind], rate=RATE, layout="stereo")
            frame = av.AudioFrame.from_ndarray(STEREO, "fltp", "stereo")
            frame.rate, frame.pts = RATE, delay * RATE
            file.mux([*track.encode(frame), *track.encode()])
        if picture:
            for _ in range(30):  # It outlasts the sound.
                file.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
            file.mux(picture.encode())


def write(path):
    if path.suffix == ".tdms":
        with TdmsWriter(path) as file:
            for part in np.split(STEREO, 4, axis=1):
                file.write_segment([ChannelObject("g", f"ch{i}", part[i], {"wf_increment": 1 / RATE}) for i in (0, 1)])
    elif path.suffix[1:] in CODECS:
        encode(path)
    else:
        soundfile.write(path, STEREO.T, RATE)
    return path


KINDS = ["wav", "rf64", "w64", "aiff", "au", "flac", "ogg", "tdms", *CODECS]


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_gives_the_chosen_channel_whatever_the_file_is_called(tmp_path, kind):
    path = write(tmp_path / f"a.{kind}").rename(tmp_path / "é b:.dat")
    sound = read_sound(path, "CH1")
    assert sound.rate == pytest.approx(RATE)
    assert 0 <= len(sound.samples) - len(CLOCK) < 1024
    assert np.std(sound.samples[: len(CLOCK)] - STEREO[1]) < 0.02
    with open_recording(path) as recording:
        chunks = [(chunk.samples.shape[1], chunk.start, chunk.follows) for chunk in recording.chunks([0, 1])]
    assert chunks[1][1:] == (pytest.approx(CHUNK / RATE), True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("kept", [0.001, 0.5, 0.9])
def test_a_truncated_file_is_refused_by_name(tmp_path, kind, kept):
    path = write(tmp_path / f"cut.{kind}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ReadError, match=rf"cut\.{kind}"):
        read_sound(path)


@pytest.mark.parametrize("kind", ["flac", "mp3", "m4a", "ogg"])
def test_a_hole_in_the_middle_is_refused(tmp_path, kind):
    content = bytearray(write(path := tmp_path / f"hole.{kind}").read_bytes())
    content[len(content) // 2 : len(content) // 2 + 5000] = bytes(5000)
    path.write_bytes(content)
    with pytest.raises(ReadError, match=rf"hole\.{kind}"):
        read_sound(path)


def test_tdms_cut_inside_a_segment_s_header_is_refused(tmp_path):
    content = write(path := tmp_path / "a.tdms").read_bytes()
    path.write_bytes(content[: content.rindex(b"TDSm") + 10])
    with pytest.raises(ReadError, match="cut short"):
        read_sound(path)


def test_a_wav_written_to_a_pipe_is_whole(tmp_path):
    content = write(path := tmp_path / "a.wav").read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 4 + content[8:40] + b"\xff" * 4 + content[44:])
    assert len(read_sound(path).samples) == len(CLOCK)


def test_sound_that_starts_after_the_picture_keeps_its_time(tmp_path):
    encode(tmp_path / "a.mkv", delay=1)
    with open_recording(tmp_path / "a.mkv") as recording:
        assert [chunk.start for chunk in recording.chunks([0])] == pytest.approx([1, 1 + CHUNK / RATE])


def test_a_video_without_sound_says_so(tmp_path):
    encode(tmp_path / "a.mp4", sound=False)
    with pytest.raises(ReadError, match="no sound track"):
        read_sound(tmp_path / "a.mp4")


@pytest.mark.parametrize("channel", [2, -1, "left"])
def test_a_wrong_channel_lists_the_right_ones(tmp_path, channel):
    with pytest.raises(ReadError, match=r"has no channel .* 0 \(ch0\), 1 \(ch1\)"):
        read_sound(write(tmp_path / "a.wav"), channel)


def test_tdms_channels_keep_their_own_rate_and_group(tmp_path):
    with TdmsWriter(path := tmp_path / "a.tdms") as file:
        timed = ChannelObject("fast", "mic", np.ones(5), {"wf_increment": 0.02, "wf_xunit_string": "ms"})
        file.write_segment([ChannelObject("fast", "note", ["a"]), timed, ChannelObject("bare", "mic", np.ones(3))])
    assert read_sound(path, "fast/mic", rate=10).rate == pytest.approx(50_000)
    assert read_sound(path, "bare/mic", rate=10).rate == 10
    with pytest.raises(ReadError, match="does not give its sample rate"):
        read_sound(path, "bare/mic")


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "empty"), (b"RIFF junk", "no rows"), (b"\0\1" * 99, "format")]
)
def test_a_bad_file_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(ReadError, match=rf"bad\.wav.*{cause}"):
        read_sound(tmp_path / "bad.wav")


def test_samples_must_be_finite(tmp_path):
    soundfile.write(tmp_path / "a.wav", [0, np.nan], 8000, subtype="FLOAT")
    with pytest.raises(ReadError, match=r"not finite numbers, the first at 0\.000125 s"):
        read_sound(tmp_path / "a.wav")


@pytest.mark.parametrize(("limit", "stated"), [("MAX_SAMPLES", "99 samples"), ("MAX_BYTES", "0 MB")])
def test_the_size_limits_are_stated(tmp_path, monkeypatch, limit, stated):
    monkeypatch.setattr(formats, limit, 99)
    with pytest.raises(ReadError, match=f"more than the {stated}"):
        read_sound(write(tmp_path / "a.wav"))
