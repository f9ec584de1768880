import math

from hypothesis import given, settings
from hypothesis import strategies as st

from rigflow.blocks.flow.joining import Join, Matcher, Pair
from rigflow.runtime import Timed
from rigflow.runtime.testing import run_block

times = st.lists(st.integers(0, 40), max_size=15).map(sorted)


def messages(stream):
    return [Timed(index, time) for index, time in enumerate(stream)]


def paired_with_hindsight(a, b, tolerance):
    a, b, pairs = messages(a), messages(b), []
    while a and b:
        early, late = (a, b) if a[0].time <= b[0].time else (b, a)
        distance = late[0].time - early[0].time
        if distance > tolerance or any(abs(one.time - late[0].time) < distance for one in early):
            early.pop(0)
        else:
            pairs.append((a.pop(0), b.pop(0)))
    return pairs


@settings(max_examples=400)
@given(times, times, st.integers(0, 6), st.sampled_from([1, -1]))
def test_matching_as_they_come_is_as_good_as_with_hindsight(a, b, tolerance, tie):
    arrivals = [(side, message) for side, stream in enumerate((a, b)) for message in messages(stream)]
    matcher, matches = Matcher(tolerance), []
    for side, message in sorted(arrivals, key=lambda arrival: (arrival[1].time, tie * arrival[0])):
        promised = matcher.horizon
        matches += (new := matcher.push(side, message))
        assert all(one.time >= promised for match in new for one in match if one)
    matches += matcher.reach(math.inf)
    assert [match for match in matches if all(match)] == paired_with_hindsight(a, b, tolerance)
    assert [[match[side] for match in matches if match[side]] for side in (0, 1)] == [messages(a), messages(b)]


def test_the_nearest_are_paired_and_the_rest_have_ports(tmp_path):
    inputs = {"a": messages([0, 1, 2, 3]), "b": messages([0.75, 3, 9])}
    assert run_block(Join, inputs, tolerance=1, out=tmp_path) == {
        "pair": [Timed(Pair(1, 0, -0.25), 1), Timed(Pair(3, 1, 0), 3)],
        "unmatched_a": [Timed(0, 0), Timed(2, 2)],
        "unmatched_b": [Timed(2, 9)],
    }
    assert "unmatched: 2 of a, 1 of b" in (tmp_path / "run.log").read_text()


def test_a_silent_input_does_not_make_the_other_pile_up():
    spread, bunched = Matcher(math.inf), Matcher(1, capacity=10)
    assert sum(len(spread.push(0, message)) for message in messages(range(100))) == 99
    assert sum(len(bunched.push(0, message)) for message in messages([0] * 100)) == 90


def test_a_quiet_trigger_does_not_hold_up_a_join(rigflow):
    rigflow.write(
        "graph.yaml",
        """
        blocks:
          tone: {use: signal.Generator}
          never: {use: signal.Trigger, with: {level: 5}}
          timer: {use: flow.Timer, with: {period: 0.02}}
          join: {use: flow.Join}
          show: {use: flow.show, with: {label: alone, time: false}}
        wires:
          - tone.out -> never.waveform
          - never.out -> join.a
          - timer.out -> join.b
          - join.unmatched_b -> show.value
        """,
    )
    running = rigflow.start("run", "graph.yaml", "--out", "out")
    running.expect("alone  3")
    rigflow("stop")
    assert "never crossed" in running.finish()[1]
