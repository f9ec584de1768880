"""`rigflow status`, `probe`, `set` and `stop`, and who else can reach a run."""

import socket
import stat

import psutil
import pytest
import zmq

from rigflow.runtime.wire.calls import call

GRAPH = """
    ramp: ramp {count: -1, pause: 0.01}
    scale: scale {gain: '${gain}'} replicas: 2
    total: Total
    ramp.out -> scale.value
    scale.out -> total.value
    """
HEAD = "params: {gain: 0}"


@pytest.mark.parametrize("portable", ["0", "1"])
def test_watch_change_and_stop_a_run(rigflow, start, portable):
    rigflow.env["RIGFLOW_PORTABLE"] = portable
    running = start(GRAPH, head=HEAD)
    table = rigflow("status").stdout
    assert "g: running" in table
    assert "scale.out -> total.value" in table
    assert [line.split()[-1] for line in rigflow("probe", "scale.out", "--count", 3).stdout.splitlines()] == ["0.0"] * 3
    assert rigflow("set", "gain=2").stdout == "scale.gain = 2.0\n"
    assert all(float(line.split()[-1]) > 0 for line in rigflow("probe", "scale.out", "--count", 3).stdout.splitlines())
    assert rigflow("stop").returncode == 0
    record = rigflow.record()
    assert (record["status"], record["changes"][0]["set"]) == ("stopped", {"scale.gain": 2.0})
    assert running.finish()[0] == 0


def test_wrong_requests_are_refused_and_change_nothing(rigflow, start):
    running = start(GRAPH, head=HEAD)
    for arguments, cause in [
        (("set", "gain=-1"), "scale.gain: must be at least 0"),
        (("set", "scale.gain=loud"), "expected a number, got 'loud'"),
        (("set", "gian=1"), "did you mean 'gain'?"),
        (("set", "gain=1", "total.fixed=1"), "total.fixed is not live"),
        (("set", "ramp.count=1"), "ramp.count is not live"),
        (("probe", "scale.uot"), "did you mean 'scale.out'?"),
    ]:
        result = rigflow(*arguments)
        assert (result.returncode, cause in result.stderr) == (2, True), result.stderr
    rigflow("stop")
    running.finish()
    assert rigflow.record()["changes"] == []


def test_a_change_that_one_block_refuses_is_undone_in_all(rigflow, start):
    running = start(GRAPH, head=HEAD)
    result = rigflow("set", "gain=5", "total.ceiling=101")
    assert (result.returncode, result.stderr) == (2, "total refused the change: that is too high\n")
    assert rigflow("probe", "scale.out", "--count", 1).stdout.split()[-1] == "0.0"
    assert rigflow("set", "total.ceiling=99").stdout == "total.ceiling = 99.0\n"
    rigflow("stop")
    assert running.finish()[0] == 0


def test_one_of_several_runs_must_be_chosen(rigflow, start):
    assert rigflow("status").stderr == "no graph is running\n"
    runs = [start(GRAPH, head=HEAD, out=out) for out in ("one", "two")]
    assert f"--run {rigflow.folder / 'two'}" in rigflow("stop").stderr
    rigflow("stop", "--run", "two")
    assert runs[1].finish()[0] == 0
    assert rigflow.status()["out"].endswith("one")
    rigflow("stop")
    runs[0].finish()


def listening(rigflow):
    ends = [end for process in rigflow.processes() for end in process.net_connections("inet")]
    return {end.laddr for end in ends if end.status == psutil.CONN_LISTEN}


def test_sockets_are_files_in_a_private_folder(rigflow, start):
    running = start(GRAPH, head=HEAD)
    (folder,) = rigflow.private.glob("rigflow-*")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert any(path.is_socket() for path in folder.iterdir())
    assert not listening(rigflow)
    rigflow("stop")
    running.finish()


def test_without_socket_files_a_client_with_no_key_is_not_heard(rigflow, start):
    rigflow.env["RIGFLOW_PORTABLE"] = "1"
    running = start(GRAPH, head=HEAD)
    addresses = listening(rigflow)
    assert {address.ip for address in addresses} == {"127.0.0.1"}
    with zmq.Context() as context:
        for address in addresses:
            with context.socket(zmq.PUSH) as client:
                client.linger = 50
                client.connect(f"tcp://127.0.0.1:{address.port}")
                client.send(call("end_run", name="stranger"))
            with socket.create_connection(address) as raw:
                raw.sendall(b"GET / HTTP/1.0\r\n\r\n")
    assert rigflow.status()["phase"] == "running"
    rigflow("stop")
    assert running.finish()[0] == 0


def test_what_a_wholly_killed_run_left_is_cleared_away(rigflow, start):
    dead = start(GRAPH, head=HEAD, out="dead")
    processes = rigflow.processes()
    for action in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            action(process)
    dead.finish()
    running = start(GRAPH, head=HEAD)
    assert rigflow("stop").returncode == 0
    assert running.finish()[0] == 0
