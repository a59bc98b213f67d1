"""The options of a table for a paper."""

import csv
import io
import json
import re
import subprocess
from dataclasses import replace

import pytest

from protocol import InputError
from protocol.report import Presentation, render
from tests.report.made_up import AWKWARD, MODELS, study, with_settings, with_values
from tests.report.programs import compile_latex, program
from tests.report.reading import markdown_page

DATASETS = ["sonar", "vote", "breast-w", "ionosphere", "credit-g", "vehicle", "wdbc", "segment"]
SEVEN = [*MODELS, "boosting", "without_landmarks"]
TWO_COLUMNS = r"\documentclass[twocolumn]{article}"
# Two columns of 7.7 cm in type of 11 points, the narrowest that conferences use.
NARROW = r"\documentclass[twocolumn,11pt]{article}\textwidth=16cm\columnsep=0.6cm"


def rendered(content, format="markdown", table="scores", **asked):
    return render(content, format, table=table, asked=Presentation(**asked))


def cells(report):
    lines = [line for line in report.splitlines() if line.startswith("|") and "---" not in line]
    head, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return {
        (row[0], name): cell for row in rows for name, cell in zip(head[1:], row[1:], strict=True)
    }


def test_some_models_keep_their_cells_and_the_whole_familys_correction():
    content = study()
    report = rendered(content, models=["forest", "majority"])
    whole, part = cells(rendered(content)), cells(report)
    assert list(dict.fromkeys(model for _, model in part)) == ["forest", "majority"]
    assert part.items() <= whole.items() and any("▼" in cell for cell in part.values())
    assert "shows 2 of the study's 5 models" in report and "family of 12 comparisons" in report
    assert "study's 5 models" not in rendered(content, models=MODELS[::-1])


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "html"])
@pytest.mark.parametrize("table", ["scores", "comparisons", "summary", "randomization"])
def test_every_table_that_leaves_a_model_out_says_so(format, table):
    report = " ".join(rendered(study(), format, table, models=["mine", "forest"]).split())
    assert "shows 2 of the study" in report and "logistic" not in report
    assert table != "summary" or "family of 4 pairs" in report


def test_files_for_programs_name_what_they_leave_out():
    asked = {"models": ["forest"], "labels": {"forest": "RF"}}
    found = json.loads(rendered(study(), "json", None, **asked))
    assert {row["model"] for row in found["scores"]} == {"RF"} and found["family_size"] == 12
    assert {row["versus"] for row in found["comparisons"]} == {"RF"}
    assert found["models_left_out"] == list(MODELS[:4])
    rows = list(csv.DictReader(io.StringIO(rendered(study(), "csv", **asked))))
    assert [json.loads(row["models_left_out"]) for row in rows] == [list(MODELS[:4])] * 3


def test_labels_change_names_alone_and_may_swap_them():
    content, labels = study(), {"mine": "forest", "forest": "mine", "vote": "Congress"}
    before, after = cells(rendered(content)), cells(rendered(content, labels=labels))
    assert after == {(labels.get(d, d), labels.get(m, m)): it for (d, m), it in before.items()}
    assert "worse than forest" in rendered(content, labels=labels)
    assert "(Ours, majority" in rendered(content, table="methods", labels={"mine": "Ours"})


def test_a_caption_and_labels_stay_text_and_the_facts_follow():
    report = rendered(study(), caption=AWKWARD[2], labels={"mine": AWKWARD[4]})
    assert "<script" not in report and AWKWARD[2] in markdown_page(report).text
    latex = rendered(study(), "latex", caption="Is 95% enough?")
    assert r"{Is 95\% enough? " in latex
    for fact in (r"Test accuracy (\%)", "Bonferroni", "confidence interval", "confirmatory"):
        assert fact in latex


def test_ranks_are_among_all_models():
    report = rendered(study(), ranks=True, models=["forest", "mine"])
    assert [cells(report)["Mean rank", name] for name in ("forest", "mine")] == ["5.00", "1.00"]
    assert "among all 5 models" in report
    with pytest.raises(InputError, match="two datasets"):
        rendered(study(ranks=None), ranks=True)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"models": ["forrest"]}, '"forest"'),
        ({"models": "mine"}, "a list"),
        ({"models": []}, "a list"),
        ({"models": ["mine", "mine"]}, "2 times"),
        ({"labels": {"mien": "Ours"}}, '"mine"'),
        ({"labels": {"mine": "forest"}}, "2 names would read"),
        ({"labels": {"mine": " "}}, "some text"),
        ({"width": "colum"}, '"column"'),
        ({"style": "pm"}, "Unknown style"),
    ],
)
def test_a_slip_is_named(asked, cause):
    with pytest.raises(InputError, match=cause):
        rendered(study(), **asked)


@pytest.mark.parametrize(
    ("preamble", "width"),
    [
        (TWO_COLUMNS, "column"),
        (NARROW, "column"),
        (NARROW, "page"),
        (r"\documentclass{article}", "page"),
    ],
)
def test_a_table_fits_its_paper_and_loses_no_model(preamble, width, tmp_path):
    content = study(DATASETS, SEVEN)
    tables = rendered(content, "latex", width=width, ranks=True)
    tables += rendered(content, "latex", "comparisons", width=width)
    log = compile_latex(tables, tmp_path, preamble).partition("(./table.tex")[2]
    assert log and not re.findall(r"(?:Overfull|Float too large).*", log)
    text = subprocess.check_output([program("pdftotext"), tmp_path / "paper.pdf", "-"], text=True)
    assert all(f"{100 * each:.1f}" in text for each in content.scores.estimate)


def test_an_ablation_holds_only_its_steps():
    pairs = [("full", "half"), ("half", "none"), ("full", "forest")]
    content = study(models=["full", "half", "none", "forest"], pairs=pairs)
    models = [it | {"baseline": it["name"] == "forest"} for it in content.about["models"]]
    content = with_settings(
        replace(content, about=content.about | {"models": models}), compare=pairs
    )
    report = rendered(content, table="ablation")
    assert "half to full" in report and "none to half" in report and "forest" not in report
    assert "family of 9" in report
    assert "forest" not in rendered(content, "csv", "ablation")
    assert "half to full" not in rendered(content, table="ablation", models=["half", "none"])


def test_a_revision_tells_what_is_still_confirmatory_first():
    content = study(status="exploratory")
    content = with_values(content, "comparisons", "versus == 'forest'", status="exploratory")
    for format in ("text", "markdown", "latex"):
        report = " ".join(render(content, format).split())
        assert 0 <= report.find("9 of 12 comparisons are still") < report.find("exploratory")


def test_the_methods_list_the_values_that_were_tried():
    content = study()
    trials = content.trials().query("model == 'mine'")
    tried = [{"max_depth": [8, None][at % 2], "C": 1.5**at} for at in range(len(trials))]
    trials = trials.assign(params=tried, current=[at < 12 for at in range(len(trials))])
    text = " ".join(render(replace(content, trials=trials.copy), "text", table="methods").split())
    assert "mine (max_depth: 8, None; C: 12 values from 1 to 86.5)" in text
    assert "spaces were those of majority (max_depth: 4, 8 or None)" in text


@pytest.mark.parametrize(
    ("limits", "said"),
    [
        ("on sonar, vote only", "breast-w. That"),
        ("on sonar only and on the first outer fold", "breast-w, on the first outer fold. That"),
        ("on at most 2,000 rows", "breast-w, on at most 2,000 rows. That"),
    ],
)
def test_the_methods_say_once_where_the_search_was_rerun(limits, said):
    message = f"The search was rerun on shuffled labels {limits}. Set permute_all = true."
    notes = study().notes.assign(code="reruns-limited", message=message)
    text = " ".join(render(study(notes=notes), "text", table="methods").split())
    assert said in text and text.count("rerun") == 1
