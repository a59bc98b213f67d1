"""Discrete Holm, the pooled verdict and the set of best models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy

import protocol
from protocol.analysis import Cell
from tests.analysis.cells import cell, codes, counted, noisy, tables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

COUNTS = [(12, 1), (9, 0), (3, 0), (20, 7), (1, 1), (0, 0), (9, 0)]
PAIRS = [counted(*each, 100, f"d{place}") for place, each in enumerate(COUNTS)]
Y = np.arange(100) % 2


def erring(**errors):
    return [[cell(name, Y, Y ^ (np.arange(100) < count))] for name, count in errors.items()]


@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_discrete_holm_is_zhu_and_guos(alternative):
    def exact(wins, total):
        return scipy.binomtest(wins, total, alternative=alternative).pvalue if total else 1.0

    p = [exact(wins, wins + losses) for wins, losses in COUNTS]
    supports = [[exact(k, sum(each)) for k in range(sum(each) + 1)] for each in COUNTS]
    order, expected, largest = np.argsort(p), np.empty(len(p)), 0
    for step, member in enumerate(order):
        x = p[member] * (1 + 1e-9)
        rest = sum(max((q for q in supports[k] if q <= x), default=0) for k in order[step:])
        expected[member] = largest = max(largest, min(1, rest + 2 * p[member]))
    found = tables(*PAIRS, family_size=9, correction="discrete-holm", alternative=alternative)
    assert found.comparisons.p_adjusted.tolist() == pytest.approx(expected)
    assert found.comparisons.p_bonferroni.tolist() == pytest.approx(
        np.minimum(np.multiply(p, 9), 1)
    )


def test_discrete_holm_pays_in_full_for_other_tests_and_failed_pairs():
    grouped = counted(30, 0, 100, "g", group=np.arange(100) % 50)
    pairs = grouped, (PAIRS[0][0], Cell("d0", "b", None))
    discrete, holm = (tables(*pairs, correction=name) for name in ("discrete-holm", "holm"))
    pd.testing.assert_frame_equal(discrete.comparisons, holm.comparisons)
    assert protocol.stats.adjust([0.01, 0.03], "discrete-holm").tolist() == [0.02, 0.03]


def test_compare_spends_nothing_on_tests_that_cannot_reject():
    table = {"y_true": Y, "mine": Y, "far": Y ^ (np.arange(100) < 7)}
    table |= {f"near {k}": Y ^ (np.arange(100) == k) for k in range(9)}
    results = protocol.compare(table, correction="discrete-holm")
    pair = results.comparisons.iloc[0]
    assert (pair.p_adjusted, pair.p_bonferroni) == pytest.approx((2 / 2**7, 20 / 2**7))
    assert "Bonf." in results._render("text")


def test_four_datasets_can_give_a_pooled_verdict():
    row = tables(*PAIRS[:4]).summary.iloc[0]
    gaps = [np.repeat([1, -1, 0], [w, lost, 100 - w - lost]) for w, lost in COUNTS[:4]]
    variances = np.array([each.var(ddof=1) / 100 + 2 / 100**2 for each in gaps])
    df = variances.sum() ** 2 / (variances**2 / 99).sum()
    mean = scipy.t(df, np.mean(gaps), np.sqrt(variances.sum()) / 4)
    assert (row.pooled_low, row.pooled_high) == pytest.approx(mean.interval(0.95))
    assert row.pooled_p == row.pooled_p_adjusted == pytest.approx(2 * mean.cdf(0))
    assert (row.verdict, row.pooled_verdict) == ("inconclusive", "better")


def test_the_pooled_verdict_of_a_loss_is_adjusted_over_the_pairs():
    good, poor = (
        [cell(model, Y, noisy(Y, skill, k), f"d{k}") for k in range(2)]
        for model, skill in (("good", 2), ("poor", 0))
    )
    found = tables(*zip(good, poor, strict=True), *zip(poor, good, strict=True), metric="brier")
    assert found.summary.pooled_verdict.tolist() == ["better", "worse"]
    assert found.summary.pooled_p_adjusted.tolist() == (2 * found.summary.pooled_p).tolist()


def test_datasets_that_share_rows_give_no_verdict_across_datasets():
    pairs = [counted(20 + k, 0, 100, f"d{k}") for k in range(8)]
    assert tables(*pairs).summary.verdict[0] == "better"
    found = tables(*pairs, sharing=["d0", "d1"])
    row = found.summary.iloc[0]
    assert (row.verdict, row.pooled_verdict, row.wins) == ("inconclusive", "inconclusive", 8)
    assert row[["p", "low", "sign_p", "pooled_p", "pooled_low"]].isna().all()
    assert found.ranks.friedman_p.isna().all()
    assert "shared-rows" in codes(found)
    first = tables(*pairs, sharing=["d0", "d1"], methods=1).summary.iloc[0]
    assert (first.verdict, first.pooled_verdict) == ("better", "inconclusive")


def test_a_model_leaves_the_best_when_another_beats_it_at_alpha_over_its_rivals():
    # One-sided, 5 and 6 disagreements give 0.031 and 0.016.
    assert tables(*erring(a=5, b=0)).scores.among_best.tolist() == [False, True]
    assert tables(*erring(a=5, b=0, c=6)).scores.among_best.tolist() == [True, True, False]


def test_the_best_by_a_loss_hold_for_every_metric_and_no_failed_model_is_among_them():
    cells = [[cell(m, Y, noisy(Y, skill, 0))] for m, skill in (("poor", 0), ("good", 2))]
    scores = tables(*cells, [Cell("d", "broken", None)], metric=["brier", "mcc"]).scores
    assert scores[scores.among_best].model.tolist() == ["good", "good"]


def test_models_on_other_rows_have_no_set_of_the_best():
    (a,), (b,) = erring(a=0, b=30)
    assert tables([a], [replace(b, predictions=b.predictions[1:])]).scores.among_best.isna().all()


def test_scores_by_fold_give_the_best_and_a_pooled_verdict_and_single_scores_neither():
    noise = np.random.default_rng(0).normal(0, 0.01, (3, 20))
    table = dict(zip("abc", noise + [[0.9], [0.9], [0.8]], strict=True))
    results = protocol.compare({"dataset": ["x", "y"] * 10, "fold": np.arange(20) // 2} | table)
    assert results.scores.among_best.tolist() == [True, True, False] * 2
    assert results.summary.pooled_verdict.tolist() == ["inconclusive", "better"]
    single = protocol.compare({"dataset": [f"d{k}" for k in range(20)]} | table)
    assert single.scores.among_best.isna().all()
    assert single.summary.pooled_verdict.isna().all()
    assert "<b>" not in single._repr_html_().partition("<table")[2]
