import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from rigflow.drivers import audio
from rigflow.drivers.audio import Sound, read_sound, wav_bytes
from rigflow.drivers.errors import ReadError

RAMP = np.linspace(-0.9, 0.9, 100, dtype=np.float32)


@pytest.mark.parametrize(("name", "subtype"), [("a.wav", "PCM_24"), ("a.wav", "FLOAT"), ("é b.flac", "PCM_16")])
def test_the_first_channel_is_read_at_full_scale(tmp_path, name, subtype):
    soundfile.write(tmp_path / name, np.column_stack([RAMP, -RAMP]), 48_000, subtype=subtype)
    sound = read_sound(tmp_path / name)
    assert sound.rate == 48_000
    np.testing.assert_allclose(sound.samples, RAMP, atol=1e-4)


def test_scipy_reads_what_is_written(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav_bytes(Sound(RAMP, 8000)))
    rate, samples = wavfile.read(tmp_path / "a.wav")
    assert rate == 8000
    np.testing.assert_allclose(samples / 32768, RAMP, atol=1e-4)


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"", "as sound"), (b"RIFF junk", "as sound")])
def test_a_bad_file_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(ReadError, match=rf"bad\.wav.*{cause}"):
        read_sound(tmp_path / "bad.wav")


def test_samples_must_be_finite(tmp_path):
    soundfile.write(tmp_path / "a.wav", [0, np.nan], 8000, subtype="FLOAT")
    with pytest.raises(ReadError, match="not finite"):
        read_sound(tmp_path / "a.wav")


def test_the_size_limit_is_stated(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "MAX_SAMPLES", 99)
    soundfile.write(tmp_path / "a.wav", RAMP, 8000)
    with pytest.raises(ReadError, match="100 samples, and the limit is 99"):
        read_sound(tmp_path / "a.wav")


def test_byte_order_and_container_change_nothing(data):
    sounds = [read_sound(path) for path in (data / "formats/wav").glob("test-44100Hz-*-1ch-4bytes*.wav")]
    _, expected = wavfile.read(data / "formats/wav/test-44100Hz-le-1ch-4bytes.wav")
    assert len(sounds) == 3
    for sound in sounds:
        np.testing.assert_allclose(sound.samples, expected / 2**31, atol=1e-6)
