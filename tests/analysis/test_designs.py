"""Each design gets its test, and the numbers agree with outside routines."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats as scipy
from sklearn import metrics as sk
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from protocol import InputError, stats
from protocol.analysis import Cell
from protocol.core._metrics import METRICS
from tests.analysis.cells import cell, codes, compared, counted, noisy, tables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

Y = np.random.default_rng(0).permutation(np.arange(200) % 3 == 0) * 1
DESIGNS = {
    "rows": {},
    "groups": {"group": np.arange(200) // 5},
    "folds": {"fold": np.arange(200) % 10},
    "both": {"group": np.arange(200) // 5, "fold": np.arange(200) // 20},
    "blocks": {"design": "progressive", "block": np.arange(200) // 29},
    "blocks in time": {"design": "progressive", "block": np.arange(200) // 29, "ordered": True},
    "k-fold": {"design": "repeated-cv", "fold": np.arange(200) % 5, "repeat": 0},
}


def guarded_p(difference, se, df, cost):
    return 2 * scipy.t.sf(abs(difference) / math.hypot(se, math.sqrt(2) * cost), df)


def test_fitted_models_get_wilson_and_exact_mcnemar():
    found = tables(counted(15, 5, 100), family_size=3, prior_odds=0.5)
    score, pair = found.scores.iloc[0], found.comparisons.iloc[0]
    assert (score.low, score.high) == pytest.approx(proportion_confint(95, 100, method="wilson"))
    expected = mcnemar([[80, 15], [5, 0]]).pvalue
    assert (pair.wins, pair.losses, pair.test) == (15, 5, "exact McNemar")
    assert (pair.p, pair.mcnemar_p, pair.p_adjusted) == pytest.approx(
        (expected, expected, 3 * expected)
    )
    assert (pair.low, pair.high) == pytest.approx((0.0134468, 0.192397), abs=1e-6)  # R, Tango
    factor = scipy.betabinom.pmf(15, 20, 1, 1) / scipy.binom.pmf(15, 20, 0.5)
    assert (pair.bayes_factor, pair.posterior_odds) == pytest.approx((factor, factor / 2))
    assert pair.verdict == "inconclusive"


def test_wins_count_rows_in_any_number_of_classes():
    y = np.array([0, 1, 2, 2])
    a, b = cell("a", y, y), cell("b", y, [1, 2, 0, 2])
    one, other = compared(a, b), compared(b, a)
    assert (one.wins, one.losses, one.difference, one.p) == (3, 0, 0.75, 0.25)
    assert (other.wins, other.losses, other.difference, other.p) == (0, 3, -0.75, 0.25)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("metric", METRICS)
def test_models_that_never_disagree_are_inconclusive(metric, design):
    answers = noisy(Y, 1, 0, seeds=2)
    pair = compared(*(cell(m, Y, answers, **DESIGNS[design]) for m in "ab"), metric=[metric])
    assert (pair.p, pair.mcnemar_p, pair.difference, pair.verdict) == (1, 1, 0, "inconclusive")
    assert pair.low < 0 < pair.high
    assert pair.bayes_factor <= 1 + 1e-12


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("metric", METRICS)
def test_the_better_model_is_better_whatever_the_direction_of_the_metric(metric, design):
    good = cell("good", Y, noisy(Y, 2.5, 1), **DESIGNS[design])
    poor = cell("poor", Y, noisy(Y, 0, 2, seeds=10), **DESIGNS[design])
    found = tables((good, poor), (poor, good), metric=[metric])
    one, other = found.comparisons.itertuples()
    assert (one.verdict, other.verdict) == ("better", "worse")
    assert (one.difference > 0) == (metric not in ("log_loss", "brier", "error_rate"))
    assert (one.p, one.low) == pytest.approx((other.p, -other.high))
    assert one.prob_better > 0.98
    assert found.scores.eval("low <= estimate <= high and low < high").all()
    assert found.randomization.chance_p[0] <= 0.001
    sided = tables((good, poor), (poor, good), metric=[metric], alternative="greater").comparisons
    assert sided.verdict.tolist() == ["better", "inconclusive"]
    assert sided.p.tolist() == pytest.approx([one.p / 2, 1 - one.p / 2])


def test_the_first_methods_cap_the_df_by_the_seeds_and_mcnemar_keeps_the_first_seed():
    a, b = noisy(Y, 1.2, 1, seeds=10), noisy(Y, 1, 2, seeds=4)
    found = tables((cell("a", Y, a), cell("b", Y, b)), methods=1)
    pair, score = found.comparisons.iloc[0], found.scores.iloc[0]
    mine, theirs = (a > 0.5) == Y, (b > 0.5) == Y
    plain = stats.seeded_difference(mine, theirs)
    assert pair.p == pytest.approx(guarded_p(plain.estimate, plain.se, 3, 1 / 200))
    assert (pair.wins, pair.losses) == ((mine[0] > theirs[0]).sum(), (mine[0] < theirs[0]).sum())
    spread = np.percentile(mine.mean(axis=1), [0, 50, 100])
    assert [score.seed_min, score.seed_median, score.seed_max] == pytest.approx(spread)
    assert [note.model for note in found.notes if note.code == "few-seeds"] == ["b"]


def test_seeds_that_predict_alike_are_one_fit():
    a = np.repeat(noisy(Y, 1, 1), 10, axis=0)
    found = tables((cell("a", Y, a), cell("b", Y, noisy(Y, 1, 2))))
    assert found.scores.seeds.tolist() == [1, 1]
    assert found.comparisons.test[0] == "exact McNemar"


def test_four_disagreeing_rows_give_no_verdict_in_any_design():
    for columns in DESIGNS.values():
        assert compared(*counted(4, 0, 200, **columns)).p > 0.1


def test_groups_get_the_cluster_error():
    group = DESIGNS["groups"]["group"]
    a, b = noisy(Y, 1.2, 1), noisy(Y, 1, 2)
    pair = compared(cell("a", Y, a, group=group), cell("b", Y, b, group=group))
    gaps = 1.0 * ((a[0] > 0.5) == Y) - ((b[0] > 0.5) == Y)
    fit = sm.OLS(gaps, np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": group})
    assert pair.p == pytest.approx(guarded_p(gaps.mean(), fit.bse[0], 39, math.sqrt(5) / 200))
    assert "group" in pair.why


def test_copies_of_rows_in_a_group_are_no_evidence():
    found = tables(counted(60, 0, 180, group=np.arange(180) // 30))
    pair = found.comparisons.iloc[0]
    assert pair.mcnemar_p < 1e-15
    assert (pair.verdict, pair.bayes_factor < 3) == ("inconclusive", True)
    assert "few-groups" in codes(found)


def test_folds_get_the_corrected_t():
    fold = DESIGNS["folds"]["fold"]
    a, b = noisy(Y, 1.4, 1), noisy(Y, 1, 2)
    found = tables((cell("a", Y, a, fold=fold), cell("b", Y, b, fold=fold)))
    gaps = pd.Series(1.0 * ((a[0] > 0.5) == Y) - ((b[0] > 0.5) == Y)).groupby(fold).mean()
    se = math.sqrt((1 / 10 + 1 / 9) * gaps.var())
    assert found.comparisons.p[0] == pytest.approx(guarded_p(gaps.mean(), se, 9, 1 / 200))
    assert "overlapping-folds" in codes(found)


def test_auc_is_scored_inside_each_fold():
    fold = DESIGNS["folds"]["fold"]
    p = noisy(Y, 1, 1)[0] ** (1 + fold)  # the same ranking in each fold, on another scale
    score = tables([cell("a", Y, p, fold=fold)], metric=["roc_auc"]).scores.iloc[0]
    each = [sk.roc_auc_score(Y[fold == k], p[fold == k]) for k in range(10)]
    assert score.estimate == pytest.approx(np.mean(each))


def test_auc_on_many_rows_nears_delong():
    y = np.arange(4000) % 2
    a, b = noisy(y, 0.52, 1), noisy(y, 0.5, 2)
    pair = compared(cell("a", y, a), cell("b", y, b), metric=["roc_auc"])
    expected = stats.delong(y, a[0], b[0])
    assert pair.p == pytest.approx(expected.pvalue, rel=0.01)
    assert (pair.low, pair.high) == pytest.approx((expected.low, expected.high), abs=6e-4)


def test_a_list_of_metrics_tests_only_the_first():
    p = noisy(Y, 1, 1)
    pair = cell("a", Y, p, positive=0), cell("b", Y, noisy(Y, 1, 2), positive=0)
    found = tables(pair, metric=["sensitivity", "average_precision"])
    expected = sk.recall_score(Y, p[0] > 0.5, pos_label=0), sk.average_precision_score(1 - Y, -p[0])
    assert found.scores.estimate[:2].tolist() == pytest.approx(expected)
    assert (found.comparisons.metric.tolist(), found.family_size) == (["sensitivity"], 1)
    assert "positive-assumed" not in codes(found)


def test_a_class_in_one_row_gives_no_interval_and_no_verdict():
    y = np.array([1] + [0] * 49)
    found = tables((cell("a", y, y), cell("b", y, 1 - y)), metric=["balanced_accuracy", "accuracy"])
    assert found.scores.low.isna().tolist() == [True, False, True, False]
    assert (found.comparisons.p[0], found.comparisons.verdict[0]) == (1, "inconclusive")
    assert any('class "1" occurs in only one test row' in note.message for note in found.notes)


def test_a_metric_that_the_test_rows_cannot_give_fails_with_its_cause():
    y = np.zeros(20, dtype=int)
    found = tables((cell("a", y, noisy(y, 1, 1)), cell("b", y, y)), metric=["roc_auc"])
    assert found.scores.status.tolist() == ["failed", "failed"]
    assert found.comparisons.verdict[0] == "failed"
    first, second = (note.message for note in found.notes)
    assert "lack a class" in first
    assert "only labels" in second


def test_limits_of_the_methods_get_notes():
    certain = cell("a", Y, Y * 1.0, ordered=True)
    assert codes(tables([certain], metric=["log_loss"])) == {
        "extreme-probabilities",
        "ordered-rows",
    }
    silent = cell("a", Y, 0 * Y)
    assert codes(tables([silent], metric=["precision"])) == {
        "no-positive-predictions",
        "positive-assumed",
    }


def test_rows_are_joined_by_id():
    a, b = cell("a", Y, noisy(Y, 1, 1, seeds=3)), cell("b", Y, noisy(Y, 1, 2, seeds=3))
    backwards = Cell("d", "b", b.predictions[::-1])
    pd.testing.assert_series_equal(compared(a, b), compared(a, backwards))
    with pytest.raises(InputError, match="different rows"):
        compared(a, Cell("d", "b", b.predictions.assign(row=b.predictions.row + 1)))
