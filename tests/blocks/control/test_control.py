import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigflow.blocks.control.limits import LimitCheck, Limits
from rigflow.blocks.control.pid import Controller, Gains, Pid
from rigflow.blocks.control.pwm import Modulator, Pwm
from rigflow.runtime import Timed
from rigflow.runtime.testing import RunFailed, run_block


def test_the_time_step_comes_from_the_messages():
    measured = [Timed(0, 0), Timed(1, 0.5), Timed(1, 0.5), Timed(3, 2.5)]
    out = run_block(Pid, {"measured": measured}, setpoint=4, kp=2, ki=1, kd=0.5)["out"]
    assert out == [8, 6 + 1.5 - 1, 6 + 1.5 - 1, 2 + 3.5 - 0.5]


def test_a_new_setpoint_applies_from_its_time_and_gives_no_kick():
    inputs = {"measured": [1, 1, 1], "new_setpoint": [Timed(5, 1)]}
    assert run_block(Pid, inputs, setpoint=1, kd=100)["out"] == [0, 4, 4]


def test_nan_gives_the_fallback_and_is_not_integrated_over():
    out = run_block(Pid, {"measured": [0, 0, math.nan, 0, 0]}, setpoint=1, kp=0, ki=1, fallback=-1)["out"]
    assert out == [0, 1, -1, 1, 2]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_output_leaves_its_limit_as_soon_as_the_error_turns(sign):
    controller = Controller(Gains(0.1 * sign, 0.1 * sign), Limits(0, 1))
    assert [controller.step(2 * sign, 0, time) for time in range(1000)][-1] == 1
    assert controller.step(2 * sign, 3 * sign, 1000) == pytest.approx(0.6)


def test_neither_a_new_ki_nor_leaving_manual_bumps_the_output():
    controller = Controller(Gains(3, 0.5))
    assert controller.step(5, 4, 0, manual=20) == 20
    assert controller.step(5, 4, 1) == 20.5
    controller.gains = Gains(3, 2)
    assert controller.step(5, 4, 2) == 22.5


def test_the_slope_is_smoothed():
    controller = Controller(Gains(0, kd=1, smoothing=3))
    assert [controller.step(0, value, time) for time, value in enumerate([0, 4, 4])] == [0, -1, -0.75]


def test_a_loop_settles_on_its_setpoint(rigflow):
    rigflow.write(
        "oven.py",
        """
        from rigflow.runtime import Block, Input, Output, Timed

        class Oven(Block):
            power: Input[float]
            temperature: Output[Timed[float]]

            def run(self):
                degrees = 20.0
                for second in range(400):
                    self.temperature.send(Timed(degrees, second))
                    degrees += (20 + 100 * self.power.receive() - degrees) / 30
        """,
    )
    rigflow.write(
        "graph.yaml",
        """
        blocks:
          oven: {use: "oven.py:Oven"}
          target: {use: flow.constant, with: {value: 80}}
          pid: {use: control.Pid, with: {kp: 0.05, ki: 0.003, low: 0, high: 1}}
          check: {use: control.LimitCheck, with: {low: 79.9, high: 80.1, settle: 200, fail_run: at-once}}
        wires:
          - target.out -> pid.new_setpoint
          - oven.temperature -> pid.measured
          - oven.temperature -> check.value
          - {wire: pid.out -> oven.power, feedback: true}
        """,
    )
    result = rigflow("run", "graph.yaml")
    assert (result.returncode, "all checks passed: 200" in result.stderr) == (0, True)


def test_limits_include_their_ends_and_nothing_that_is_not_finite():
    out = run_block(LimitCheck, {"value": [1, 0.99, 1e300, math.nan, math.inf]}, low=1)
    assert out == {"passed": [True, False, True, False, False]}


@pytest.mark.parametrize(
    ("values", "params", "message"),
    [
        ([0, 3, 4], {"high": 2, "fail_run": "at-once"}, "check failed: at 1 s, 3 is above 2"),
        ([0, 3, 4], {"high": 2, "fail_run": "at-end"}, "2 of 3 checks failed; the first: at 1 s"),
        ([], {"high": 2, "fail_run": "at-end"}, "no value came"),
        ([0], {}, "set low, high or both"),
        ([0], {"low": 2, "high": 1}, "above high"),
    ],
)
def test_a_limit_check_fails_the_run(values, params, message):
    with pytest.raises(RunFailed, match=message):
        run_block(LimitCheck, {"value": values}, **params)


def edges(duties, **params):
    out = run_block(Pwm, {"duty": [Timed(duty, time) for time, duty in duties]}, paced=False, **params)["out"]
    return [(message.time, message.value) for message in out]


def test_each_cycle_takes_the_latest_duty_and_the_end_is_off():
    duties = [(0, 0.25), (0.5, 0.9), (1, 0.5), (2, math.nan), (3, 7), (4.5, 1)]
    on, off = True, False
    assert edges(duties) == [(0, on), (0.25, off), (1, on), (1.5, off), (2, off), (3, on), (4, on), (5, off)]


def test_a_stale_duty_is_off():
    assert [state for _, state in edges([(0, 1), (4, 1)], max_age=1.5)] == [True, True, False, False, False]


def test_pwm_goes_on_by_the_clock_while_its_input_is_quiet(rigflow):
    rigflow.write(
        "graph.yaml",
        """
        blocks:
          duty: {use: flow.Values, with: {values: [0.5, 0], interval: 1000}}
          pwm: {use: control.Pwm, with: {cycle: 0.02}}
          show: {use: flow.show}
        wires: [duty.out -> pwm.duty, pwm.out -> show.value]
        """,
    )
    running = rigflow.start("run", "graph.yaml", "--out", "out")
    running.expect("0.070000 s  False")
    rigflow("stop")
    assert [line for line in running.finish()[1].splitlines() if " s  " in line][-1].endswith("False")


@given(st.floats(0, 1))
def test_short_pulses_are_left_out_but_the_mean_is_kept(duty):
    modulator, on_time = Modulator(1.0, shortest=0.2), 0.0
    modulator.duty = duty
    while modulator.next_time < 100:
        edge = modulator.step()
        assert modulator.next_time - edge.time > 0.2 - 1e-9
        on_time += (modulator.next_time - edge.time) * edge.value
    assert on_time == pytest.approx(100 * duty, abs=0.2 + 1e-9)


def test_a_gap_fails_a_check_switches_off_and_is_not_integrated_over(rigflow):
    rigflow.write(
        "sensor.py",
        """
        from rigflow.runtime import Block, Output, Timed

        class Sensor(Block):
            out: Output[Timed[float]]

            def read(self):
                self.out.send(Timed(1.0, 0))
                self.out.gap("unplugged")
                self.out.send(Timed(1.0, 2))
                self.out.send(Timed(1.0, 3))
        """,
    )
    rigflow.write(
        "graph.yaml",
        """
        blocks:
          sensor: {use: "sensor.py:Sensor"}
          check: {use: control.LimitCheck, with: {high: 5}}
          pwm: {use: control.Pwm, with: {paced: false}}
          pid: {use: control.Pid, with: {setpoint: 2, kp: 0, ki: 1}}
          lists: {use: flow.Collect}
          show: {use: flow.show}
        wires:
          - sensor.out -> check.value
          - sensor.out -> pwm.duty
          - sensor.out -> pid.measured
          - pid.out -> lists.value
          - lists.out -> show.value
          - pwm.out -> show.value
        """,
    )
    result = rigflow("run", "graph.yaml", "--out", "out")
    assert "1 of 4 checks failed; the first: data is missing: unplugged" in result.stderr
    assert {"1.000000 s  False", "2.000000 s  True", "0.000000 s  [0]", "3.000000 s  [0, 1]"} <= {
        *result.stdout.splitlines()
    }
