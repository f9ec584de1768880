import numpy as np
import pytest
import soundfile
from nptdms import ChannelObject, TdmsWriter

from rigflow.blocks.files.reading import ReadWaveform
from rigflow.runtime.testing import RunFailed, run_block


@pytest.mark.parametrize(("count", "paced"), [(300_000, False), (400, True)])
def test_a_file_comes_as_one_unbroken_stream(tmp_path, count, paced):
    samples = np.random.default_rng(0).uniform(-1, 1, (3, count)).astype(np.float32)
    soundfile.write(tmp_path / "a.wav", samples.T, 8000, subtype="FLOAT")
    sent = run_block(ReadWaveform, file=tmp_path / "a.wav", channels=["ch2", 0], paced=paced)["out"]
    assert len(sent) == 3
    assert (sent[0].value.names, sent[-1].time) == (("ch2", "ch0"), pytest.approx((count - 1) / 8000))
    np.testing.assert_array_equal(np.hstack([one.value.samples for one in sent]), samples[[2, 0]])
    np.testing.assert_allclose(np.hstack([one.value.times for one in sent]), np.arange(count) / 8000)


def test_channels_of_another_rate_are_left_out_or_refused(tmp_path):
    with TdmsWriter(path := tmp_path / "a.tdms") as file:
        steps = {"mic": 0.001, "heat": 1.0, "force": 0.001}
        properties = {name: {"wf_increment": step, "unit_string": "V"} for name, step in steps.items()}
        file.write_segment([ChannelObject("g", name, np.ones(4), properties[name]) for name in steps])
    [sent] = run_block(ReadWaveform, file=path)["out"]
    assert (sent.value.names, sent.value.units, sent.value.rate) == (("mic", "force"), ("V", "V"), 1000)
    with pytest.raises(RunFailed, match="differ in rate or length"):
        run_block(ReadWaveform, file=path, channels=["mic", "heat"])
