import numpy as np
import pytest
from sklearn.metrics import f1_score, make_scorer, precision_recall_curve, roc_curve

from protocol import InputError, Study
from protocol.core._classes import Classes
from protocol.core._metrics import METRICS
from protocol.core._thresholds import Cuts
from protocol.search import examined


def choose_threshold(truth, scores, rule, weights=None):
    return Cuts.of(truth, scores, weights).meeting(rule)[0]


def rates(truth, scores, threshold):
    called = scores >= threshold
    return called[truth].mean(), (~called)[~truth].mean()


@pytest.mark.parametrize("seed", range(20))
def test_each_rule_takes_the_best_point_of_the_roc_curve(seed):
    rng = np.random.default_rng(seed)
    truth = np.arange(50) < 20
    scores = np.round(truth + rng.normal(size=50), seed % 3)
    false_positives, sensitivities, _ = roc_curve(truth, scores, drop_intermediate=False)
    specificities = np.round(1 - false_positives, 12)

    youden = sum(rates(truth, scores, choose_threshold(truth, scores, "youden")))
    assert youden == pytest.approx((sensitivities + specificities).max())
    for target in (0.5, 0.9, 1):
        found = rates(truth, scores, choose_threshold(truth, scores, {"sensitivity": target}))
        assert found[0] >= target
        assert found[1] == pytest.approx(specificities[sensitivities >= target].max())
        found = rates(truth, scores, choose_threshold(truth, scores, {"specificity": target}))
        assert found[1] >= target
        assert found[0] == pytest.approx(sensitivities[specificities >= target].max())


@pytest.mark.parametrize("seed", range(4))
def test_the_most_sensitive_precise_point_and_the_best_f1_are_those_of_the_curve(seed):
    rng, classes = np.random.default_rng(seed), Classes([0, 1])
    truth = np.arange(50) < 20
    scores = np.round(truth + rng.normal(size=50), 1)
    weights = rng.choice([0, 0.3, 6], 50) if seed % 2 else None
    precision, recall, _ = precision_recall_curve(truth, scores, sample_weight=weights)
    cuts = Cuts.of(truth, scores, weights)
    called = scores >= cuts.meeting({"precision": 0.7})[0]
    caught = np.average(called[truth], weights=None if weights is None else weights[truth])
    assert caught == pytest.approx(recall[precision >= 0.7].max())
    best = (2 * precision * recall / np.maximum(precision + recall, 1e-9)).max()
    for metric in (METRICS["f1"], examined("own", make_scorer(f1_score), classes)[0]):
        called = scores >= cuts.best(metric, classes)
        assert f1_score(truth, called, sample_weight=weights) == pytest.approx(best)


def test_a_precision_out_of_reach_gives_the_most_precise_threshold_and_says_so():
    cuts = Cuts.of([False, True, True, False], [0.1, 0.4, 0.6, 0.9])
    assert cuts.meeting({"precision": 0.9}) == (0.25, False)


def test_the_threshold_lies_between_scores_even_adjacent_ones():
    assert choose_threshold([False, True], [0.2, 0.6], "youden") == 0.4
    assert choose_threshold([False, True], [1.0, np.nextafter(1, 2)], "youden") > 1


@pytest.mark.parametrize(
    ("truth", "scores", "rule"),
    [
        ([True, True], [0, 1], "youden"),
        ([False, True], [0, np.nan], "youden"),
    ],
)
def test_an_impossible_threshold_is_refused(truth, scores, rule):
    with pytest.raises(InputError):
        choose_threshold(truth, scores, rule)


@pytest.mark.parametrize("rule", ["middle", {"sensitivity": 90}, 1.5, 0, True, {"f1": 0.5}])
def test_an_unknown_rule_is_refused(tmp_path, rule):
    with pytest.raises(InputError, match="threshold"):
        Study(tmp_path, ["sonar"], threshold=rule)
