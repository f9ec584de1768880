from xml.etree import ElementTree

import numpy as np
import pytest

from rigflow.tools.benchmarks.hammering import choosing
from rigflow.tools.benchmarks.hammering.__main__ import main
from rigflow.tools.benchmarks.hammering.accuracy import thinned
from rigflow.tools.benchmarks.hammering.scoring import Case, calibration_error
from rigflow.tools.benchmarks.hammering.speed import save_tunnel, tunnel


def test_a_family_has_no_say_in_the_prior_that_it_is_scored_with(monkeypatch):
    first, second, *_ = choosing.PRIORS
    favourites = {"bridge-1": first, "bridge-2": first, "pillars": second}

    def errors(case, prior, seeds):
        return np.full(2, 0.1 if prior == choosing.PRIORS[favourites[case.name]] else 0.3)

    monkeypatch.setattr(choosing, "errors", errors)
    lines = list(choosing.choose([Case(name, [], {}) for name in favourites], seeds=1))
    assert f"| bridges | {second} | 30.0 | 30.0 |" in lines
    assert f"| pillars | {first} | 30.0 | 30.0 |" in lines


def test_the_calibration_error_weighs_each_span_by_its_hits():
    stated, truth = np.array([0.25] * 4 + [0.9, np.nan, 0.5]), np.array([1, 0, 0, 0, 0, 1, np.nan])
    assert calibration_error(stated, truth) == pytest.approx(0.9 / 5)


def test_thinning_leaves_two_percent_defective():
    assert thinned(tunnel(2000)[0], seed=0).known.mean() == pytest.approx(0.02, abs=0.001)


def test_the_commands_print_their_figures(tmp_path, capsys):
    (tmp_path / "lining").mkdir()
    save_tunnel(tmp_path / "lining", 1000)
    main(["accuracy", str(tmp_path), "--seeds=1"])
    assert "| lining | 0.0 ± 0.0 |" in capsys.readouterr().out
    main(["plot", str(tmp_path), "--seeds=1"])
    assert len(ElementTree.fromstring(capsys.readouterr().out).findall("{*}polyline")) == 4
