def test_results_keep_their_order_however_many_each_message_gives(rigflow, run):
    result = run("""
        ramp: ramp {count: 300}
        repeat: repeat {} replicas: 3
        show: show
        ramp.out -> repeat.value
        repeat.out -> show.value
        """)
    assert result.lines == [str(float(value)) for value in range(300) for _ in range(value % 3)]
    assert [(wire["sent"], wire["received"]) for wire in rigflow.record()["wires"]] == [(300, 300)] * 2


def test_replicas_feed_replicas_with_paired_and_held_inputs(rigflow, run):
    result = run("""
        ramp: ramp {count: 600}
        zero: ramp {count: 1}
        add: add_held {} replicas: 3
        mix: mix {gain: 0.5} replicas: 2
        check: InOrder
        ramp.out -> add.value
        zero.out -> add.offset
        add.out -> mix.a
        ramp.out -> mix.b
        mix.out -> check.value
        """)
    assert result.lines == ["in order: 600"]
    assert [wire["received"] for wire in rigflow.record()["wires"]] == [600, 1, 600, 600, 600]


def test_fan_in_to_replicas_merges_first(run):
    result = run("""
        a: stamped {times: [1, 3, 5]}
        b: stamped {times: [2, 4], pause: 0.05}
        pass: untyped {} replicas: 2
        show: show
        a.out -> pass.value
        b.out -> pass.value
        pass.out -> show.value
        """)
    assert result.lines == list("12345")


def test_keep_latest_on_both_sides_of_replicas(run):
    result = run("""
        ramp: ramp {count: 300, pause: 0.001}
        work: scale {jitter: 0.04} replicas: 2
        show: show {pause: 0.05}
        ramp.out -> work.value keep: latest
        work.out -> show.value keep: latest
        """)
    seen = list(map(float, result.lines))
    assert seen == sorted(set(seen))
    assert seen[-1] == 299
    assert len(seen) < 150
