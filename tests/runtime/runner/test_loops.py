"""Loops end, and deadlocks are named."""


def test_a_shift_register(rigflow, run):
    result = run("""
        ramp: ramp {count: 5}
        sum: accumulate
        show: show
        ramp.out -> sum.value
        sum.out -> sum.total feedback: true
        sum.out -> show.value
        """)
    assert result.lines == ["0.0", "1.0", "3.0", "6.0", "10.0"]
    assert all(wire["sent"] == wire["received"] == 5 for wire in rigflow.record()["wires"])


def test_a_default_does_not_shift_an_ordinary_wire(run):
    result = run("""
        ramp: ramp {count: 3}
        wired: accumulate
        unwired: accumulate
        show: show
        ramp.out -> wired.value
        ramp.out -> wired.total
        wired.out -> unwired.value
        unwired.out -> show.value
        """)
    assert result.lines == ["0.0", "2.0", "4.0"]


def test_questions_and_answers(run):
    result = run("""
        ramp: ramp {count: 300}
        ask: Asker
        double: scale {gain: 2}
        show: show
        ramp.out -> ask.value
        ask.question -> double.value
        double.out -> ask.answer feedback: true
        ask.out -> show.value
        """)
    assert result.lines == [str(2.0 * number) for number in range(300)]


def test_a_loop_ends_when_it_has_drained(run):
    result = run("""
        ramp: ramp {count: 5, pause: 0.3}
        halve: halve_until_small
        slow: scale {jitter: 0.3}
        show: show
        ramp.out -> halve.value
        halve.out -> slow.value
        slow.out -> halve.value feedback: true
        slow.out -> show.value
        """)
    assert sorted(map(float, result.lines)) == [0.75, 1, 1, 1.5, 2]


def test_stop_ends_a_loop_that_keeps_itself_going(run):
    graph = """
        count: count_up
        show: show
        count.out -> count.previous feedback: true
        count.out -> show.value
        """
    lines = run(graph, "--duration", "0.3").lines
    assert lines
    assert lines == [str(number + 1.0) for number in range(len(lines))]


def test_stop_ends_a_loop_that_one_message_set_going(run):
    graph = """
        seed: ramp {count: 1}
        pass: scale
        seed.out -> pass.value
        pass.out -> pass.value feedback: true
        """
    assert "pass did not use 1 of the" in run(graph, "--duration", "0.3").stderr


def test_a_loop_with_no_first_value_is_a_deadlock_even_while_other_blocks_run(run):
    graph = """
        ramp: ramp
        mix: mix
        scale: scale
        elsewhere: ramp {count: -1, pause: 0.01}
        ramp.out -> mix.a
        mix.out -> scale.value
        scale.out -> mix.b feedback: true
        """
    errors = run(graph, status=1).stderr
    assert "deadlock" in errors
    assert "mix waits for a message on scale.out -> mix.b" in errors
    assert "scale waits for a message on mix.out -> scale.value" in errors


def test_a_loop_that_nothing_starts_is_a_deadlock(run):
    graph = "a: scale\nb: scale\na.out -> b.value\nb.out -> a.value feedback: true"
    assert "A loop needs a first value" in run(graph, status=1).stderr


DIAMOND = """
    ramp: ramp {count: 5000}
    late: HoldBack
    mix: mix {gain: 0.5}
    check: InOrder
    ramp.out -> late.value
    late.out -> mix.a
    mix.out -> check.value
    ramp.out -> mix.b """


def test_a_wire_grows_where_its_window_would_deadlock(run):
    assert run(DIAMOND).lines == ["in order: 5000"]


def test_a_wire_grows_no_further_than_its_buffer(run):
    errors = run(DIAMOND + "buffer: 0.2", status=1).stderr
    assert "ramp waits for room on ramp.out -> mix.b" in errors
    assert "late waits for a message on ramp.out -> late.value" in errors


def test_a_loop_through_handlers_ends(run):
    result = run("""
        ramp: ramp {count: 3}
        ask: Forward
        double: scale {gain: 2}
        show: show
        ramp.out -> ask.value
        ask.question -> double.value
        double.out -> ask.answer feedback: true
        ask.out -> show.value
        """)
    assert result.lines == ["0.0", "2.0", "4.0"]
