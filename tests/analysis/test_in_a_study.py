"""What the analysis needs from a study reaches it."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.naive_bayes import GaussianNB

import protocol
from protocol.study.record._status import status_of

QUICK = {"budget": 1, "permutations": 0, "folds": 2}


def test_stretches_of_time_do_not_depend_on_the_order_of_the_source(tmp_path):
    time = np.arange(400)
    y = time % 2
    X = (y ^ (time // 10 % 5 == 0))[:, None] + np.random.default_rng(0).normal(0, 0.1, (400, 1))
    found = []
    for name, rows in {"sorted": time, "mixed": np.random.default_rng(1).permutation(400)}.items():
        study = protocol.Study(
            tmp_path / name, [protocol.Dataset(X[rows], y[rows], order=rows)], **QUICK
        )
        study.add("m", GaussianNB())
        found.append(study.run(n_jobs=1).scores.iloc[0])
    assert [score.method for score in found] == ["stretch jackknife t"] * 2
    assert (found[1].low, found[1].high) == pytest.approx((found[0].low, found[0].high))
    assert found[1].low < 0.6  # Wilson's is 0.71


def test_the_forecast_of_a_study_allows_for_its_seeds(tmp_path):
    found = []
    for seeds in (3, 10):
        study = protocol.Study(tmp_path / str(seeds), ["vehicle"], seeds=seeds, **QUICK)
        study.add("mine", ExtraTreesClassifier(2))
        study.add("bayes", GaussianNB())
        study.freeze(n_jobs=1)
        found.append(status_of(tmp_path / str(seeds))["forecast"][0]["detectable"])
    assert found[1] < 0.9 * found[0]
