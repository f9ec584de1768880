"""However a run ends, it says why and keeps what was written. The `rigflow` fixture checks that nothing is left."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

CHAIN = """
    ramp: ramp {{count: -1}}
    middle: {middle}
    write: Writer
    ramp.out -> middle.value
    middle.out -> write.value
    """


def written(rigflow):
    return [float(line) for line in (rigflow.folder / "out/values.txt").read_text().splitlines()]


def test_a_block_that_raises_gives_its_name_and_its_own_traceback(rigflow, run):
    errors = run(CHAIN.format(middle="fragile {how: raise}"), status=1).stderr
    assert "block 'middle' failed: ValueError: bad luck" in errors
    assert errors.split("Traceback (most recent call last):\n")[1].splitlines()[0].endswith("in fragile")
    assert written(rigflow) == [0, 1, 2]
    assert rigflow.record()["status"] == "failed"
    assert "bad luck" in rigflow.record()["errors"][0]
    assert not rigflow.leftovers()


@pytest.mark.parametrize(
    ("how", "cause"),
    [("segfault", "was killed by SIGSEGV"), ("kill", "was killed by SIGKILL"), ("exit", "failed: SystemExit")],
)
def test_a_block_that_dies_is_named(run, how, cause):
    assert f"block 'middle' {cause}" in run(CHAIN.format(middle=f"fragile {{how: {how}}}"), status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_drains(rigflow, start, number):
    running = start(CHAIN.format(middle="scale {jitter: 0.002}"))
    rigflow.wait_for(lambda: rigflow.status()["wires"][1]["received"])
    running.process.send_signal(number)
    assert running.finish()[0] == 130
    record = rigflow.record()
    assert record["status"] == "stopped"
    assert written(rigflow) == list(range(record["wires"][0]["sent"]))


@pytest.mark.parametrize("how", ["sleep", "ignore", "hold the GIL"])
def test_a_second_interrupt_aborts_and_still_closes_the_other_blocks(rigflow, start, how):
    running = start(CHAIN.format(middle=f"fragile {{how: {how}}}"), until="misbehaving")
    running.process.send_signal(signal.SIGINT)
    running.expect("Ctrl-C again aborts")
    running.process.send_signal(signal.SIGINT)
    assert running.finish(timeout=7)[0] == 130
    assert written(rigflow) == [0, 1, 2]


def test_an_interrupt_while_starting(rigflow, start):
    running = start("ramp: ramp\nslow: SlowStart\nramp.out -> slow.value", until="misbehaving")
    running.process.send_signal(signal.SIGINT)
    assert running.finish(timeout=7)[0] == 130
    assert rigflow.record()["status"] == "stopped"


def test_a_block_that_ignores_stop_is_named(rigflow, run):
    result = run(CHAIN.format(middle="fragile {how: ignore}"), "--duration", "0.3", status=1)
    assert "block 'middle' did not stop within 8 s" in result.stderr
    assert written(rigflow) == [0, 1, 2]


def test_a_block_that_holds_the_gil_misses_its_timeout(run):
    result = run(CHAIN.format(middle="fragile {how: hold the GIL} timeout: 0.5"), status=1)
    assert "block 'middle' made no progress within its timeout of 0.5 s" in result.stderr


def test_a_silent_source_misses_its_timeout(run):
    assert "'quiet' made no progress" in run("quiet: blocked_source {} timeout: 0.5", status=1).stderr


def test_a_source_blocked_in_a_read_does_not_keep_the_run_from_stopping(run):
    result = run("quiet: blocked_source\nshow: show\nquiet.out -> show.value", "--duration", "0.2")
    assert result.lines == ["0.0"]
    assert "quiet: was still reading" in result.stderr


def test_a_block_that_prints_without_end_fills_neither_the_log_nor_memory(rigflow, graph):
    path = graph(CHAIN.format(middle="fragile {how: print}"))
    running = rigflow.start("run", path, "--out", "out", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    log = rigflow.folder / "out/run.log"
    rigflow.wait_for(lambda: log.exists() and log.read_bytes().endswith(b"is not logged)\n"))
    assert all(process.memory_info().rss < 100e6 for process in rigflow.processes())
    assert rigflow("stop", "--abort", timeout=10).returncode == 0
    running.process.wait(10)
    assert log.stat().st_size < 12e6


def test_a_closed_pipe_stops_the_run(rigflow, graph):
    path = graph("ramp: ramp {count: -1}\nshow: show\nramp.out -> show.value")
    with subprocess.Popen(**rigflow.options("run", path), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == "0.0\n"
        process.stdout.close()
        assert "nothing reads the output" in process.stderr.read()


def test_processes_that_a_block_started_end_with_it(rigflow, run):
    run("ramp: ramp\nparent: fragile {how: child}\nramp.out -> parent.value")
    assert not rigflow.leftovers()


@pytest.mark.parametrize("victim", ["source", "sink", "launcher", "keeper", "launcher and keeper"])
@pytest.mark.parametrize("moment", ["starting", "running", "draining"])
def test_kill_9(rigflow, start, victim, moment):
    sink = "SlowStart" if moment == "starting" else "discard {pause: 0.1}"
    graph = f"source: ramp {{count: -1}}\nsink: {sink}\nsource.out -> sink.value"
    running = start(graph, until="misbehaving" if moment == "starting" else "running")
    if moment == "draining":
        rigflow.wait_for(lambda: rigflow.status()["wires"][0]["sent"] > 200)
        running.process.send_signal(signal.SIGINT)
        running.expect("stopping")
    pids = {block["block"]: block["pid"] for block in rigflow.status()["blocks"]}
    pids |= {"launcher": running.process.pid, "keeper": psutil.Process(pids["sink"]).ppid()}
    for name in victim.split(" and "):
        os.kill(pids[name], signal.SIGKILL)
    code, output = running.finish(timeout=10)
    rigflow.wait_for(lambda: not rigflow.leftovers(), timeout=10)
    assert rigflow.record()["status"] == "failed"
    if "launcher" not in victim:
        assert code == 1
        assert ("the keeper process" if victim == "keeper" else f"block '{victim}' was killed by SIGKILL") in output


def test_kill_9_of_the_launcher_ends_a_block_that_holds_the_gil(rigflow, start):
    running = start(CHAIN.format(middle="fragile {how: hold the GIL}"), until="misbehaving")
    running.process.kill()
    running.finish()
    rigflow.wait_for(lambda: not rigflow.leftovers(), timeout=10)
    assert written(rigflow) == [0, 1, 2]


def test_kill_9_of_an_in_process_run(rigflow, start):
    running = start(CHAIN.format(middle="scale"), "--in-process")
    running.process.kill()
    running.finish()
    rigflow.wait_for(lambda: not rigflow.leftovers(), timeout=10)
    assert rigflow.record()["status"] == "failed"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_write_to_a_full_disk_is_named(run):
    graph = "ramp: ramp {count: -1}\nwrite: Writer {path: /dev/full}\nramp.out -> write.value"
    assert "block 'write' failed: the disk is full" in run(graph, status=1).stderr


def on_a_small_disk(rigflow, folder, size, *arguments):
    """Runs with a file system of its own on `folder`, and shows the run's record before that goes."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    script = f'mount -t tmpfs -o size={size} tmpfs "$0" && "$@"; status=$?; cat out/run.json; exit $status'
    rigflow.command = (*unshare, "sh", "-c", script, str(folder), *rigflow.command)
    return rigflow(*arguments)


def test_a_results_folder_that_fills_up(rigflow, graph):
    (rigflow.folder / "out").mkdir()
    result = on_a_small_disk(rigflow, "out", "200k", "run", graph(CHAIN.format(middle="scale")), "--out", "out")
    assert result.returncode == 1
    assert "block 'write' failed: the disk is full" in result.stderr
    assert '"status": "failed"' in result.stdout


PICTURES = "camera: pictures {count: 50, size: 1000000}\nkeep: KeepPictures\ncamera.out -> keep.picture"


def test_shared_memory_that_runs_out(rigflow, graph):
    rigflow.env["RIGFLOW_PORTABLE"] = "1"  # which keeps it in a file, in the temporary folder
    result = on_a_small_disk(rigflow, rigflow.private, "4m", "run", graph(PICTURES), "--out", "out")
    assert result.returncode == 0, result.stderr
    assert "pictures: 50, shared: 3" in result.stdout


def test_no_shared_memory_at_all(rigflow, graph):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    result = rigflow("run", graph(PICTURES), preexec_fn=limit_file_size)
    assert result.stdout == "pictures: 50, shared: 0\n"
    assert "no shared memory is to be had" in result.stderr
