"""Names stay text in every format, and a bad request is a clear error."""

import csv
import io
import json
import re
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol import InputError
from protocol.report import (
    FORMATS,
    Presentation,
    format_for,
    frame_text,
    notebook_html,
    notes_text,
    render,
    terminal_safe,
)
from protocol.report._escape import markdown_safe, one_line, spreadsheet_safe
from tests.report.made_up import AWKWARD, study
from tests.report.reading import Page, markdown_page

CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture(scope="module")
def awkward():
    return study(AWKWARD[2:8], AWKWARD)


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_passes_a_control_code_on(awkward, format):
    for table in ("scores", "parameters", "methods"):
        assert not CONTROL.search(render(awkward, format, table=table))


def test_text_spells_control_codes_out_and_keeps_the_rest(awkward):
    report = render(awkward, "text", table="all", width=400)
    assert not CONTROL.search(report + notes_text(awkward.notes) + frame_text(awkward.scores))
    assert all(name in report for name in AWKWARD[:7])
    assert terminal_safe("\x1b[31m模型\n\x9b") == "\\x1b[31m模型\n\\x9b"


def test_markdown_and_html_show_names_as_they_are(awkward):
    own_tags = {"table", "thead", "tbody", "tr", "th", "td", "h3", "p", "ul", "li", "strong", "b"}
    own_tags |= {"div", "style", "section", "span", "code", "details", "summary", "br"}
    own_tags |= {"figure", "img"}
    for page in (
        markdown_page(render(awkward, "markdown", table="all")),
        Page(notebook_html(awkward)),
    ):
        headers = [name for rows in page.tables[:2] for name in rows[0][1:]]
        assert headers[: len(AWKWARD)] == [one_line(name) for name in AWKWARD]
        assert {tag for tag, _ in page.tags} <= own_tags


@given(st.text("ab1 _*`[]()<>&#|\\~$!-+=.:;é模", min_size=1).map(str.strip).filter(bool))
def test_any_name_survives_markdown(name):
    cell = markdown_safe(name)
    page = markdown_page(f"| x |\n| - |\n| {cell} |\n\n- {cell}\n")
    assert page.tables == [[["x"], [name]]]
    assert page.text.strip().splitlines()[-1] == name
    assert [tag for tag, _ in page.tags][-2:] == ["ul", "li"]


def test_json_gives_names_back_unchanged(awkward):
    rows = json.loads(render(awkward, "json"))["scores"]
    assert [row["model"] for row in rows[: len(AWKWARD)]] == list(AWKWARD)


@pytest.mark.parametrize("table", ["scores", "comparisons", "summary", "parameters", "methods"])
def test_no_csv_cell_starts_a_formula(awkward, table):
    header, *rows = csv.reader(io.StringIO(render(awkward, "csv", table=table)))
    assert rows and all(len(row) == len(header) for row in rows)
    suspects = [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    assert all(float(cell) < 0 for cell in suspects)


def test_a_formula_is_guarded_and_a_number_left_alone():
    cells = ["=1+1", " @a", "-2+3", "\tb"]
    assert list(map(spreadsheet_safe, cells)) == [f"'{cell}" for cell in cells]
    assert list(map(spreadsheet_safe, ["-2.5", -1, None])) == ["-2.5", -1, None]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"format": "latx"}, 'Unknown format "latx". Did you mean "latex"'),
        ({"format": "text", "table": "score"}, 'Did you mean "scores"'),
        ({"format": "json", "asked": Presentation("pm")}, "Choose from: interval, plus-minus"),
        ({"format": "csv", "table": "all"}, "holds one table"),
    ],
)
def test_a_bad_request_names_the_way_on(request_, message):
    with pytest.raises(InputError, match=message):
        render(study(), **request_)


def test_a_suffix_names_the_format():
    assert [format_for(name) for name in ("a.TEX", "b.c.md", "d.html")] == [
        "latex",
        "markdown",
        "html",
    ]
    with pytest.raises(InputError, match=r"table\.docx.*\.tex"):
        format_for("table.docx")


def test_rendering_twice_gives_the_same_and_changes_nothing():
    content, untouched = study(), study()
    for format in FORMATS:
        assert render(content, format, table="comparisons") == render(
            content, format, table="comparisons"
        )
    for name in ("scores", "comparisons", "notes"):
        pd.testing.assert_frame_equal(getattr(content, name), getattr(untouched, name))


def test_importing_the_report_loads_nothing_heavy():
    code = "import sys, protocol.report; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "numpy", "matplotlib", "jinja2", "scipy", "sklearn"} & set(loaded)
