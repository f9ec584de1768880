import os
import random
import signal

import pytest

RESTART = "restart: on-failure"


@pytest.mark.parametrize("how", ["raise", "kill", "sleep", "raise and linger"])
def test_a_function_that_dies_mid_firing_loses_and_repeats_nothing(rigflow, run, how):
    result = run(f"""
        ramp: ramp {{count: 700}}
        twice: faulty {{how: {how}, at: [0, 350, 699], once: true}} {RESTART}, timeout: 1
        show: show
        ramp.out -> twice.value
        twice.out -> show.value
        """)
    assert result.lines == [str(float(value)) for value in range(700) for _ in range(2)]
    record = rigflow.record()
    assert record["restarts"] == {"twice": 3}
    assert [(wire["sent"], wire["received"]) for wire in record["wires"]] == [(700, 700), (1400, 1400)]


def test_a_chain_with_replicas_survives_kills_at_random_moments(rigflow, start):
    running = start(f"""
        ramp: ramp {{count: -1}}
        a: scale {{}} {RESTART}
        b: scale {{}} {RESTART}
        c: scale {{}} {RESTART}, replicas: 2
        check: InOrder
        ramp.out -> a.value
        a.out -> b.value
        b.out -> c.value
        c.out -> check.value
        """)
    choices = random.Random(1)
    for _ in range(3):
        before = rigflow.status()["wires"][-1]["received"]
        rigflow.wait_for(lambda before=before: rigflow.status()["wires"][-1]["received"] > before + 1000)
        for victim in choices.sample(rigflow.status()["blocks"][1:5], 2):
            os.kill(victim["pid"], signal.SIGKILL)
    rigflow("stop")
    code, output = running.finish()
    record = rigflow.record()
    assert code == 0, output
    assert f"in order: {record['wires'][0]['sent']}\n" in output
    assert sum(record["restarts"].values()) == 6


def test_held_values_and_shift_registers_survive_a_restart(run):
    result = run(f"""
        ramp: ramp {{count: 20}}
        offset: once_then_quiet
        sum: fragile_sum {{}} {RESTART}
        show: show
        ramp.out -> sum.value
        offset.out -> sum.offset
        register: scale
        sum.out -> register.value
        register.out -> sum.total feedback: true
        sum.out -> show.value
        """)
    assert result.lines == [str(float(sum(range(100, 101 + last)))) for last in range(20)]


def test_a_message_that_keeps_killing_is_given_up_and_other_inputs_stay_in_step(rigflow, run):
    result = run(f"""
        ramp: ramp {{count: 6}}
        weak: fragile {{how: segfault}} {RESTART}
        mix: mix
        show: ShowGaps
        ramp.out -> weak.value
        weak.out -> mix.a
        ramp.out -> mix.b
        mix.out -> show.value
        """)
    reason = "gave up on message 4 on ramp.out -> weak.value, which killed it 3 times"
    assert result.lines == ["0.0", "2.0", "4.0", f"gap: weak {reason}", "8.0", "10.0"]
    assert reason in result.stderr
    assert rigflow.record()["wires"][0] == {"wire": "ramp.out -> weak.value", "sent": 6, "received": 5, "dropped": 1}


def test_giving_up_a_half_answered_message_eats_no_later_result(run):
    result = run(f"""
        ramp: ramp {{count: 4}}
        twice: faulty {{at: [1]}} {RESTART}
        show: show
        ramp.out -> twice.value
        twice.out -> show.value
        """)
    assert result.lines == ["0.0", "0.0", "1.0", "2.0", "2.0", "3.0", "3.0"]


def test_a_block_that_every_message_kills_fails_the_run(run):
    graph = f"ramp: ramp\nweak: fragile {{how: raise, at: [1, 2, 3, 4]}} {RESTART}\nramp.out -> weak.value"
    assert "as did the 2 messages before it" in run(graph, status=1).stderr


def test_a_block_with_state_restarts_empty_after_a_gap(run):
    result = run(f"""
        ramp: ramp {{count: 5}}
        total: Total {{die_at: 3}} {RESTART}
        show: ShowGaps
        ramp.out -> total.value
        total.out -> show.value
        """)
    assert result.lines == ["0.0", "1.0", "3.0", "gap: total restarted", "3.0", "7.0"]


def test_a_source_that_never_gets_further_fails_the_run(run):
    graph = f"big: too_large {{}} {RESTART}\nsink: discard\nbig.out -> sink.value"
    assert "after 5 restarts that got no further, block 'big' failed" in run(graph, status=1).stderr


def after_a_gap(second):
    return f"""
        ramp: ramp {{count: 6}}
        other: ramp {{count: 6}}
        weak: fragile {{}} {RESTART}
        pass: Pass
        mix: mix
        show: show
        ramp.out -> weak.value
        weak.out -> pass.value
        pass.out -> mix.a
        {second}.out -> mix.b
        mix.out -> show.value
        """


def test_inputs_of_one_origin_get_back_in_step_after_a_gap(run):
    assert run(after_a_gap("ramp")).lines == ["0.0", "2.0", "4.0", "8.0", "10.0"]


def test_unrelated_inputs_are_not_paired_wrongly_after_a_gap(run):
    result = run(after_a_gap("other"), status=1)
    assert result.lines == ["0.0", "2.0", "4.0"]
    assert "pair them by time with flow.Join" in result.stderr


def test_waiting_for_a_slow_restartable_receiver_is_no_deadlock(run):
    graph = f"""
        ramp: ramp {{count: 300}}
        pass: scale {{}} {RESTART}
        slow: InOrder {{stall_every: 100, stall: 0.8}} {RESTART}
        ramp.out -> pass.value buffer: 0.01
        pass.out -> slow.value
        """
    assert run(graph).lines == ["in order: 300"]
