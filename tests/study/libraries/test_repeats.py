"""The notes on a model whose fits cannot be repeated, or told apart by seed."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tests.study.toys import Cut, codes, fits, study_of, toy

NOTES = {"not-repeatable", "seed-not-set"}
OWN_STREAM = np.random.default_rng(0)


def noisy(X):
    return X + OWN_STREAM.normal(size=X.shape)


def globally_noisy(X):
    return X + np.random.normal(size=X.shape)


class Seeded(Cut):
    def __init__(self, column=-1, cut=0.6, seed=0):
        super().__init__(column, cut)
        self.seed = seed


@pytest.mark.parametrize(
    ("model", "notes"),
    [
        (make_pipeline(FunctionTransformer(noisy), LogisticRegression()), {"not-repeatable"}),
        (make_pipeline(FunctionTransformer(globally_noisy), LogisticRegression()), set()),
        (Seeded(), {"seed-not-set"}),
        (Cut(), set()),
    ],
)
def test_the_warning_comes_with_tuning_and_the_note_with_the_results(
    tmp_path, capsys, model, notes
):
    study = study_of(tmp_path, {"m": model})
    study.tune()
    assert ('Warning about model "m"' in capsys.readouterr().err) == bool(notes)
    assert codes(study.run()) & NOTES == notes


def test_the_check_costs_two_fits_once_for_all_datasets(tmp_path):
    study = study_of(tmp_path, {"m": Cut()}, [toy("a"), toy("b", 1)])
    fits()
    study.tune()
    assert fits() == 2 * 3 + 2
    study.tune()
    assert fits() == 0
