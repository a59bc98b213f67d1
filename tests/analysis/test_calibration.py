"""A quick, seeded part of benchmarks/calibration.py."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from protocol.core._metrics import METRICS


@pytest.fixture
def calibration(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("calibration")


@pytest.mark.parametrize("design", ["10 seeds against one fit, few errors", "20 groups, 10 seeds"])
def test_error_rates_hold(calibration, design):
    world = calibration.direct.DESIGNS[design]
    lines = calibration.direct.pair_cell(design, world, ["accuracy"], 150, np.random.default_rng(0))
    assert [line.holds for line in lines] == [True] * 3


def test_the_textbook_fails_where_we_hold(calibration):
    world = calibration.direct.World(groups=10, group_labels=True, in_group=0.6)
    lines = calibration.direct.pair_cell("", world, ["accuracy"], 100, np.random.default_rng(0))
    coverage, false_verdicts, _ = lines
    assert coverage.holds
    assert false_verdicts.holds
    assert np.nanmean(coverage.textbook) < 0.8
    assert np.nanmean(false_verdicts.textbook) > 0.1


@pytest.mark.parametrize(("section", "scale"), [("equivalence", 0.03), ("power", 0.02)])
def test_a_section_meets_its_targets(calibration, section, scale):
    assert {line.holds for line in calibration.run_section(section, scale)} == {True}


def test_a_miss_is_reported(calibration):
    line = calibration.Line("Table", "case", np.ones(20), most=0.05)
    assert "MISSED" in calibration.markdown([line])


@pytest.mark.parametrize("design", ["progressive", "repeated-cv"])
def test_the_designs_with_several_fits_hold_their_rates(calibration, design):
    world, rng = calibration.designs.WORLDS["3 seeds"], np.random.default_rng(0)
    lines = calibration.designs.design_cell(design, "", world, ("accuracy",), 100, rng)
    assert [line.holds for line in lines] == [True] * 3


# The benchmark of designs does not simulate these.
NOT_SIMULATED = ("f1", "recall", "f1_weighted", "kappa", "error_rate")


@pytest.mark.parametrize("metric", [name for name in METRICS if name not in NOT_SIMULATED])
def test_the_true_scores_of_the_simulated_fits_are_scikit_learns(calibration, metric):
    world, rng = calibration.designs.Population(20_000), np.random.default_rng(0)
    y, (cells, _), _ = world.draw(rng)
    fits = world.fit(calibration.designs.unstable, cells[:200], y[:200], rng)
    measured = calibration.direct.SCORERS[metric](y, fits[0, cells])
    assert world.truth(metric, fits[np.newaxis], [1]) == pytest.approx(measured, abs=0.015)
