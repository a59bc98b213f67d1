"""`compare` on tables as people save and publish them. Every shape holds the same results."""

import contextlib
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats as scipy
from sklearn import metrics as sk
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from typer.testing import CliRunner

from protocol import InputError, compare
from protocol.cli._app import build
from tests.study.test_compare import LONG, PROBABILITY, ROWS, WIDE, P, Y, corrected_p

A, B = np.array([0.83, 0.86, 0.81, 0.88, 0.84]), np.array([0.80, 0.82, 0.79, 0.83, 0.83])
BY_DATASET, BY_FOLD = scipy.wilcoxon(A, B).pvalue, corrected_p(A - B, 1 / 4)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def file(text, name="table.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def table(head, line, tail=""):
    """Fill in k, a and b for each of five lines; A and B are in percent, e and f are errors.

    m is the mean of a and b, and d their difference.
    """
    values = (
        {"k": k, "a": a, "b": b, "A": round(100 * a), "B": round(100 * b), "e": 1 - a, "f": 1 - b}
        | {"m": (a + b) / 2, "d": a - b}
        for k, (a, b) in enumerate(zip(A.tolist(), B.tolist(), strict=True), 1)
    )
    return f"{head}\n" + "".join(line.format(**each) + "\n" for each in values) + tail


def across(scores):
    return ",".join(map(str, scores))


def said(results, code):
    return " ".join(results.notes.message[results.notes.code == code])


PLAIN = ("dataset,a,b", "d{k},{a},{b}")
DATASETS = {
    "an unheaded first column": table(",a,b", PLAIN[1]),
    "an unknown first heading": table("Datensatz,a,b", PLAIN[1]),
    "a heading of the columns": table("Estimators:,a,b", PLAIN[1]),
    "a saved index": table(",dataset,a,b", "{k},d{k},{a},{b}"),
    "names that are one number": table(PLAIN[0], "1.{k}0,{a},{b}").replace("1.50", "1.1"),
    "usual names": table("classifier_name,Data set,Accuracy (%)", "a,d{k},{A}\nb,d{k},{B}"),
    "an id beside the name": table("task_id,task,flow,acc", "{k},d{k},a,{a}\n{k},d{k},b,{b}"),
    "training scores": table("task,model,train_acc,test_acc", "d{k},a,1,{a}\nd{k},b,1,{b}"),
    "accuracy last": table("dataset,model,log_loss,accuracy", "d{k},a,{a},{a}\nd{k},b,{b},{b}"),
    "a column of metrics": table(
        "task,method,metric,value", "d{k},a,time,9\nd{k},a,AUC,.5\nd{k},a,Acc,{a}\nd{k},b,Acc,{b}"
    ),
    "error rates": table("dataset,model,error", "d{k},a,{e}\nd{k},b,{f}"),
    "spreads": table(PLAIN[0], "d{k},{A}.0(1.4),{B}.0 ± 0.4"),
    "latex": table(PLAIN[0], r"d{k},$\mathbf{{{a}}}\pm0.01$,{b} +/- .1"),
    "percent signs": table(PLAIN[0], "d{k},{A}%,{B}% (1.1)"),
    "decimal commas": table("dataset;a;b", "d{k};{a} ± 0.01;{b}").replace(".", ","),
    "markdown": table("| Dataset | a | b |\n|---|--:|--:|", "| d{k} | **{a}** | {b} |"),
    "an average": table(*PLAIN, "Avg.,0.84,0.81\n"),
    "ranks and wins": table(*PLAIN, "Average_Rank,1,2\nPCE,.1,.2\nW/T/L,-,5/0/0\n"),
    "an unnamed mean": table(*PLAIN, ",0.844,0.814\n"),
    "a mean in another language": table(*PLAIN, "Keskiarvo,0.844,0.814\n"),
    "other closing rows": table(*PLAIN, "Geo. mean,.8,.7\nTime (s),.5,.9\nAll datasets,.9,.8\n"),
    "a standard error": table(*PLAIN, "SE,.01,.02\n"),
    "small print": table(PLAIN[0], r"d{k},\cellcolor{{red!9}}${A}_{{1}}$,{B}<sup>12</sup> v"),
    "a mean that names its metric": table("dataset,a,b,Avg. acc", "d{k},{a},{b},{m}"),
    "a difference": table("dataset,a,b,a-b", "d{k},{a},{b},{d}"),
    "columns about a model": table("dataset,a,a_train,b,time_b", "d{k},{a},.99,{b},.9"),
    "a spread after each": table("dataset,a,ad,b,bd", "d{k},{a},.01,{b},.02"),
    "a loss beside each": table("dataset,a_acc,a_loss,a_f1,b_acc,b_f1", "d{k},{a},.6,.5,{b},.5"),
    "numbered lines": table("Experiment,dataset,a,b", "{k},d{k},{A},{B}"),
    "an id for each run": table(
        "run_id,data_name,flow_name,function,value", "1{k},d{k},a,acc,{a}\n2{k},d{k},b,acc,{b}"
    ),
    "sizes and statistics": table(
        "No.,dataset,Classes,a,a_std,b,Best,Diff,a time", "{k},d{k},2,{a},.01,{b},{a},.02,0.9"
    ),
    "remarks": table("dataset,kind,a,b", "d{k},image,{a},{b}"),
    "a column for each metric": table("task,a_f1,a_acc,b_f1,b_acc", "d{k},.5,{a},.6,{b}"),
    "two rows of headings": table(",a,,b,\ndataset,f1,acc,f1,acc", "d{k},.5,{a},.6,{b}"),
    "datasets as columns": f"Method,v,w,x,y,z,Avg\na,{across(A)},.844\nb,{across(B)},.814\n",
    "a mean of the models": (
        f"Method,v,w,x,y,z\na,{across(A)}\nb,{across(B)}\nMean,{across((A + B) / 2)}\n"
    ),
}
FOLDS = {
    "mean and spread": table("Fold,a,b", "{k},{a},{b}", "Mean,.844,.814\nStreuung,.02,.01\n"),
    "named folds": table(",a,b", "Fold {k},{a},{b}", "mean,.844,.814\nstd,.02,.01\n"),
    "a saved index": table(",a,b,fold", "{k},{a},{b},{k}"),
    "columns": f"Model,Fold 1,Fold 2,Fold 3,Fold 4,Fold 5,SD\na,{across(A)},.1\nb,{across(B)},.1\n",
    "folds in other words": table(",a,b", "cv_fold_{k},{a},{b}"),
    "folds with their repeat": table(",a,b", "Fold{k}.Rep1,{a},{b}"),
    "columns that name their metric": (
        f"model,{across(f'fold_{k}_acc' for k in range(5))}\na,{across(A)}\nb,{across(B)}\n"
    ),
    "a tracker's export": table(
        "Name,params.model,params.fold,metrics.acc", "x{k},a,{k},{a}\ny{k},b,{k},{b}"
    ),
    "numbered columns": f",0,1,2,3,4\na,{across(A)}\nb,{across(B)}\n",
    "a seed for each run": table("framework,fold,seed,acc", "a,{k},1{k},{a}\nb,{k},2{k},{b}"),
    "caret": table("Resample,a~Accuracy,a~Kappa,b~Accuracy,b~Kappa", "Fold{k},{a},.5,{b},.4"),
    "cv_results_": (
        f",params,{across(f'split{k}_test_score' for k in range(5))},mean_test_score\n"
        f"0,a,{across(A)},.844\n1,b,{across(B)},.814\n"
    ),
}


@pytest.mark.parametrize(
    ("text", "p"),
    [
        *(pytest.param(text, BY_DATASET, id=name) for name, text in DATASETS.items()),
        *(pytest.param(text, BY_FOLD, id=f"folds: {name}") for name, text in FOLDS.items()),
    ],
)
def test_every_shape_of_the_same_scores_gives_the_same_p(text, p):
    (found,) = compare(file(text)).comparisons.itertuples()
    assert (found.model, found.versus, found.wins, found.losses) == ("a", "b", 5, 0)
    assert (found.p, found.metric) == (
        pytest.approx(p),
        "error_rate" if text == DATASETS["error rates"] else "accuracy",
    )


@pytest.mark.parametrize(
    ("heading", "asked", "metric", "difference"),
    [
        ("F1", None, "f1", 0.1),
        ("f1", "f1_macro", "f1_macro", 0.1),
        ("recall", None, "recall", 0.1),
        ("Recall", "sensitivity", "sensitivity", 0.1),
        ("Kappa", None, "kappa", 0.1),
        ("error", None, "error_rate", 0.1),
        ("error", "accuracy", "accuracy", -0.1),
        ("test_neg_log_loss", "neg_log_loss", "log_loss", 0.1),
    ],
)
def test_a_column_of_scores_is_its_own_metric_unless_another_is_asked(
    heading, asked, metric, difference
):
    scores = np.array([0.3, 0.2, 0.4, 0.3]) * (-1 if "neg" in heading else 1)
    frame = pd.DataFrame({"model": list("abab"), "fold": [1, 1, 2, 2], heading: scores})
    (found,) = compare(frame, metric=asked).comparisons.itertuples()
    assert (found.metric, found.difference) == (metric, pytest.approx(difference))


def test_names_may_stand_in_the_index():
    frame = pd.DataFrame({"a": A, "b": B}, index=list("vwxyz"))
    assert compare(frame).comparisons.p[0] == BY_DATASET
    assert compare(frame.reset_index(drop=True).T).comparisons.p[0] == pytest.approx(BY_FOLD)


def test_notes_say_how_a_table_was_read():
    results = compare(file(table("task,clf,acc,cpu", "d{k},a,{a}(1),x\nd{k},b,{b},y", "Avg,a,1,x")))
    assert '"clf" as model; "task" as dataset; "acc" as accuracy' in said(results, "columns-read")
    assert "Avg" in said(results, "summary-rows")
    assert "cpu" in said(results, "unused-columns")
    assert said(results, "spread-ignored")


@pytest.mark.parametrize(
    "models",
    [
        ["InceptionTime", "Time-CNN"],
        ["max", "mean"],
        ["CE", "Focal"],
        ["k3", "k5"],
        ["CNN", "Time-CNN"],
        ["ResNet-SE", "VGG-SE"],
        ["plain", "weighted"],
    ],
)
def test_a_model_may_be_called_like_a_measure(models):
    frame = pd.DataFrame({"dataset": list("vwxyz")} | dict(zip(models, (A, B), strict=True)))
    for form in (frame, frame.melt("dataset", var_name="model", value_name="score")):
        assert compare(form).scores.model.unique().tolist() == models


def test_the_corner_may_name_the_metric():
    (found,) = compare(file(table("Error rate,a,b", "d{k},{e},{f}"))).comparisons.itertuples()
    assert (found.metric, found.wins, found.p) == ("error_rate", 5, pytest.approx(BY_DATASET))


def test_a_table_that_may_stand_turned_says_which_are_its_models():
    results = compare(file("dataset,x,y,z\na,.8,.7,.6\nb,.7,.6,.5\n"))
    assert '"x", "y" and 1 more as models' in said(results, "columns-read")


def test_a_dataset_may_be_called_like_a_summary():
    text = table(*PLAIN).replace("d2", "ALL").replace("d5", "mean-shift")
    assert compare(file(text)).comparisons.wins[0] == 5


@pytest.mark.parametrize(
    ("name", "place"), [("wins", "d5"), ("time", "d3"), ("Rank", "d4"), ("mean", "d2")]
)
def test_a_dataset_that_is_only_named_like_a_summary_counts(name, place):
    wide = pd.read_csv(file(table(*PLAIN, "Avg.,.844,.814\n").replace(place, name)))
    for form in (wide, wide.melt("dataset", var_name="model", value_name="score")):
        results = compare(form)
        assert results.comparisons.p.tolist() == [pytest.approx(BY_DATASET)]
        assert f'"{name}" as a dataset' in said(results, "columns-read")


@pytest.mark.parametrize(
    "tail",
    ["wins,5,0", "rank,1.2,1.8", "std,.027,.018", "best,.88,.83", "total,.85,.82", "time,.6,.9"],
)
def test_a_summary_in_lower_case_is_known_by_its_values_or_its_place(tail):
    assert compare(file(table(*PLAIN, tail))).comparisons.p[0] == pytest.approx(BY_DATASET)


@pytest.mark.parametrize("name", ["low_rank", "svm_std", "with_memory", "std", "average", "error"])
def test_a_model_whose_scores_are_like_the_others_counts(name):
    own = (A + B) / 2 + [0.003, -0.002, 0.004, 0.001, -0.003]
    wide = pd.DataFrame({"fold": range(5), "svm": A + 1e-4, "b": B, name: own})
    for form in (wide, wide.melt("fold", var_name="model", value_name="score")):
        scores = compare(form).scores.set_index("model").estimate
        assert scores[name] == pytest.approx(own.mean())


UNSETTLED = {
    "--column fold=index": ("a,b\n" + table("", "{a},{b}")[1:], BY_FOLD),
    "--column fold=column_1": (table(",a,b", "{k},{a},{b}"), BY_FOLD),
    "--column model=column_1": (f",iris,wine,x,y,z\nsvm,{across(A)}\nb,{across(B)}\n", BY_DATASET),
    "--column dataset=Classifier": (table("Classifier,svm,forest", PLAIN[1]), BY_DATASET),
    "--column model=method": (table("fold,method,system,acc", "{k},a,x,{a}\n{k},b,x,{b}"), BY_FOLD),
    "--column score=quality": (table("task,model,quality", "d{k},a,{a}\nd{k},b,{b}"), BY_DATASET),
    "--column score=yield": (table("fold,model,yield,care", "{k},a,{a},.5\n{k},b,{b},.6"), BY_FOLD),
    "--column model=name": (f"name,v,w,x,y,z\na,{across(A)}\nb,{across(B)}\n", BY_DATASET),
    "--column model=dataset": (
        f"dataset,iris,wine,x,y,z\nsvm,{across(A)}\nknn,{across(B)}\n",
        BY_DATASET,
    ),
    "--metric error_rate": (table("Test errors\ndataset,a,b", "d{k},{e},{f}"), BY_DATASET),
    "--drop effort": (table("dataset,a,b,effort", "d{k},{a},{b},1{k}.5"), BY_DATASET),
    "--drop kind": (table("dataset,kind,a,b", "d{k},2D,{a},{b}"), BY_DATASET),
    "--test-size 0.2": (table("run,a,b", "{k},{a},{b}"), BY_FOLD),
}


@pytest.mark.parametrize("option", UNSETTLED)
def test_a_refusal_prints_the_option_that_settles_it(option):
    text, p = UNSETTLED[option]
    refused = CliRunner().invoke(build(), ["compare", file(text)])
    assert (refused.exit_code, option in refused.output) == (2, True)
    settled = CliRunner().invoke(
        build(), ["compare", "table.csv", *option.split(), "--output=r.csv", "--table=comparisons"]
    )
    assert (settled.exit_code, pd.read_csv("r.csv").p[0]) == (0, pytest.approx(p))


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (table(*PLAIN, "d6,83,.7\n"), "t.csv", 'column "a" has 83.*between 0 and 1'),
        (table(PLAIN[0], "d{k},{A},1{B}"), "t.csv", 'column "b" has 180.*between 0 and 100'),
        (table("dataset,a,b,c", "d{k},{A},{B},{a}"), "t.csv", '"c" are at most 1'),
        (table("dataset,a,b,c", "d{k},2,3,1.5"), "t.csv", "like ranks"),
        (table("dataset,a_loss,b_loss", PLAIN[1]), "t.csv", "less is better"),
        (table(PLAIN[0], "d{k},{A},{b}"), "t.csv", 'column "a" has 83'),
        (table(PLAIN[0], "d{k},{A},{B}", "d6,.85,80\n"), "t.csv", "0.85 among scores in percent"),
        (table(*PLAIN), "ucr_runtime.csv", "less is better"),
        (table(*PLAIN), "error_analysis.csv", "less is better"),
        (table(*PLAIN, "d6,good,.7\n"), "t.csv", 'in "a" is "good"'),
        (table("model,fold,part,acc", "a,{k},train,1\na,{k},test,{a}"), "t.csv", "lines apart"),
        (table("task,model,acc", "d{k},a,{a}\nD{k},b,{b}"), "t.csv", "seem to be one dataset"),
        (",a,b\nAccuracy,.8,.7\nKappa,.5,.4\nRecall,.8,.6\n", "t.csv", "allows no test"),
    ],
    ids=lambda value: value[:20],
)
def test_scores_that_cannot_be_what_they_seem_are_refused(text, name, cause):
    with pytest.raises(InputError, match=cause):
        compare(file(text, name))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": {"modle": "a"}}, 'Did you mean "model"'),
        ({"columns": {"dataset": "datset"}}, 'Did you mean "dataset"'),
        ({"columns": ["a"]}, "must map roles"),
        ({"columns": {"score": "a"}, "drop": "a"}, "twice"),
        ({"columns": {"score": "dataset", "fold": "index"}}, 'in "dataset" is "d1"'),
        ({"drop": ["c"]}, "no such column"),
    ],
)
def test_columns_and_drop_are_checked(options, cause):
    with pytest.raises(InputError, match=cause):
        compare(file(table(*PLAIN)), **options)


def test_a_missing_score_fails_its_pair_and_stays_out_of_the_summary():
    text = table("task,fold,a,b,c", "x,{k},{a},{b},{b}\ny,{k},{a},{b},{b}")
    results = compare(file(text.replace("y,2,0.86,0.82,0.82", "y,2,0.86,0.82,OOM")))
    assert results.comparisons.p[:3].tolist() == pytest.approx([BY_FOLD] * 3)
    assert (results.comparisons.verdict[3], results.family_size) == ("failed", 4)
    assert results.summary.wins.tolist() == [2, 1]
    assert "lacks 1 of 5" in said(results, "missing-results")


def test_repeats_in_the_names_of_folds_give_the_size_of_a_split():
    names = [f"Fold{fold}.Rep{repeat}" for repeat in range(1, 6) for fold in (1, 2)]
    frame = pd.DataFrame({"Resample": names, "a": [*A, *A], "b": [*B, *B]})
    assert compare(frame).comparisons.p[0] == pytest.approx(corrected_p(frame.a - frame.b, 1))


@pytest.mark.parametrize(
    "names",
    [("a.csv", "b.csv"), ("uci_a_accuracy.csv", "uci_b_accuracy.csv"), ("a/cv.csv", "b/cv.csv")],
)
def test_a_file_for_each_model_is_named_by_what_tells_it_apart(names):
    texts = (f"folds:,0,1,2,3,4\nx,{across(scores)}\n" for scores in (A, B))
    found = compare(list(map(file, texts, names))).comparisons.iloc[0]
    assert (found.model, found.versus, found.p) == ("a", "b", pytest.approx(BY_FOLD))


@pytest.mark.parametrize(("stem", "p"), [("fold", BY_FOLD), ("uci_d", BY_DATASET)])
def test_files_with_the_same_models_are_folds_or_datasets(stem, p):
    paths = [file(f"model,acc\na,{A[k]}\nb,{B[k]}\n", f"{stem}{k}.csv") for k in range(5)]
    assert compare(paths).comparisons.p[0] == pytest.approx(p)


def test_a_fitted_search_brings_its_metric_and_its_splits():
    cv = RepeatedStratifiedKFold(n_splits=2, n_repeats=3, random_state=0)
    grid = {"n_neighbors": [9, 60]}
    search = GridSearchCV(KNeighborsClassifier(), grid, scoring="neg_log_loss", cv=cv)
    splits = pd.DataFrame(search.fit(*load_iris(return_X_y=True)).cv_results_).filter(like="split")
    results = compare(search)
    found = results.comparisons.iloc[0]
    assert results.scores.estimate.tolist() == pytest.approx(-search.cv_results_["mean_test_score"])
    assert (found.model, found.metric) == ("n_neighbors=9", "log_loss")
    assert found.p == pytest.approx(corrected_p(splits.iloc[0] - splits.iloc[1], 1))
    with pytest.raises(InputError, match="losses with their sign flipped"):
        compare(search.cv_results_)
    assert compare(search.cv_results_, metric="log_loss", test_size=0.5).comparisons.p[0] == found.p
    both = compare({"x": search, "y": search}).scores
    assert (both.model[2], both.dataset.nunique()) == ("y: n_neighbors=9", 1)


def test_the_results_of_cross_validate_go_in_a_dict():
    data = load_iris(return_X_y=True)
    runs = {f"k{k}": pd.DataFrame(cross_validate(KNeighborsClassifier(k), *data)) for k in (5, 70)}
    expected = corrected_p(runs["k5"].test_score - runs["k70"].test_score, 1 / 4)
    assert compare(runs).comparisons.p[0] == pytest.approx(expected)


NAMES = {"model": "Classifier", "row": "sample_id", "y_true": "Actual", "y_pred": "Predicted"}
PREDICTIONS = {
    "usual names": LONG.rename(columns=NAMES),
    "a label and an id": WIDE.rename(columns={"y_true": "label"}).assign(PassengerId=ROWS + 5),
    "the index as the row": LONG.set_index("row").rename_axis(None),
    "ids that are one number": LONG.assign(row=[f"1.{k + 1}" for k in LONG.row]),
    "columns beside the models": WIDE.assign(a_correct=WIDE.a == Y, b_prob=WIDE.b * 0.8 + 0.1),
    "features": WIDE.assign(sex=ROWS % 2, is_new=ROWS % 3 == 0, time=ROWS / 999, target=Y),
    "a closing row": pd.concat([WIDE, pd.DataFrame([{"y_true": "Accuracy", "a": 0.9, "b": 0.7}])]),
    "probabilities by model and class": pd.DataFrame(
        {"y_true": Y, "a_0": 0.9 - WIDE.a * 0.8, "a_1": 0.1 + WIDE.a * 0.8}
    ).assign(b_prob_0=0.9 - WIDE.b * 0.8),
    "one repeat": LONG.assign(repeat=0),
}


@pytest.mark.parametrize("shape", PREDICTIONS)
def test_every_shape_of_the_same_predictions_gives_the_same_p(shape):
    (found,) = compare(file(PREDICTIONS[shape].to_csv())).comparisons.itertuples()
    assert (found.model, found.wins, found.losses, found.p) == ("a", 15, 3, pytest.approx(P))


def test_a_column_that_tells_nothing_of_the_labels_is_left_out_or_named():
    frame = WIDE.assign(smoker=np.random.default_rng(0).permutation(Y))
    assert '"smoker" as a model, though' in said(compare(frame), "columns-read")
    named = compare(frame.rename(columns={"y_true": "actual_ill", "a": "pred_a", "b": "pred_b"}))
    assert named.comparisons.p.tolist() == [pytest.approx(P)]
    assert "smoker" in said(named, "unused-columns")


def test_probabilities_may_be_named_for_their_models():
    frame = {"y_true": Y, "proba_a": PROBABILITY, "proba_b": PROBABILITY / 2}
    expected = [sk.log_loss(Y, PROBABILITY), sk.log_loss(Y, PROBABILITY / 2)]
    assert compare(frame, metric="log_loss").scores.estimate.tolist() == pytest.approx(expected)


def test_files_of_predictions_are_paired_by_id_or_by_equal_labels():
    a, b = (pd.DataFrame({"truth": Y, "pred": WIDE[m], "age": ROWS / 2}) for m in "ab")
    paths = [file(a.to_csv(), "a.csv"), file(b[::-1].to_csv(), "b.csv")]
    assert compare(paths).comparisons.p[0] == pytest.approx(P)
    by_line = compare({"a": a, "b": b})
    assert by_line.comparisons.p[0] == pytest.approx(P) and said(by_line, "paired-by-line")
    with pytest.raises(InputError, match="cannot be paired"):
        compare({"a": a, "b": b[::-1]})


@pytest.mark.parametrize("heading", ["{}", "prob.{}", ".pred_{}", "P({})", "confidence.{}"])
def test_probabilities_may_stand_under_the_names_of_their_classes(heading):
    labels = np.array(["ill", "well"])
    columns = {heading.format("well"): PROBABILITY, heading.format("ill"): 1 - PROBABILITY}
    frame = {"truth": labels[Y], "prediction": labels[(PROBABILITY > 0.5) * 1], **columns}
    found = compare(frame, metric="log_loss").scores.estimate[0]
    assert found == pytest.approx(sk.log_loss(Y, PROBABILITY))


def test_a_lone_probability_is_of_the_class_that_it_predicts_and_a_confidence_is_of_none():
    frame = pd.DataFrame({"y_true": Y, "y_pred": (PROBABILITY > 0.5) * 1})
    for values in (PROBABILITY, 1 - PROBABILITY):
        found = compare(frame.assign(prob=values), metric="roc_auc").scores.estimate[0]
        assert found == pytest.approx(sk.roc_auc_score(Y, PROBABILITY))
    with pytest.raises(InputError, match="only labels"):
        compare(frame.assign(prob=np.maximum(PROBABILITY, 1 - PROBABILITY)), metric="roc_auc")


def test_repeats_of_predictions_count_as_seeds_with_folds_of_their_own():
    rng = np.random.default_rng(0)
    parts = [WIDE.assign(row=ROWS, repeat=k, fold=rng.permutation(ROWS % 5)) for k in range(3)]
    frame = pd.concat(parts)
    expected = compare(frame.rename(columns={"repeat": "seed"})).comparisons.iloc[0]
    found = compare(frame).comparisons.iloc[0]
    assert (found.p, found.test) == (expected.p, "Nadeau-Bengio corrected t")


TEXTS = [
    *DATASETS.values(),
    *FOLDS.values(),
    *(p[:: len(p) // 8].to_csv() for p in PREDICTIONS.values()),
]
CELLS = st.sampled_from(
    [
        *("", "-", "0", "1", "-1", "0.5", "1e999", "9" * 30, "x", "true", "(1)", "1±", "é", "²"),
        *("model", "fold", "seed", "repeat", "run", "metric", "score", "y_true", "pred", "row"),
        *("Mean", "acc", "error", "n_test", "proba_1", "split0_test_score", "2024-01-01", "\n"),
    ]
)


@st.composite
def edited(draw):
    rows = [line.split(",") for line in draw(st.sampled_from(TEXTS)).splitlines()]
    for _ in range(draw(st.integers(1, 3))):
        column, cell = draw(st.integers(0, 6)), draw(CELLS)
        for row in draw(st.sampled_from([rows[:1], rows[:1], rows[1:], rows[1:2], rows[-1:]])):
            row[column % len(row)] = cell
    return "".join(",".join(row) + "\n" for row in rows[: draw(st.sampled_from([2, 4, 99, 99]))])


@settings(max_examples=120)
@given(edited())
def test_any_edit_gives_results_or_an_input_error(tmp_path_factory, text):
    path = file(text, tmp_path_factory.getbasetemp() / "edited.csv")
    with warnings.catch_warnings(action="error"), contextlib.suppress(InputError):
        assert len(compare(path).scores)
