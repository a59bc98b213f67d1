import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from protocol import Dataset, InputError, Results, Study
from tests.study.toys import (
    QUICK,
    SEEN,
    Broken,
    Cut,
    Watch,
    assert_same_results,
    codes,
    fits,
    rows,
    study_of,
    toy,
)

RANDOM_TREE = DecisionTreeClassifier(splitter="random")


def test_no_test_row_is_seen_before_opening_and_no_test_label_ever(tmp_path):
    X, y = rows()
    study = Study(tmp_path, [Dataset(X, y)], **QUICK | {"permutations": 2})
    study.add("mine", make_pipeline(Watch(), Cut()), {"cut__cut": [0.4, 0.8]}, preprocess=False)
    study.add("other", Cut(2), preprocess=False)
    SEEN.clear()
    study.tune()
    study.freeze()
    before = {row for event in SEEN for row in event[2]}
    test = set(study.unseal().predictions["row"])
    assert len(test) == 30
    assert before == set(range(120)) - test
    assert not test & {row for event in SEEN if event[0] == "fit" for row in event[2]}
    assert test <= {row for event in SEEN if event[0] == "predict" for row in event[2]}


def test_intervals_and_p_values_follow_from_the_predictions_by_statsmodels(tmp_path):
    study = Study(tmp_path, ["sonar", "vote"], **QUICK)
    study.add("mine", LogisticRegression(), {"C": [0.1, 1]})
    study.add_baselines("majority", "naive_bayes", "knn")
    results = study.run()
    table = results.predictions.assign(right=lambda each: each.y_true == each.y_pred)
    right = {key: part.set_index("row").right for key, part in table.groupby(["dataset", "model"])}
    assert len(results.scores) == 8
    for score in results.scores.itertuples():
        hits = right[score.dataset, score.model]
        expected = proportion_confint(hits.sum(), len(hits), method="wilson")
        assert (score.estimate, score.low, score.high) == pytest.approx((hits.mean(), *expected))
    p_values = []
    for pair in results.comparisons.itertuples():
        a, b = right[pair.dataset, pair.model], right[pair.dataset, pair.versus]
        wins, losses = (a & ~b).sum(), (b & ~a).sum()
        assert (pair.wins, pair.losses) == (wins, losses)
        assert pair.difference == pytest.approx(a.mean() - b.mean())
        p_values.append(mcnemar([[0, wins], [losses, 0]]).pvalue)
    assert results.family_size == 6
    assert results.comparisons.p.tolist() == pytest.approx(p_values)
    adjusted = multipletests(p_values, method="bonferroni")[1]
    assert results.comparisons.p_adjusted.tolist() == pytest.approx(adjusted)


def test_row_is_the_position_in_the_source(tmp_path):
    X, y = rows()
    found = study_of(tmp_path, {"cut": Cut()}, [Dataset(X, y)]).run().predictions
    assert found.y_true.tolist() == y[found.row].tolist()
    assert found.y_pred.tolist() == (X[found.row, -1] > 0.6).tolist()


def test_on_pure_noise_no_skill_is_claimed_and_validation_flatters(tmp_path):
    X, y = rows(200, signal=0)
    study = Study(tmp_path, [Dataset(X[:, 1:], y)], folds=3, budget=10)
    study.add("knn10", KNeighborsClassifier(), {"n_neighbors": list(range(1, 30, 3))})
    study.add_baselines("majority")
    results = study.run()
    check = results.randomization.set_index("model").loc["knn10"]
    assert results.comparisons.verdict.tolist() == ["inconclusive"]
    assert check.chance_p > 0.05
    assert check.permutations == 20
    assert check.null_low < 0.5 < check.null_high
    assert check.validation_optimism > 0.02


def test_the_numbers_do_not_depend_on_the_workers(tmp_path):
    models = {"tree": (RANDOM_TREE, {"max_depth": [2, None]}), "bayes": GaussianNB()}
    one = study_of(tmp_path / "one", models, permutations=3)
    two = study_of(tmp_path / "two", models, permutations=3)
    first, second = one.run(n_jobs=1), two.run(n_jobs=2)
    assert_same_results(first, second)
    assert one.freeze() == two.freeze()
    untimed = [each.trials.drop(columns="seconds") for each in (first, second)]
    pd.testing.assert_frame_equal(*untimed)


def test_adding_a_model_changes_no_other_result(tmp_path):
    space = {"ccp_alpha": loguniform(1e-3, 1e-1)}
    alone = study_of(tmp_path / "a", {"tree": (RANDOM_TREE, space)}).run().predictions
    both = study_of(tmp_path / "b", {"cut": Cut(), "tree": (RANDOM_TREE, space)}).run().predictions
    assert both[both.model == "tree"].y_pred.tolist() == alone.y_pred.tolist()


def test_a_random_model_is_fitted_with_every_seed(tmp_path):
    results = study_of(tmp_path, {"tree": RANDOM_TREE, "bayes": GaussianNB()}, seeds=6).run()
    tree = results.predictions.query("model == 'tree'")
    by_seed = (tree.y_true == tree.y_pred).groupby(tree.seed).mean()
    score = results.scores.set_index("model")
    assert score.seeds.tolist() == [6, 1]
    spread = score.loc["tree", ["estimate", "seed_min", "seed_median", "seed_max"]].tolist()
    assert spread == pytest.approx([by_seed.mean(), by_seed.min(), by_seed.median(), by_seed.max()])
    assert "seeds" in results.comparisons.test[0]


def test_select_seed_takes_the_best_on_validation_data_and_says_so(tmp_path):
    results = study_of(tmp_path, {"tree": RANDOM_TREE}, seeds=6, select_seed=True).run()
    trials = results.trials.set_index("seed").score
    (chosen,) = results.predictions.seed.unique()
    assert len(trials) == 6
    assert trials[chosen] == trials.max() > trials.min()
    assert "seed-selected" in codes(results)


def test_a_failed_model_does_not_shrink_the_family(tmp_path):
    datasets = [toy("a"), toy("b", seed=1)]
    study = study_of(tmp_path, {"cut": Cut(), "bad": Broken(), "bayes": GaussianNB()}, datasets)
    assert study.tune().status.tolist() == ["ok", "failed", "ok"] * 2
    results = study.unseal()
    assert results.family_size == 4
    assert results.comparisons.verdict.tolist().count("failed") == 2
    fine = results.comparisons.query("versus == 'bayes'")
    assert fine.p_adjusted.tolist() == pytest.approx(np.minimum(1, 4 * fine.p))
    assert "RuntimeError: no luck" in results.notes.query("code == 'model-failed'").message.iloc[0]


def test_a_candidate_that_fails_cannot_win_and_is_noted(tmp_path):
    results = study_of(tmp_path, {"cut": (Cut(), {"column": [99, 1]})}).run()
    assert results.scores.params[0] == {"column": 1}
    assert results.trials.error.notna().tolist() == [True, False]
    assert "trials-failed" in codes(results)


def test_finished_trials_are_reused_when_the_plan_grows(tmp_path):
    space = {"cut": loguniform(0.1, 1)}
    fits()
    study_of(tmp_path, {"cut": (Cut(), space)}).tune()
    assert fits() == 3 * 3 + 2  # two tell whether a fit can be repeated
    study_of(tmp_path, {"cut": (Cut(), space)}, budget=5).tune()
    assert fits() == 2 * 3
    more = study_of(
        tmp_path, {"cut": (Cut(), space), "new": Cut(0)}, [toy(), toy("b", 1)], budget=5
    )
    more.tune()
    assert fits() == (5 + 2) * 3 + 2 * 2


def test_every_trial_ever_run_counts_against_the_baselines_budget(tmp_path):
    study = study_of(tmp_path, {"cut": (Cut(0), {"cut": [0.1, 0.2, 0.3]})})
    study.add_baselines("stump")
    study.tune()
    study.add("cut", Cut(1), {"cut": [0.5, 0.6]}, preprocess=False)
    results = study.run()
    assert results.scores.set_index("model").trials["cut"] == 5
    assert results.trials.query("model == 'cut'").current.tolist() == [False] * 3 + [True] * 2
    (message,) = results.notes.query("code == 'unequal-budget'").message
    assert "5 trials" in message and "at most 3" in message


def test_two_functions_that_read_alike_are_two_candidates(tmp_path):
    from sklearn.preprocessing import FunctionTransformer

    model = make_pipeline(FunctionTransformer(), Cut())
    space = {"functiontransformer__func": [lambda X: -X, lambda X: X]}
    results = study_of(tmp_path, {"cut": (model, space)}).run()
    assert results.trials.score[0] < 0.5 < results.trials.score[1]
    assert results.scores.estimate[0] > 0.6


def test_with_baselines_only_the_best_on_validation_data_is_the_reference(tmp_path):
    study = Study(tmp_path, [toy()], **QUICK)
    study.add_baselines("majority", "naive_bayes", "stump")
    validation = study.tune().set_index("model").estimate
    assert set(study.unseal().comparisons.model) == {validation.idxmax()}


def test_the_callers_estimator_and_data_are_not_changed(tmp_path):
    X, y = rows()
    forest = ExtraTreesClassifier(3)
    before = pickle.dumps((X, y, forest))
    study_of(tmp_path, {"forest": (forest, {"max_depth": [1, 2]})}, [Dataset(X, y)]).run()
    assert pickle.dumps((X, y, forest)) == before


def test_results_load_pickle_and_render_the_same_twice(tmp_path):
    results = study_of(tmp_path / "s", {"cut": Cut(), "bayes": GaussianNB()}).run()
    text, copy = str(results), pickle.dumps(results)
    assert_same_results(results, Results.load(tmp_path / "s"))
    (tmp_path / "s").rename(tmp_path / "moved")
    assert_same_results(pickle.loads(copy), Results.load(tmp_path / "moved"))
    results.scores["estimate"] = 0
    assert str(results) == text
    assert "<table" in results._repr_html_()


def test_every_problem_of_a_study_is_listed_before_anything_is_made(tmp_path):
    with pytest.raises(InputError) as raised:
        Study(tmp_path / "s", ["sonr", "iris"], budgte=3, metric="sensitivity", alpha=2)
    for part in ('"budget"', "alpha = 2", '"sonar"', "3 classes"):
        assert part in str(raised.value)
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda study: study.add("m", LinearRegression()), "regressor"),
        (lambda study: study.add("m", Cut(), {"cutt": [1]}), '"cut"'),
        (lambda study: study.add("m", RANDOM_TREE, {"random_state": [1, 2]}), "select_seed"),
        (lambda study: study.add_baselines("forrest"), '"forest"'),
        (lambda study: (study.add("knn", Cut()), study.add_baselines("knn")), "another name"),
        (lambda study: study.tune(), "no model"),
        (lambda study: study.reopen("why"), "nothing to reopen"),
        (lambda study: Results.load(study._steps.folder.path), "not opened"),
    ],
)
def test_a_slip_names_its_cause(tmp_path, act, cause):
    with pytest.raises(InputError, match=cause):
        act(Study(tmp_path, [toy()]))


def test_rare_classes_and_duplicates_get_a_note(tmp_path):
    X, y = rows(100)
    X, y = np.r_[X[:, 1:], X[:, 1:], [[0, 0, 0]]], np.r_[y, y, 2]
    results = study_of(tmp_path, {"bayes": GaussianNB()}, [Dataset(X, y, name="twice")]).run()
    notes = results.notes.set_index("code")
    test = set(results.predictions.row)
    copies = sum((row + 100) % 200 not in test for row in test)
    assert notes.message["duplicate-rows"].startswith(f"{copies} of 51 ")
    assert notes.dataset["single-row-class"] == "twice"
    assert 'class "2"' in notes.message["class-not-in-test"]
