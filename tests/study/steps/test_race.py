"""`search = "race"`: what it drops, what it keeps, and what the record says of that."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from protocol import Dataset
from protocol.core._rows import Sample
from protocol.sealing._ledger import Ledger
from protocol.search import Race, Workers, enough_folds, run_searches
from tests.search.samples import search_of
from tests.study.toys import SEEN, Cut, codes, fits, kill, methods_of, rows, study_of

CUTS = {"cut": [-2.0, 2.5, 0.1, 0.7, 1.5, -0.5, 0.5, 3.0]}


class Fussy(Cut):
    """With a cut above 0, it fails on the training rows that `refuses` picks."""

    def __init__(self, cut=0.6, refuses=None):
        self.cut, self.refuses = cut, refuses

    column = -1

    def fit(self, X, y):
        if self.cut > 0 and self.refuses(np.asarray(X)[:, 0]):
            raise RuntimeError("no luck")
        return super().fit(X, y)


def race_of(path, models, datasets=None, **settings):
    return study_of(
        path, models, datasets, **{"search": "race", "budget": 8, "folds": 5} | settings
    )


def table(study, **options):
    study.tune(**options)
    return study.trials.drop(columns="seconds")


def numbered(count, **keys):
    return [Dataset(*rows(count), name="many", **keys)]


def test_a_race_is_halving_on_the_fold_scores_of_a_grid_search(tmp_path):
    space = {"gamma": list(np.logspace(-3, 3, 8))}
    study = race_of(tmp_path, {"m": (SVC(), space)})
    results, data = study.run(), study._steps.datasets[0].data
    grid = GridSearchCV(SVC(), space, cv=data.splits[0].pairs).fit(data.rows.X, data.sealed.dev.y)
    scores = np.array([grid.cv_results_[f"split{fold}_test_score"] for fold in range(5)]).T
    order = np.argsort(-scores[:, 0], kind="stable")
    second = np.sort(order[:4])
    final = np.sort(second[np.argsort(-scores[second, :2].mean(axis=1), kind="stable")[:2]])
    scores[order[4:], 1] = scores[np.setdiff1d(range(8), final), 2:] = np.nan
    np.testing.assert_array_equal(results.trials.fold_scores.tolist(), scores)
    assert np.flatnonzero(~results.trials.dropped).tolist() == final.tolist()
    (score,) = results.scores.itertuples()
    assert score.params == {"gamma": space["gamma"][np.nanargmax(scores.mean(axis=1))]}
    assert (score.validation, score.trials) == (np.nanmax(scores.mean(axis=1)), 8)
    assert "the worse half was dropped" in methods_of(results)
    results.save(tmp_path / "report.html")


def test_candidates_that_share_a_fit_go_on_together_whether_or_not_work_is_shared():
    space = {"max_depth": [1, 2, 3, 4], "n_estimators": [2, 5]}
    search = search_of(RandomForestClassifier(), space)
    search = replace(search, strategy=Race(0))
    found = []
    for share_work in (True, False):
        seen = []
        with Workers(share_work=share_work, progress=lambda *it, to=seen: to.append(it)) as workers:
            (trials,) = run_searches([search], workers)
        found.append([(trial.candidate, trial.fold, trial.score) for trial in trials])
        assert {total for _, total in seen} == {len(trials)} == {8 + 4 + 2}
    assert found[0] == found[1]
    assert len({search.candidates[at]["max_depth"] for at, fold, _ in found[0] if fold == 2}) == 1


@pytest.mark.parametrize("after", [3, 10, 14])
def test_a_killed_race_goes_on_to_the_same_trials(tmp_path, after):
    whole = table(race_of(tmp_path / "whole", {"m": (Cut(), CUTS)}))
    study = race_of(tmp_path / "cut", {"m": (Cut(), CUTS)})
    kill(study, after)
    assert not study.trials.dropped.any()
    pd.testing.assert_frame_equal(table(race_of(tmp_path / "cut", {"m": (Cut(), CUTS)})), whole)
    assert len(Ledger(tmp_path / "cut").trials()) == 8 + 4 + 2 * 3


def test_workers_and_an_earlier_full_search_change_nothing(tmp_path):
    models = {"m": (Cut(), CUTS), "own": (Cut(), lambda it: {"cut": it.suggest_float("c", 0, 1)})}
    alone = table(race_of(tmp_path / "one", models, budget=12)).drop(columns="version")
    race_of(tmp_path / "two", {"m": models["m"]}, search="full").tune()
    both = table(race_of(tmp_path / "two", models, budget=12), n_jobs=2).query("current")
    pd.testing.assert_frame_equal(both.drop(columns="version").reset_index(drop=True), alone)


def test_after_an_edit_of_the_space_the_marks_are_those_of_the_last_race(tmp_path):
    for cuts in ([-2.0, 2.5], CUTS["cut"]):
        edited = table(race_of(tmp_path / "edited", {"m": (Cut(), {"cut": cuts})}))
    fresh = table(race_of(tmp_path / "fresh", {"m": (Cut(), CUTS)}))
    assert edited.dropped[:2].all()
    pd.testing.assert_frame_equal(edited[["score", "dropped"]], fresh[["score", "dropped"]])


def test_the_dropped_come_back_when_every_finalist_fails(tmp_path):
    data = race_of(tmp_path, {}, numbered(200))._steps.datasets[0].data
    row = np.asarray(data.rows.X)[data.splits[0].pairs[4][1][0], 0]
    model = Fussy(refuses=lambda train: row not in train)
    results = race_of(tmp_path, {"m": (model, {"cut": [-9, 0.6, -8, 0.5]})}, numbered(200)).run()
    assert results.scores.params[0] == {"cut": -9}
    assert results.trials.error.notna().tolist() == [False, True, False, True]
    assert not results.trials.dropped.any()


def test_reruns_on_shuffled_labels_are_raced_too_and_a_seed_is_chosen_on_all_folds(
    tmp_path, capsys
):
    settings = {"permutations": 2, "select_seed": True, "threshold": "youden"}
    forest = RandomForestClassifier(2), {"max_depth": [1, 2, 3, 4]}
    results = race_of(tmp_path, {"m": forest}, **settings).run()
    assert f"Tuning: {3 * (4 + 2 + 3)} fits, 67%" in capsys.readouterr().err
    counts = Counter(trial.search for trial in Ledger(tmp_path).trials())
    assert list(counts.values()) == [4 + 2 + 3 + 2 * 5] * 3
    assert (~results.trials.dropped).sum() == 3 and results.randomization.permutations[0] == 2


def test_large_data_is_raced_on_parts_of_the_rows_and_on_as_many_folds_as_it_needs(tmp_path):
    models = {"m": (Cut(), CUTS), "fussy": (Fussy(refuses=lambda it: len(it) < 9000), CUTS)}
    study = race_of(tmp_path, models, numbered(40_000))
    fits()
    trials = table(study).query("model == 'm'")
    trained = {len(train): set(train) for step, _, train, _ in SEEN if step == "fit"}
    assert {8000, 24_000} <= trained.keys() and min(trained) == 8000
    assert sorted(trials.fold_scores.map(lambda it: np.isfinite(it).sum())) == [0] * 4 + [
        1,
        1,
        2,
        2,
    ]
    assert trials.dropped.sum() == 6
    results = study.run()
    assert [abs(each["cut"] - 0.6) < 0.11 for each in results.scores.params] == [True, True]
    assert {"folds-not-needed", "raced-on-parts"} <= codes(results)
    assert "trials-failed" not in codes(results)
    assert "On many, validation used only" in methods_of(results)
    fits()


def test_few_groups_or_a_rare_class_need_all_folds():
    y = np.arange(60_000) % 2
    folds = [(None, np.arange(start, start + 12_000)) for start in range(0, 60_000, 12_000)]
    sample = Sample(y, np.arange(len(y)), None, None)
    assert enough_folds(sample, folds) == 1
    assert enough_folds(replace(sample, groups=np.arange(len(y)) // 2), folds) == 2
    assert enough_folds(replace(sample, groups=np.arange(len(y)) // 50), folds) == 5
    assert enough_folds(replace(sample, y=np.arange(len(y)) % 100 == 0), folds) == 5
