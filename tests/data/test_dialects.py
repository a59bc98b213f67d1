"""The same table gives the same dataset, however it was saved."""

import bz2
import csv
import gzip
import io
import lzma
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol import InputError, read_dataset
from protocol.data import decode_text, read_table
from tests.data.helpers import (
    CLEAN,
    CONTENT,
    HEADER,
    ROWS,
    cells,
    content,
    lines,
    notes,
    one_column,
)

TABLE = [HEADER, *ROWS]
SEMICOLONS = lines(TABLE, ";")
QUOTED = [[f'"{cell}"' for cell in row] for row in TABLE]


def incomes(*spelled):
    return [HEADER, *([row[0], each, *row[2:]] for row, each in zip(ROWS, spelled, strict=True))]


SAVED = {
    "clean": CLEAN,
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-16 big-endian": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "dos end of file": CLEAN + "\x1a",
    "semicolons": SEMICOLONS,
    "tabs": lines(TABLE, "\t"),
    "bars": lines(TABLE, "|"),
    "runs of spaces": lines(QUOTED, "   ").replace('"51"', " 51"),
    "quotes": lines(QUOTED),
    "single quotes": lines(QUOTED).replace('"', "'"),
    "padding": lines(TABLE, " , "),
    "padded quotes": lines(QUOTED, " , "),
    "title": "Clinic visits, 2024\n\n" + CLEAN,
    "title from a sheet": "Clinic visits,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-05-01,,\nRows,6,,\n" + CLEAN,
    "comments": "# by the ward, in May\n" * 300 + CLEAN,
    "numpy header": "# " + CLEAN,
    "group names": "Patient,,Visit,\n" + CLEAN,
    "units": lines([HEADER, ["years", "EUR", "", ""], *ROWS]),
    "sep line": "sep=;\n" + SEMICOLONS,
    "code fence": f"```csv\n{CLEAN}```\n",
    "separator ends all lines": CLEAN.replace("\n", ",\n"),
    "separator ends the rows": lines([HEADER]) + lines(ROWS).replace("\n", ",\n"),
    "separator ends the header": CLEAN.replace("\n", ",\n", 1),
    "empty rows": lines([*TABLE[:3], [""] * 4, [" "], [], *TABLE[3:], [""] * 4]),
    "empty columns": lines([["", *row[:2], "", *row[2:]] for row in TABLE]),
    "totals": CLEAN + "221,926213.375,Total,\n",
    "joined files": lines([*TABLE[:4], HEADER, *TABLE[4:]]),
    "pandas index": lines([[i - 1 if i else "", *row] for i, row in enumerate(TABLE)]),
    "r row names": lines([HEADER, *([f'"{i}"', *row] for i, row in enumerate(ROWS, 1))]),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": lines(QUOTED).replace(".", ","),
    "thousands commas": lines(
        incomes('"52,000.5"', '"1,200"', '"873,000.25"', "-4.5", "0.125", "17")
    ),
    "thousands points": lines(
        incomes("52.000,5", "1.200", "873.000,25", "-4,5", "0,125", "17"), ";"
    ),
    "thousands spaces": lines(
        incomes("52\u202f000,5", "1\xa0200", "873 000,25", "-4,5", "0,125", "17"), "\t"
    ),
    "accounting": lines(incomes("$52000.50", "$1200", "873'000.25", "(4.5)", "12.5%", "１７")),
    "exponents": lines(incomes("5.20005E+04", "1.2e3", "873000.25", "−4.5", ".125", "+17.")),
    **{f"missing as {mark}": CLEAN.replace("\n,", f"\n{mark},") for mark in ("?", "NA", "#N/A")},
}


@pytest.mark.parametrize("target", ["DIAGNOSIS", None])
@pytest.mark.parametrize("way", SAVED)
def test_the_same_table_is_read_however_it_was_saved(read, way, target):
    assert content(read(SAVED[way], target=target)) == CONTENT


def test_a_clean_file_gets_no_note(read):
    assert read(CLEAN, target="diagnosis").notes == []


@pytest.mark.parametrize(
    ("way", "code", "option"),
    [
        ("title", "lines-skipped", "`header`"),
        ("units", "lines-skipped", "line 2"),
        ("totals", "lines-skipped", "Total"),
        ("windows-1252", "encoding-guessed", "`encoding`"),
        ("pandas index", "index-column", "left out"),
    ],
)
def test_what_was_guessed_or_left_out_is_noted(read, way, code, option):
    assert option in notes(read(SAVED[way], target="diagnosis"))[code]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["x", "o", "win"], ["o", "o", "loss"], ["x", "b", "win"], ["b", "x", "loss"]],
        [["1.5", "2.5", "3.5", "rare"], *[["1", "4", "6", each] for each in "abab" * 5]],
        [["?", "?", "a"], ["1", "2", "b"], ["3", "4", "a"]],
        [["7", "", "", "", "a"], ["1", "2", "3", "4", "b"], ["3", "4", "1", "1", "a"]],
        [["unknown", "5", "a"], *[[i, 20 - i, "ab"[i % 2]] for i in range(20)]],
        [["0", "1", "2"], ["5", "3", "2"], ["4", "4", "1"], ["1", "0", "1"]],
    ],
)
def test_a_file_without_a_header_loses_no_row(read, rows):
    dataset = read(lines(rows))
    assert [str(label) for label in dataset.y] == [row[-1] for row in rows]
    assert dataset.X.columns[0] == "column_1"
    assert "`header = true`" in notes(dataset)["no-header"]


@pytest.mark.parametrize(
    "header",
    [
        ["0", "1", "2", "target"],
        ["0", "1", "2", "3"],
        ["400", "410", "420", "kind"],
        ["age", "2020", "2019", "label"],
    ],
)
def test_a_header_of_numbers_is_no_row(read, header):
    rows = [[i % 7 / 2, i % 5 + 0.5, i % 3 - 0.25, i % 2] for i in range(30)]
    dataset = read(lines([header, *rows]))
    assert (list(dataset.X), len(dataset.y)) == (header[:-1], 30)


def test_a_header_above_words_alone_is_found(read):
    dataset = read("colour,smoker,kind\n" + "red,smoker,a\nblue,never,b\n" * 5)
    assert (list(dataset.X), len(dataset.y)) == (["colour", "smoker"], 10)


def test_header_settles_a_doubt_both_ways(read):
    text = "7,3,9\n1,2,0\n4,3,1\n"
    assert read(text, header=True).X.to_dict("list") == {"7": [1, 4], "3": [2, 3]}
    assert read("a,b\nc,d\ne,f\n", header=False).y.tolist() == ["b", "d", "f"]
    assert "`header`" in notes(read("a,b\nc,d\ne,f\n"))["header-guessed"]


def test_a_comma_that_may_be_either_mark_is_refused_until_settled(read):
    text = one_column(["1,234", "5,678", "12,345"], ";")
    with pytest.raises(InputError, match=r'Column "x".*`decimal = ","`'):
        read(text)
    assert read(text, decimal=",").X["x"].tolist() == [1.234, 5.678, 12.345]
    assert read(text, decimal=".").X["x"].tolist() == [1234, 5678, 12345]


def test_other_columns_settle_the_decimal_mark(read):
    assert read("a;b;y\n1,234;0,5;p\n5,678;1;q\n").X["a"].tolist() == [1.234, 5.678]
    assert read("a;b;y\n1.234;0,5;p\n5.678;1;q\n").X["a"].tolist() == [1234, 5678]
    assert read("a\tb\ty\n1,234\t0.5\tp\n5,678\t1\tq\n").X["a"].tolist() == [1234, 5678]


@pytest.mark.parametrize(
    ("spelled", "separator", "values"),
    [
        (['"1,234"', '"5,678"'], ",", [1234, 5678]),
        (["1,200", "950"], "\t", [1200, 950]),
        (["1.200", "950"], ";", [1200, 950]),
        (["1.234", "5.678"], ";", [1.234, 5.678]),
    ],
)
def test_a_likely_decimal_mark_is_taken_with_a_note(read, spelled, separator, values):
    dataset = read(one_column(spelled, separator))
    assert dataset.X["x"].tolist() == values
    assert "`decimal`" in notes(dataset)["decimal-guessed"]


def test_a_stated_decimal_mark_that_does_not_fit_is_refused(read):
    with pytest.raises(InputError, match="do not fit"):
        read(one_column(["1.5", "2.5"]), decimal=",")


def test_two_separators_that_fit_equally_are_refused_until_settled(read):
    text = "a;b,c\nd;e,f\ng;h,i\n"
    with pytest.raises(InputError, match="`separator"):
        read(text)
    assert read(text, separator=";", header=True).y.tolist() == ["e,f", "h,i"]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("My study\nx\ty\n" + "red\ta\nblue\tb\n" * 3, "red"),
        ('My study\n"the x";"y"\n' + '1.5;"a"\n2;"b"\n' * 3, 1.5),
        ("0,4 a\n0,75 b\n" * 3, 0.4),
        ("1.5\t\ta\n2\tb\n" * 3, 1.5),
    ],
)
def test_spaces_separate_only_where_nothing_else_does(read, text, first):
    dataset = read(text)
    assert (dataset.X.shape, dataset.X.iloc[0, 0]) == ((6, 1), first)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("text", ["µg/m³;°C\n1;2\n", "€\t##\n±\t!!\n", "é,1\n½,2\n" * 300])
def test_a_table_that_reads_nothing_like_prose_is_decoded(text, encoding):
    assert decode_text(text.encode(encoding), "a.csv") == text


def test_a_stated_encoding_is_used(read):
    text = one_column(["Łódź", "Brno"]).encode("cp1250")
    assert read(text, encoding="cp1250").X["x"].tolist() == ["Łódź", "Brno"]


def test_quotes_in_unquoted_tabular_text_swallow_no_row(read):
    texts = ['"so it begins', "plain words", 'and ends here"', 'a "quoted" word']
    dataset = read(lines([["y", "x"], *zip("abab", texts, strict=True)], "\t"), target="y")
    assert dataset.X["x"].tolist() == texts


def test_values_past_the_first_rows_are_read_like_those_among_them(read):
    late = [*range(3000), '"1,234.5"', " 7 ", "?"]
    assert cells(read(one_column(late)).X["x"])[-3:] == [1234.5, 7, None]


def test_bad_options_are_listed_together(read):
    with pytest.raises(InputError, match="4 problems"):
        read(CLEAN, header=0, separator="::", decimal="·", encoding="base64")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_plan_saved_by_a_windows_editor_is_decoded(encoding):
    plan = '[[datasets]]\nsource = "größe.csv"\n'
    assert decode_text(plan.replace("\n", "\r\n").encode(encoding), "plan.toml") == plan


def test_a_table_keeps_labels_and_codes_as_written(write):
    frame = read_table(
        write("row;y;code;p;ok\n1;NA;007;0,5;TRUE\n2;None;010;NA;false\n3;;1;1;true\n")
    )
    assert {name: cells(column) for name, column in frame.items()} == {
        "row": [1, 2, 3],
        "y": ["NA", "None", None],
        "code": ["007", "010", "1"],
        "p": [0.5, None, 1],
        "ok": [True, False, True],
    }


WORDS = ["red", "dark blue", "é", "it's", 'a "b"', "x, y", "p;q", "two\nlines", "€uro", "#1 pick"]


@st.composite
def tables(draw):
    """Return columns, of which the first has fractions and the last has labels."""
    rows = draw(st.integers(6, 12))
    fractions = st.integers(-(10**8), 10**8).map(lambda n: (2 * n + 1) / 4)
    kinds = [fractions, st.integers(-(10**7), 10**7), st.sampled_from(WORDS)]
    columns = []
    for kind in [fractions, *draw(st.lists(st.sampled_from(kinds), max_size=4))]:
        rest = st.lists(st.none() | kind, min_size=rows - 3, max_size=rows - 3)
        columns.append([draw(kind) for _ in range(3)] + draw(rest))
    return [*columns, [["sick", "well"][i % 2] for i in range(rows)]]


@settings(max_examples=200)
@given(tables(), st.data())
def test_a_random_table_in_a_random_dialect_is_read_back(tmp_path_factory, columns, data):
    def choose(*options):
        return data.draw(st.sampled_from(options))

    separator, missing = choose(",", ";", "\t", " "), choose("?", "NA", "#N/A", "")
    decimal, thousands = choose((".", ""), (".", ","), (",", ""), (",", "."), (",", "\xa0"))
    named, ending = choose(True, False), choose([], [""]) * (separator != " ")

    def spelled(cell):
        if cell is None:
            return missing or "?" * (separator == " ")
        marks = {ord("."): decimal, ord(","): thousands}
        return cell if isinstance(cell, str) else f"{cell:,}".translate(marks)

    names = [f"name {i}" for i in range(len(columns))]
    rows = [names] * named + [list(map(spelled, row)) for row in zip(*columns, strict=True)]
    stream = io.StringIO()
    quoting = choose(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(stream, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows(row + ending for row in rows)
    text = choose("", "Report\n\n") + stream.getvalue() + choose("", "\n \n")
    text = text.replace("\n", choose("\n", "\r\n", "\r"))
    path = tmp_path_factory.getbasetemp() / "random.txt"
    path.write_bytes(text.encode(choose("utf-8", "utf-8-sig", "utf-16", "cp1252")))

    found = content(read_dataset(path))
    assert list(found.values()) == columns
    assert (list(found) == names) == named


@pytest.mark.parametrize("target", [0, 1, "M"])
def test_a_value_given_as_the_target_does_not_turn_a_row_into_the_header(read, target):
    rows = [[i % 3 + 1, i + 0.25, i % 2, "MB"[i % 2]] for i in range(30)]
    with pytest.raises(InputError, match="having no names"):
        read(lines(rows), target=target)


def test_a_target_may_be_named_as_one_of_its_classes(read):
    rows = [[f"message number {i}", ["spam", "ham"][i % 2]] for i in range(30)]
    assert len(read(lines([["text", "spam"], *rows]), target="spam").y) == 30
    numbered = [[0, 1, 2], *([i + 0.5, i % 4, i % 3] for i in range(30))]
    assert len(read(lines(numbered), target=2).y) == 30


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("step", [4, 40])
def test_points_that_mark_thousands_are_found_however_late(read, separator, step):
    amounts = [i * step for i in range(300)]
    dataset = read(one_column([f"{each:,}".replace(",", ".") for each in amounts], separator))
    assert dataset.X["x"].tolist() == amounts
    assert "thousands" in notes(dataset)["decimal-guessed"]


def test_three_decimals_between_tabs_stay_decimals(read):
    dataset = read(one_column(["1.200", "12.345", "3.000", "7.125"], "\t"))
    assert dataset.X["x"].tolist() == [1.2, 12.345, 3, 7.125]


def test_rare_rows_that_spill_into_unnamed_columns_cost_no_other_row(read):
    rows = [
        [["ham", "spam"][i % 2], f"see you at gate {i}", *(f"{x}{i}" * (i == 25) for x in "abc")]
        for i in range(60)
    ]
    text = lines([["v1", "v2", "", "", ""], *rows])
    assert read(text, target="v1").y.tolist() == [row[0] for row in rows]
    with pytest.raises(InputError, match=r'nearly empty.*"v1"'):
        read(text)


def test_row_names_of_a_subset_saved_by_r_are_an_index(read):
    rows = [[f'"{140 + 2 * i}"', i + 0.5, i % 2] for i in range(20)]
    dataset = read(lines([['"light"', '"occupied"'], *rows]))
    assert dataset.X.to_dict("list") == {"light": [row[1] for row in rows]}
