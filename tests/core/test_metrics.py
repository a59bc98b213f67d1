"""The metrics, their jackknife and their chance level, against scikit-learn and brute force."""

from itertools import permutations, product

import numpy as np
import pytest
from sklearn import metrics as sk

from protocol.core._metrics import METRICS
from protocol.stats import _jackknife
from protocol.stats._chance import chance_score
from protocol.stats._jackknife import leave_out


def of_labels(function, **keywords):
    return lambda y, said, p, w=None: function(y, said, sample_weight=w, **keywords)


def of_second_column(function):
    return lambda y, said, p, w=None: function(y, p[:, 1], sample_weight=w)


TWO_CLASSES = {
    "accuracy": of_labels(sk.accuracy_score),
    "balanced_accuracy": of_labels(sk.balanced_accuracy_score),
    "f1_macro": of_labels(sk.f1_score, average="macro"),
    "mcc": of_labels(sk.matthews_corrcoef),
    "roc_auc": of_second_column(sk.roc_auc_score),
    "log_loss": lambda y, said, p, w=None: sk.log_loss(y, p, sample_weight=w),
    "brier": of_second_column(sk.brier_score_loss),
    "sensitivity": of_labels(sk.recall_score),
    "specificity": of_labels(sk.recall_score, pos_label=0),
    "precision": of_labels(sk.precision_score, zero_division=0),
    "average_precision": of_second_column(sk.average_precision_score),
    "f1": of_labels(sk.f1_score),
    "recall": of_labels(sk.recall_score),
    "f1_weighted": of_labels(sk.f1_score, average="weighted"),
    "kappa": of_labels(sk.cohen_kappa_score),
    "error_rate": of_labels(sk.zero_one_loss),
}
MORE_CLASSES = {name: score for name, score in TWO_CLASSES.items() if not METRICS[name].binary} | {
    "roc_auc": lambda y, said, p, w=None: sk.roc_auc_score(
        y, p, multi_class="ovr", sample_weight=w
    ),
    "brier": lambda y, said, p, w=None: sk.brier_score_loss(y, p, sample_weight=w),
}
CASES = [(name, 2) for name in TWO_CLASSES] + [(name, 4) for name in MORE_CLASSES]


def weights_of(seed):
    return np.random.default_rng(seed).lognormal(size=60) if seed else None


def draw(seed, n, classes):
    """Labels, and probabilities with many ties and some exact zeros."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.append(np.arange(n // 2) % classes, rng.integers(2, size=n - n // 2)))
    votes = rng.multinomial(8, np.full(classes, 1 / classes), size=n)
    votes[np.arange(n), y] += rng.integers(3, size=n)
    return y, votes.argmax(axis=1), votes / votes.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_a_score_is_scikit_learns(name, classes):
    for seed in range(3):
        y, said, p = draw(seed, 60, classes)
        weights = weights_of(seed)
        expected = (TWO_CLASSES if classes == 2 else MORE_CLASSES)[name](y, said, p, weights)
        found = METRICS[name].score(y, said, p, classes, weights=weights)
        assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("name", ["mcc", "kappa"])
def test_a_model_of_one_answer_agrees_by_chance_alone_whatever_the_weights(name):
    y, _, _ = draw(0, 60, 2)
    found = METRICS[name].score(y, np.zeros(60), None, 2, weights=weights_of(1))
    assert found == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("name", TWO_CLASSES)
def test_the_first_class_can_be_the_positive_one(name):
    y, said, p = draw(0, 60, 2)
    expected = TWO_CLASSES[name](1 - y, 1 - said, p[:, ::-1])
    assert METRICS[name].score(y, said, p, 2, positive=0) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "f1_macro", "mcc"])
def test_a_label_outside_the_classes_is_wrong(name):
    y, said = [0, 0, 1, 1, 2, 2], [0, -1, 1, 0, 2, -1]
    assert METRICS[name].score(y, said, None, 4) == pytest.approx(TWO_CLASSES[name](y, said, None))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["roc_auc", "sensitivity", "average_precision"])
def test_a_metric_without_the_class_it_needs_is_nan(name):
    assert np.isnan(METRICS[name].score([0, 0], [0, 1], [[0.8, 0.2], [0.4, 0.6]], 2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sizes", [[1] * 60, [3] * 20, [1, 2, 14, 3, 7, 1, 12, 5, 6, 9]], ids=len)
@pytest.mark.parametrize(("name", "classes"), CASES)
def test_the_jackknife_equals_scoring_again(name, classes, sizes, monkeypatch):
    monkeypatch.setattr(_jackknife, "_CHUNK", 20)
    metric = METRICS[name]
    for seed in range(3):
        y, said, p = draw(seed, 60, classes)
        units = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
        rests = (units != unit for unit in range(len(sizes)))
        w = weights_of(seed)
        expected = [
            metric.score(y[rest], said[rest], p[rest], classes, weights=w[rest] if seed else None)
            for rest in rests
        ]
        found = leave_out(metric, y, said, p, classes, classes - 1, w, units)
        np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("name", METRICS)
def test_the_jackknife_holds_on_a_quarter_of_a_million_rows(name):
    rng, n, metric = np.random.default_rng(0), 250_000, METRICS[name]
    y = rng.integers(2, size=n)
    p = 1 / (1 + np.exp(0.5 - y - rng.normal(size=n)))
    said, p = (p > 0.5).astype(np.intp), np.column_stack([1 - p, p])
    found = leave_out(metric, y, said, p, 2, 1, None, np.arange(n))[0]
    assert found == pytest.approx(metric.score(y[1:], said[1:], p[1:], 2), abs=1e-11)


@pytest.mark.parametrize("blocks", [[0] * 6, [0, 0, 0, 1, 1, 1, 1, 2]], ids=["rows", "blocks"])
@pytest.mark.parametrize(("name", "classes"), CASES)
def test_chance_is_the_mean_over_all_shuffles(name, classes, blocks):
    metric, blocks = METRICS[name], np.array(blocks)
    _, said, p = draw(1, len(blocks), classes)
    y = np.array([0, 1, 3, 2, 1, 1, 0, 1][: len(blocks)]) % classes
    each = [set(permutations(y[blocks == block])) for block in np.unique(blocks)]
    scores = [metric.score(np.concatenate(parts), said, p, classes) for parts in product(*each)]
    found = chance_score(metric, y, said, p, classes, classes - 1, None, blocks)
    assert found == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("name", ["accuracy", "f1", "roc_auc", "brier"])
def test_chance_with_weights_of_the_classes_is_the_mean_over_shuffles_that_keep_them(name):
    y, said, p = draw(0, 60, 2)
    rng, of_class = np.random.default_rng(0), np.array([1.0, 20.0])
    shuffles = (rng.permutation(y) for _ in range(1000))
    scores = [METRICS[name].score(each, said, p, 2, 1, of_class[each]) for each in shuffles]
    found = chance_score(METRICS[name], y, said, p, 2, 1, of_class[y], np.zeros_like(y))
    assert found == pytest.approx(np.mean(scores), abs=0.008)
