"""Ordinary habits give no wrong number and no wrong status, and do not spend the one look."""

import errno
import json
import os
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from filelock import FileLock
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Perceptron, SGDClassifier
from sklearn.metrics import average_precision_score, f1_score, make_scorer, precision_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner
from xgboost import XGBClassifier

from protocol import (
    Dataset,
    InputError,
    ProtocolError,
    Results,
    SealedClassifier,
    SealedError,
    seal,
)
from protocol.cli._app import build
from protocol.study.steps import _rehearsal
from tests.study.test_one_rule import rewrite
from tests.study.toys import Cut, assert_same_results, codes, fits, rows, study_of

X, y = rows()
X = X[:, 1:]
FRAME = pd.DataFrame(X * 5 + 20, columns=list("abc"))


def command(*words):
    return CliRunner().invoke(build(), list(map(str, words)), catch_exceptions=False)


def fitted(model, split):
    return model.fit(split.X_dev, split.y_dev)


def scale_in_place(split):
    split.X_dev[list("abc")] = StandardScaler().fit_transform(split.X_dev)


def swap_a_column(split):
    split.X_dev["ratio"] = split.X_dev.pop("a") / split.X_dev.b


def replace_by_an_array(split):
    split.X_dev = np.log(split.X_dev.to_numpy())


def scale_and_drop_rows(split):
    split.X_dev, split.y_dev = split.X_dev[5:] / 20, split.y_dev[5:]


def drop_rows_and_clip(split):
    split.X_dev, split.y_dev = split.X_dev[5:].clip(upper=24), split.y_dev[5:]


def rename(split):
    split.X_dev.columns = list("xyz")


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize(
    "edit",
    [
        scale_in_place,
        swap_a_column,
        replace_by_an_array,
        scale_and_drop_rows,
        drop_rows_and_clip,
        rename,
    ],
)
def test_a_model_of_an_edited_x_dev_is_refused_and_spends_nothing(tmp_path, edit):
    split = seal(FRAME, y, path=tmp_path)
    sound = fitted(GaussianNB(), split)
    edit(split)
    with pytest.raises(SealedError, match='X_dev was edited, and model "edited"'):
        split.unseal({"edited": fitted(GaussianNB(), split), "f": lambda some: sound.predict(some)})
    split = seal(FRAME, y, path=tmp_path)
    assert split.unseal({"other": sound}).status == "confirmatory"


def test_an_edit_that_leaves_only_known_rows_is_refused():
    flags = (X > 0).astype(int)
    split = seal(flags, y)
    split.X_dev[:, 0] = 1 - split.X_dev[:, 0]
    with pytest.raises(SealedError, match="X_dev was edited"):
        split.unseal({"m": fitted(LogisticRegression(), split)})
    split = seal(pd.DataFrame(flags), y)
    split.X_dev[0] = split.X_dev[0].astype("category")
    booster = fitted(LGBMClassifier(n_estimators=1, verbose=-1), split)
    with pytest.raises(SealedError, match="X_dev was edited"):
        split.unseal({"m": booster, "f": lambda some: some[1]})


def test_a_rare_missing_value_that_a_model_cannot_take_spends_no_look():
    many, labels = np.random.default_rng(0).normal(size=(2000, 2)), np.arange(2000) % 2
    many[1, 0] = np.nan
    split = seal(many, labels, test=(many[:20] + 1, labels[:20]))
    with pytest.raises(InputError, match="fails on the development rows.*NaN"):
        split.unseal({"m": GaussianNB().fit(np.nan_to_num(split.X_dev), split.y_dev)})
    results = split.unseal({"squeezes": lambda some: (some[:, 1:] > 1).squeeze()})
    assert results.scores.estimate[0] == np.mean((many[:20, 1] > 0) == labels[:20])


CLEAR = (FRAME.a > 20).astype(int).to_numpy()


def test_a_model_of_a_scaled_copy_or_of_another_transform_is_refused():
    split = seal(FRAME, CLEAR)
    wider = split.transform(lambda some: -some)
    scaled = (split.X_dev - split.X_dev.mean()) / split.X_dev.std()
    of_copy = GaussianNB().fit(scaled, split.y_dev)
    raw, negated = (fitted(GaussianNB(), each) for each in (split, wider))
    for opener, model in ((split, of_copy), (split, negated), (wider, raw)):
        with pytest.raises(SealedError, match="fitted on other values"):
            opener.unseal({"m": model})
    scores = split.unseal({"as it is": of_copy.predict, "raw": raw}).scores.estimate.tolist()
    assert scores == [each.score(split.X_test, split.y_test) for each in (of_copy, raw)]


def test_a_model_that_is_merely_poor_is_scored():
    split = seal(X / 1000, CLEAR)
    models = {
        "underfits": fitted(LogisticRegression(), split),
        "few rows": LogisticRegression().fit(split.X_dev[:9], split.y_dev[:9]),
        "control": GaussianNB().fit(split.X_dev, 1 - split.y_dev),
    }
    scores = split.unseal(models).scores.estimate.tolist()
    assert scores == [each.score(split.X_test, split.y_test) for each in models.values()]


def test_an_erratic_fit_that_is_better_on_scaled_rows_by_luck_is_scored():
    split = seal(*load_iris(return_X_y=True))
    model = fitted(Perceptron(random_state=14), split)
    assert split.unseal({"m": model}).scores.estimate[0] == model.score(split.X_test, split.y_test)


def test_swapped_classes_are_refused():
    split = seal(X, CLEAR)
    model = fitted(GaussianNB(), split)
    with pytest.raises(SealedError, match='that of the positive class, "0"'):
        split.unseal({"m": lambda some: model.predict_proba(some)[:, 1]}, positive=0)
    split.y_dev = 1 - split.y_dev
    with pytest.raises(SealedError, match="y_dev was edited"):
        split.unseal({"m": fitted(model, split)})


def test_an_edit_that_cannot_mislead_is_no_obstacle():
    split = seal(FRAME, y)
    before = fitted(GaussianNB(), split)
    split.X_dev["ratio"] = split.X_dev.a / split.X_dev.b
    after = fitted(GaussianNB(), split)
    picking = make_pipeline(make_column_transformer(("passthrough", list("abc"))), GaussianNB())
    models = {
        "before": before,
        "picking": fitted(picking, split),
        "same edit": lambda some: after.predict(some.assign(ratio=some.a / some.b)),
    }
    scores = split.unseal(models).scores.estimate.tolist()
    edited = split.X_test.assign(ratio=split.X_test.a / split.X_test.b)
    assert scores == [before.score(split.X_test, split.y_test)] * 2 + [
        after.score(edited, split.y_test)
    ]
    assert list(split.X_test) == list("abc")


def test_rows_of_x_dev_may_be_dropped_or_repeated():
    split = seal(X, y)
    picked = np.random.default_rng(0).integers(90, size=150)
    split.X_dev, split.y_dev = split.X_dev[picked], split.y_dev[picked]
    model = fitted(GaussianNB(), split)
    assert split.unseal({"m": model}).scores.estimate[0] == model.score(split.X_test, split.y_test)


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        RandomForestClassifier(3),
        HistGradientBoostingClassifier(max_iter=2),
        GradientBoostingClassifier(n_estimators=2),
        LGBMClassifier(n_estimators=2, verbose=-1),
        XGBClassifier(n_estimators=2, n_jobs=1),
        CatBoostClassifier(iterations=2, silent=True, allow_writing_files=False, thread_count=1),
        SGDClassifier(random_state=0),
        GaussianNB(),
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        GridSearchCV(SVC(), {"C": [1, 2]}),
    ],
)
def test_a_model_fitted_on_all_rows_is_refused(model):
    split = seal(X, y)
    kept = {"m": model.fit(X, y)}
    for given in (model, [model], partial(model.predict), lambda some: kept["m"].predict(some)):
        with pytest.raises(SealedError, match="fitted on test rows"):
            split.unseal({"m": given})
    assert split.unseal({"m": fitted(model, split)}).status == "confirmatory"


def test_a_model_of_other_data_of_the_same_size_is_scored():
    split, other = seal(X, y), np.random.default_rng(1).normal(size=X.shape)
    tree, bayes = DecisionTreeClassifier(random_state=0).fit(other, y), GaussianNB().fit(other, y)
    with pytest.raises(SealedError, match=r"give FrozenEstimator\(model\)"):
        split.unseal({"bayes": GaussianNB().fit(X + 1e-3, y)})
    scores = split.unseal({"tree": tree, "bayes": FrozenEstimator(bayes)}).scores.estimate.tolist()
    assert scores == [each.score(split.X_test, split.y_test) for each in (tree, bayes)]


def test_a_function_is_not_blamed_for_a_model_that_it_does_not_look_up():
    split = seal(X, y)
    kept = {"shipped": GaussianNB().fit(X, y), "tested": fitted(GaussianNB(), split)}
    results = split.unseal({"m": lambda some: kept["tested"].predict(some)})
    assert results.scores.estimate[0] == kept["tested"].score(split.X_test, split.y_test)


def test_a_model_of_ones_own_split_of_the_same_size_is_refused_if_it_holds_rows():
    with pytest.raises(SealedError, match="it holds"):
        seal(X, y).unseal({"m": KNeighborsClassifier().fit(X[:90], y[:90])})


def test_a_search_on_another_split_of_the_same_data_is_refused():
    first = seal(X, y, seed=1)
    ours = SealedClassifier(GaussianNB(), split=first)
    for search in (ours, GridSearchCV(GaussianNB(), {}, cv=first.cv)):
        with pytest.raises(SealedError, match="searched on another split"):
            seal(X, y).unseal({"m": fitted(search, first)})


def test_a_study_refuses_a_frozen_estimator_of_all_its_rows(tmp_path):
    frozen = FrozenEstimator(DecisionTreeClassifier().fit(*rows()))
    with pytest.raises(SealedError, match="without FrozenEstimator"):
        study_of(tmp_path, {"m": frozen}).tune()


class Memory:
    def fit(self, X, y):
        self.tree = DecisionTreeClassifier(random_state=0).fit(X, y).predict
        self.tree = (lambda inner: lambda some: inner(some))(self.tree)
        return self

    def predict(self, X):
        return self.tree(X)


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_matrix])
def test_a_refit_after_freezing_is_refused_though_it_agrees_on_the_development_rows(form):
    split = seal(form(X), y)
    model = fitted(Memory(), split)
    split.freeze({"m": model})
    extra = np.random.default_rng(0).normal(size=(40, 3))
    dev = split.X_dev.toarray() if form is sparse.csr_matrix else split.X_dev
    model.fit(np.r_[dev, extra], np.r_[split.y_dev, np.ones(40, int)])
    with pytest.raises(SealedError, match="answers otherwise than when it was frozen"):
        split.unseal({"m": model})
    assert split.unseal({"m": fitted(model, split)}).status == "confirmatory"


def test_a_later_process_may_refit_an_unseeded_model(tmp_path):
    script = (
        "import sys, protocol; from sklearn import datasets, tree\n"
        "split = protocol.seal(*datasets.load_digits(return_X_y=True), path='s')\n"
        "model = tree.ExtraTreeClassifier(max_depth=4).fit(split.X_dev, split.y_dev)\n"
        "split.freeze({'m': model})\n"
        "if sys.argv[1:]: print(*split.unseal({'m': model}).notes.code)"
    )
    for more in ([], ["open"]):
        words = [sys.executable, "-c", script, *more]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "predicts-otherwise" in done.stdout


def test_a_model_that_answers_at_random_can_be_frozen_and_opened():
    split, draw = seal(X, y), np.random.default_rng(0)
    models = {"coin": lambda some: draw.integers(2, size=len(some))}
    split.freeze(models)
    assert split.unseal(models).scores.status[0] == "ok"


class Fragile(GaussianNB):
    """Fails as the environment says, on the 90 rows of a final fit or on any."""

    def fit(self, X, y):
        if os.environ.get("FRAGILE") == "memory" and len(X) == 90:
            raise MemoryError("Unable to allocate 8 GiB")
        if os.environ.get("FRAGILE") == "file":
            raise FileNotFoundError("weights.bin")
        return super().fit(X, y)


def test_a_model_that_stopped_working_since_another_process_froze_it_is_refused(
    tmp_path, monkeypatch
):
    study_of(tmp_path, {"m": Fragile()}).freeze()
    _rehearsal._FROZEN_HERE.clear()
    monkeypatch.setenv("FRAGILE", "file")
    with pytest.raises(ProtocolError, match="weights.bin. Nothing was opened"):
        study_of(tmp_path, {"m": Fragile()}).unseal()
    monkeypatch.delenv("FRAGILE")
    assert study_of(tmp_path, {"m": Fragile()}).unseal().scores.status[0] == "ok"


def test_a_passing_failure_is_tried_again_in_the_same_opening(tmp_path, monkeypatch):
    models = {"m": Fragile(), "cut": Cut()}
    monkeypatch.setenv("FRAGILE", "memory")
    for _ in range(2):
        failed = study_of(tmp_path / "s", models).run()
        assert failed.scores.status.tolist() == ["failed", "ok"]
        assert "failed-for-now" in codes(failed)
    monkeypatch.delenv("FRAGILE")
    fits()
    mended = study_of(tmp_path / "s", models).run()
    assert fits() == 0 and "failed-for-now" not in codes(mended)
    assert_same_results(mended, study_of(tmp_path / "calm", models).run())
    assert_same_results(mended, Results.load(tmp_path / "s"))
    assert mended.status == "confirmatory"
    assert command("verify", tmp_path / "s").exit_code == 0
    events = json.loads(command("status", tmp_path / "s", "--format", "json").stdout)["timeline"]
    assert [each["event"] for each in events].count("open") == 1


class NoProbabilities(GaussianNB):
    def predict_proba(self, X):
        raise AttributeError("not with these settings")


def test_only_a_metric_that_needs_probabilities_fails_without_them_and_it_does_in_tuning(tmp_path):
    assert study_of(tmp_path / "a", {"m": NoProbabilities()}).run().scores.status[0] == "ok"
    study = study_of(tmp_path / "b", {"m": NoProbabilities()}, metric=["accuracy", "brier"])
    assert study.tune().status.tolist() == ["failed"]


@pytest.mark.parametrize(
    ("scoring", "options", "noted"),
    [
        ("average_precision", {}, True),
        (make_scorer(f1_score), {}, True),
        (None, {"metric": "roc_auc"}, True),
        ("recall", {"metric": "sensitivity", "positive": 0}, True),
        ("recall", {"metric": "sensitivity"}, False),
        ("neg_log_loss", {"metric": "log_loss"}, False),
        (make_scorer(f1_score, average="macro"), {"metric": "f1_macro"}, False),
    ],
)
def test_a_search_for_another_metric_is_named(capsys, scoring, options, noted):
    split = seal(X, y)
    models = {"m": fitted(GridSearchCV(GaussianNB(), {}, scoring=scoring), split)}
    split.freeze(models, **options)
    assert ("Warning" in capsys.readouterr().err) == noted
    assert ("tuned-for-other-metric" in codes(split.unseal(models, **options))) == noted


def test_a_library_default_is_no_other_metric():
    split = seal(X, y)
    models = {"m": fitted(LogisticRegressionCV(Cs=2, cv=2), split)}
    noted = "tuned-for-other-metric" in codes(split.unseal(models))
    assert noted == (models["m"].scoring == "neg_log_loss")


def test_a_metric_can_be_described_after_the_opening(tmp_path):
    split = seal(X, y, path=tmp_path)
    models = {"m": fitted(GaussianNB(), split), "cut": fitted(Cut(), split)}
    first = split.unseal(models)
    more = split.unseal(models, metric=["accuracy", "average_precision"])
    expected = average_precision_score(split.y_test, models["m"].predict_proba(split.X_test)[:, 1])
    assert more.scores.estimate[1] == pytest.approx(expected)
    assert more.status == "confirmatory"
    assert codes(more) - codes(first) == {"metric-added", "undefined-metric", "positive-assumed"}
    pd.testing.assert_frame_equal(more.comparisons, first.comparisons)
    assert_same_results(Results.load(tmp_path), more)
    assert_same_results(split.unseal(models), first)
    assert command("verify", tmp_path).exit_code == 0
    with pytest.raises(SealedError, match="metric"):
        split.unseal(models, metric=["average_precision", "accuracy"])


def test_a_studys_script_replays_with_a_further_metric(tmp_path):
    def script(metric):
        study = study_of(tmp_path, {"m": GaussianNB()}, metric=metric)
        study.add_baselines("svm")
        return study.tune(), study.freeze(), study.unseal(), study.model("svm")

    before, after = script("accuracy"), script(["accuracy", "brier"])
    pd.testing.assert_frame_equal(before[0], after[0])
    assert before[1] == after[1] and repr(before[3]) == repr(after[3])
    assert after[2].scores.status.tolist() == ["ok", "ok", "ok", "failed"]


def test_other_predictions_under_one_receipt_are_another_look():
    def look(power):
        split = seal(X, y)
        model = fitted(GaussianNB(), split)
        squeezed = lambda some: 0.5 + (model.predict_proba(some)[:, 1] - 0.5) / power  # noqa: E731
        return split.unseal({"m": squeezed, "n": model}, metric="brier")

    looks = [look(power) for power in (1, 1, 2, 3)]
    assert [each.earlier_openings for each in looks] == [0, 0, 1, 2]
    assert [each.status for each in looks] == ["confirmatory"] * 2 + ["exploratory"] * 2
    assert [each.comparisons.status[0] for each in looks] == [each.status for each in looks]


def nested(folder, models):
    return study_of(folder, models, design="nested-cv", outer_folds=3)


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ({"a": Cut(0), "b": Cut(2)}, "exploratory"),
        ({"a": Cut(0)}, "exploratory"),
        ({"a": Cut(0), "b": Cut(1), "c": GaussianNB()}, "confirmatory"),
    ],
)
def test_editing_a_model_after_nested_scores_is_exploratory(tmp_path, capsys, later, status):
    nested(tmp_path, {"a": Cut(0), "b": Cut(1)}).tune()
    assert "the study is exploratory" in capsys.readouterr().err
    results = nested(tmp_path, later).run()
    assert {results.status, *results.comparisons.status} == {status}
    assert command("verify", tmp_path).exit_code == 0


@pytest.mark.parametrize("change", [{"reference": "b"}, {"alternative": "greater"}])
@pytest.mark.parametrize(
    ("design", "status"), [("repeated-cv", "exploratory"), ("progressive", "confirmatory")]
)
def test_a_test_that_is_chosen_after_scores_on_test_rows_is_exploratory(
    tmp_path, change, design, status
):
    models, settings = {"a": Cut(0), "b": Cut(1)}, {"design": design, "repeats": 1}
    study_of(tmp_path, models, **settings).tune()
    assert study_of(tmp_path, models, **settings, **change).run().status == status


def test_every_format_gives_the_reason_for_the_status(tmp_path):
    nested(tmp_path, {"a": Cut(0)}).tune()
    nested(tmp_path, {"a": Cut(1)}).run()
    formats = ("text", "markdown", "latex", "html", "csv", "json")
    outputs = [command("report", tmp_path, "--format", each) for each in formats]
    for output in (
        *outputs,
        command("status", tmp_path),
        command("status", tmp_path, "--format", "json"),
    ):
        assert "edited after validation scores" in " ".join(output.stdout.split())


def test_an_old_round_keeps_its_status_and_is_told_of_the_correction(tmp_path):
    def as_first_release(entry):
        entry["format_version"] = 1
        for key in ("methods", "watched"):
            entry.pop(key, None)

    nested(tmp_path, {"a": Cut(0)}).tune()
    nested(tmp_path, {"a": Cut(1)}).freeze()
    rewrite(tmp_path, as_first_release)
    results = nested(tmp_path, {"a": Cut(1)}).run()
    assert results.status == "confirmatory" and "method-corrected" in codes(results)


@pytest.mark.parametrize("names", [(1, 2), ("no", "yes")])
def test_a_search_on_a_split_tunes_for_the_class_that_is_reported(names):
    split, space = seal(X, np.array(names)[y]), {"priors": [[0.9, 0.1], [0.1, 0.9]]}
    ours = fitted(SealedClassifier(GaussianNB(), space, scoring="precision", split=split), split)
    scorer = make_scorer(precision_score, pos_label=names[1])
    theirs = fitted(GridSearchCV(GaussianNB(), space, scoring=scorer, cv=split.cv), split)
    assert (ours.best_params_, ours.best_score_) == (theirs.best_params_, theirs.best_score_)
    results = split.unseal({"m": ours}, metric="precision")
    assert results.scores.estimate[0] == pytest.approx(ours.score(split.X_test, split.y_test))


def test_a_search_that_the_record_cannot_count_is_unknown():
    split = seal(X, y)
    grid = fitted(GridSearchCV(GaussianNB(), {"var_smoothing": [0.1, 1]}), split)
    trials = split.unseal({"grid": grid, "hidden": lambda some: grid.predict(some)}).scores.trials
    assert trials[0] == 2 and np.isnan(trials[1])


def test_a_shipped_classifier_holds_no_row_and_still_opens(tmp_path):
    split = seal(X, y, path=tmp_path)
    model = fitted(SealedClassifier(GaussianNB(), split=split, cv=split.cv), split)
    shipped = pickle.dumps(model)
    assert not any(value.tobytes() in shipped for value in X[:, 0])
    loaded = pickle.loads(shipped)
    assert loaded.predict(split.X_dev).tolist() == model.predict(split.X_dev).tolist()
    assert loaded.split.X_dev.tolist() == split.X_dev.tolist()
    assert loaded.split.unseal({"m": loaded}).scores.status[0] == "ok"


def test_a_precomputed_kernel_is_cut_on_both_axes_or_refused(tmp_path):
    kernel, model = X @ X.T, SVC(kernel="precomputed")
    with pytest.raises(InputError, match="precomputed"):
        study_of(tmp_path / "cut", {"m": model}, [Dataset(kernel, y)]).tune()
    data = Dataset(kernel[:90, :90], y[:90], test=(kernel[90:, :90], y[90:]))
    expected = SVC(kernel="linear").fit(X[:90], y[:90]).score(X[90:], y[90:])
    assert study_of(tmp_path / "own", {"m": model}, [data]).run().scores.estimate[0] == expected


class Abstains(GaussianNB):
    def predict(self, X):
        return np.where(self.predict_proba(X).max(axis=1) < 0.8, -1, super().predict(X))


def test_a_label_that_is_no_class_gets_a_note(tmp_path):
    results = study_of(tmp_path, {"m": Abstains()}).run()
    (message,) = results.notes.message[results.notes.code == "unseen-label"]
    assert message.startswith(f"{(results.predictions.y_pred == -1).sum()} of its 30 predictions")


@pytest.mark.parametrize("key", ["seeds", "permutations", "budget", "timeout"])
def test_an_absurd_setting_is_refused_and_the_limit_can_be_raised(tmp_path, monkeypatch, key):
    with pytest.raises(InputError, match=f"{key} = .*PROTOCOL_MAX_{key.upper()}"):
        study_of(tmp_path, {}, **{key: 10**9})
    monkeypatch.setenv(f"PROTOCOL_MAX_{key.upper()}", "1e9")
    assert "toy" in repr(study_of(tmp_path, {}, **{key: 10**9}))


def test_absurd_searches_are_refused_before_they_are_listed(tmp_path):
    grid = {"column": range(10**6), "cut": range(10**6)}
    with pytest.raises(InputError, match="PROTOCOL_MAX_BUDGET"):
        SealedClassifier(Cut(), grid).fit(X, y)
    with pytest.raises(InputError, match="past the limit"):
        SealedClassifier(Cut(), {"cut": range(10**12)}, budget=3).fit(X, y)
    with pytest.raises(InputError, match="PROTOCOL_MAX_FITS"):
        study_of(tmp_path, {"m": (Cut(), grid)}, budget=10**5, permutations=1000).tune()


def failing_lock(number):
    def acquire(self, *args, **keys):
        raise OSError(number, os.strerror(number))

    return acquire


def test_a_read_only_folder_replays_and_exports_and_refuses_anything_new(tmp_path, monkeypatch):
    def script(cut):
        study = study_of(tmp_path / "s", {"m": Cut(cut=cut)})
        return study.tune(), study.freeze(), study.unseal(), study

    expected = script(0.6)[2]
    before = {path: path.read_bytes() for path in (tmp_path / "s").rglob("*") if path.is_file()}
    real = FileLock.acquire
    read_only = lambda lock, **keys: (  # noqa: E731
        failing_lock(errno.EROFS) if Path(lock.lock_file).parent.name == "s" else real
    )(lock, **keys)
    monkeypatch.setattr(FileLock, "acquire", read_only)
    *_, results, study = script(0.6)
    assert_same_results(results, expected)
    assert command("export", tmp_path / "s", "--record", tmp_path / "out").exit_code == 0
    assert command("verify", tmp_path / "out").exit_code == 0
    with pytest.raises(InputError, match="Read-only"):
        study.reopen("more")
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_file_system_without_locks_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(FileLock, "acquire", failing_lock(errno.ENOLCK))
    with pytest.raises(InputError, match="no file locks"):
        study_of(tmp_path, {})


def test_a_rename_that_is_refused_for_a_moment_is_tried_again(tmp_path, monkeypatch):
    real, calls = os.replace, []

    def replace(source, target):
        calls.append(source)
        if calls.count(source) == 1:
            raise PermissionError(errno.EACCES, "Access is denied")
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    assert study_of(tmp_path, {"m": Cut()}).run().scores.status[0] == "ok"
