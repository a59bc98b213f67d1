"""`verify --data`: the files are found by their content, and what differs is named."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.naive_bayes import GaussianNB

from protocol import Dataset, Study, read_dataset, seal
from protocol.sealing import Design
from protocol.study.steps import _final_fits
from tests.study.toys import frame

QUICK = {"folds": 2, "budget": 1, "seeds": 1, "permutations": 0}
ROWS = 200


def table(seed=0, count=ROWS):
    draw = np.random.default_rng(seed)
    more = {"who": draw.integers(0, 50, count), "w": draw.integers(1, 4, count)}
    return frame(count, seed).assign(**more, day=draw.permutation(count))


def run(*datasets, **settings):
    study = Study("study", list(datasets), **QUICK | settings)
    study.add_baselines("naive_bayes")
    study.run()
    return study


@pytest.fixture
def verify(protocol):
    def check(words, status=0, **keys):
        if not Path("record").exists():
            protocol("export study --record record")
        return protocol(f"verify record {words}", status, **keys)

    return check


def test_files_are_told_apart_by_content_and_one_that_is_not_given_is_listed(verify, protocol):
    Path("public").mkdir()
    for seed, name in enumerate("ab"):
        frame(seed=seed).to_csv(f"{name}.csv", index=False)
    run("a.csv", "b.csv", "iris")
    shutil.move("a.csv", "public/b.csv")
    frame(seed=1).to_parquet("public/a.parquet")
    Path("public/notes.txt").write_text("Nothing to see.")
    for words in ("public", "public/a.parquet public/b.csv iris", "public/b.csv --data=b.csv"):
        said = verify(f"--data {words}")
        assert '"a" is public/b.csv' in said and '"iris" is the bundled iris' in said
        assert said.endswith("\nVerified.\n")
    said = verify("--data b.csv --rerun")
    assert 'skipped The data of "a" is not checked' in said and "was not checked" in said
    assert f"Rerun: 0 of {30 + 38} predictions" in said
    assert '"b" is b.csv' in protocol("verify --data b.csv study")
    iris = read_dataset("iris")
    iris.X.assign(kind=iris.y)[:-1].to_csv("flowers.csv", index=False)
    assert 'flowers.csv is not the data of "iris": it has 149' in verify("--data flowers.csv", 1)
    frame(77, seed=5).set_axis(list("pqrs"), axis=1).to_csv("other.csv", index=False)
    assert "other.csv holds none" in verify("--data public other.csv", 1)
    assert "nowhere.csv" in verify("--data nowhere.csv", 2)


def test_each_kind_of_difference_is_named(verify):
    rows = table()
    rows.to_csv("clinic.csv", index=False)
    keys = {"target": "y", "groups": "who", "weights": "w", "drop": ["day"]}
    tested = run({"source": "clinic.csv", **keys}).run().predictions["row"]
    test, dev = tested.min(), min(set(range(ROWS)) - set(tested))

    def put(row, column, value):
        return rows.assign(**{column: rows[column].mask(rows.index == row, value)})

    def flip(row):
        return put(row, "y", "no" if rows.y[row] == "yes" else "yes")

    edits = {
        'its features differ in "b", within data rows 101 to 150.': put(120, "b", 0.5),
        "199 labelled rows, and the study 200; they agree up to data row 150.": rows.drop(170),
        "it has the study's rows in another order.": rows[::-1],
        'its columns "b", "a" are in another order.': rows[["b", "a", *rows.columns[2:]]],
        '4 features, and the study 3; the study does not have "d".': rows.assign(d=rows.a * 2),
        "it lacks the study's feature number 3.": rows.drop(columns="c"),
        f"its labels differ in 1 test row (data row {test + 1}).": flip(test),
        "its labels differ, though not in the test rows.": flip(dev),
        "its classes are 'NO', 'YES', and the study's 'no', 'yes'.": rows.assign(
            y=rows.y.str.upper()
        ),
        "its groups differ.": put(0, "who", 99),
        "its weights differ in 1 test row": put(test, "w", 9),
    }
    for words, edited in edits.items():
        edited.to_csv("public.csv", index=False)
        assert words in verify("--data public.csv", 1)
    rows.drop(columns="day").rename(columns={"y": "class"}).to_csv("public.csv", index=False)
    assert "features, labels, groups and weights" in verify("--data public.csv --rerun")


def test_a_file_is_read_as_the_study_read_it(verify):
    rows = table().assign(a=lambda it: it.a.mask(it.w == 1, -999))
    rows[["y", "a", "b", "who", "day"]].to_csv("c.txt", sep="|", index=False, header=False)
    names = {"target": "column_1", "categorical": "column_4", "order": "column_5"}
    run({"source": "c.txt", "missing": [-999], **names}, design="progressive")
    assert "Rerun: 0 of 140 " in verify("--data c.txt --rerun")


@pytest.mark.parametrize(
    "make",
    [
        lambda it: Dataset(it[["a", "c"]].to_numpy("float32"), (it.y == "no") * 1, groups=it.who),
        lambda it: Dataset(it[["c", "a", "who"]].astype({"who": "category"}), it.y, weights=it.w),
        lambda it: Dataset(it[["a", "b"]], it.y, order=np.arange(ROWS)),
        lambda it: read_dataset("clinic.csv", target="y", drop=["w", "who"], order="day"),
    ],
    ids=["array", "frame", "ordered", "read"],
)
def test_what_a_script_took_from_a_file_is_found_in_it(verify, make):
    table().to_csv("clinic.csv", index=False)
    run(make(pd.read_csv("clinic.csv")))  # which reads some last digits otherwise
    assert "Rerun: 0 of" in verify("--data clinic.csv --rerun")
    table().assign(a=table().a.round(3)).to_csv("clinic.csv", index=False)
    assert '"a"' in verify("--data clinic.csv", 1)


def test_a_rerun_shows_a_model_the_types_that_the_study_showed_it(verify):
    rows = frame().round(2).assign(y=lambda it: (it.y == "yes") * 1)
    rows.to_csv("clinic.csv", index=False)
    run(Dataset(csr_matrix(rows.drop(columns="y")), rows.y == 1), metric="roc_auc")
    assert "Rerun: 0 of 30 " in verify("--data clinic.csv --rerun")


def test_a_split_is_checked_but_its_models_are_not_rerun(verify):
    frame().to_csv("clinic.csv", index=False)
    rows = pd.read_csv("clinic.csv")
    split = seal(rows.drop(columns="y"), rows.y, path="study")
    split.unseal({"bayes": GaussianNB().fit(split.X_dev, split.y_dev)})
    said = verify("--data clinic.csv --rerun")
    assert "follows from seed 0" in said and "fitted elsewhere: bayes" in said
    assert "No prediction was rerun" in said


def test_groups_that_no_file_holds_are_not_taken_on_trust(verify):
    (rows := frame()).to_csv("clinic.csv", index=False)
    run(Dataset(rows.drop(columns="y"), rows.y, groups=np.arange(120) // 2))
    said = verify("--data clinic.csv")
    assert 'skipped The groups of "data" and its split are not checked' in said
    assert "no column of the file" in verify("--data clinic.csv --rerun", 2)


def test_a_test_file_is_paired_with_its_training_file(verify):
    frame(60, 1).to_csv("one.csv", index=False)
    frame(60, 2).to_csv("two.csv", index=False)
    run({"source": "two.csv", "test": "one.csv", "name": "bench"})
    assert '"bench" is two.csv with one.csv' in verify("--data one.csv two.csv --rerun")
    assert "give its file too" in verify("--data two.csv", 1)


@pytest.mark.parametrize("cv", [KFold(3), ShuffleSplit(2, train_size=0.5, random_state=0)])
@pytest.mark.parametrize("count", [1, 3])
def test_own_splits_are_checked_against_their_file(verify, cv, count):
    def write(pairs):
        lines = [
            (side, row, 0, fold)
            for fold, pair in enumerate(pairs)
            for side, rows in zip(("TRAIN", "TEST"), pair, strict=True)
            for row in rows
        ]
        pd.DataFrame(lines, columns=["type", "rowid", "repeat", "fold"]).to_csv(
            "f.csv", index=False
        )

    frame().to_csv("clinic.csv", index=False)
    write(pairs := list(cv.split(frame()))[:count])
    run({"source": "clinic.csv", "splits": "f.csv"})
    assert verify("--data clinic.csv f.csv --rerun").endswith("\nVerified.\n")
    assert "taken from the record" in verify("--data clinic.csv")
    write([(test, train) for train, test in pairs])
    assert "f.csv holds the splits of none" in verify("--data clinic.csv f.csv", 1)


def test_a_column_of_folds_and_repeats_of_folds_are_followed(verify):
    frame().assign(fold=np.arange(120) % 3).to_csv("a.csv", index=False)
    frame(seed=1).to_csv("b.csv", index=False)
    keys = {"design": "repeated-cv", "outer_folds": 2, "repeats": 2}
    run({"source": "a.csv", "splits": "fold"}, "b.csv", **keys)
    assert f"Rerun: 0 of {120 + 240} " in verify("--data . --rerun")
    frame().assign(fold=np.arange(120) // 40).to_csv("a.csv", index=False)
    assert "its splits differ" in verify("--data .", 1)


def test_the_labels_of_a_study_with_a_passphrase_are_checked_as_far_as_they_can_be(verify):
    (rows := frame()).to_csv("clinic.csv", index=False)
    tested = run("clinic.csv", passphrase="sesame").run().predictions["row"]
    said = verify("--data clinic.csv --rerun")
    assert "Rerun: 0 of 30 " in said and "not against the receipt" in said
    assert verify("--data clinic.csv --passphrase", input="sesame\n").endswith("\nVerified.\n")
    dev = rows.drop(tested).drop_duplicates("y").index
    rows.loc[dev, "y"] = rows.y[dev[::-1]].to_numpy()
    rows.to_csv("clinic.csv", index=False)
    assert "do not have the labels" in verify("--data clinic.csv", 1)


def test_a_split_that_was_picked_is_not_that_of_the_seed(verify, monkeypatch):
    with monkeypatch.context() as forged:
        forged.setattr(Design, "_stages", lambda _, rows, __: np.arange(len(rows)) % 4 // 3)
        run(Dataset(*(lambda it: (it.drop(columns="y"), it.y))(frame())))
    frame().to_csv("clinic.csv", index=False)
    assert "Verified." in verify("")
    assert "not for the test rows that the split gives" in verify("--data clinic.csv", 1)


def no_errors(table):
    return table[table.y_true == table.y_pred]


@pytest.mark.parametrize(
    ("forge", "words", "said"),
    [
        (lambda it: it.assign(y_true=it.y_pred), "--data wdbc", "other true labels than the data"),
        (no_errors, "--data wdbc", "not for the test rows"),
        (lambda it: it.assign(y_pred=it.y_true), "--rerun", "of 143 predictions differ"),
        (
            lambda it: it.assign(
                **{c: (it.y_true == c[6:]) * 1.0 for c in it.filter(like="proba")}
            ),
            "--rerun",
            "of 143 predictions differ",
        ),
    ],
    ids=["truth", "rows", "labels", "scores"],
)
def test_a_record_that_was_forged_consistently_fails(verify, monkeypatch, forge, words, said):
    honest = _final_fits.prediction_table
    with monkeypatch.context() as forged:
        forged.setattr(_final_fits, "prediction_table", lambda *parts: forge(honest(*parts)))
        run("wdbc", metric="roc_auc")
    assert "Verified." in verify("")
    assert said in verify(words, 1)


def test_the_record_has_no_name_and_no_digest_that_gives_cells_away(verify):
    rows = frame().assign(**{"town=SECRET": np.arange(120) == 7})
    rows.to_csv("clinic.csv", index=False)
    run({"source": "clinic.csv", "target": "y", "groups": [f"SECRET{n // 2}" for n in range(120)]})
    verify("")
    assert "SECRET" not in (text := Path("record/data.json").read_text())
    contents = json.loads(text)["datasets"]["clinic"]["contents"]
    assert [bool(each) for each in contents["columns"]] == [True, True, True, False]
    assert contents["ends"] == [60, 120]


@pytest.mark.parametrize(
    ("kind", "seed", "more"),
    [
        ("nested_groups", 5, {"who": np.arange(120) // 2}),
        ("order", 6, {"day": np.arange(120)[::-1] // 2, "note": "x"}),
        ("thresholds", 10, {}),  # which has a passphrase
    ],
)
def test_a_record_of_the_first_release_is_checked_by_content(
    protocol, first_release, monkeypatch, kind, seed, more
):
    monkeypatch.setattr("protocol.study.record._export.origins_of", lambda *_: {})
    protocol(f"export runs/{kind} --record record")
    monkeypatch.syspath_prepend(first_release)
    X, y = runpy.run_path(first_release / "studies.py")["rows"](seed)
    del sys.modules["lab"]
    X.insert(1, "y", y)
    X.assign(**more).to_csv("public.csv", index=False)
    said = protocol("verify record --data public.csv --rerun")
    assert "Rerun: 0 of" in said and ("development labels" in said) == (not more)
    X.assign(**more, c=X.c.round(2)).to_csv("public.csv", index=False)
    assert "does not say how the file was read" in protocol("verify record --data public.csv", 1)
