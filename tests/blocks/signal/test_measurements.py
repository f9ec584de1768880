from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from rigflow.blocks.signal.averaging import Average
from rigflow.blocks.signal.channels import Combine, select_channels
from rigflow.blocks.signal.filters import Filter, FirFilter
from rigflow.blocks.signal.framing import Window
from rigflow.blocks.signal.generator import Generator, Oscillator
from rigflow.blocks.signal.levels import Level, measure_levels
from rigflow.blocks.signal.messages import Waveform
from rigflow.blocks.signal.resampling import Resample
from rigflow.blocks.signal.response import FrequencyResponse
from rigflow.blocks.signal.spectra import SpectrumAnalyser
from rigflow.blocks.signal.threshold import Threshold
from rigflow.blocks.signal.trigger import Trigger
from rigflow.runtime import BlockError, Timed
from rigflow.runtime.testing import RunFailed, run_block

TIME = np.arange(1000) / 1000


def tone(frequency, **fields):
    return Waveform(np.sin(2 * np.pi * frequency * TIME), 1000.0, **fields)


def run(block, *waveforms, **params):
    return run_block(block, {"waveform": waveforms}, **params)


def values(messages):
    return [message.value for message in messages]


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"shape": "sine", "phase": np.pi / 2}, np.cos(2 * np.pi * 7.31 * TIME)),
        ({"shape": "square", "duty": 0.3}, signal.square(2 * np.pi * 7.31 * TIME, 0.3)),
        ({"shape": "triangle"}, signal.sawtooth(2 * np.pi * 7.31 * TIME + np.pi / 2, 0.5)),
        ({"shape": "sawtooth"}, signal.sawtooth(2 * np.pi * 7.31 * TIME + np.pi)),
        ({"shape": "chirp"}, signal.chirp(TIME, 7.31, 1, 100, phi=-90)),
        ({"shape": "chirp", "logarithmic": True}, signal.chirp(TIME, 7.31, 1, 100, "logarithmic", phi=-90)),
        ({"shape": "constant"}, np.ones(1000)),
        ({"shape": "noise", "seed": 4}, np.random.default_rng(4).standard_normal(1000)),
    ],
)
def test_generated_shapes(params, expected):
    out = run_block(Generator, frequency=7.31, amplitude=2, offset=1, seconds=1, paced=False, **params)["out"]
    assert_allclose(np.hstack([chunk.samples[0] for chunk in values(out)]), 1 + 2 * expected, atol=1e-9)
    assert out[-1].time == 0.999


def test_a_new_frequency_goes_on_from_the_same_phase():
    oscillator = Oscillator(1000, 10)
    before = oscillator.take(37)
    oscillator.tune(20)
    assert_allclose(np.diff([*before[-2:], *oscillator.take(3)]), [0.01, 0.01, 0.02, 0.02])


@pytest.mark.parametrize(
    ("params", "at_0_50_500", "unit"),
    [
        ({"scaling": "amplitude"}, [3, 2, 0.5], "m/s²"),
        ({"scaling": "rms"}, [3, 2**0.5, 0.5], "m/s²"),
        ({"scaling": "density", "taper": "rectangular"}, [9, 2, 0.25], "(m/s²)²/Hz"),
        ({"decibels_re": 0.5}, [20 * np.log10(6), 20 * np.log10(4), 0], "dB re 0.5 m/s²"),
    ],
)
def test_spectrum_scaling(params, at_0_50_500, unit):
    samples = 3 + 2 * tone(50).samples + 0.5 * (-1) ** np.arange(1000)
    (spectrum,) = values(run(SpectrumAnalyser, Waveform(samples, 1000, units=("m/s²",)), **params)["out"])
    assert_allclose(spectrum.values[0, [0, 50, 500]], at_0_50_500, atol=1e-9)
    assert spectrum.units == (unit,)


def test_a_flat_top_reads_a_tone_between_two_lines():
    (spectrum,) = values(run(SpectrumAnalyser, tone(50.5), taper="flattop")["out"])
    assert spectrum.values.max() == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("linear", [np.nan, 5]), ("exponential", [np.nan, 4, 6, 4]), ("peak", [np.nan, 4, 8, 8])],
)
def test_a_nan_does_not_stay_in_an_average(kind, expected):
    results = map(Average(kind, 2).push, np.array([[np.nan], [4], [8], [2]]))
    assert_allclose([result[0][0] for result in results if result], expected)


def test_records_are_averaged_until_the_rate_changes():
    records = [tone(50, start=start, record=True) for start in (0, 1, 5)]
    out = values(run(SpectrumAnalyser, *records, replace(records[0], rate=500, start=9), averages=10)["out"])
    assert [(spectrum.averages, spectrum.resolution) for spectrum in out] == [(3, 1), (1, 0.5)]


@pytest.mark.parametrize("change", [{"start": 1.0006}, {"rate": 999}, {"names": ("other",)}, {"record": True}])
def test_no_frame_spans_a_break(change):
    second = tone(5, start=1.0004)
    assert len(run(Window, tone(5), second, size=400)["out"]) == 5
    assert len(run(Window, tone(5), replace(second, **change), size=400)["out"]) == 4


def test_times_do_not_decrease_when_records_overlap():
    out = run(Level, tone(5, record=True), tone(5, start=0.1, record=True), seconds=0.5)["rms"]
    assert_allclose([message.time for message in out], [0.499, 0.999, 0.999, 1.099])


def test_a_gap_restarts_a_filter_and_is_passed_on(rigflow):
    rigflow.write(
        "source.py",
        """
        import numpy as np
        from rigflow.blocks.signal.messages import Waveform
        from rigflow.runtime import Block, Output

        class Step(Block):
            out: Output[Waveform]

            def read(self):
                self.out.send(Waveform(np.zeros(2), 1000))
                self.out.gap("overrun")
                self.out.send(Waveform(np.ones(2), 1000, 0.002))
        """,
    )
    rigflow.write(
        "graph.yaml",
        """
        blocks: {step: {use: "source.py:Step"}, filter: {use: signal.Filter}, show: {use: flow.show}}
        wires: [step.out -> filter.waveform, filter.out -> show.value]
        """,
    )
    result = rigflow("run", "graph.yaml", "--out", "out")
    assert "samples: [[1, 1]]" in result.stdout
    assert "data is missing from its input: overrun" in result.stderr


@pytest.mark.parametrize("block", ["Filter", "FirFilter"])
def test_a_filter_is_retuned_while_it_runs(rigflow, block):
    rigflow.write(
        "graph.yaml",
        f"""
        blocks:
          tone: {{use: signal.Generator, with: {{frequency: 100}}}}
          filter: {{use: signal.{block}, with: {{cutoff: 10}}}}
          level: {{use: signal.Level, with: {{seconds: 0.1}}}}
          loud: {{use: signal.Threshold, with: {{level: 0.6}}}}
          show: {{use: flow.show}}
        wires:
          - tone.out -> filter.waveform
          - filter.out -> level.waveform
          - level.rms -> loud.value
          - loud.above -> show.value
        """,
    )
    running = rigflow.start("run", "graph.yaml", "--out", "out")
    running.expect("False")
    assert rigflow("set", "filter.cutoff=300").returncode == 0
    running.expect("True")
    assert rigflow("set", "tone.frequency=450").returncode == 0
    running.expect("False")
    rigflow("stop")
    assert "error" not in running.finish()[1]


def test_resampling_keeps_the_pass_band_and_stops_aliases():
    kept, stopped = (run(Resample, tone(frequency, record=True), rate=250)["out"] for frequency in (100, 126))
    assert (len(kept), kept[0].record) == (1, True)
    assert_allclose(kept[0].samples[0, 40:-40], tone(100).samples[0, ::4][40:-40], atol=1e-4)
    assert np.abs(stopped[0].samples[0, 40:-40]).max() < 10 ** (-90 / 20)


def test_levels_of_full_scale_integers_and_of_nan():
    (loud,) = measure_levels(np.full((1, 9), -32768, np.int16))
    swing, broken = measure_levels(np.array([[1, 5], [1, np.nan]]), ac=True)
    assert (loud.rms, loud.peak, swing.rms, swing.peak, swing.mean) == (32768, 32768, 2, 2, 3)
    assert np.isnan([broken.rms, broken.peak, broken.minimum]).all()


def test_trigger_on_either_slope_stops_at_its_count():
    out = run(Trigger, tone(5), level=0.5, slope="either", after=0.01, count=3)["instant"]
    assert values(out) == [0.017, 0.084, 0.217]


def test_threshold_of_numbers():
    out = run_block(Threshold, {"value": [0, 5, 4.5, np.nan, 3.9, 4.9]}, level=5, hysteresis=1)["above"]
    assert out == [Timed(False, 0), Timed(True, 1), Timed(False, 4)]


def test_channels_keep_their_names_and_units():
    waveform = Waveform(np.eye(3), 10, 2, ("x", "y", "z"), ("m", "s", "K"))
    chosen = select_channels(waveform, channels=["z", 0])
    assert (chosen.names, chosen.units, chosen.start) == (("z", "x"), ("K", "m"), 2)
    assert chosen.samples.tolist() == [[0, 0, 1], [1, 0, 0]]


@pytest.mark.parametrize(
    ("block", "params", "message"),
    [
        (Filter, {"cutoff": 500}, "cutoff is 500 Hz.* between 0 and 500 Hz"),
        (Filter, {"band": "bandpass"}, "set upper above 100 Hz"),
        (Filter, {"upper": 200}, "leave out upper"),
        (FirFilter, {"band": "highpass", "taps": 10}, "set taps to 11"),
        (Resample, {"rate": 0.01}, "use two steps"),
        (Window, {"seconds": 1, "size": 5}, "leave one out"),
        (Window, {"seconds": 1e-5}, "raise seconds"),
        (SpectrumAnalyser, {"size": 1}, "at least 2 samples"),
        (Level, {"channel": "mic"}, r"no channel 'mic': use a name \(ch0\)"),
        (FrequencyResponse, {}, "signal.Combine"),
        (select_channels, {"channels": [0, "ch0"]}, "none twice"),
    ],
)
def test_senseless_parameters_are_explained(block, params, message):
    with pytest.raises(RunFailed, match=message) as failure:
        run(block, tone(5), **params)
    assert "Traceback" not in str(failure.value)


def test_combine_needs_one_rate():
    with pytest.raises(RunFailed, match=r"signal\.Resample"):
        run_block(Combine, {"a": [tone(5)], "b": [replace(tone(5), rate=500)]})


def test_a_waveform_the_wrong_way_round_is_refused():
    with pytest.raises(BlockError, match=r"shape \(100, 2\)"):
        Waveform(np.zeros((100, 2)), 1000, names=("x", "y"))
