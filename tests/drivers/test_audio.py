import numpy as np
from scipy.io import wavfile

from rigflow.drivers.audio import Sound, wav_bytes


def test_scipy_reads_what_is_written(tmp_path):
    ramp = np.linspace(-0.9, 0.9, 100, dtype=np.float32)
    (tmp_path / "a.wav").write_bytes(wav_bytes(Sound(ramp, 8000)))
    rate, samples = wavfile.read(tmp_path / "a.wav")
    assert rate == 8000
    np.testing.assert_allclose(samples / 32768, ramp, atol=1e-4)
