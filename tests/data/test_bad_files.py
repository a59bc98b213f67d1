"""A file that cannot be read gets its name, the line and the cause, and never a traceback."""

import contextlib
import gzip
import io
import random
import tracemalloc
import warnings
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol import InputError, read_dataset
from protocol.data import describe, read_table
from tests.data.helpers import CLEAN, CONTENT, lines
from tests.data.test_arff import AWKWARD, HEAD
from tests.data.test_dialects import SAVED

LONG = lines([["x", "z", "y"], *([i, i / 2, ["setosa", "virginica"][i % 2]] for i in range(999))])

FAULTS = {
    "empty": ("", "line 1: the file is empty"),
    "blank": (" \n\n", "line 1: the file is empty"),
    "separators only": (",,\n,,\n", "line 1: the file is empty"),
    "header only": ("a,b,y\n", "line 1: .*no rows"),
    "one column": ("y\na\nb\n", "line 1: .*`separator`"),
    "binary": (random.Random(0).randbytes(3000), r"line \d+: this is a binary file"),
    "zeros in the middle": (LONG.replace("\n500,", "\n" + "\0" * 9), "line 502: binary"),
    "web page": ("<!DOCTYPE html>\n<p>Not found, sorry</p>\n", "line 1: this is a web page"),
    "json": ('[{"a": 1, "y": 0},\n{"a": 2, "y": 1}]', "line 1: this is JSON"),
    "short row": (LONG.replace("\n700,", "\n"), "line 702: 2 fields where the table has 3"),
    "long row": (LONG.replace("\n700,", "\n7,00,"), "line 702: 4 fields"),
    "short first row": (LONG.replace("\n0,", "\n", 1), "line 2: 2 fields"),
    "short first row, no header": (LONG[8:], "line 1: 2 fields"),
    "short header": ("a,y\n1,2,p\n3,4,q\n5,6,p\n", "line 1: 2 fields"),
    "after blank lines": ("x,y\n1,p\n\n \n\n2,q\n\n3\n", "line 8: 1 field"),
    "long header": ("w," + LONG, "line 1: 4 fields"),
    "after a field of two lines": ('x,y\n"a\nb",p\nc,q\nd,p\ne\n', "line 6: 1 field"),
    "cut in a row": (LONG[:-10], "line 1000: 2 fields.*cut off"),
    "cut in quotes": (LONG + '1,2,"set', "line 1001: a quote"),
    "stray quote": (LONG.replace("\n5,2.5,", '\n5,2.5,"'), "line 7: a quote"),
    "cut gzip": (gzip.compress(LONG.encode())[:-500], r"line \d+: .*cut off"),
    "cut utf-16": (CLEAN.encode("utf-16")[:-3], "line 7: .*cut off"),
    "mixed encodings": (CLEAN.encode() + b"1,2,K\xf6ln,well\n", "line 8: .*`encoding`"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_file_is_refused_with_its_line_and_cause(read, fault):
    data, message = FAULTS[fault]
    with pytest.raises(InputError, match=f"data.csv, {message}"):
        read(data)


def test_what_is_no_file_is_refused(tmp_path):
    for source, message in [
        (tmp_path / "gone.csv", "no file"),
        (tmp_path, "is a folder"),
        ("https://example.invalid/a.csv", "Download the file"),
        (pd.DataFrame(), "protocol.Dataset"),
    ]:
        with pytest.raises(InputError, match=message):
            read_dataset(source)


def saved(name):
    frame, stream = pd.DataFrame(CONTENT), io.BytesIO()
    if name == "a.arff":
        return HEAD + "{0 1}\n{2 b}\n" * 3
    writers = {"a.csv": frame.to_csv, "a.xlsx": frame.to_excel, "a.parquet": frame.to_parquet}
    writers[name](stream, index=False)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("variable", "limit", "name"),
    [
        *[
            (variable, limit, name)
            for variable, limit in [("BYTES", 50), ("COLUMNS", 2), ("CELLS", 10), ("CLASSES", 1)]
            for name in ("a.csv", "a.arff", "a.xlsx", "a.parquet")
        ],
        ("LINE_BYTES", 20, "a.csv"),
        ("LINE_BYTES", 20, "a.arff"),
    ],
)
def test_a_limit_refuses_and_can_be_raised(read, monkeypatch, variable, limit, name):
    variable = f"PROTOCOL_MAX_{variable}"
    monkeypatch.setenv(variable, str(limit))
    with pytest.raises(InputError, match=f"{name}.*limit of {limit} .*{variable}"):
        read(saved(name), name)
    monkeypatch.setenv(variable, "1e6")
    assert len(read(saved(name), name).y) == 6


def test_a_limit_that_is_no_number_is_refused(read, monkeypatch):
    monkeypatch.setenv("PROTOCOL_MAX_BYTES", "lots")
    with pytest.raises(InputError, match="PROTOCOL_MAX_BYTES must be"):
        read(CLEAN)


def gzip_bomb():
    return gzip.compress(b"1,2,a\n" * 1_000_000) * 400


def workbook_bomb():
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as member,
    ):
        for _ in range(110):
            member.write(bytes(1_000_000))
    return stream.getvalue()


def sparse_bomb():
    attributes = "".join(f"@attribute a{i} real\n" for i in range(3000))
    return f"@relation r\n{attributes}@data\n" + "{}\n" * 100_000


@pytest.mark.parametrize("bomb", [gzip_bomb, workbook_bomb, sparse_bomb])
def test_a_small_file_that_stands_for_a_vast_one_is_refused_in_little_memory(write, bomb):
    path = write(bomb(), "bomb")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="past the limit"):
            read_dataset(path)
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()


PIECES = [
    *"\"',;\t \n\r{}%?#\\@-.0179aé\0\ufeff",
    *[
        "",
        '""',
        "NA",
        "inf",
        "1e999",
        "1,234",
        "1.234",
        "31/02/2024",
        "2024-01-01",
        "sep=",
        "Total",
    ],
    *["9" * 30, "@data\n", "@attribute ", " date ", "\\ud800", "true", "(5)", "5%", "²", "٣"],
]
SEEDS = [
    AWKWARD,
    HEAD + "{0 2.5, 1 'v w', 2 b}\n{}\n",
    *(s for s in SAVED.values() if type(s) is str),
]


@st.composite
def damaged(draw):
    text = draw(st.sampled_from(SEEDS[:2]) | st.sampled_from(SEEDS) | st.just(""))[-700:]
    for _ in range(draw(st.integers(1, 6))):
        start = draw(st.integers(0, len(text)))
        inserted = "".join(draw(st.lists(st.sampled_from(PIECES), max_size=6)))
        text = text[:start] + inserted + text[start + draw(st.sampled_from([0, 1, 5, 999])) :]
    return text.encode()


@settings(max_examples=400)
@given(damaged() | st.binary(max_size=60), st.sampled_from([None, None, True, False]))
def test_any_bytes_give_a_dataset_or_an_input_error(tmp_path_factory, data, header):
    path = tmp_path_factory.getbasetemp() / "fuzz"
    path.write_bytes(data)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with contextlib.suppress(InputError):
            assert len(read_table(path, header=header))
        with contextlib.suppress(InputError):
            about = describe(read_dataset(path, header=header))
            assert sum(about["classes"].values()) == about["rows"] >= 2


@pytest.mark.parametrize("text", ["\ufeff\ufeff", "\u200b,\u200b\n"])
def test_a_file_of_invisible_characters_is_empty(read, text):
    with pytest.raises(InputError, match="is empty"):
        read(text)
