"""Messages arrive whole, in order and in bounded memory."""

from pathlib import Path

import psutil
import pytest


def numbers(result):
    return [float(line) for line in result.lines]


@pytest.mark.parametrize("mode", ["processes", "in-process", "portable"])
def test_a_source_a_function_and_a_sink(rigflow, run, mode):
    if mode == "portable":
        rigflow.env["RIGFLOW_PORTABLE"] = "1"
    result = run(
        """
        ramp: ramp {count: 4}
        mix: mix {gain: 2}
        show: show
        ramp.out -> mix.a
        ramp.out -> mix.b
        mix.out -> show.value
        """,
        *["--in-process"] * (mode == "in-process"),
    )
    assert numbers(result) == [0, 4, 8, 12]
    record = rigflow.record()
    assert record["status"] == "done"
    assert record["wires"][2] == {"wire": "mix.out -> show.value", "sent": 4, "received": 4, "dropped": 0}
    assert record["graph"]["blocks"]["ramp"]["with"] == {"count": 4, "pause": 0.0}
    assert {"rigflow", "python", "pyzmq"} <= record["versions"].keys()
    if mode != "in-process":
        assert "show| 12.0" in (rigflow.folder / "out/run.log").read_text()


def test_100_000_messages_reach_a_slow_consumer_in_order_and_in_flat_memory(rigflow, start):
    running = start("""
        ramp: ramp {count: 100000}
        check: InOrder {stall_every: 100, stall: 0.002}
        ramp.out -> check.value
        """)
    blocks = [psutil.Process(block["pid"]) for block in rigflow.status()["blocks"]]
    sizes = []
    with pytest.raises(psutil.Error):  # sampled until the blocks have gone
        rigflow.wait_for(lambda: sizes.append([block.memory_info().rss for block in blocks]))
    code, output = running.finish()
    assert (code, "in order: 100000" in output) == (0, True)
    for first, *later in zip(*sizes, strict=True):
        assert max(later) - first < 3e6


def test_a_full_wire_holds_its_sender_up_and_the_status_says_so(rigflow, start):
    running = start("""
        ramp: ramp {count: -1}
        slow: discard {pause: 3600}
        ramp.out -> slow.value
        """)
    rigflow.wait_for(lambda: rigflow.status()["blocks"][0]["state"] == "held up by slow")
    assert rigflow.status()["wires"][0]["sent"] == 257
    rigflow("stop", "--abort")
    running.finish()


def test_an_unwired_output_discards(run):
    assert "done" in run("ramp: ramp {count: 10000}").stderr


def test_keep_latest_spares_the_other_branch_and_counts_its_drops(rigflow, run):
    result = run("""
        ramp: ramp {count: 5000}
        all: InOrder
        view: show {pause: 0.1}
        ramp.out -> all.value
        ramp.out -> view.value keep: latest
        """)
    result.lines.remove("in order: 5000")
    seen = numbers(result)
    assert seen == sorted(set(seen))
    assert seen[-1] == 4999
    assert len(seen) < 200
    wire = rigflow.record()["wires"][1]
    assert (wire["sent"], wire["received"], wire["dropped"]) == (5000, len(seen), 5000 - len(seen))


def test_what_a_function_cannot_pair_is_counted_and_said(rigflow, run):
    result = run("""
        long: ramp {count: 8}
        held: HoldBack
        short: ramp {count: 5}
        mix: mix
        long.out -> held.value
        held.out -> mix.a
        short.out -> mix.b
        """)
    assert "mix did not use 3 of the 8 messages on held.out -> mix.a" in result.stderr
    assert [wire["dropped"] for wire in rigflow.record()["wires"]] == [0, 3, 0]


def test_an_endless_source_ends_with_its_last_listener(run):
    result = run("""
        endless: ramp {count: -1}
        short: ramp {count: 3}
        mix: mix
        show: show
        endless.out -> mix.a
        short.out -> mix.b
        mix.out -> show.value
        """)
    assert numbers(result) == [0, 2, 4]


def test_a_value_of_the_wrong_type_names_its_wire(run):
    graph = """
        text: stamped {times: [1]}
        any: untyped
        scale: scale
        text.out -> any.value
        any.out -> scale.value
        """
    assert "on the wire any.out -> scale.value: expected float, got str '1'" in run(graph, status=1).stderr


@pytest.mark.parametrize("portable", ["0", "1"])
@pytest.mark.parametrize("lend", [False, True])
def test_large_arrays_reach_two_readers_through_shared_memory(rigflow, run, lend, portable):
    rigflow.env["RIGFLOW_PORTABLE"] = portable
    result = run(f"""
        camera: pictures {{count: 400, size: 1000000, lend: {lend}}}
        a: KeepPictures {{keep: false}}
        b: KeepPictures {{keep: false}}
        camera.out -> a.picture
        camera.out -> b.picture
        """)
    assert result.lines == ["pictures: 400, shared: 400"] * 2  # more than the memory holds, so slots were reused


def test_kept_arrays_stay_valid_and_never_stall_the_wire(run):
    result = run("""
        camera: pictures {count: 400, size: 1000000, lend: true}
        keep: KeepPictures
        camera.out -> keep.picture
        """)
    assert result.lines == ["pictures: 400, shared: 256"]


def test_dropped_arrays_give_their_memory_back(run):
    result = run("""
        camera: pictures {count: 3000, size: 1000000}
        view: KeepPictures {keep: false}
        camera.out -> view.picture keep: latest
        """)
    count, shared = (part.split()[-1] for part in result.lines[0].split(","))
    assert count == shared


def test_an_array_of_1_gb_crosses(run):
    result = run("""
        camera: pictures {count: 1, size: 1000000000}
        keep: KeepPictures {keep: false}
        camera.out -> keep.picture
        """)
    assert result.lines == ["pictures: 1, shared: 0"]


def test_a_message_past_the_limit_is_refused(run):
    result = run("big: too_large\nsink: discard\nbig.out -> sink.value", status=1)
    assert "block 'big' failed: a message of 2.00 GiB is past the limit of 2 GiB" in result.stderr


def test_a_chain_of_100_blocks(run):
    names = [f"b{number}" for number in range(98)]
    outputs, inputs = ["ramp", *names], [*names, "check"]
    lines = ["ramp: ramp {count: 300}", "check: InOrder", *(f"{name}: scale" for name in names)]
    lines += [f"{source}.out -> {target}.value" for source, target in zip(outputs, inputs, strict=True)]
    assert run("\n".join(lines)).lines == ["in order: 300"]


@pytest.mark.parametrize(("keys", "threads"), [("", 1), ("{} threads: 2", min(2, psutil.cpu_count()))])
def test_blocks_share_the_cores(rigflow, run, keys, threads):
    rigflow.env = {name: value for name, value in rigflow.env.items() if not name.endswith("_NUM_THREADS")}
    others = "".join(f"idle{number}: ramp\n" for number in range(psutil.cpu_count() // 2))
    assert run(f"{others}blas: thread_counts {keys}\nshow: show\nblas.out -> show.value").lines == [f"{{{threads}}}"]


def test_sources_wait_for_every_block_and_run_in_fresh_interpreters(run):
    result = run("look: surroundings\nramp: ramp {count: 1000}\nlate: LateStarter\nramp.out -> late.value")
    assert sorted(result.lines) == ["True False", "in order: 1000"]


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="needs /dev/shm")
def test_shared_memory_has_no_name_that_could_outlive_a_run(rigflow, start):
    running = start("camera: pictures {count: 1000000000, size: 100000}\nsink: discard\ncamera.out -> sink.value")
    shared = {area.path for process in rigflow.processes() for area in process.memory_maps() if "rigflow" in area.path}
    assert {path for path in shared if path.startswith(("/memfd:", "/dev/shm"))} == {"/memfd:rigflow"}
    rigflow("stop")
    running.finish()
