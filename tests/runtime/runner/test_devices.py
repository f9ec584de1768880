"""Commands are never late and never twice, and devices go safe first."""

import os
import signal
import time

import pytest

WIRE = "\nscan.strike -> hammer.strike"


@pytest.fixture
def notes(rigflow):
    """What the hammer did, and when."""

    def read():
        lines = [line.split(maxsplit=1) for line in (rigflow.folder / "hammer.txt").read_text().splitlines()]
        return [what for _, what in lines], {what: float(when) for when, what in reversed(lines)}

    return read


def test_a_procedure_gets_replies_and_refusals(run, notes):
    result = run("scan: Strikes {numbers: [1, -1, 2]}\nhammer: Hammer" + WIRE)
    assert result.lines == ["1 done 10", "-1 expired", "2 done 20"]
    assert notes()[0] == ["open real", "strike 1", "strike 2", "safe", "close"]


def test_a_command_whose_turn_comes_late_is_not_carried_out(run, notes):
    result = run("scan: Strikes {numbers: [1, 2], timeout: 0.5, rest: 1.5}\nhammer: Hammer {takes: 2}" + WIRE)
    assert result.lines == ["1 unknown", "2 unknown"]
    assert notes()[0] == ["open real", "strike 1", "safe", "close"]


def test_simulate_points_a_device_at_its_emulator(rigflow, run, notes):
    run("scan: Strikes\nhammer: Hammer" + WIRE, "--simulate")
    assert notes()[0][0] == "open emulated"
    assert rigflow.record()["simulated"] is True


def test_simulate_refuses_a_device_with_no_emulator(run):
    assert "g.yaml:2: the device 'gauge' has no emulator" in run("gauge: Gauge", "--simulate", status=2).stderr


@pytest.mark.parametrize("victim", ["interrupt", "launcher", "keeper", "scan"])
def test_a_busy_device_goes_safe_within_a_second_even_beside_a_flood(rigflow, start, notes, victim):
    flood = "\nramp: ramp {count: -1}\nsink: discard\nramp.out -> sink.value"
    running = start("scan: Strikes\nhammer: Hammer {takes: 4}" + WIRE + flood, until="striking")
    pids = {block["block"]: block["pid"] for block in rigflow.status()["blocks"]}
    pids["keeper"] = next(one.pid for one in rigflow.processes() if one.cmdline()[-1].endswith("keeper"))
    moment = time.monotonic()
    os.kill(pids.get(victim, running.process.pid), signal.SIGINT if victim == "interrupt" else signal.SIGKILL)
    running.finish()
    rigflow.wait_for(lambda: not rigflow.leftovers())
    actions, times = notes()
    assert times["safe"] - moment < 1.0
    assert "strike 2" not in actions
    assert actions[-2:] == ["safe", "close"]


def test_a_lease_that_is_not_renewed_makes_the_device_safe(run, notes):
    result = run("scan: Strikes {numbers: [1], rest: 3600}\nhammer: Hammer {lease: 0.3}" + WIRE, status=1)
    assert "block 'hammer' failed: its lease of 0.3 s was not renewed" in result.stderr
    times = notes()[1]
    assert 0.3 <= times["safe"] - times["strike 1"] < 1.3


def test_one_error_lists_every_block_that_failed_to_start(run):
    graph = "ramp: ramp\na: SlowStart {how: raise}\nb: SlowStart {how: raise}\nshow: show"
    result = run(graph + "\nramp.out -> a.value\nramp.out -> b.value\nramp.out -> show.value", status=1)
    assert "block 'a' failed" in result.stderr
    assert "block 'b' failed" in result.stderr
    assert result.lines == []
