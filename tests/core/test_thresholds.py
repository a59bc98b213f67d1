import numpy as np
import pytest
from sklearn.metrics import roc_curve

from protocol import InputError, Study
from protocol.core._thresholds import choose_threshold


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


@pytest.mark.parametrize("rule", ["middle", {"sensitivity": 90}])
def test_an_unknown_rule_is_refused(tmp_path, rule):
    with pytest.raises(InputError, match="threshold"):
        Study(tmp_path, ["sonar"], threshold=rule)
