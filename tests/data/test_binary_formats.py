"""Workbooks and Parquet files."""

import datetime
import io
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from protocol import InputError
from tests.data.helpers import CONTENT, HEADER, ROWS, cells, content, notes

TYPED = [list(row) for row in zip(*CONTENT.values(), strict=True)]
FRAME = pd.DataFrame(CONTENT)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    "rows",
    [
        [HEADER, *TYPED],
        [HEADER, *ROWS],
        [["Clinic visits"], [], *([None, *row] for row in [HEADER, *TYPED])],
        [HEADER, *TYPED[:2], [], ["#N/A", *TYPED[2][1:]], *TYPED[3:], ["Total", 926213.375]],
        [HEADER, *([row[0], row[1].replace(".", ","), *row[2:]] for row in ROWS)],
    ],
    ids=["typed", "as text", "title and offset", "gaps and total", "decimal commas"],
)
def test_a_sheet_gives_what_its_csv_gives(read, rows):
    assert content(read(workbook(data=rows), "book.xlsx")) == CONTENT


def test_stored_numbers_are_not_reread_with_another_decimal_mark(read):
    rows = [["stored", "typed", "y"], [1.234, "0,5", "a"], [5.678, "1,5", "b"]]
    assert read(workbook(data=rows), "book.xlsx").X["stored"].tolist() == [1.234, 5.678]


def test_dates_and_truth_values_in_cells_are_read(read):
    rows = [["day", "ok", "y"], [datetime.datetime(1970, 1, 3, 12), True, 1], [None, False, 0]]
    assert content(read(workbook(data=rows), "book.xlsx")) == {
        "day": [2.5, None],
        "ok": [1, 0],
        "y": [1, 0],
    }


def test_the_sheet_with_a_table_is_read_unless_one_is_named(read):
    other = [["x", "y"], [1, "p"], [2, "q"]]
    book = workbook(Notes=[["Collected in May"]], Visits=[HEADER, *TYPED], Other=other)
    assert content(read(book, "book.xlsx")) == CONTENT
    assert 'Sheet "Visits"' in notes(read(book, "book.xlsx"))["sheet-guessed"]
    for options in ({"sheet": "other"}, {"sheet": 3}, {"target": "y"}):
        assert read(book, "book.xlsx", **options).y.tolist() == ["p", "q"]
    with pytest.raises(InputError, match='Did you mean "Visits"'):
        read(book, "book.xlsx", sheet="Visit")


def test_a_workbook_names_the_extra_that_it_needs(read, monkeypatch):
    book = workbook(data=[HEADER, *TYPED])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r"sealed-protocol\[excel\]"):
        read(book, "book.xlsx")


@pytest.mark.parametrize(
    "frame",
    [FRAME, FRAME.convert_dtypes(), FRAME.set_axis([9, 3, 5, 1, 0, 2]), FRAME.set_index("age")],
)
def test_parquet_gives_what_its_csv_gives(read, frame):
    assert content(read(frame.to_parquet(), "data.parquet")) == CONTENT


def test_parquet_keeps_the_digits_of_long_ids(read):
    frame = pd.DataFrame({"who": [2**53 + 1, 2**53], "x": [0.5, None], "y": [True, False]})
    dataset = read(frame.to_parquet(), "data.parquet", groups="who")
    assert (dataset.groups.tolist(), cells(dataset.X["x"])) == ([2**53 + 1, 2**53], [0.5, None])


def archive():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as file:
        file.writestr("train.csv", "x,y\n")
        file.writestr("test.csv", "x,y\n")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (workbook(data=[HEADER, *TYPED])[:-200], "a.xlsx", "cut off"),
        (workbook(data=[]), "a.xlsx", "empty"),
        (FRAME.to_parquet()[:-20], "a.parquet", "cut off"),
        (b"x,y\n1,a\n", "a.xlsx", "no workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(50), "a.xls", "Save it as xlsx"),
        (archive(), "a.zip", "Unpack it"),
    ],
    ids=["cut workbook", "empty workbook", "cut parquet", "misnamed", "xls", "zip"],
)
def test_a_damaged_file_is_refused_by_name(read, data, name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(data, name)
