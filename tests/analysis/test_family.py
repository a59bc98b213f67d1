"""The family, its verdicts, and the summary across datasets."""

import json

import numpy as np
import pytest
from scipy import stats as scipy
from statsmodels.stats.multitest import multipletests

from protocol import InputError, compare
from protocol.analysis import Cell, Pair, analyse, plan_pairs, replication
from protocol.core._options import Options
from tests.analysis.cells import cell, codes, compared, counted, noisy, tables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

COUNTS = [(20, 2), (9, 1), (14, 3), (6, 1), (30, 9), (3, 4), (12, 2), (5, 5)]


def over_datasets(counts=COUNTS):
    return [counted(wins, losses, 100, f"d{at}") for at, (wins, losses) in enumerate(counts)]


def test_a_failed_model_does_not_shrink_the_family():
    y, pairs = np.arange(60) % 2, []
    for dataset in "vwxyz":
        mine = cell("mine", y, y, dataset)
        pairs += [(mine, cell(str(k), y, noisy(y, 1, k), dataset)) for k in range(4)]
    pairs[7] = pairs[7][0], Cell("w", "3", None)
    found = tables(*pairs)
    assert found.family_size == len(found.comparisons) == 20
    assert found.comparisons.verdict[7] == "failed"
    assert found.comparisons.p_adjusted[0] == pytest.approx(20 * found.comparisons.p[0])
    assert found.summary.datasets.tolist() == [5, 5, 5, 4]
    assert {"partial-summary", "few-datasets", "these-datasets-only"} <= codes(found)


@pytest.mark.parametrize("name", ["bonferroni", "holm", "sidak", "bh"])
def test_the_verdict_follows_statsmodels_correction(name):
    pairs = tables(*over_datasets(), correction=name).comparisons
    rejected, adjusted, *_ = multipletests(
        pairs.p.clip(upper=1 - 1e-12), method={"bh": "fdr_bh"}.get(name, name)
    )
    np.testing.assert_allclose(pairs.p_adjusted, adjusted)
    assert (pairs.verdict == "better").tolist() == rejected.tolist()


def test_equivalent_needs_a_margin_and_pays_for_the_family():
    close = counted(25, 18, 1000)
    assert compared(*close).verdict == "inconclusive"
    assert compared(*close, margin=0.02).verdict == "equivalent"
    assert compared(*close, margin=0.02, family_size=2).verdict == "inconclusive"
    assert compared(*counted(0, 0, 100), margin=0.01).verdict == "inconclusive"


def test_equivalence_under_the_guard_needs_enough_groups():
    few, many = (counted(0, 0, n, group=np.arange(n) // 4) for n in (80, 4000))
    assert compared(*few, margin=0.02).verdict == "inconclusive"
    assert compared(*many, margin=0.02).verdict == "equivalent"


def test_a_sure_difference_within_the_margin_is_named_as_such():
    found = tables(counted(20, 2, 5000), margin=0.02)
    assert found.comparisons.verdict[0] == "better"
    assert "within-margin" in codes(found)


def test_too_few_disagreements_get_a_note():
    assert "few-disagreements" in codes(tables(counted(5, 0, 100)))
    assert "few-disagreements" not in codes(tables(counted(3, 3, 100)))


def test_the_summary_agrees_with_scipy():
    found = tables(*over_datasets())
    row = found.summary.iloc[0]
    wins, losses = np.array(COUNTS).T
    gaps = (wins - losses) / 100
    assert (row.low, row.high) == pytest.approx(scipy.ttest_1samp(gaps, 0).confidence_interval())
    assert row.p == pytest.approx(scipy.wilcoxon(gaps).pvalue)
    assert (row.wins, row.ties, row.losses, row.verdict) == (6, 1, 1, "better")
    assert row.sign_p == pytest.approx(scipy.binomtest(6, 7).pvalue)
    assert row.error_ratio == pytest.approx(scipy.gmean(losses / wins))
    assert found.ranks.mean_rank.tolist() == [9.5 / 8, 14.5 / 8]


def test_the_summary_of_a_loss_counts_the_smaller_as_the_winner():
    y = np.arange(80) % 2
    pairs = [
        (cell("a", y, noisy(y, 2, k), str(k)), cell("b", y, noisy(y, 0, k), str(k)))
        for k in range(6)
    ]
    found = tables(*pairs, metric=["brier"], alternative="greater")
    row = found.summary.iloc[0]
    assert (row.wins, row.p, row.verdict) == (6, 1 / 64, "better")
    assert row.difference < 0 < row.error_ratio < 1
    assert found.ranks.mean_rank.tolist() == [1, 2]


def test_a_pair_of_an_earlier_round_stays_in_the_family_but_not_in_the_summary():
    options, now = Options(), over_datasets(COUNTS[:2])
    earlier = Pair(*counted(0, 30, 100, "d0"), options, round=1, current=False)
    pairs = [earlier, *(Pair(*each, options, 2, "exploratory") for each in now)]
    found = analyse([each for pair in now for each in pair], pairs, options)
    assert found.family_size == 3
    assert found.comparisons.verdict[0] == "worse"
    assert (found.summary.wins[0], found.summary.losses[0]) == (2, 0)


def test_overwhelming_evidence_stays_finite_and_above_zero():
    for columns in ({}, {"group": np.arange(8000) // 2}):
        pair = compared(*counted(7000, 0, 8000, **columns), prior_odds=1e20)
        assert pair.p_adjusted > 0
        assert json.loads(json.dumps(pair.posterior_odds, allow_nan=False)) == 1e300


def test_evidence_multiplies_over_a_replication():
    first, again = tables(counted(15, 5, 100)), tables(counted(12, 3, 100))
    row = replication(first.comparisons, again.comparisons, prior_odds=0.25).iloc[0]
    expected = np.prod(
        scipy.betabinom.pmf([15, 12], [20, 15], 1, 1) / scipy.binom.pmf([15, 12], [20, 15], 0.5)
    )
    assert (row.bayes_factor, row.posterior_odds) == pytest.approx((expected, expected / 4))
    assert (row.original_difference, row.difference) == (0.1, 0.09)


def test_nothing_to_analyse_gives_empty_tables_with_their_columns():
    found = analyse([], [], Options())
    assert found.comparisons.empty
    assert {"wins", "mcnemar_p", "verdict", "round"} <= set(found.comparisons)


def test_pairs_are_planned_with_the_reference_as_the_model():
    assert plan_pairs("abc", "reference", "b") == [("b", "a"), ("b", "c")]
    assert plan_pairs("abc", "all-pairs", "b") == [("b", "a"), ("b", "c"), ("a", "c")]
    assert plan_pairs("abc", [["b", "a"], ["c", "b"]], None) == [("b", "a"), ("c", "b")]
    assert plan_pairs("abc", "none", None) == []


def test_every_problem_of_a_plan_is_listed():
    with pytest.raises(InputError, match=r"(?s)4 problems.*itself.*unknown model.*twice.*pairs of"):
        plan_pairs(["a", "b"], [["a", "a"], ["a", "x"], ["a", "b"], ["b", "a"], "ab"], None)
    with pytest.raises(InputError, match=r'(?s)3 problems.*"roc_auc".*alpha.*margin'):
        compare({"y_true": [0, 1], "a": [0, 1]}, metric="roc-auc", alpha=5, margin=-1)
