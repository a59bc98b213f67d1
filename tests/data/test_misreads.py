"""Files that look like something else, and the studies that were sealed from them."""

import io

import openpyxl
import pytest
from sklearn.naive_bayes import GaussianNB

from protocol import InputError, SealedError, Study
from protocol.data import reading_by_first_rules
from tests.data.helpers import cells, lines, notes, one_column

IDS = [f"{site}.{patient}" for site in (1, 2) for patient in range(1, 21)]
VISITS = [["who", "x", "y"], *([who, k % 7 / 2, k % 2] for k, who in enumerate(IDS * 2))]


@pytest.mark.parametrize("separator", [",", " ", ";"])
def test_ids_that_are_one_number_stay_apart(read, separator):
    text = lines(VISITS, separator)
    assert read(text, groups="who").groups.tolist() == IDS * 2
    assert read(text, categorical="who").X["who"].tolist() == IDS * 2


def test_a_leading_zero_far_down_makes_another_id(read):
    rows = [[k % 50, k / 2, k % 2] for k in range(9000)] + [["007", 1, 0]]
    assert len(set(read(lines([VISITS[0], *rows]), groups="who").groups)) == 51


def test_ids_that_differ_as_numbers_are_numbers(read):
    rows = [[who, 1.5, k % 2] for k, who in enumerate(["1.5", "2.50", "7", "7.0"])]
    assert read(lines([VISITS[0], *rows]), groups="who").groups.tolist() == [1.5, 2.5, 7, 7]


def test_labels_that_are_one_number_stay_apart(read):
    text = lines([["x", "y"], *([k, ["1.1", "1.10", "1.2"][k % 3]] for k in range(30))])
    assert sorted(set(read(text, categorical="y").y)) == ["1.1", "1.10", "1.2"]


@pytest.mark.parametrize(
    ("mark", "every", "kept"),
    [("<5", 4, True), ("negative", 4, True), ("-", 4, False), ("unknown", 4, False)],
)
def test_a_mark_in_most_cells_is_kept_unless_it_says_nothing(read, mark, every, kept):
    dataset = read(one_column([mark if k % every else 5 + k for k in range(60)]))
    assert dataset.X["x"].notna().sum() == (60 if kept else 15)
    assert ("mixed-column" if kept else "stray-words") in notes(dataset)


def book(twice, label):
    workbook, stream = openpyxl.Workbook(), io.BytesIO()
    for row in [["a", "twice", "y"], *([k % 7, twice(k), label(k)] for k in range(20))]:
        workbook.active.append(row)
    workbook.save(stream)
    return stream.getvalue()


def test_a_formula_without_a_saved_value_is_named(read):
    dataset = read(book(lambda k: "=A5*2" if k == 3 else 1.5, lambda k: k % 2), "a.xlsx")
    assert '"B5"' in notes(dataset)["unsaved-formulas"]
    with pytest.raises(InputError, match='formula in "C2"'):
        read(book(float, lambda k: f"=A{k + 2}>3"), "a.xlsx", target="y")


@pytest.mark.parametrize(
    ("labels", "noted"),
    [
        (["norm"] * 50 + ["normal"] * 3000 + ["norm"], False),
        (["imU", "cp"] * 200 + ["im"], True),
        (["caterpillar", "dog"] * 60 + ["cat"], True),
    ],
)
def test_a_last_label_may_be_the_start_of_another(read, labels, noted):
    dataset = read(lines([["x", "y"], *enumerate(labels)]).rstrip())
    assert (dataset.y.tolist(), "last-value" in notes(dataset)) == (labels, noted)


def dated(pattern, *dates):
    head = f'@relation r\n@attribute d date "{pattern}"\n@attribute y {{a,b}}\n@data\n'
    return head + lines(zip(map(repr, dates), "ab", strict=True))


def test_an_arff_date_pattern_is_read_or_named(read):
    assert cells(read(dated("yyyy-DDD", "1970-032", "1971-001")).X["d"]) == [31, 365]
    with pytest.raises(InputError, match='pattern "yyyy-ww" of "d" has "ww"'):
        read(dated("yyyy-ww", "1970-32", "1971-41"))
    with pytest.raises(InputError, match='line 6: "d" is "1971-400"'):
        read(dated("yyyy-DDD", "1970-032", "1971-400"))


SEALED = {
    "ids": (lines(VISITS), {"groups": "who"}),
    "marks": (one_column(["<5" if k % 3 else 5 + k for k in range(60)]), {}),
    "orange": ("x\ty\nd\td\n\tclass\n" + lines(([k, k % 2] for k in range(60)), "\t"), {}),
}


@pytest.mark.parametrize("kind", SEALED)
def test_a_study_that_sealed_a_misreading_replays_from_its_file(write, tmp_path, capsys, kind):
    text, keys = SEALED[kind]
    path = write(text, "data.tab")

    def run():
        study = Study(tmp_path / "study", [{"source": path, **keys}], folds=2, permutations=0)
        study.add("bayes", GaussianNB())
        return study.run().scores

    with reading_by_first_rules():
        first = run()
    assert run().estimate.tolist() == first.estimate.tolist()
    assert "misread when it was sealed" in capsys.readouterr().err
    write(text.replace("\n8", "\n9").replace(",0.5,", ",0.25,"), "data.tab")
    with pytest.raises(SealedError, match="has changed since"):
        run()
