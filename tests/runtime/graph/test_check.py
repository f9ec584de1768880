"""Every mistake comes with its file, its line and its cause."""

import textwrap
from pathlib import Path

import pytest

from rigflow.runtime.graph.loader import Loader
from rigflow.runtime.graph.problems import GraphError

GOOD = """\
params:
  gain: {default: 2.0, help: Scale}
blocks:
  ramp: {use: "bench.py:ramp", with: {count: 3}}
  mix: {use: "bench.py:mix", with: {gain: "${gain}"}}
  show: {use: "bench.py:show"}
wires:
  - ramp.out -> mix.a
  - ramp.out -> mix.b
  - mix.out -> show.value
"""


@pytest.fixture
def plan(rigflow, graph, monkeypatch):
    monkeypatch.chdir(rigflow.folder)

    def load(text, settings=None):
        Path("g.yaml").write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return Loader.open("g.yaml").plan(settings)

    return load


@pytest.fixture
def mistakes(plan):
    def find(*arguments):
        with pytest.raises(GraphError) as caught:
            plan(*arguments)
        return str(caught.value).splitlines()

    return find


COMMON = [
    ("bench.py:mix", "bench.py:mixx", "g.yaml:5: bench.py has no block 'mixx'; did you mean 'mix'?"),
    ("bench.py:show", "flow.shwo", "g.yaml:6: there is no block 'flow.shwo'; did you mean 'flow.show'?"),
    ("show.value", "show.valeu", "g.yaml:10: block 'show' has no input 'valeu'; did you mean 'value'?"),
    ("count", "cuont", "g.yaml:4: block 'ramp' has no parameter 'cuont'; did you mean 'count'?"),
    ("bench.py:show", "bench.py:tag", "g.yaml:10: type mismatch: mix.out sends float, but show.value takes str"),
    ("  - ramp.out -> mix.b\n", "", "g.yaml:5: the input mix.b (float) is not wired"),
    ("{count: 3}", "{count: 3, count: 4}", "g.yaml:4: duplicate key 'count', first at g.yaml:4"),
    ("{count: 3}}", "{count: 3}", "g.yaml:5: broken YAML: expected ',' or '}'"),
]


@pytest.mark.parametrize(("old", "new", "message"), COMMON)
def test_run_reports_a_mistake_and_starts_nothing(rigflow, graph, old, new, message):
    rigflow.write("g.yaml", GOOD.replace(old, new))
    result = rigflow("run", "g.yaml")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith(message)
    assert result.stderr.count("\n") == 1
    assert not (rigflow.folder / "runs").exists()


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("-> mix.b", "-> mxi.b", 9, "there is no block 'mxi'; did you mean 'mix'?"),
        ("ramp.out -> mix.b", "ramp.out => mix.b", 9, "write a wire as `block.output -> block.input`"),
        ("ramp.out -> mix.b", "show.value -> mix.b", 9, "show.value is an input"),
        ("ramp.out -> mix.b", "mix.out -> mix.b", 9, "{wire: mix.out -> mix.b, feedback: true}"),
        ("show.value\n", "show.value\n  - mix.out->show.value\n", 11, "is there twice, first at g.yaml:10"),
        ("mix.out -> show.value", "{wire: mix.out -> show.value, keep: last}", 10, "did you mean 'latest'?"),
        ("count: 3", "count: 3.5", 4, "ramp.count: expected a whole number, got '3.5'"),
        ("count: 3", "count: [3]", 4, "expected a whole number, got a list"),
        ("default: 2.0", "default: '2,5'", 2, "write decimals with a point"),
        ('"${gain}"', '"${gian}"', 5, "did you mean 'gain'?"),
        ('"${gain}"', "${gain}", 5, 'write "${name}" with its quotes'),
        ("  show:", "\tshow:", 6, "use spaces, not tabs"),
        ("with: {count", "wiht: {count", 4, "did you mean 'with'?"),
        ('{use: "bench.py:show"}', "{}", 6, "block 'show' needs `use`"),
        ("bench.py:show", "bench.py", 6, "name the block too"),
        ("bench.py:show", "nothing.py:show", 6, "there is no file"),
        ("bench.py:show", "bench.py:Picture", 6, "it is not a block"),
        ('show"}', 'show", host: robot}', 6, "there is no host 'robot'"),
        ("with: {count: 3}", "replicas: 2", 4, "cannot have replicas"),
        ("with: {count: 3}", "when: 1 +", 4, "`when` takes parameters"),
        ("{count: 3}", "!!python/object/apply:os.getpid []", 4, "has no meaning in a graph"),
    ],
)
def test_one_mistake_gives_one_message(mistakes, old, new, line, cause):
    (message,) = mistakes(GOOD.replace(old, new))
    assert message.startswith(f"g.yaml:{line}: ")
    assert cause in message


def test_all_mistakes_are_reported_at_once(mistakes):
    text = GOOD.replace("count", "cuont").replace("show.value", "show.x").replace("2.0", "loud")
    assert [message.split(":")[1] for message in mistakes(text)] == ["2", "4", "10"]


def test_a_wrong_setting_is_blamed_on_the_option(rigflow, graph):
    rigflow.write("g.yaml", GOOD)
    result = rigflow("check", "g.yaml", "--set", "gain=loud", "--set", "ramp.cuont=1", "--set", "gian=1")
    assert result.returncode == 2
    assert [line.split(":")[0] for line in result.stderr.splitlines()] == [
        "--set gain",
        "--set gian",
        "--set ramp.cuont",
    ]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def f(:", "SyntaxError"),
        ("import not_installed", "No module named 'not_installed'"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import ctypes; ctypes.string_at(0)", "Python was killed by SIGSEGV"),
        ("@block\ndef f(x: open): ...", "the type of 'x': open cannot be sent"),
        ("@block\ndef f(*values): ...", "needs a name of its own"),
        ("@block\nasync def f(): ...", "remove `async`"),
        ("class f(Block):\n x: Input[int]", "needs a method on_x"),
        ("class f(Block):\n def read(self): yield", "`read` would never run"),
        ("import dataclasses\n@dataclasses.dataclass\nclass f(Block):\n x: Output[int]", "remove @dataclass"),
        ("class f(Block):\n start: float = 0", "'start' is the name of a hook"),
    ],
)
def test_a_broken_block_file_is_explained_and_spoils_no_other(rigflow, mistakes, code, cause):
    rigflow.write("mine.py", f"from rigflow.runtime import *\nprint('noise')\n{code}")
    report = "\n".join(mistakes("blocks:\n  a: mine.py:f\n  b: bench.py:ramp"))
    assert report.startswith("g.yaml:2: ")
    assert cause in report
    assert "g.yaml:3" not in report


def test_what_must_never_act_twice_cannot_restart(mistakes):
    found = mistakes("""\
        blocks:
          scan: {use: "bench.py:Strikes", restart: on-failure}
          hammer: {use: "bench.py:Hammer"}
          count: {use: "bench.py:count_up", restart: on-failure}
        wires:
          - scan.strike -> hammer.strike
          - {wire: count.out -> count.previous, feedback: true}
        """)
    assert "'scan' cannot restart" in found[0]
    assert "every block of this loop restarts" in found[1]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    "text", [BOMB, "a: &a [*a]", "[" * 100_000, "#" * 600_000], ids=["aliases", "cycle", "nesting", "size"]
)
def test_input_past_a_limit_is_refused(mistakes, text):
    assert "past the limit" in mistakes(text)[0]


@pytest.mark.parametrize(
    "saved",
    [b"\xef\xbb\xbf" + GOOD.encode(), GOOD.replace("\n", "\r\n").encode(), GOOD.encode("utf-16"), f"---\n{GOOD}\n\n"],
    ids=["bom", "crlf", "utf-16", "marker"],
)
def test_a_file_as_editors_save_it(plan, saved):
    assert plan(saved).resolved() == plan(GOOD).resolved()


def test_text_stays_as_written_and_numbers_are_read_as_typed(plan):
    checked = plan("""
        params: {serial: 007, rate: 1e3}
        blocks:
          a: {use: "bench.py:stamped", with: {label: "${serial}", times: [1.10, "${rate}", .inf]}}
          b: {use: "bench.py:stamped", with: {label: "no-${serial}-$${rate}", times: 5}}
          c: {use: "bench.py:pictures", with: {count: "${rate}", size: 1_000, lend: yes}}
        """)
    assert [block.params for block in checked.blocks.values()] == [
        {"label": "007", "times": [1.1, 1000.0, float("inf")]},
        {"label": "no-007-${rate}", "times": [5.0]},
        {"count": 1000, "size": 1000, "lend": True},
    ]


@pytest.mark.parametrize(("settings", "kept"), [({}, "b"), ({"file": "x"}, "a"), ({"mode": "both"}, "ab")])
def test_when_leaves_blocks_and_their_wires_out(plan, settings, kept):
    text = """
        params: {file: null, mode: one}
        blocks:
          a: {use: "bench.py:ramp", when: file or mode == "both"}
          b: {use: "bench.py:ramp", when: not file}
          show: bench.py:show
        wires: [a.out -> show.value, b.out -> show.value]
        """
    assert "".join(wire.source.block for wire in plan(text, settings).graph.wires) == kept
