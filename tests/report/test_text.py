import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

from protocol.report import Presentation, frame_text, notes_text, render
from tests.report.made_up import AWKWARD, MODELS, large_study, study


@pytest.mark.parametrize("width", [None, 50, 120])
@pytest.mark.parametrize("style", ["interval", "plus-minus"])
def test_no_line_is_wider_than_the_terminal(width, style):
    names = [*AWKWARD, "long_name" * 12, "很长的名字" * 12]
    pairs = list(zip(names[1:], names, strict=False))
    for content in (large_study(), study(names[-3:], names, ("accuracy", "log_loss"), pairs)):
        report = render(content, "text", table="all", width=width, asked=Presentation(style))
        assert max(map(cell_len, report.splitlines())) <= (width or 80)


def test_a_comparison_stays_on_one_line_of_80_columns():
    lines = render(study(), "text", table="comparisons").splitlines()
    whole = r" naive_bayes +\S+ \[\S+, \S+\] +\d+/\d+( +[-.e\d]+){3} +(better|worse|inconclusive)"
    assert sum(bool(re.fullmatch(whole, line)) for line in lines) == 3


def test_all_pairs_keep_each_verdict_beside_its_difference():
    content = study(pairs=list(combinations(MODELS, 2)))
    lines = render(content, "text", table="comparisons").splitlines()
    first = lines[lines.index("vote: naive_bayes") + 1]
    row = content.comparisons.query("dataset == 'vote' and model == 'naive_bayes'").iloc[0]
    assert first.split()[:2] == [row.versus, f"{100 * row.difference:+.1f}"]
    assert first.endswith(row.verdict)


def test_wide_characters_keep_the_columns_aligned():
    lines = frame_text(pd.DataFrame({"name": ["模型一", "abc"], "n": [1, 22]})).splitlines()
    assert {cell_len(line) for line in lines} == {10}


def test_colour_adds_nothing_but_colour():
    coloured = render(study(), "text", color=True)
    plain = re.sub(r"\x1b\[[\d;]+m", "", coloured)
    assert plain != coloured
    assert [line.rstrip() for line in plain.splitlines()] == render(study(), "text").splitlines()


def test_the_usual_text_needs_neither_trials_nor_diagnostics():
    content = study()
    lazy = replace(content, trials=pytest.fail, diagnostics=pytest.fail)
    assert render(lazy, "text") == render(content, "text")


def test_notes_can_be_left_to_the_caller():
    assert "[on-edge]" in render(study(), "text")
    assert "[on-edge]" not in render(study(), "text", notes=False)


def test_many_like_notes_are_counted_and_a_rare_one_is_still_shown():
    rare = pd.DataFrame([{"code": "rare", "dataset": "x", "model": None, "message": "Look here."}])
    lines = notes_text(pd.concat([large_study().notes, rare]), width=100).splitlines()
    assert lines[3:] == [
        "- [on-edge] And 27 more like these (model_9 on 27 datasets).",
        "- [rare] Look here. (x)",
        "The HTML and JSON reports hold every note.",
    ]


def test_one_message_about_several_datasets_is_said_once():
    notes = pd.DataFrame({"code": "c", "dataset": ["x", "y"], "model": None, "message": "Same."})
    assert notes_text(notes) == "- [c] Same. (x and y)"
    assert notes_text(notes.iloc[:0]) == ""


def test_a_grouped_note_names_no_pair_that_it_is_not_about():
    notes = pd.DataFrame({"dataset": ["x", "y"], "model": ["a", "b"], "message": "It failed."})
    assert notes_text(notes.assign(code="c")) == "- [c] It failed. (a on x; b on y)"


def test_any_small_frame_becomes_a_table():
    frame = pd.DataFrame({"name": ["a", None], "p": [2e-6, np.nan], "params": [{"C": 0.1}, {}]})
    assert frame_text(frame).splitlines() == [
        "name        p  params",
        "---------------------",
        "a     2.0e-06  C=0.1",
        "          n/a",
    ]
    assert frame_text(frame.iloc[:0]).splitlines()[0].split() == ["name", "p", "params"]


def test_names_are_not_read_as_markup_or_emoji():
    names = ["[bold]a[/bold]", "[/oops]", ":smile:", "b\\[c]"]
    report = render(study(names[:2], names), "text", table="all", width=200, color=True)
    assert all(name in report for name in names)


def test_the_environment_changes_no_report(monkeypatch):
    usual = render(study(), "text", width=120)
    for name, value in {"TERM": "dumb", "FORCE_COLOR": "1", "COLUMNS": "40"}.items():
        monkeypatch.setenv(name, value)
    assert render(study(), "text", width=120) == usual
