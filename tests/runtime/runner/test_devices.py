"""Commands are never late and never twice, and devices go safe first."""

import itertools
import os
import signal
import subprocess
import time

import psutil
import pytest

WIRE = "\nscan.strike -> hammer.strike"


@pytest.fixture
def notes(rigflow):
    """What the hammer did, and when."""

    def read():
        lines = [line.split(maxsplit=1) for line in (rigflow.folder / "hammer.txt").read_text().splitlines()]
        actions = [what for what, _ in itertools.groupby(what for _, what in lines)]  # safe() may be repeated
        return actions, {what: float(when) for when, what in reversed(lines)}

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


def heater(where, broken=False):
    return f"ramp: once_then_quiet\nheater: Heater {{where: {where}, broken: {broken}}}\nramp.out -> heater.value"


@pytest.mark.parametrize("where", ["lease", "aborted handler", "finish"])
def test_whatever_switches_on_after_stop_safe_has_the_last_word(rigflow, start, where):
    running = start(heater(where), until="heating")
    running.process.send_signal(signal.SIGINT)
    if where == "aborted handler":
        running.expect("on again")
        running.process.send_signal(signal.SIGINT)
    assert running.finish()[0] == 130
    states = (rigflow.folder / "heater.txt").read_text().split()
    assert "on" in states
    assert states[-1] == "off"


def test_a_shutdown_that_signals_every_process_is_a_clean_stop(rigflow, start):
    running = start(heater("nowhere"), until="heating")
    for process in sorted(rigflow.processes(), key=lambda process: process.pid == running.process.pid):
        process.terminate()
    assert running.finish()[0] == 130
    assert (rigflow.folder / "heater.txt").read_text().endswith("off\n")


def test_sigterm_to_one_block_fails_the_run(rigflow, start):
    running = start(heater("nowhere"), until="heating")
    os.kill(rigflow.status()["blocks"][1]["pid"], signal.SIGTERM)
    assert "block 'heater' failed: it was sent SIGTERM" in running.finish()[1]


def test_a_safe_that_fails_is_reported_even_in_an_abort(rigflow, start):
    running = start(heater("nowhere", broken=True), until="heating")
    rigflow("stop", "--abort")
    code, output = running.finish()
    assert (code, "the device 'heater' may not be safe" in output) == (1, True)
    assert "the relay did not answer" in rigflow.record()["errors"][0]


def test_a_crash_is_seen_while_nobody_reads_the_output(rigflow, graph, notes):
    blocks = "ramp: ramp\nnoisy: fragile {how: print}\nscan: Strikes {rest: 3600}\nhammer: Hammer"
    path = graph(f"{blocks}\nramp.out -> noisy.value{WIRE}")
    with subprocess.Popen(**rigflow.options("run", path), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        os.kill(rigflow.status()["blocks"][0]["pid"], signal.SIGKILL)
        rigflow.wait_for(lambda: "close" in notes()[0])
        process.terminate()
        assert process.wait(20) == 1


def test_a_device_that_resumes_after_a_pause_carries_out_no_stale_command(rigflow, start, notes):
    running = start(
        "scan: Strikes {numbers: [1, 2, 3], timeout: 1, rest: 1}\nhammer: Hammer {takes: 0.5}" + WIRE, until="striking"
    )
    hammer = psutil.Process(int((rigflow.folder / "hammer.pid").read_text()))
    hammer.suspend()
    running.expect("3 unknown")
    hammer.resume()
    assert running.finish()[0] == 0
    assert "strike 3" not in notes()[0]
