"""What the reference values leave out, against SciPy, statsmodels, tables and enumeration."""

import math
from itertools import permutations

import numpy as np
import pytest
from scipy import stats as scipy
from statsmodels.stats.multitest import multipletests

from protocol import stats
from protocol.core._metrics import METRICS
from protocol.stats._chance import matching_p, permutation_p
from protocol.stats._guard import GuardedT, score_interval
from protocol.stats._means import Estimate
from protocol.stats._power import fewest_disagreements
from protocol.stats._row_costs import row_cost


def enumerated_power(difference, disagreement, n, alternative):
    shares = [(disagreement + difference) / 2, (disagreement - difference) / 2, 1 - disagreement]
    tables = [
        (wins, total - wins, n - total)
        for total in range(1, n + 1)
        for wins in range(total + 1)
        if scipy.binomtest(wins, total, alternative=alternative).pvalue <= 0.05
    ]
    return scipy.multinomial.pmf(tables, n, shares).sum()


@pytest.mark.parametrize(
    ("difference", "alternative"), [(0.25, "two-sided"), (0.25, "greater"), (-0.1, "less")]
)
def test_power_equals_enumeration(difference, alternative):
    found = stats.paired_power(difference, 0.5, 24, alternative=alternative)
    assert found == pytest.approx(enumerated_power(difference, 0.5, 24, alternative))


def test_the_sample_size_reaches_the_power_and_nears_the_normal_formula():
    n = stats.paired_sample_size(0.002, 0.1)
    assert stats.paired_power(0.002, 0.1, n) >= 0.8 > stats.paired_power(0.002, 0.1, n - 1)
    assert n == pytest.approx(scipy.norm.ppf([0.975, 0.8]).sum() ** 2 * 0.1 / 0.002**2, rel=0.01)


@pytest.mark.parametrize("disagreement", [0, 0.01, 0.3])
def test_the_detectable_difference_has_the_stated_power(disagreement):
    found = stats.detectable_difference(disagreement, 200, alpha=0.01)
    power = stats.paired_power(found, max(found, disagreement), 200, alpha=0.01)
    assert power == pytest.approx(0.8, abs=1e-3)


def test_five_rows_can_show_no_difference():
    assert stats.detectable_difference(0.5, 5) == math.inf
    assert [fewest_disagreements(p, "two-sided") for p in (0.05, 0.0025, 0.0005)] == [6, 10, 12]


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("n", [1, 7, 16])
def test_wilcoxon_with_ties_is_exact(n, alternative):
    values = np.random.default_rng(n).choice([-2, -1, 1, 2, 3], size=n)
    ranks = scipy.rankdata(abs(values))
    sums = (np.arange(2**n)[:, None] >> np.arange(n) & 1) @ ranks
    greater, less = (sums >= ranks @ (values > 0)).mean(), (sums <= ranks @ (values > 0)).mean()
    tails = {"greater": greater, "less": less, "two-sided": min(1, 2 * greater, 2 * less)}
    assert stats.wilcoxon(values, alternative).pvalue == pytest.approx(tails[alternative])


@pytest.mark.parametrize("n", [9, 30, 80])
def test_wilcoxon_without_ties_is_scipys(n):
    values = np.random.default_rng(n).normal(0.3, size=n)
    assert stats.wilcoxon(values).pvalue == pytest.approx(scipy.wilcoxon(values).pvalue)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_wilcoxon_finds_ties_that_rounding_hid(kind):
    a, b = np.array([[24, 37, 19, 24, 28, 12, 34], [25, 35, 17, 26, 24, 8, 33]])
    rounded = (a / 40).astype(kind) - (b / 40).astype(kind)
    assert stats.wilcoxon(rounded).pvalue == stats.wilcoxon(a - b).pvalue == 26 / 128


@pytest.mark.parametrize(("ours", "theirs"), [("holm",) * 2, ("sidak",) * 2, ("bh", "fdr_bh")])
def test_members_that_are_not_listed_count_as_one(ours, theirs):
    listed = (np.random.default_rng(0).random(8) ** 6).tolist()
    expected = multipletests([*listed, *[1 - 1e-12] * 12], method=theirs)[1][:8]
    np.testing.assert_allclose(stats.adjust(listed, ours, 20), expected)


def test_the_critical_difference_is_nemenyis():
    scores = np.random.default_rng(0).random((14, 4))
    assert stats.friedman(scores).critical_difference == pytest.approx(1.25, abs=0.005)


def test_the_continuity_correction_holds_the_rate_of_false_equivalence():
    n, margin = 100, 0.05
    wins = np.arange(n + 1)  # the first model alone is right on 5% of rows, the second never
    chance = scipy.binom.pmf(wins, n, margin)
    plain, corrected = (
        np.array([stats.equivalence(k, 0, n, margin, continuity).pvalue for k in wins])
        for continuity in (False, True)
    )
    assert (corrected >= plain).all()
    assert chance[corrected <= 0.1].sum() <= 0.1 < chance[plain <= 0.1].sum()


def test_posterior_probabilities_are_prior_times_evidence():
    found = stats.posterior_probabilities([3, 1, 0], np.log([1, 6, 9]) - 5000)
    np.testing.assert_allclose(found, [1 / 3, 2 / 3, 0])


def test_hansens_rule_is_more_generous_than_the_bound():
    assert stats.hansen_odds(0.05, null_odds=3) == pytest.approx(0.3)
    assert stats.hansen_odds(0.05) < stats.calibrate_p(0.05).bf01_min


def test_the_chance_test_of_three_classes_nears_enumeration():
    y, said = np.array([0, 0, 0, 1, 1, 2, 2]), np.array([0, 0, 1, 1, 1, 2, 0])
    exact = np.mean([(said == each).sum() >= 5 for each in permutations(y)])
    table = np.bincount(3 * y + said).tolist()
    confusion = np.reshape(table, (3, 3))
    assert stats.chance_test(confusion).pvalue == pytest.approx(exact, abs=0.01)
    assert permutation_p(np.eye(3)[said], y, 0 * y) == pytest.approx(exact, abs=0.025)
    assert matching_p(y, said, np.ones(3)) == pytest.approx(exact, abs=0.025)


def test_shuffling_many_rows_nears_the_hypergeometric_tail():
    y = (np.arange(3000) < 60) * 1
    said = ((np.arange(3000) >= 51) & (np.arange(3000) < 351)) * 1
    exact = scipy.hypergeom.sf(8, 3000, 60, 300)
    assert permutation_p(np.eye(2)[said], y, 0 * y) == pytest.approx(exact, abs=0.03)
    assert matching_p(y, said, np.array([1.0, 5.0])) == pytest.approx(exact, abs=0.03)


def test_shuffling_within_blocks_nears_the_sign_test():
    y, blocks = np.tile([0, 1], 12), np.arange(24) // 2
    said = np.where(blocks < 9, y, 1 - y)
    exact = scipy.binomtest(9, 12, alternative="greater").pvalue
    assert permutation_p(np.eye(2)[said], y, blocks) == pytest.approx(exact, abs=0.025)
    assert permutation_p(np.eye(2)[blocks % 2], y, blocks) == 1


def test_seeds_that_differ_widen_the_error_beyond_the_rows():
    rng = np.random.default_rng(0)
    a, b = rng.random((6, 400)) < rng.uniform(0.6, 0.9, (6, 1)), rng.random((1, 400)) < 0.75
    found = stats.seeded_difference(a, b)
    assert found.df == 5
    assert found.se > scipy.sem(a.mean(axis=1))
    alike = stats.seeded_difference(np.repeat(a[:1], 3, axis=0), b)
    assert alike.pvalue == pytest.approx(scipy.ttest_rel(1.0 * a[0], 1.0 * b[0]).pvalue)


@pytest.mark.parametrize(
    ("name", "cost"),
    [("accuracy", 1 / 100), ("brier", 1 / 100), ("log_loss", math.log(100) / 100)]
    + [("roc_auc", 1 / 20), ("balanced_accuracy", 1 / 20), ("specificity", 1 / 90)],
)
def test_a_row_costs_what_an_error_in_the_rarest_class_does(name, cost):
    y = np.repeat([0, 1], [90, 10])
    assert row_cost(METRICS[name], (y, y, None, 2, 1, None), called=10) == pytest.approx(cost)


@pytest.mark.parametrize("correct", [0, 120, 190, 200])
def test_the_guarded_interval_of_an_accuracy_nears_wilsons(correct):
    share = correct / 200
    estimate = Estimate(share, math.sqrt(share * (1 - share) / 200), math.inf, 200)
    found = score_interval(estimate, 1 / 200, 0, 0.05, METRICS["accuracy"], 2)
    wilson = scipy.binomtest(correct, 200).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(wilson), abs=0.002)


@pytest.mark.parametrize("value", [-0.3, -0.01, 0.0, 0.02, 0.3])
@pytest.mark.parametrize("alpha", [0.05, 0.0003])
@pytest.mark.parametrize("seeds", [(), ((2e-5, 2), (4e-4, 9))])
@pytest.mark.parametrize("floor", [(0, 0), (0.01, 0), (0.01, 2e-4)])
def test_the_interval_of_a_difference_inverts_its_test(value, alpha, seeds, floor):
    test = GuardedT(Estimate(value, 0.01, 9, 10), 0.01, seeds, *floor)
    interval = test.interval(alpha, 1)
    assert test.tails(interval.low)[0] == pytest.approx(alpha / 2)
    assert test.tails(interval.high)[1] == pytest.approx(alpha / 2)
