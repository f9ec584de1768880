import pytest


@pytest.fixture(autouse=True)
def parts(rigflow):
    rigflow.write(
        "parts/double.yaml",
        """
        params: {gain: {help: Required}}
        inputs: {value: [mix.a, mix.b]}
        outputs: {out: mix.out}
        blocks:
          mix: {use: "../bench.py:mix", with: {gain: "${gain}"}}
        """,
    )
    rigflow.write(
        "parts/twice.yaml",
        """
        params: {gain: 1}
        inputs: {value: first.value}
        outputs: {out: second.out}
        blocks:
          first: {use: double.yaml, with: {gain: "${gain}"}}
          second: {use: double.yaml, with: {gain: 1}}
        wires: [first.out -> second.value]
        """,
    )


GRAPH = """
    ramp: ramp {count: 3}
    part: parts/twice.yaml {gain: 10}
    show: show
    ramp.out -> part.value
    part.out -> show.value
    """


def test_nested_subgraphs_with_ports_and_parameters(rigflow, run):
    assert run(GRAPH).lines == ["0.0", "40.0", "80.0"]
    assert "part.first.mix.out -> part.second.mix.b" in [wire["wire"] for wire in rigflow.record()["wires"]]


def test_settings_reach_inside(run):
    assert run(GRAPH, "--set", "part.gain=1", "--set", "part.second.mix.gain=3").lines == ["0.0", "12.0", "24.0"]


def test_mistakes_name_the_file_that_they_are_in(rigflow, run):
    inner = rigflow.folder / "parts/double.yaml"
    inner.write_text(inner.read_text().replace("mix.out", "mix.uot"))
    errors = run(GRAPH.replace("part.value", "part.valeu").replace("gain", "gian"), status=2).stderr
    assert "g.yaml:3: subgraph 'part' has no parameter 'gian'; did you mean 'gain'?" in errors
    assert "g.yaml:6: subgraph 'part' has no input 'valeu'; did you mean 'value'?" in errors
    assert "parts/double.yaml:3: block 'part.first.mix' has no output 'uot'" in errors


def test_a_subgraph_that_contains_itself(run):
    assert "the subgraph g.yaml contains itself" in run("again: g.yaml", status=2).stderr


def test_paths_start_from_where_they_were_written(rigflow, run):
    rigflow.write(
        "parts/r.yaml", "params: {file: here}\nblocks:\n  a: {use: '../bench.py:recall', with: {file: '${file}'}}"
    )
    rigflow.write("settings/p.yaml", "b: {file: 'sub\\there'}")
    graph = "a: parts/r.yaml\nb: parts/r.yaml\nc: parts/r.yaml"
    lines = run(graph, "--params", "settings/p.yaml", "--set", "c.file=typed").lines
    expected = {str(rigflow.folder / path) for path in ("parts/here", "settings/sub/there", "typed")}
    assert {line.split()[1] for line in lines} == expected


def test_block_files_in_two_folders_keep_their_own_neighbours(rigflow, run):
    for name in "ab":
        rigflow.write(f"{name}/config.py", f"{name} = '{name}'")
        code = f"from config import {name}\nfrom rigflow.runtime import block\n@block\ndef f() -> None: print({name})"
        rigflow.write(f"{name}/my-blocks.py", code)
    graph = "a: a/my-blocks.py:f\nb: b/my-blocks.py:f"
    assert sorted(run(graph).lines) == ["a", "b"]
    assert "one process cannot import both" in rigflow("run", "g.yaml", "--in-process").stderr
