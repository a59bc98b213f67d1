"""The forecast of power before opening."""

import numpy as np
import pytest
from scipy import stats as scipy

from protocol.analysis import Cell, Pair, forecast
from protocol.core._options import Options
from tests.analysis.cells import cell, compared, counted, noisy


def foreseen(pair, n, family_size=1, groups=None, **options):
    chosen = Options(**options)
    rows = forecast([Pair(*pair, chosen)], chosen, {"d": n}, family_size, groups and {"d": groups})
    return rows.iloc[0]


def test_exact_mcnemar_finds_the_forecast_difference_four_times_in_five():
    row = foreseen(counted(40, 40, 400), 300, family_size=10)
    shares = [(0.2 + row.detectable) / 2, (0.2 - row.detectable) / 2, 0.8]
    wins, losses, _ = np.random.default_rng(0).multinomial(300, shares, size=20_000).T
    assert row.disagreement == 0.2
    assert (2 * scipy.binom.cdf(losses, wins + losses, 0.5) <= 0.005).mean() == pytest.approx(
        0.8, abs=0.01
    )
    assert all(word in row.advice for word in ("Fewer comparisons", "holm", "nested-cv"))


def test_the_t_finds_its_forecast_difference_about_four_times_in_five():
    def pair(n, skill, seed):
        y, group = np.arange(n) // 4 % 2, np.arange(n) // 4
        return [
            cell(m, y, noisy(y, s, [seed, ord(m)]), group=group)
            for m, s in (("a", skill), ("b", 0.5))
        ]

    found = foreseen(pair(2000, 0.7, 0), 400, groups=100).detectable
    skill = scipy.norm.ppf(scipy.norm.cdf(0.5) + found)
    verdicts = [compared(*pair(400, skill, seed)).verdict for seed in range(1, 101)]
    assert 70 <= verdicts.count("better") <= 90


def test_too_few_disagreements_and_too_few_rows_are_named():
    assert (
        "about 2 disagreeing test rows; a verdict needs 10"
        in foreseen(counted(4, 4, 400), 100, 20).advice
    )
    hopeless = foreseen(counted(40, 40, 400), 8, 20)
    assert np.isnan(hopeless.detectable)
    assert hopeless.advice.startswith("No difference")


def test_folds_pay_for_their_overlap():
    nested = foreseen(counted(40, 40, 400, fold=np.arange(400) % 5), 400)
    reach = scipy.t.ppf([0.975, 0.8], 9).sum()
    assert nested.detectable == pytest.approx(reach * np.sqrt(0.2 / 400 * (1 + 10 / 9)), rel=0.02)
    assert "nested-cv" not in nested.advice


def test_a_failed_model_has_no_forecast():
    assert np.isnan(foreseen((counted(1, 1, 10)[0], Cell("d", "b", None)), 100).detectable)
