import pandas as pd
import pytest
from matplotlib.figure import Figure

from protocol import InputError
from protocol.report import figure, notebook_html, screen
from tests.report.made_up import large_study, study
from tests.report.test_presentation import DATASETS, SEVEN

REST = "All tables and notes: protocol report runs/paper"


def notes(*codes, each=1):
    rows = [
        (code, "sonar", None, f"{code} {n}: " + "word " * 30) for code in codes for n in range(each)
    ]
    return pd.DataFrame(rows, columns=["code", "dataset", "model", "message"])


@pytest.mark.parametrize("metrics", [("accuracy",), ("log_loss", "mcc")])
def test_a_paper_takes_one_screen_however_many_notes_it_has(metrics):
    codes = [*(f"code-{number}" for number in range(20)), "low-power", "target-copy"]
    content = study(DATASETS, SEVEN, metrics, notes=notes(*codes, each=8))
    results, rest = screen(content, REST)
    assert (results + rest).count("\n") <= 72
    assert results.index("planned comparisons") < results.index("Status:") < results.index("Test ")
    assert all(name in results for name in (*DATASETS, *SEVEN)) and "chance?" not in results
    assert rest.startswith("- [target-copy]") and "low-power" not in rest
    assert "Also see the notes" in rest and rest.endswith(f"\n{REST}\n")


def test_a_study_beyond_one_screen_still_shows_its_notes():
    assert screen(large_study(), REST)[1].startswith("- [on-edge]")


def test_few_comparisons_are_shown_with_their_p():
    assert "McNemar p" in screen(study(["sonar"]), REST)[0]
    assert "McNemar p" not in screen(study(), REST)[0]
    assert "McNemar p" in screen(study(), REST, comparisons=True)[0]


def test_a_notebook_shows_the_same_with_the_differences():
    html = notebook_html(study(), REST)
    assert html.count("<table") == 1 and html.count("<img") == 1 and REST in html
    assert "figure-differences" in html and "on-edge" in html


def test_any_figure_is_given_by_its_name():
    drawn = figure(study(), "fit-times")
    assert isinstance(drawn, Figure) and drawn._repr_png_().startswith(b"\x89PNG")
    assert "Seconds for one fit" in [text.get_text() for text in drawn.texts]
    with pytest.raises(InputError, match='"differences"'):
        figure(study(), "difference")
    with pytest.raises(InputError, match="nothing to draw"):
        figure(study(ranks=None), "ranks")
    with pytest.raises(InputError, match="pages differences"):
        figure(study(), "differences-2")
