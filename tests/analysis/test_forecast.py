"""The forecast of power before opening."""

import numpy as np
import pytest
from scipy import stats as scipy

from protocol.analysis import Cell, Outlook, Pair, forecast
from protocol.core._options import Options
from tests.analysis.cells import cell, compared, counted, noisy


def foreseen(pair, n, family_size=1, **test):
    options = Options()
    return forecast([Pair(*pair, options)], options, {"d": Outlook(n, **test)}, family_size).iloc[0]


def test_exact_mcnemar_finds_the_forecast_difference_four_times_in_five():
    row = foreseen(counted(40, 40, 400), 300, family_size=10)
    shares = [(0.2 + row.detectable) / 2, (0.2 - row.detectable) / 2, 0.8]
    wins, losses, _ = np.random.default_rng(0).multinomial(300, shares, size=20_000).T
    assert row.disagreement == 0.2
    assert (2 * scipy.binom.cdf(losses, wins + losses, 0.5) <= 0.005).mean() == pytest.approx(
        0.8, abs=0.01
    )
    assert all(word in row.advice for word in ("Fewer comparisons", "holm", "progressive"))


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
    nested = foreseen(counted(40, 40, 400, fold=np.arange(400) % 5), 400, folds=10)
    reach = scipy.t.ppf([0.975, 0.8], 9).sum()
    assert nested.detectable == pytest.approx(reach * np.sqrt(0.2 / 400 * (1 + 10 / 9)), rel=0.02)
    assert "progressive" not in nested.advice


def test_a_failed_model_has_no_forecast():
    assert np.isnan(foreseen((counted(1, 1, 10)[0], Cell("d", "b", None)), 100).detectable)


def seeded_pair(n, skill, seed, seeds, **columns):
    y = np.arange(n) % 2
    own = noisy(y, skill, [seed, 0], seeds)
    return cell("a", y, own, **columns), cell("b", y, noisy(y, 1, [seed, 1]), **columns)


@pytest.mark.parametrize(("seeds", "blocks"), [(3, 1), (10, 1), (3, 7)])
def test_the_forecast_holds_for_the_number_of_seeds(seeds, blocks):
    found = foreseen(seeded_pair(2000, 1, 0, 2), 280, seeds=seeds, blocks=blocks).detectable
    skill = scipy.norm.ppf(scipy.norm.cdf(1) + found)
    block = np.arange(280) % blocks
    pairs = (seeded_pair(280, skill, seed, seeds, block=block) for seed in range(1, 61))
    assert 0.7 <= np.mean([compared(*pair).verdict == "better" for pair in pairs]) <= 0.95


def test_more_seeds_and_more_repeats_forecast_smaller_differences():
    pair = seeded_pair(400, 1, 0, 2)
    few, many = (foreseen(pair, 200, 20, seeds=seeds) for seeds in (3, 10))
    assert many.detectable < few.detectable
    assert f"With 10 seeds it could detect {many.detectable:.2g}." in few.advice
    plain = counted(40, 40, 400)
    once, often = (foreseen(plain, 400, folds=5 * k, repeats=k).detectable for k in (1, 3))
    reach = scipy.t.ppf([0.975, 0.8], 399).sum()
    assert often < once == pytest.approx(reach * np.sqrt(2 * 0.2 / 400), rel=0.02)
