"""What a study shows while its models are still edited and tuned."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.metrics import accuracy_score
from sklearn.naive_bayes import GaussianNB
from typer.testing import CliRunner

from protocol.cli._app import build
from protocol.study.steps import _order
from tests.study.toys import SEEN, Broken, Cut, fits, rows, study_of, toy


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


def report(folder, *words):
    return CliRunner().invoke(build(), ["report", str(folder), *words], catch_exceptions=False)


def fold_accuracies(column, seed):
    """Score a `Cut` by hand, on the rows that the study had it predict."""
    X, y = rows(seed=seed)
    places = {value: at for at, value in enumerate(X[:, 1])}
    folds = [[places[v] for v in it[2]] for it in SEEN if it[0] == "predict" and it[2][0] in places]
    unique = {tuple(fold) for fold in folds}
    return [accuracy_score(y[list(it)], X[list(it), 1 + column] > 0.6) for it in unique]


def test_the_table_has_each_winners_spread_rank_and_change(tmp_path, capsys):
    datasets = [toy("a", 0), toy("b", 1)]
    study = study_of(tmp_path, {"m": Cut(0), "other": Cut(1), "broken": Broken()}, datasets)
    fits()
    first = study.tune()
    assert list(first) == ["dataset", "model", "estimate", "params", "status"]
    assert "last edit" not in capsys.readouterr().err
    study.add("m", Cut(2), preprocess=False)
    study.tune()
    study.tune()  # Nothing is edited, so the last edit stays the same.
    printed = capsys.readouterr().err
    found = json.loads(report(tmp_path, "--format", "json").stdout)
    assert (found["opened"], found["last_edit"]) == (False, ['model "m" has changed (params)'])
    table = pd.DataFrame(found["validation"]).set_index(["dataset", "model"])
    means = []
    for seed, name in enumerate("ab"):
        old, other, new = (fold_accuracies(column, seed) for column in range(3))
        assert table.loc[(name, "m"), ["validation", "spread", "change"]].tolist() == pytest.approx(
            [np.mean(new), np.std(new, ddof=1), np.mean(new) - np.mean(old)]
        )
        assert table.loc[name, "rank"].tolist()[:2] == [*rankdata([-np.mean(new), -np.mean(other)])]
        means.append(np.mean(new))
    text = report(tmp_path).stdout
    assert text.rstrip() in printed and "not test results" in text
    assert re.search(rf"^Mean +{100 * np.mean(means):.1f} .* n/a$", text, re.MULTILINE)
    assert text.count("failed") == 2


def test_the_report_follows_a_return_to_an_earlier_version(tmp_path):
    estimates = [study_of(tmp_path, {"m": Cut(at)}).tune().estimate[0] for at in (0, 1, 0)]
    (row,) = json.loads(report(tmp_path, "--format", "json").stdout)["validation"]
    assert row["validation"] == estimates[0]
    assert row["change"] == pytest.approx(estimates[0] - estimates[1])


def test_the_lowest_loss_ranks_first_and_another_metric_gives_no_change(tmp_path):
    models = {"good": GaussianNB(), "flat": GaussianNB(var_smoothing=1e3)}
    study_of(tmp_path, models).tune()
    study_of(tmp_path, models, metric="log_loss").tune()
    good, flat = json.loads(report(tmp_path, "--format", "json").stdout)["validation"]
    assert 0 < good["validation"] < flat["validation"]
    assert (good["rank"], flat["rank"], good["change"]) == (1, 2, None)


def test_validation_scores_do_not_pass_for_results(tmp_path):
    study = study_of(tmp_path, {"m": Cut(0)}, design="nested-cv", outer_folds=2)
    study.tune()
    assert "exploratory" in report(tmp_path).stdout
    for words in (["--format", "latex"], ["--table", "comparisons"], ["--figures", "out"]):
        assert "not opened" in report(tmp_path, *words).stderr
    assert study.unseal().status == "confirmatory"
    assert "Validation accuracy" not in report(tmp_path).stdout


def test_models_that_tie_share_a_rank_and_the_bold_type(tmp_path):
    study_of(tmp_path, {"a": Cut(0), "b": Cut(0), "worse": Cut(0, cut=9)}).tune()
    text = report(tmp_path, "--format", "markdown").stdout
    assert text.count("**") == 4 and re.search(r"Rank +\| +1.5 \| +1.5 \| +3 \|", text)
