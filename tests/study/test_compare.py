"""`protocol.compare` and `protocol compare`."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats as scipy
from sklearn import metrics as sk

from protocol import InputError, compare

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROWS = np.arange(100)
Y = ROWS % 2
WIDE = pd.DataFrame({"y_true": Y, "a": Y ^ (ROWS < 3), "b": Y ^ (ROWS > 84)})
LONG = WIDE.assign(row=ROWS).melt(["row", "y_true"], var_name="model", value_name="y_pred")
IS_B = LONG.model == "b"
P = scipy.binomtest(15, 18).pvalue
PROBABILITY = 1 / (1 + np.exp(0.5 - Y - np.random.default_rng(0).normal(size=100)))
FOLDS = pd.DataFrame(
    {"fold": range(5), "a": [0.82, 0.79, 0.85, 0.8, 0.83], "b": [0.8, 0.8, 0.82, 0.8, 0.815]}
)


def pair(table, **options):
    return compare(table, **options).comparisons.iloc[0]


def for_b(column, values):
    return LONG.assign(**{column: LONG[column].astype(object).mask(IS_B, values)})


def corrected_p(differences, overlap):
    n = len(differences)
    t = np.mean(differences) / np.sqrt((1 / n + overlap) * np.var(differences, ddof=1))
    return 2 * scipy.t.sf(abs(t), n - 1)


SAME_PREDICTIONS = {
    "wide": WIDE,
    "long": LONG,
    "one model backwards": pd.concat([LONG[~IS_B], LONG[IS_B][::-1]]),
    "text against numbers": for_b("y_pred", LONG.y_pred.astype(str)),
    "floats against integers": WIDE.astype({"b": float}),
    "numbers against text": WIDE.astype({"y_true": str, "a": float}),
    "booleans against integers": WIDE.astype({"y_true": bool}),
    "one model's truth as text": for_b("y_true", LONG.y_true.astype(float).astype(str)),
    "one model's ids as text": for_b("row", LONG.row.astype(str)),
    "words": WIDE.map({0: "no", 1: "yes"}.get),
    "categorical": LONG.astype("category"),
    "nullable": LONG.convert_dtypes(),
    "arrow": LONG.convert_dtypes(dtype_backend="pyarrow"),
    "ids in the index": LONG.set_index(["model", "row"]),
    "capitals": LONG.rename(columns=str.upper),
    "empty optional columns": LONG.assign(seed=np.nan, fold=None, group=np.nan, proba_7=np.nan),
    "dict": WIDE.to_dict("list"),
    "records": LONG.to_dict("records"),
    "an unused column of lists": LONG.assign(embedding=[[0.1, 0.2]] * 200),
    "polars": pl.DataFrame(WIDE.to_dict("list")),
}


@pytest.mark.parametrize("form", SAME_PREDICTIONS)
def test_every_form_of_the_same_predictions_gives_the_same_p(form):
    found = pair(SAME_PREDICTIONS[form])
    assert (found.model, found.wins, found.losses, found.p) == ("a", 15, 3, pytest.approx(P))


def test_the_results_are_external_and_leave_the_table_alone():
    table = LONG.copy()
    results = compare(table, "b", family_size=7)
    pd.testing.assert_frame_equal(table, LONG)
    assert (results.status, results.family_size) == ("external", 7)
    assert results.comparisons.difference[0] == -0.12
    assert results.comparisons.p_adjusted[0] == pytest.approx(7 * P)
    assert list(results.predictions) == ["dataset", "model", "seed", "row", "y_true", "y_pred"]


def test_predictions_of_unlike_datasets_give_their_results_again():
    words = LONG.assign(dataset="words", group=LONG.row // 2).replace(
        {"y_true": {0: "n", 1: "y"}, "y_pred": {0: "n", 1: "y"}}
    )
    folds = LONG.assign(dataset="folds", fold=LONG.row % 5, proba_1=LONG.y_pred * 0.8 + 0.1)
    first = compare(pd.concat([words, folds, LONG[~IS_B].assign(dataset="lone")]))
    assert first.comparisons.verdict.tolist()[2] == "failed"
    assert first.comparisons.test[:2].tolist() == ["group jackknife t", "Nadeau-Bengio corrected t"]
    assert first.family_size == 3
    pd.testing.assert_frame_equal(compare(first.predictions).comparisons, first.comparisons)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (for_b("row", LONG.row + 100), "different rows"),
        (LONG[:-1], "row 99"),
        (pd.concat([LONG, LONG[-1:]]), "more than one prediction for row 99"),
        (for_b("y_true", 1 - LONG.y_true), "y_true differs"),
        (LONG.drop(columns="row"), 'no column "row"'),
        (LONG.drop(columns="y_true"), '"y_true"'),
        (LONG.drop(columns="y_pred"), '"y_pred"'),
        (WIDE.rename(columns={"y_true": "sick"}), "Name the column of true labels"),
        (WIDE[:0], "empty"),
        (WIDE[["y_true"]], "no column for a model"),
        (WIDE.assign(b=WIDE.b.where(ROWS > 0)), "on 1 of 100"),
        (WIDE.assign(y_true=WIDE.y_true.where(ROWS > 0)), '"y_true" on 2'),
        (WIDE.assign(b=WIDE.b.map({0: "no", 1: "yes"})), "true labels are 0, 1"),
        (WIDE.assign(b=WIDE.b + 1), "true labels are 0, 1"),
        (WIDE.map({0: "no", 1: "yes"}.get).replace({"b": {"yes": "Yes"}}), "'Yes'"),
        (WIDE.map({0: "no", 1: "yes"}.get).assign(b=["no.", *["yes"] * 99]), "'no.'"),
        (WIDE.assign(number=ROWS), 'name it "row"'),
        (WIDE.assign(y_true=PROBABILITY), "no class"),
        (LONG.assign(group=(LONG.row + IS_B) // 2), "different groups"),
        (LONG.assign(fold=(LONG.row + IS_B) // 20), "different folds"),
        (LONG.assign(fold=LONG.row % 5, group=LONG.row // 2), "both sides of a split"),
        (LONG.assign(fold=LONG.row // 25, row=LONG.row % 25), "whole dataset"),
        (pd.concat([LONG.assign(fold=0), LONG.assign(fold=1)]), "same rows in every fold"),
        (LONG.assign(seed=LONG.row % 2), "different rows for different seeds"),
        (pd.concat([WIDE.assign(seed=0), WIDE[::-1].assign(seed=1)]), '"y_true" for another seed'),
        (
            pd.concat(WIDE.assign(seed=seed, group=ROWS // seed) for seed in (4, 5)),
            '"group" for another seed',
        ),
        (WIDE.assign(proba_0=1 - PROBABILITY), "which model"),
        (WIDE.assign(repeat=Y), 'With "repeat", the table needs a column "row"'),
        (FOLDS.rename(columns={"a": "accuracy", "b": "log_loss"}), "would count as a model"),
        (WIDE.assign(a=list(np.eye(2)[Y])), '"a" holds lists'),
        (WIDE.assign(y_true=np.eye(2)[Y].tolist()), '"y_true" holds lists'),
        (LONG.assign(metric="brier", Metric="brier").drop(columns="y_true"), "two columns"),
        (LONG.assign(proba_0=0.7, proba_1=0.7), "do not sum to 1"),
        (LONG.assign(proba_yes=0.7), "proba_0, proba_1"),
        (pd.concat([FOLDS[["fold", "a"]], FOLDS[["fold", "b"]] + [5, 0]]), "only one has a score"),
        (FOLDS.assign(b="high"), "no finite number"),
        (FOLDS.assign(fold=0), "nothing tells apart"),
        ([1, 2, 3], "as a table"),
        ({"y_true": [0, 1], "a": [1]}, "as a table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_that_cannot_be_paired_or_read_is_refused_with_the_cause(table, cause):
    with pytest.raises(InputError, match=cause):
        compare(table)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"reference": "c"}, "Unknown reference"),
        ({"metric": "roc_auc"}, "only labels"),
        ({"metric": []}, "at least one"),
        ({"family_size": 0}, "this table alone makes 1"),
        ({"positive": "yes"}, "no class"),
        ({"test_size": 0.2}, "for scores"),
        ({"alternative": "less"}, "Unknown alternative"),
    ],
)
def test_a_bad_option_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        compare(WIDE, **options)


def test_a_class_that_the_test_rows_lack_counts_as_wrong_with_a_note():
    results = compare(WIDE.assign(a=WIDE.a.mask(ROWS == 50, 2)))
    assert results.scores.estimate[0] == 0.96
    assert "unseen-label" in set(results.notes.code)


def test_a_column_that_may_be_a_group_is_not_passed_over_in_silence():
    notes = compare(LONG.assign(patient=LONG.row // 4)).notes
    assert "patient" in notes.message[notes.code == "unused-columns"].item()


@pytest.mark.parametrize(
    "columns",
    [
        {"net": PROBABILITY},
        {"proba_1": PROBABILITY},
        {"proba_0": 1 - PROBABILITY},
        {"model": "net", "row": ROWS, "proba_1.0": PROBABILITY, "proba_0.0": 1 - PROBABILITY},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_probabilities_give_scikit_learns_scores(columns):
    results = compare({"y_true": Y} | columns, metric=["roc_auc", "log_loss", "accuracy"])
    expected = sk.roc_auc_score(Y, PROBABILITY), sk.log_loss(Y, PROBABILITY)
    assert results.scores.estimate.tolist() == pytest.approx(
        [*expected, np.mean((PROBABILITY > 0.5) == Y)]
    )


def test_logits_of_three_classes_can_be_ranked():
    y = np.array(["x", "y", "z"])[ROWS % 3]
    logits = np.random.default_rng(0).normal(size=(100, 3)) + np.eye(3)[ROWS % 3]
    table = {"y_true": y} | {f"score_{k}": logits[:, at] for at, k in enumerate("xyz")}
    expected = sk.roc_auc_score(np.eye(3)[ROWS % 3], logits)
    assert compare(table, metric="roc_auc").scores.estimate[0] == pytest.approx(expected)


def test_positive_may_be_written_as_text(tmp_path):
    results = compare(WIDE, metric="sensitivity", positive="0")
    assert results.scores.estimate[0] == sk.recall_score(Y, WIDE.a, pos_label=0)
    results.save(tmp_path / "report.md")
    assert "96.0" in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_a_wide_model_may_have_fewer_seeds():
    table = pd.concat([WIDE.assign(seed=0), WIDE.assign(seed=1, a=Y, b=np.nan)])
    assert compare(table).scores.seeds.tolist() == [2, 1]


def test_repeating_a_cross_validation_adds_no_rows():
    rng = np.random.default_rng(0)
    repeats = pd.concat(
        WIDE.assign(row=ROWS, seed=seed, fold=rng.permutation(ROWS % 5)) for seed in range(20)
    )
    results = compare(repeats)
    found = results.comparisons.iloc[0]
    assert (results.scores.n[0], found.wins, found.test) == (100, 15, "Nadeau-Bengio corrected t")
    assert found.p > P / 2


def test_scores_by_fold_get_the_corrected_t():
    long = FOLDS.melt("fold", var_name="model", value_name="score").sample(frac=1, random_state=0)
    expected = corrected_p(FOLDS.a - FOLDS.b, 1 / 4)
    assert pair(FOLDS).p == pair(long, reference="a").p == pytest.approx(expected)
    assert (pair(FOLDS).wins, pair(FOLDS).losses) == (3, 1)
    expected = corrected_p(FOLDS.a - FOLDS.b, 3 / 7)
    assert pair(FOLDS, test_size=0.3).p == pytest.approx(expected)
    assert pair(FOLDS.assign(n_train=70, n_test=30)).p == pytest.approx(expected)
    assert pair(FOLDS.rename(columns={"fold": "seed"}), test_size=0.3).p == pytest.approx(expected)


def test_equal_fold_scores_are_inconclusive():
    found = pair(FOLDS.assign(b=FOLDS.a))
    assert (found.p, found.difference, found.verdict) == (1, 0, "inconclusive")
    assert np.isfinite([found.low, found.high, found.bayes_factor]).all()


@pytest.mark.parametrize("numbering", ["seed", "repeat", "fold"])
def test_five_folds_repeated_twenty_times_stay_inconclusive(numbering):
    table = pd.concat([FOLDS] * 20)
    table[numbering] = ROWS if numbering == "fold" else ROWS // 5
    assert pair(table).p == pytest.approx(corrected_p(table.a - table.b, 1 / 4))
    assert pair(table).verdict == "inconclusive"


def test_folds_that_are_numbered_through_their_repeats_keep_their_size():
    table = pd.concat([FOLDS] * 2).assign(fold=range(10), repeat=np.arange(10) // 2)
    assert pair(table).p == pytest.approx(corrected_p(table.a - table.b, 1))
    assert pair(table.assign(repeat=range(10))).p == pytest.approx(
        corrected_p(table.a - table.b, 1 / 4)
    )


def test_one_run_against_several_seeds_gets_a_note():
    table = FOLDS.assign(b=[0.8, *[np.nan] * 4]).rename(columns={"fold": "seed"})
    assert compare(table).notes.query("code == 'few-seeds'").model.tolist() == ["b"]


def test_records_may_come_from_an_iterator():
    assert pair(iter(LONG.to_dict("records"))).p == pytest.approx(P)


def test_a_stepwise_correction_is_not_said_to_need_bonferronis_disagreements():
    table = WIDE.assign(c=Y)
    for correction, hedged in (("holm", True), ("bonferroni", False)):
        notes = compare(table, correction=correction).notes
        assert ("unless" in notes.query("code == 'few-disagreements'").message.item()) == hedged


def test_a_verdict_across_datasets_is_not_told_as_one_on_each(tmp_path):
    scores = np.random.default_rng(0).normal([0.85, 0.8], 0.03, size=(12, 2))
    results = compare(
        pd.DataFrame(scores, columns=["a", "b"]).rename_axis("dataset"), family_size=5
    )
    results.save(tmp_path / "all.md", table="all")
    report = (tmp_path / "all.md").read_text(encoding="utf-8")
    assert "Across 12 datasets, a was better than b" in report
    assert "a family of 5 pairs" in report
    assert "1 pair" not in report


def test_scores_by_seed_get_welchs_t_and_a_warning():
    table = FOLDS.rename(columns={"fold": "seed"})
    results = compare(table)
    expected = scipy.ttest_ind(table.a, table.b, equal_var=False).pvalue
    assert results.comparisons.p[0] == pytest.approx(expected)
    assert "seeds-only" in set(results.notes.code)
    assert pair(table.assign(b=0.8)).p == pytest.approx(scipy.ttest_1samp(table.a, 0.8).pvalue)
    assert pair(table.assign(a=0.9, b=0.8)).verdict == "inconclusive"


def test_scores_by_dataset_get_wilcoxon():
    scores = np.random.default_rng(0).normal([0.85, 0.8, 0.8], 0.03, size=(12, 3))
    results = compare(
        pd.DataFrame(scores, columns=list("abc")).rename_axis("dataset"), family_size=5
    )
    expected = [5 * scipy.wilcoxon(scores[:, 0], scores[:, other]).pvalue for other in (1, 2)]
    assert results.summary.p_adjusted.tolist() == pytest.approx(expected)
    assert results.comparisons.p_adjusted.tolist() == pytest.approx(expected)
    assert "Wilcoxon" in repr(results)


def test_a_column_named_for_a_loss_is_better_when_smaller():
    losses = FOLDS.assign(a=FOLDS.a - 0.4).melt("fold", var_name="model", value_name="log_loss")
    assert (pair(losses).metric, pair(losses).verdict) == ("log_loss", "better")
    assert pair(losses.set_index(["model", "fold"])).verdict == "better"
    named = losses.rename(columns={"log_loss": "score"}).assign(metric="brier")
    assert (pair(named).metric, pair(named).verdict) == ("brier", "better")
    with pytest.raises(InputError, match="flip their sign"):
        compare(losses.assign(log_loss=-losses.log_loss))


def run(*arguments):
    command = [sys.executable, "-m", "protocol", "compare", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def test_the_command_reads_a_file_and_prints_json(tmp_path):
    LONG.to_csv(tmp_path / "p.csv", sep=";", index=False, encoding="utf-16")
    done = run(tmp_path / "p.csv", "--pair", "b,a", "--family-size", 3, "--format", "json")
    (found,) = json.loads(done.stdout)["comparisons"]
    assert (done.returncode, found["verdict"]) == (0, "worse")
    assert found["p_adjusted"] == pytest.approx(3 * P)


def test_the_command_refuses_unpaired_rows_without_a_traceback(tmp_path):
    LONG[:-1].to_csv(tmp_path / "p.csv", index=False)
    done = run(tmp_path / "p.csv")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Cannot pair" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "option",
    [{"family_size": 10**400}, {"alternative": np.arange(2)}, {"correction": np.arange(2)}],
)
def test_an_option_of_the_wrong_kind_is_named(option):
    table = {"y_true": [0, 1] * 5, "a": [0, 1] * 5, "b": [0, 0] * 5}
    with pytest.raises(InputError, match=next(iter(option))):
        compare(table, **option)
