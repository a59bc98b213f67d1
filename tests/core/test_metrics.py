"""The metrics, their jackknife and their chance level, against scikit-learn and brute force."""

from itertools import permutations, product

import numpy as np
import pytest
from sklearn import metrics as sk

from protocol.core._metrics import METRICS
from protocol.stats import _jackknife
from protocol.stats._chance import chance_score
from protocol.stats._jackknife import leave_out

TWO_CLASSES = {
    "accuracy": lambda y, said, p: sk.accuracy_score(y, said),
    "balanced_accuracy": lambda y, said, p: sk.balanced_accuracy_score(y, said),
    "f1_macro": lambda y, said, p: sk.f1_score(y, said, average="macro"),
    "mcc": lambda y, said, p: sk.matthews_corrcoef(y, said),
    "roc_auc": lambda y, said, p: sk.roc_auc_score(y, p[:, 1]),
    "log_loss": lambda y, said, p: sk.log_loss(y, p),
    "brier": lambda y, said, p: sk.brier_score_loss(y, p[:, 1]),
    "sensitivity": lambda y, said, p: sk.recall_score(y, said),
    "specificity": lambda y, said, p: sk.recall_score(y, said, pos_label=0),
    "precision": lambda y, said, p: sk.precision_score(y, said, zero_division=0),
    "average_precision": lambda y, said, p: sk.average_precision_score(y, p[:, 1]),
}
MORE_CLASSES = {name: score for name, score in TWO_CLASSES.items() if not METRICS[name].binary} | {
    "roc_auc": lambda y, said, p: sk.roc_auc_score(y, p, multi_class="ovr"),
    "brier": lambda y, said, p: ((p - np.eye(p.shape[1])[y]) ** 2).sum(axis=1).mean(),
}
CASES = [(name, 2) for name in TWO_CLASSES] + [(name, 4) for name in MORE_CLASSES]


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
        expected = (TWO_CLASSES if classes == 2 else MORE_CLASSES)[name](y, said, p)
        assert METRICS[name].score(y, said, p, classes) == pytest.approx(expected, abs=1e-12)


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
        expected = [metric.score(y[rest], said[rest], p[rest], classes) for rest in rests]
        found = leave_out(metric, y, said, p, classes, classes - 1, units)
        np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("name", METRICS)
def test_the_jackknife_holds_on_a_quarter_of_a_million_rows(name):
    rng, n, metric = np.random.default_rng(0), 250_000, METRICS[name]
    y = rng.integers(2, size=n)
    p = 1 / (1 + np.exp(0.5 - y - rng.normal(size=n)))
    said, p = (p > 0.5).astype(np.intp), np.column_stack([1 - p, p])
    found = leave_out(metric, y, said, p, 2, 1, np.arange(n))[0]
    assert found == pytest.approx(metric.score(y[1:], said[1:], p[1:], 2), abs=1e-11)


@pytest.mark.parametrize("blocks", [[0] * 6, [0, 0, 0, 1, 1, 1, 1, 2]], ids=["rows", "blocks"])
@pytest.mark.parametrize(("name", "classes"), CASES)
def test_chance_is_the_mean_over_all_shuffles(name, classes, blocks):
    metric, blocks = METRICS[name], np.array(blocks)
    _, said, p = draw(1, len(blocks), classes)
    y = np.array([0, 1, 3, 2, 1, 1, 0, 1][: len(blocks)]) % classes
    each = [set(permutations(y[blocks == block])) for block in np.unique(blocks)]
    scores = [metric.score(np.concatenate(parts), said, p, classes) for parts in product(*each)]
    found = chance_score(metric, y, said, p, classes, classes - 1, blocks)
    assert found == pytest.approx(np.mean(scores))
