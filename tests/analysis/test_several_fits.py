"""Progressive validation, repeats of k-fold and a benchmark's own splits."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy
from sklearn import metrics as sk
from statsmodels.stats.proportion import proportion_confint

import protocol
from tests.analysis.cells import cell, codes, compared, counted, noisy, tables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

N = 210
ROWS = np.arange(N)
Y = (ROWS % 3 == 0) * 1
BLOCKS = {"design": "progressive", "block": ROWS // 30}


def repeated(model, answers, folds=5, design="repeated-cv", **columns):
    """Make a cell from repeats x rows of answers, with new folds in each repeat."""
    frames = []
    for repeat, own in enumerate(answers):
        fold = np.random.default_rng(repeat).permutation(N // 3)[ROWS // 3] % folds
        one = cell(model, Y, own, fold=fold + repeat * folds, repeat=repeat, **columns)
        frames.append(one.predictions)
    return replace(one, predictions=pd.concat(frames), design=design)


def right(answers):
    return 1.0 * ((answers > 0.5) == Y)


def jackknife_variance(score):
    without = np.array([score(np.delete(ROWS, row)) for row in ROWS])
    return (N - 1) * without.var()


def test_the_blocks_of_single_fits_are_analysed_as_one_holdout():
    found, plain = tables(counted(15, 5, N, **BLOCKS)), tables(counted(15, 5, N))
    assert found.scores.design.tolist() == ["progressive"] * 2
    pd.testing.assert_frame_equal(*(each.scores.drop(columns="design") for each in (found, plain)))
    pd.testing.assert_frame_equal(*(it.comparisons.drop(columns="why") for it in (found, plain)))


def test_each_block_tells_about_the_seeds():
    shifts = np.random.default_rng(0).normal(0, 0.7, size=(3, 7)).repeat(30, axis=1)
    a, b = noisy(Y, 1.2 + shifts, 1, seeds=3), noisy(Y, 0.8, 2)
    found = tables((cell("a", Y, a, **BLOCKS), cell("b", Y, b, **BLOCKS)))
    mine, gaps = right(a), right(a).mean(axis=0) - right(b)[0]
    v_rows = gaps.var(ddof=1) / N
    v_seed = mine.reshape(3, 7, 30).mean(axis=2).var(axis=0, ddof=1).sum() / 7**2 / 3
    residual = mine - mine.mean(axis=0) - mine.mean(axis=1, keepdims=True) + mine.mean()
    variance = v_rows + v_seed - (residual**2).sum() / (2 * (N - 1)) / (3 * N)
    df = variance**2 / (v_rows**2 / (N - 1) + v_seed**2 / 14)
    assert variance > v_rows
    assert found.comparisons.p[0] == pytest.approx(
        2 * scipy.t.sf(abs(gaps.mean()) / math.sqrt(variance + 2 / N**2), df)
    )
    assert "few-seeds" not in codes(found)


def test_auc_is_scored_block_by_block_and_jackknifed_over_rows():
    block = BLOCKS["block"]
    a, b = (noisy(Y, skill, skill)[0] ** (1 + block) for skill in (1, 0))

    def lead(rows):
        gaps = []
        for inside in (rows[block[rows] == k] for k in range(7)):
            high, low = inside[Y[inside] == 1, None], inside[Y[inside] == 0]
            gaps.append((a[high] > a[low]).mean() - (b[high] > b[low]).mean())
        return np.mean(gaps)

    found = tables((cell("a", Y, a, **BLOCKS), cell("b", Y, b, **BLOCKS)), metric="roc_auc")
    each = [sk.roc_auc_score(Y[block == k], a[block == k]) for k in range(7)]
    assert found.scores.estimate[0] == pytest.approx(np.mean(each))
    z = lead(ROWS) / math.sqrt(jackknife_variance(lead) + 2 / (2 * 70) ** 2)
    assert found.comparisons.p[0] == pytest.approx(2 * scipy.t.sf(z, N - 1))


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "f1_macro", "sensitivity"])
def test_blocks_with_one_positive_row_or_none_still_give_intervals(metric):
    y = np.isin(ROWS, [3, 40, 41, 70, 100]) * 1
    pair = (cell(m, y, noisy(y, 1, ord(m), seeds=3), **BLOCKS) for m in "ab")
    found = tables(tuple(pair), metric=metric)
    assert found.scores.eval("low < estimate <= high").all()
    assert found.comparisons.eval("low < difference < high").all()
    assert ("one-class-folds" in codes(found)) == (metric in ("roc_auc", "average_precision"))


def test_average_precision_on_small_blocks_says_that_it_is_too_high():
    y = (ROWS % 15 == 0) * 1  # scores that are noise have the share of positives as their truth
    noise = [cell(m, y, noisy(y, 0, ord(m)), **BLOCKS) for m in "abcdefgh"]
    found = tables(noise, metric="average_precision")
    assert found.scores.estimate.mean() > 2 * y.mean() and (found.scores.low < y.mean()).all()
    assert "small-parts" in codes(found) - codes(tables(noise, metric="roc_auc"))


@pytest.mark.parametrize(("design", "folds"), [("repeated-cv", 5), ("splits", 14)])
def test_repeats_of_k_fold_double_the_variance_of_the_rows_means(design, folds):
    a, b = noisy(Y, 1.2, 1, seeds=3), noisy(Y, 0.9, 2, seeds=3)
    a[1:] = a[0]
    found = tables((repeated("a", a, folds, design), repeated("b", b, folds, design)))
    gaps = (right(a) - right(b)).mean(axis=0)
    z = gaps.mean() / math.sqrt(2 * gaps.var(ddof=1) / N + 2 / N**2)
    assert found.comparisons.p[0] == pytest.approx(2 * scipy.t.sf(abs(z), N - 1))
    assert found.scores.design.tolist() == [design] * 2
    level = 2 * scipy.norm.sf(scipy.t.isf(0.025, N - 1))
    for score, own in zip(found.scores.itertuples(), map(right, (a, b)), strict=True):
        p = own.mean()
        n = min(N, p * (1 - p) * N / (2 * own.mean(axis=0).var(ddof=1)))
        assert (score.estimate, score.n) == pytest.approx((p, N))
        assert (score.low, score.high) == pytest.approx(
            proportion_confint(p * n, n, level, "wilson")
        )


def test_more_repeats_of_the_same_answers_are_no_more_evidence():
    a, b = noisy(Y, 1.2, 1), noisy(Y, 0.9, 2)
    once, often = (
        compared(repeated("a", a.repeat(k, 0)), repeated("b", b.repeat(k, 0)), metric="f1_macro")
        for k in (1, 10)
    )
    assert (often.p, often.low) == pytest.approx((once.p, once.low))


def test_repeats_do_not_narrow_a_score_beyond_one_test_of_all_rows():
    p = noisy(Y, 0.2, 1, seeds=10)
    often, once = (
        tables([each], metric="mcc").scores.iloc[0]
        for each in (repeated("a", p), cell("a", Y, p[0]))
    )
    assert often.high - often.low == pytest.approx(once.high - once.low, rel=0.02)


def test_repeats_over_groups_count_the_groups():
    a, b, group = noisy(Y, 1.2, 1, seeds=3), noisy(Y, 0.9, 2, seeds=3), ROWS // 3
    pair = compared(repeated("a", a, group=group), repeated("b", b, group=group))
    gaps = (right(a) - right(b)).mean(axis=0).reshape(70, 3).mean(axis=1)
    z = gaps.mean() / math.sqrt(2 * gaps.var(ddof=1) / 70 + 2 * 3 / N**2)
    assert pair.p == pytest.approx(2 * scipy.t.sf(abs(z), 69))


def test_other_splits_get_the_corrected_t_with_their_true_overlap():
    a, b = noisy(Y, 1.2, 1), noisy(Y, 0.9, 2)
    cells = (cell(m, Y, p, design="splits", fold=ROWS // 30) for m, p in (("a", a), ("b", b)))
    pair = compared(*(replace(each, overlap=0.5) for each in cells))
    gaps = (right(a) - right(b)).reshape(7, 30).mean(axis=1)
    z = gaps.mean() / math.sqrt((1 / 7 + 0.5) * gaps.var(ddof=1) + 2 / N**2)
    assert pair.p == pytest.approx(2 * scipy.t.sf(abs(z), 6))


def test_splits_that_happen_to_agree_on_a_ranking_are_no_surer_than_their_rows():
    y = ROWS % 30 % 2
    a, b = (np.tile(noisy(y[:30], skill, 1 + seed)[0], 7) for seed, skill in enumerate((0.3, 0.1)))
    pair = (cell(m, y, p, design="splits", fold=ROWS // 30) for m, p in (("a", a), ("b", b)))
    found = compared(*pair, metric="roc_auc")
    assert found.high - found.low > 4 * protocol.stats.delong(y, a, b).se
