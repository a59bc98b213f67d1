"""What the first release's methods got wrong, and that a study frozen with them keeps them."""

import numpy as np
import pytest
from scipy import stats as scipy
from sklearn import metrics as sk

import protocol
from tests.analysis.cells import cell, codes, compared, counted, noisy, tables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

Y = np.arange(200) % 2


def test_three_seeds_can_show_a_large_lead():
    pair = cell("a", Y, noisy(Y, 1.2, 1, seeds=3)), cell("b", Y, 0 * Y)
    now, first = (tables(pair, family_size=20, methods=number) for number in (3, 1))
    assert (now.comparisons.verdict[0], first.comparisons.verdict[0]) == ("better", "inconclusive")
    assert first.scores.low[0] < now.scores.low[0] < now.scores.high[0] < first.scores.high[0]


def test_few_seeds_get_banerjees_bound():
    a, b = noisy(Y, 1.2, 1, seeds=3), noisy(Y, 0.8, 2)
    pair = compared(cell("a", Y, a), cell("b", Y, b))
    mine = 1.0 * ((a > 0.5) == Y)
    gaps = mine.mean(axis=0) - ((b[0] > 0.5) == Y)
    residual = mine - mine.mean(axis=0) - mine.mean(axis=1, keepdims=True) + mine.mean()
    rows = gaps.var(ddof=1) / 200 - (residual**2).sum() / (2 * 199) / 600 + 2 / 200**2
    seeds = mine.mean(axis=1).var(ddof=1) / 3
    bound = scipy.t.isf(pair.p / 2, [199, 2]) ** 2 @ [rows, seeds]
    assert bound == pytest.approx(gaps.mean() ** 2)


def test_two_changed_predictions_among_ten_seeds_give_a_narrow_interval():
    rng = np.random.default_rng(1)
    y = rng.integers(2, size=500)
    full = y ^ (rng.random(500) < 0.15) ^ (rng.random((10, 500)) < 0.03)
    other = full.copy()
    other[1, [np.argmax(full[1] == y), np.argmax(full[1] != y)]] ^= 1
    pair = compared(cell("a", y, full), cell("b", y, other))
    assert -0.02 < pair.low < 0 < pair.high < 0.02


def test_ten_seeds_against_one_fit_are_no_surer_than_its_count_of_errors():
    # Each seed errs on 40 rows of its own, and the one fit on 23 others.
    y, rows = np.arange(800) % 2, np.arange(800)
    seeds = y ^ (rows // 40 == np.arange(10)[:, None])
    pair = cell("a", y, seeds), cell("b", y, y ^ (rows >= 777))
    assert compared(*pair, methods=1).p < scipy.poisson.cdf(23, 40)
    assert compared(*pair).p == pytest.approx(2 * scipy.poisson.cdf(23, 40), rel=0.6)


def test_one_mixed_group_does_not_hide_skill():
    group = np.arange(240) // 8
    y = (group % 2) ^ (np.arange(240) == 0)
    one = cell("a", y, group % 2, group=group)
    assert [tables([one], methods=k).randomization.chance_p[0] for k in (3, 1)] == [0.001, 1]


def test_mixed_groups_show_skill_within_them_and_no_skill_in_two_lucky_ones():
    within = cell("a", Y, Y, group=np.arange(200) // 10)
    assert tables([within]).randomization.chance_p[0] == 0.001
    group = np.arange(200) // 100
    lucky = cell("a", group ^ (np.arange(200) == 0), group, group=group)
    assert tables([lucky]).randomization.chance_p[0] == pytest.approx(0.5, abs=0.05)


def test_one_run_of_errors_in_time_gives_no_verdict():
    pair = counted(18, 0, 200, ordered=True)
    assert compared(*pair, methods=1).verdict == "better"
    assert compared(*pair).p == compared(*counted(18, 0, 200, group=np.arange(200) // 20)).p > 0.2


def test_stretches_follow_the_time_and_not_the_source():
    time = np.arange(200).reshape(10, 20).T.ravel()
    pair = compared(*counted(40, 0, 200, ordered=True, time=time))
    assert pair.p == compared(*counted(40, 0, 200, group=time // 20)).p < 0.01


@pytest.mark.parametrize("metric", ["f1_macro", "balanced_accuracy", "mcc"])
def test_one_class_with_a_single_row_leaves_the_others_their_interval(metric):
    y = np.append(np.arange(180) % 18, 18)
    said = np.where(np.arange(181) % 7, y, 0)
    pair = cell("a", y, said), cell("b", y, 0 * y)
    found = tables(pair, metric=metric)
    assert found.scores.eval("low <= estimate < high < low + 0.25")[0]
    assert (found.comparisons.verdict[0], "lone-classes" in codes(found)) == ("better", True)
    if metric == "f1_macro":  # the lone row might as well have been wrong
        assert found.scores.low[0] < sk.f1_score(y, np.append(said[:-1], 0), average="macro")
    assert tables(pair, metric=metric, methods=1).scores.low.isna().all()


@pytest.mark.parametrize(("least", "noted"), [(1e-6, True), (0.01, False)])
def test_log_loss_warns_of_probabilities_near_0_and_1(least, noted):
    found = tables([cell("a", Y, np.clip(Y, least, 1 - least))], metric="log_loss")
    assert ("extreme-probabilities" in codes(found)) == noted


@pytest.mark.parametrize("scale", [1, 100])
def test_scores_in_float32_keep_their_ties(scale):
    a, b = np.float32(
        np.array([[24, 37, 19, 24, 28, 12, 34], [25, 35, 17, 26, 24, 8, 33]]) * scale / 40
    )
    pair = protocol.compare({"dataset": list("abcdefg"), "a": a, "b": b}).comparisons.iloc[0]
    assert pair.p == pytest.approx(26 / 128)
