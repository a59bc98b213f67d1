"""`search = "tpe"`, and spaces that are functions of an Optuna trial."""

import sys

import numpy as np
import optuna
import pytest
from joblib import parallel_config
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

from protocol import InputError, Results, SealedClassifier, SealedError
from protocol.cli._app import build
from protocol.core._random import Purpose, random_stream
from protocol.sealing._ledger import Ledger
from protocol.search import Workers
from tests.study.toys import Cut, codes, fits, frame, kill, methods_of, rows, study_of


def cuts(trial):
    return {"cut": trial.suggest_float("cut", -3, 3)}


def kernels(trial):
    kernel = trial.suggest_categorical("kernel", ["rbf", "poly"])
    degree = {"degree": trial.suggest_int("degree", 2, 4)} if kernel == "poly" else {}
    return {"kernel": kernel, "C": trial.suggest_float("C", 0.01, 100, log=True), **degree}


def scalers(trial):
    scaler = trial.suggest_categorical("scaler", [StandardScaler, MinMaxScaler])
    return {"scale": scaler(), "model__class_weight": {0: trial.suggest_float("w", 1, 5), 1: 1}}


def tried(study, **options):
    study.tune(**options)
    return study.trials.drop(columns="seconds").to_dict("records")


def command(*words):
    with parallel_config(backend="sequential"):
        result = CliRunner().invoke(build(), [*map(str, words)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_trials_are_those_of_optuna_itself_on_the_same_folds(tmp_path):
    study = study_of(tmp_path, {"m": (SVC(), kernels)}, budget=15)
    ours, data = tried(study), study._steps.datasets[0].data
    X, y, folds = np.asarray(data.rows.X), data.sealed.dev.y, data.splits[0].pairs
    sampler = optuna.samplers.TPESampler(seed=random_stream(0, Purpose.SAMPLER).randint(2**31))
    theirs = optuna.create_study(direction="maximize", sampler=sampler)
    theirs.optimize(lambda t: cross_val_score(SVC(**kernels(t)), X, y, cv=folds).mean(), 15)
    assert [row["params"] for row in ours] == [trial.params for trial in theirs.trials]
    assert [row["score"] for row in ours] == [trial.value for trial in theirs.trials]
    assert study.tune().params[0] == theirs.best_params


@pytest.mark.parametrize("after", [5, 35])
def test_a_killed_search_goes_on_to_the_same_trials(tmp_path, after):
    whole = tried(study_of(tmp_path / "whole", {"m": (Cut(), cuts)}, budget=14))
    kill(study_of(tmp_path / "cut", {"m": (Cut(), cuts)}, budget=14), after)
    assert tried(study_of(tmp_path / "cut", {"m": (Cut(), cuts)}, budget=14)) == whole
    assert len(Ledger(tmp_path / "cut").trials()) == 14 * 3


def test_a_larger_budget_goes_on_from_the_finished_trials(tmp_path):
    first = tried(study_of(tmp_path, {"m": (Cut(), cuts)}, budget=4))
    assert tried(study_of(tmp_path, {"m": (Cut(), cuts)}, budget=12))[:4] == first
    assert len(Ledger(tmp_path).trials()) == 12 * 3


def test_lists_and_distributions_are_searched_within_the_budget_without_repeats(tmp_path):
    listed = {"cut": list(np.linspace(-2, 2, 8)), "column": [0, 1]}
    drawn = [{"cut": stats.uniform(0, 2), "column": stats.randint(0, 2)}, {"cut": [-1]}]
    models = {"listed": (Cut(), listed), "drawn": (Cut(), drawn), "few": (Cut(), {"cut": [0, 1]})}
    study = study_of(tmp_path, models, budget=15, search="tpe")
    study.add_baselines("knn")
    results = study.run()
    assert results.scores.trials.tolist() == [15, 15, 2, 15]
    params = results.trials.groupby("model").params.agg(list)
    assert all(each["cut"] in listed["cut"] for each in params["listed"])
    assert {each.get("column") for each in params["drawn"]} == {0, 1, None}
    assert all(0 < each["cut"] < 2 for each in params["drawn"] if "column" in each)
    assert params["knn"][0] == {"n_neighbors": 5, "p": 2, "weights": "uniform"}
    assert "proposed by Optuna's tree-structured Parzen" in methods_of(results)
    with pytest.raises(SealedError, match="search was 'tpe' and is now 'full'"):
        study_of(tmp_path, models, budget=15).run()


def test_pruned_and_failed_candidates_do_not_end_a_search(tmp_path):
    def space(trial):
        if (column := trial.suggest_int("column", 0, 5)) == 1:
            raise optuna.TrialPruned
        return {"column": column}

    results = study_of(tmp_path, {"m": (Cut(), space)}, budget=12).run()
    assert sorted(each["column"] for each in results.trials.params) == [0, 2, 3, 4, 5]
    assert "3 of 5 trials failed" in " ".join(results.notes.message)


@pytest.mark.parametrize("design", ["holdout", "progressive", "nested-cv"])
def test_values_that_are_no_json_are_made_again_for_every_later_fit(tmp_path, design):
    pipeline = Pipeline([("scale", "passthrough"), ("model", LogisticRegression())])
    settings = {"design": design, "outer_folds": 2, "folds": 2, "threshold": "youden"}
    study = study_of(tmp_path / "s", {"m": (pipeline, scalers)}, permutations=1, **settings)
    results = study.run()
    (params,) = results.scores.params
    assert params.keys() == {"scale", "model__class_weight"}
    model = study.model("m").estimator.estimator
    assert model[-1].class_weight == {0: params["model__class_weight"]["0"], 1: 1}
    assert params["scale"]["class"].endswith(type(model[0]).__name__)
    assert results.randomization.permutations[0] == 1
    assert "Rerun: 0 of" in command("verify", tmp_path / "s", "--rerun", "--jobs", 1)


def test_each_outer_fold_has_the_whole_budget(tmp_path):
    study = study_of(
        tmp_path, {"m": (SVC(), kernels)}, budget=13, design="nested-cv", outer_folds=3
    )
    study.add_baselines("majority")
    results = study.run()
    trials = results.trials.query("model == 'm'")
    assert len({each["C"] for each in trials.params}) > 13
    assert trials.trial.tolist() == [*range(1, 14)] * 3
    assert results.scores.trials[0] == 13 and "unequal-budget" not in codes(results)


def test_a_plan_names_a_function_and_the_study_can_be_replicated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("protocol.study.steps._order.Workers", lambda *_, **__: Workers())
    (tmp_path / "tpe_lab.py").write_text(
        "def space(trial):\n"
        "    if trial.suggest_categorical('kind', ['even', 'weighed']) == 'even':\n"
        "        return {'class_weight': {0: 1, 1: 1}}\n"
        "    return {'class_weight': {0: trial.suggest_int('weight', 2, 8, step=2), 1: 1}}\n"
    )
    (tmp_path / "plan.toml").write_text(
        "[study]\nbudget = 3\nfolds = 2\npermutations = 0\nbaselines = ['majority']\n"
        "[[datasets]]\nsource = 'old.csv'\ntarget = 'y'\n"
        "[models.m]\nestimator = 'sklearn.svm:SVC'\nspace = 'tpe_lab.py:space'\n"
    )
    frame().assign(y=lambda it: (it.y == "yes") * 1).to_csv("old.csv", index=False)
    frame(seed=1).assign(y=lambda it: (it.y == "yes") * 1).to_csv("new.csv", index=False)
    command("run", "plan.toml")
    methods = methods_of(Results.load("runs/plan"))
    assert "The candidates of m were proposed by Optuna" in methods
    space = Results.load("runs/plan")._content.about["models"][0]["space"]
    assert space["weight"].startswith("uniform integers from 2 to 8 in steps of 2, depending on")
    assert f"optuna {optuna.__version__}" in methods
    command("replicate", "runs/plan", "--data", "new.csv", "--out", "again")
    assert Results.load("again").scores.params[0] == Results.load("runs/plan").scores.params[0]
    del sys.modules["tpe_lab"]


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (lambda trial: 0.9, "returned 0.9. A function must return the parameters"),
        (lambda: {}, "raised TypeError.*must take an Optuna trial"),
        (lambda trial: {"cut": trial.suggest_float("cut", 1, 0)}, "raised ValueError"),
        (lambda trial: {"cuts": 1} if trial.suggest_int("a", 0, 9) == 3 else {}, 'mean "cut"'),
        (lambda trial: {"cut": np.random.rand()}, "two candidates for the same suggestions"),
    ],
)
def test_a_faulty_function_is_refused_before_any_fit(tmp_path, space, message):
    fits()
    with pytest.raises(InputError, match=f'^Model "m": .*{message}'):
        study_of(tmp_path, {"m": (Cut(), space)})
    assert fits() == 0


def test_choices_that_are_equal_and_not_the_same_stay_apart(tmp_path):
    def space(trial):
        return {"max_features": trial.suggest_categorical("features", [1, 1.0])}

    trials = tried(study_of(tmp_path, {"m": (DecisionTreeClassifier(), space)}))
    assert {repr(row["params"]["max_features"]) for row in trials} == {"1", "1.0"}


def test_listed_lambdas_keep_their_scores_when_they_change_places(tmp_path):
    def score(steps):
        model = make_pipeline(FunctionTransformer(), Cut()), {"functiontransformer__func": steps}
        return study_of(tmp_path, {"m": model}, search="tpe", budget=1).tune().estimate[0]

    same = lambda X: X  # noqa: E731
    turned = lambda X: -X  # noqa: E731
    assert abs(score([same, turned]) - score([turned, same])) > 0.2


def test_a_function_that_raises_stops_the_tuning_but_never_an_opening(tmp_path):
    broken = set()

    def space(trial):
        if broken and trial.number == 1:
            raise KeyError("rare")
        return cuts(trial)

    study = study_of(tmp_path, {"m": (Cut(), space)}, permutations="auto")
    broken.add(1)
    with pytest.raises(InputError, match='Model "m": its space raised KeyError'):
        study.tune()
    broken.clear()
    study.freeze()
    broken.add(1)
    assert study.unseal().randomization.permutations[0] >= 3


def test_a_winner_at_the_end_of_a_suggested_range_is_noted(tmp_path):
    models = {
        "edge": (Cut(), lambda trial: {"cut": trial.suggest_int("at", 1, 5)}),
        "turned": (Cut(), lambda trial: {"cut": 5 * trial.suggest_int("cut", 1, 3) - 9}),
    }
    notes = study_of(tmp_path, models, budget=5).run().notes
    assert notes.query("code == 'winner-on-edge'").model.tolist() == ["edge"]


def test_without_optuna_the_error_says_what_to_install(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="needs a protocol.Study"):
        SealedClassifier(Cut(), cuts, budget=2).fit(*rows())
    monkeypatch.setitem(sys.modules, "optuna", None)
    for models, settings in (({}, {"search": "tpe"}), ({"m": (Cut(), cuts)}, {})):
        with pytest.raises(InputError, match=r"pip install \"sealed-protocol\[optuna\]\""):
            study_of(tmp_path, models, **settings)
