"""Results depend on the times of messages, never on when they arrive."""

import pytest

EITHER_IS_SLOW = pytest.mark.parametrize(("first", "second"), [(0.05, 0), (0, 0.05)])


@EITHER_IS_SLOW
def test_fan_in_merges_by_time_then_by_wire(run, first, second):
    result = run(f"""
        a: stamped {{label: a, times: [1, 2, 2, 5], pause: {first}}}
        b: stamped {{label: b, times: [0, 2, 3, 6], pause: {second}}}
        show: show
        a.out -> show.value
        b.out -> show.value
        """)
    assert result.lines == ["b0", "a1", "a2", "a2", "b2", "b3", "a5", "b6"]


@EITHER_IS_SLOW
def test_a_held_input_gives_the_value_for_the_time_of_the_firing(run, first, second):
    result = run(f"""
        data: stamped {{times: [0, 1, 2, 3, 9], pause: {first}}}
        labels: stamped {{label: L, times: [0.5, 0.7, 2, 4, 20], pause: {second}}}
        tag: tag
        show: show_timed
        data.out -> tag.value
        labels.out -> tag.label
        tag.out -> show.message
        """)
    assert result.lines == ["0/- 0.0", "1/L0.7 1.0", "2/L2 2.0", "3/L2 3.0", "9/L4 9.0"]


def test_a_quiet_setpoint_behind_other_blocks_stalls_nothing(run):
    result = run("""
        data: ramp {count: 1000}
        setpoint: once_then_quiet
        scale: scale {gain: 2}
        add: add_held
        show: show
        end: end_at {at: 1199}
        setpoint.out -> scale.value
        scale.out -> add.offset
        data.out -> add.value
        add.out -> show.value
        add.out -> end.value
        """)
    assert result.lines == [str(200.0 + number) for number in range(1000)]


def test_a_fast_setpoint_is_not_held_up_by_quiet_data(run):
    result = run("""
        data: once_then_quiet
        setpoint: ramp {count: 5000}
        add: add_held
        end: end_at {at: 4999}
        data.out -> add.value
        setpoint.out -> add.offset
        setpoint.out -> end.value
        """)
    assert "end ends the run" in result.stderr


def test_a_branch_that_filters_everything_stalls_no_merge(run):
    result = run("""
        ramp: ramp {count: 2000}
        zero: scale {gain: 0}
        none: halve_until_small {} replicas: 2
        check: InOrder
        ramp.out -> zero.value
        zero.out -> none.value
        none.out -> check.value
        ramp.out -> check.value
        """)
    assert result.lines == ["in order: 2000"]


def test_a_timer_ends_with_the_other_sources(run):
    result = run("""
        ramp: ramp {count: 3, pause: 0.1}
        clock: Clock
        show: show_timed
        clock.out -> show.message
        """)
    ticks = [float(line.split()[1]) for line in result.lines]
    assert len(ticks) > 3
    steps = [(tick - ticks[0]) / 0.01 for tick in ticks]
    assert steps == pytest.approx([round(step) for step in steps])  # on the grid, however late each was handled


def test_a_timer_alone_runs_for_the_duration(rigflow, run):
    result = run("clock: Clock\nshow: show\nclock.out -> show.value", "--duration", "0.5")
    assert float(result.lines[-1]) > 0.3
    assert rigflow.record()["status"] == "done"


def test_constants_and_setpoints_do_not_end_a_timer(run):
    result = run("""
        timer: flow.Timer {period: 0.05, count: 8}
        constant: flow.constant {value: 1}
        setpoint: ramp {count: 1}
        add: add_held
        ignore: discard
        show: show
        timer.out -> add.value
        setpoint.out -> add.offset
        constant.out -> ignore.value
        add.out -> show.value
        """)
    assert len(result.lines) == 8


@EITHER_IS_SLOW
def test_of_held_values_with_the_same_time_the_last_counts(run, first, second):
    result = run(f"""
        data: stamped {{times: [2, 2], pause: {first}}}
        values: ramp {{count: 3, pause: {second}}}
        label: at_two
        tag: tag
        show: show
        data.out -> tag.value
        values.out -> label.value
        label.out -> tag.label
        tag.out -> show.value
        """)
    assert result.lines == ["2/2.0", "2/2.0"]


@EITHER_IS_SLOW
def test_a_join_shows_and_counts_what_it_could_not_match(run, first, second):
    result = run(f"""
        a: stamped {{label: a, times: [1, 2, 3], pause: {first}}}
        b: stamped {{label: b, times: [1, 3], pause: {second}}}
        join: flow.Join
        show: show
        a.out -> join.a
        b.out -> join.b
        join.unmatched_a -> show.value
        """)
    assert result.lines == ["a2"]
    assert "paired: 2; unmatched: 1 of a, 0 of b" in result.stderr
