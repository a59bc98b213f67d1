"""Both checks on shuffled labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy
from sklearn.metrics import confusion_matrix

from protocol.analysis import null_rows, reruns_are_clear
from protocol.core._options import Options
from tests.analysis.cells import cell, codes, noisy, tables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

Y = (np.arange(120) % 4 == 0) * 1


def checked(one, **options):
    return tables([one], **options).randomization.iloc[0]


def reruns(answer, labels=None, validation=0.7, **columns):
    rng, frames = np.random.default_rng(0), []
    for shuffle in range(20):
        y = rng.permutation(Y) if labels is None else labels(rng)
        frame = cell("a", y, answer(y, shuffle), **columns).predictions
        frames.append(frame.assign(shuffle=shuffle, validation=validation))
    return pd.concat(frames)


def test_two_classes_get_fishers_exact_p():
    said = (noisy(Y, 0.3, 0)[0] > 0.5) * 1
    row = checked(cell("a", Y, said))
    assert row.chance_p == pytest.approx(
        scipy.fisher_exact(confusion_matrix(Y, said), "greater").pvalue
    )
    assert row.chance == pytest.approx(0.25 * said.mean() + 0.75 * (1 - said.mean()))
    assert row.permutations == 0


def test_a_ranking_is_tested_even_when_every_label_is_the_same():
    p = noisy(Y, 0.2, 3)[0] / 2
    row = checked(cell("a", Y, p), metric=["roc_auc"])
    expected = scipy.mannwhitneyu(p[Y == 1], p[Y == 0], alternative="greater").pvalue
    assert (row.chance, row.chance_p) == pytest.approx((0.5, expected), abs=0.03)
    assert checked(cell("a", Y, p)).chance_p == 1


def test_more_classes_get_at_least_999_shuffles():
    for n in (90, 9000):
        y = np.arange(n) % 3
        assert checked(cell("a", y, y)).chance_p == 0.001
        assert checked(cell("a", y, 0 * y)).chance_p == 1


def test_groups_with_one_label_are_shuffled_whole():
    group = np.arange(48) // 4
    row = checked(cell("a", group % 2, group % 2, group=group))
    assert row.chance_method == "whole groups shuffled"
    assert row.chance_p < 0.01  # exactly 1 / 924


def test_two_lucky_groups_are_not_better_than_chance():
    group = np.arange(100) // 50
    assert checked(cell("a", group, group, group=group)).chance_p == pytest.approx(0.5, abs=0.05)


def test_folds_that_train_on_each_other_weaken_the_evidence():
    said = (noisy(Y, 0.8, 0)[0] > 0.5) * 1
    assert (
        checked(cell("a", Y, said, fold=np.arange(120) // 12)).chance_p
        > checked(cell("a", Y, said)).chance_p
    )


def test_honest_reruns_raise_no_alarm_and_show_the_optimism_of_validation():
    found = tables([cell("a", Y, Y, null=reruns(lambda y, k: noisy(y, 0, k)))])
    row, nulls = found.randomization.iloc[0], found.nulls
    bias = nulls.score - nulls.chance
    interval = scipy.ttest_1samp(nulls.score, 0).confidence_interval()
    assert (row.permutations, row.null_mean) == (20, pytest.approx(nulls.score.mean()))
    assert (row.null_low, row.null_high) == pytest.approx(interval)
    assert row.null_p == pytest.approx(scipy.ttest_1samp(bias, 0, alternative="greater").pvalue)
    assert row.validation_optimism == pytest.approx(0.7 - nulls.chance.mean())
    assert "biased-procedure" not in codes(found)


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "log_loss"])
def test_reruns_that_see_the_test_labels_raise_the_alarm(metric):
    leaky = cell("a", Y, noisy(Y, 1, 0), null=reruns(lambda y, k: noisy(y, 0.3, k)))
    found = tables([leaky], metric=[metric])
    assert "biased-procedure" in codes(found)
    worse = found.randomization.corrected[0] < found.scores.estimate[0]
    assert worse == (metric != "log_loss")


def test_a_constant_answer_raises_no_alarm():
    row = checked(cell("a", Y, Y, null=reruns(lambda y, k: 0 * y)))
    assert (row.null_mean, row.null_p) == (0.75, 1)


def test_knowing_a_groups_label_rate_is_no_leak():
    group = np.arange(120) // 6
    y = (np.arange(120) % 6 == 0) ^ (group % 2)

    def within(rng):
        return rng.permuted(y.reshape(-1, 6), axis=1).ravel()

    null = reruns(lambda y, k: group % 2, within, group=group)
    row = checked(cell("a", y, y, null=null, group=group))
    assert (row.null_mean, row.null_p) == (pytest.approx(5 / 6), 1)


def stopped_reruns(leak, seed):
    """Add reruns, which see a share of the shuffled test labels, until the answer is clear."""
    rng, y, frames = np.random.default_rng(seed), np.arange(60) % 2, []
    while True:
        labels = rng.permutation(y)
        said = np.where(rng.random(60) < leak, labels, rng.integers(2, size=60))
        rerun = cell("a", labels, said, shuffle=len(frames), validation=0.5)
        frames.append(rerun.predictions)
        so_far = replace(cell("a", y, y, null=pd.concat(frames)), sequential=True)
        if reruns_are_clear(null_rows(so_far, Options().tested)):
            return len(frames), "biased-procedure" in codes(tables([so_far]))


def test_reruns_stop_early_and_raise_the_alarm_only_for_a_leak():
    honest, leaky = ([stopped_reruns(leak, seed) for seed in range(8)] for leak in (0, 0.5))
    assert leaky == [(3, True)] * 8
    assert not any(alarm for _, alarm in honest)
    assert min(count for count, _ in honest) == 3 < max(count for count, _ in honest) <= 20
