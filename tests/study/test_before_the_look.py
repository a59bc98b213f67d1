"""What a study shows while its models are still edited and tuned."""

import pandas as pd
import pytest

from protocol.study.steps import _order
from tests.study.toys import Cut, fits, study_of, toy


def test_trials_tell_the_versions_of_a_model_apart_before_the_opening(tmp_path):
    study = study_of(tmp_path, {"m": (Cut(0), {"cut": [0.0, 0.6]})})
    assert study.trials.empty
    study.tune()
    study.add("m", Cut(1), {"cut": [0.0]}, preprocess=False)
    assert not study.trials.current.any()
    study.tune()
    study.add("m", Cut(1), {"cut": [0.0, 0.3]}, preprocess=False)
    study.tune()
    trials = study.trials
    assert trials.version.tolist() == [1, 1, 2, 2]
    assert trials.current.tolist() == [False, False, True, True]
    assert [each["cut"] for each in trials.params] == [0.0, 0.6, 0.0, 0.3]
    pd.testing.assert_frame_equal(trials, study.unseal().trials)


def test_a_version_has_one_number_on_all_datasets(tmp_path):
    study_of(tmp_path, {"m": Cut(0)}).tune()
    study = study_of(tmp_path, {"m": Cut(1)}, [toy(), toy("later", 1)])
    study.tune()
    assert study.trials.query("current").version.tolist() == [2, 2]


def test_scores_that_hold_test_rows_are_hidden_until_the_record_knows_of_them(
    tmp_path, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    study = study_of(tmp_path, {"m": Cut(0)}, design="nested-cv", outer_folds=2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_order, "with_thresholds", interrupt)
        study.tune()
    assert study.trials.empty
    study.add("m", Cut(1), preprocess=False)
    study.tune()
    assert study.trials.version.tolist() == [2, 2]


def test_shuffled_labels_are_searched_at_the_freeze_and_not_after_each_edit(tmp_path):
    study = study_of(tmp_path / "edited", {"m": Cut(0)}, permutations=4)
    fits()
    study.tune()
    study.add("m", Cut(1), preprocess=False)
    study.tune()
    assert fits() == 2 * (3 + 2)
    receipt = study.freeze()
    assert fits() >= 4 * 3
    assert receipt == study_of(tmp_path / "direct", {"m": Cut(1)}, permutations=4).freeze()
    assert study.unseal().randomization.permutations[0] == 4
