"""Nothing that is already in the results folder is overwritten."""

WRITE = "ramp: ramp {count: 2}\na: Writer\nb: Writer\nramp.out -> a.value\nramp.out -> b.value"


def test_an_earlier_run_is_refused_and_untouched(rigflow, run):
    run(WRITE)
    before = {path: path.read_bytes() for path in (rigflow.folder / "out").iterdir()}
    assert "out: it holds an earlier run" in run(WRITE, status=2).stderr
    assert before == {path: path.read_bytes() for path in (rigflow.folder / "out").iterdir()}


def test_results_get_numbers_where_their_name_is_taken(rigflow, run):
    mine = rigflow.write("out/values.txt", "mine")
    run(WRITE)
    assert mine.read_text() == "mine"
    assert [path.read_text() for path in mine.parent.glob("values-[23].txt")] == ["0.0\n1.0\n"] * 2


def test_two_runs_at_once_get_a_folder_each(rigflow, graph):
    path = graph("ramp: ramp {count: 5000}\ncheck: InOrder\nramp.out -> check.value")
    for running in [rigflow.start("run", path) for _ in range(2)]:
        code, output = running.finish()
        assert (code, "in order: 5000" in output) == (0, True)
    assert [rigflow.record(out)["status"] for out in (rigflow.folder / "runs").glob("g-*")] == ["done", "done"]


def test_a_file_in_the_way(rigflow, run):
    rigflow.write("out", "a file")
    assert "out: cannot write there" in run(WRITE, status=2).stderr


def test_resuming_takes_the_earlier_settings_from_any_folder(rigflow, run):
    rigflow.write("params.yaml", """a.note: {quoted: "007", plain: 7, items: ['"', null]}""")
    first = run("a: recall", "--params", "params.yaml", "--set", "a.file=here.txt").stdout
    assert first == f"{{'quoted': '007', 'plain': 7, 'items': ['\"', None]}} {rigflow.folder / 'here.txt'} None\n"
    again = rigflow("run", "../g.yaml", "--resume", ".", "--out", "../again", cwd=rigflow.folder / "out")
    assert again.stdout == first.replace("None\n", f"{rigflow.folder / 'out'}\n")
    assert rigflow("run", "g.yaml", "--resume", "again", "--set", "a.note=2").stdout.startswith("2 ")


def test_resuming_needs_a_run_of_the_same_graph(rigflow, run, graph):
    run("a: recall")
    other = rigflow("run", graph("a: recall", name="other.yaml"), "--resume", "out")
    assert (other.returncode, "that was a run of 'g', not of 'other'" in other.stderr) == (2, True)
    assert "nowhere/run.json: cannot resume: No such file" in rigflow("run", "g.yaml", "--resume", "nowhere").stderr
