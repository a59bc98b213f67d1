import numpy as np
import pandas as pd
import pytest

from protocol import Dataset, InputError, read_dataset
from tests.data.helpers import CLEAN, lines, notes


def labelled(labels):
    return lines([["x", "y"], *([i % 3 + 0.5, each] for i, each in enumerate(labels))])


def test_the_last_column_is_the_target_with_a_note(read):
    assert '"diagnosis"' in notes(read(CLEAN))["target-guessed"]


def test_a_column_named_class_is_the_target_when_the_last_is_a_measurement(read):
    dataset = read("Class,a,b\n1,2,0.5\n2,3,1.5\n")
    assert dataset.y.name == "Class"
    assert "holds no classes" in notes(dataset)["target-guessed"]


def test_a_column_named_class_is_pointed_out_when_the_last_could_be_the_target(read):
    dataset = read("class,a,b\np,2,u\nq,3,v\n")
    assert dataset.y.name == "b"
    assert 'Was "class" meant?' in notes(dataset)["target-guessed"]


def test_a_last_column_without_classes_is_refused_with_those_that_have_them(read):
    with pytest.raises(InputError, match='No target was named.*continuous.*"kind"'):
        read("kind,size\np,0.5\nq,1.5\n")


def test_an_unknown_target_gets_the_nearest_name(read):
    with pytest.raises(InputError, match='Did you mean "diagnosis"'):
        read(CLEAN, target="diagnose")


@pytest.mark.parametrize("mark", ["", "?", "#N/A", "NA"])
@pytest.mark.parametrize("classes", [["sick", "well"], [0, 1]])
def test_rows_without_a_label_are_dropped_and_the_rest_keep_their_position(read, mark, classes):
    dataset = read(labelled([classes[0], mark, *classes * 10]))
    assert dataset.y.tolist() == [classes[0], *classes * 10]
    assert dataset._rows.tolist() == [0, *range(2, 22)]
    assert dataset.X["x"].tolist() == [i % 3 + 0.5 for i in dataset._rows]
    assert "1 row " in notes(dataset)["missing-labels"]


@pytest.mark.parametrize(
    "labels",
    [
        ["None", "mild", "severe"] * 5,
        ["None", *["mild", "severe"] * 20],
        ["NA", "Europe", "Asia"] * 5,
        ["NA", *["EU", "AS"] * 20],
    ],
)
def test_a_class_named_like_a_missing_value_is_kept(read, labels):
    dataset = read(labelled(labels))
    assert dataset.y.tolist() == labels
    assert "`missing`" in notes(dataset)["label-kept"]


def test_missing_settles_whether_na_is_a_class(read):
    assert set(read(labelled(["NA", "a", "b"] * 5), missing=["NA"]).y) == {"a", "b"}
    assert set(read(labelled(["NA", *["yes", "no"] * 9]), missing=[]).y) == {"NA", "yes", "no"}


def test_na_from_python_is_always_a_class():
    assert len(Dataset(np.zeros((41, 1)), ["NA", *["yes", "no"] * 20]).y) == 41


def test_labels_that_differ_in_case_stay_apart_with_a_note(read):
    dataset = read(labelled(["hid", "hId", "had"]))
    assert dataset.y.nunique() == 3
    assert '"hId", "hid"' in notes(dataset)["similar-labels"]


def test_padding_makes_no_class_and_is_noted(read):
    dataset = read(labelled(["yes", "yes ", "no"]))
    assert dataset.y.tolist() == ["yes", "yes", "no"]
    assert '"yes"' in notes(dataset)["similar-labels"]


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["1.0", "0", "1"], [1, 0, 1]),
        (["+1", "-1"], [1, -1]),
        (["TRUE", "false"], [True, False]),
        (["01", "1"], ["01", "1"]),
        (["1", "2", "3+"], ["1", "2", "3+"]),
    ],
)
def test_labels_have_one_type(read, written, labels):
    found = read(labelled(written)).y.tolist()
    assert [(type(each), each) for each in found] == [(type(each), each) for each in labels]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0.5, 1.5, 2.5], "continuous"),
        (range(100, 160), "continuous or an id"),
        (["a", "a", "?"], 'only one class, "a"'),
        (["", "?"], "no labels"),
    ],
)
def test_a_target_without_classes_is_refused(read, labels, message):
    with pytest.raises(InputError, match=message):
        read(labelled(labels), target="y")


def test_categorical_makes_classes_of_fractions(read):
    assert read(labelled([0.5, 1.5]), categorical=["Y"]).y.tolist() == ["0.5", "1.5"]


@pytest.mark.parametrize(
    ("labels", "positive", "found"),
    [([0, 1], "1", 1), (["True", "False"], "true", True), (["Sick", "well"], "sick", "Sick")],
)
def test_positive_is_one_of_the_labels(read, labels, positive, found):
    named = read(labelled(labels), positive=positive).positive
    assert (type(named), named) == (type(found), found)


def test_an_unknown_positive_is_refused(read):
    with pytest.raises(InputError, match='Did you mean "sick"'):
        read(CLEAN, positive="sic")


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        ([1.0, 0.0], "i"),
        (np.array([[1], [0]]), "i"),
        (pd.Series([1, 0], dtype="category"), "i"),
        (pd.array([True, False]), "b"),
        (np.array(["1", "0"]), "O"),
    ],
)
def test_checked_labels_are_a_plain_array(y, kind):
    labels = Dataset([[0], [1]], y).y.to_numpy()
    assert (labels.dtype.kind, labels.astype(int).tolist()) == (kind, [1, 0])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.1, 0.2], "continuous"),
        ([0, np.inf], "continuous"),
        ([1, 1], "only one class"),
        (np.eye(2), "one value for each row"),
        ("label", "one value for each row"),
    ],
)
def test_unusable_labels_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        Dataset([[0], [1]], y)


@pytest.mark.parametrize("mark", ["#NV", "#DIV/0!", "#¡VALOR!", ".", "-", "n.a."])
def test_a_placeholder_among_numbered_classes_is_no_class(read, mark):
    dataset = read(lines([["x", "y"], *enumerate([0, 1, mark, 1, 0])], ";"))
    assert dataset.y.tolist() == [0, 1, 1, 0]
    assert "missing-labels" in notes(dataset)


@pytest.mark.parametrize("labels", [["+", "-"], ["1", "-"], ["#METOO", "#news!"]])
def test_a_sign_or_a_hashtag_is_a_class(read, labels):
    assert read(lines([["x", "y"], *enumerate(labels * 3)])).y.tolist() == labels * 3


def test_bundled_labels_are_as_their_donors_meant():
    assert read_dataset("vowel").notes == []
