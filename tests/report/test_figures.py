from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from protocol import InputError
from protocol.report import Content, write_figures
from protocol.report._view import View
from protocol.report.figures import _checks, _diagnostics, _effects, _search
from protocol.report.figures._canvas import drawing
from tests.report.made_up import AWKWARD, large_study, study, with_failure

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def drawn(draw, content):
    """Return the pages of each figure that a drawing function makes."""
    view = View(content)
    with drawing(view, for_browser=False) as canvas:
        return {chart.name: chart.pages for chart in draw(view, canvas)}


def forest_only(**keys):
    content = study(["模型"], AWKWARD, **keys)
    scores = content.scores[["dataset", "model", "metric", "estimate"]]
    return Content("external", 9, 0, scores, content.comparisons)


def test_figures_are_written_as_pdf_and_png_and_the_same_each_time(tmp_path):
    first = write_figures(forest_only(), tmp_path / "new" / "figures")
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        second = write_figures(forest_only(), tmp_path)
        assert matplotlib.rcParams["text.usetex"], "the user's settings are put back"
    assert [path.name for path in first] == ["differences.pdf", "differences.png"]
    assert [path.read_bytes()[:4] for path in first] == [b"%PDF", b"\x89PNG"]
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]


def test_a_file_in_place_of_the_folder_is_a_clear_error_and_is_kept(tmp_path):
    (tmp_path / "figures").write_text("mine", encoding="utf-8")
    with pytest.raises(InputError, match="Cannot make the folder"):
        write_figures(forest_only(), tmp_path / "figures")
    assert (tmp_path / "figures").read_text(encoding="utf-8") == "mine"


def test_the_forest_plot_draws_each_interval_on_its_own_labelled_row():
    content = with_failure(study(["d"]), "d", "forest")
    (axes,) = drawn(_effects.differences, content)["differences"][0].axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    segments = [each for lines in axes.collections[1:] for each in lines.get_segments()]
    found = {names[int(ends[0, 1])]: ends[:, 0].tolist() for ends in segments}
    assert found == {
        row.versus: pytest.approx([100 * row.low, 100 * row.high])
        for row in content.comparisons.dropna(subset="low").itertuples()
    }
    assert [(names[t.get_position()[1]], t.get_text()) for t in axes.texts] == [
        ("forest", "failed")
    ]


def test_a_large_study_is_spread_over_pages_and_loses_no_dataset():
    content = large_study()
    pages = drawn(_effects.differences, content)["differences"]
    assert all((page.get_size_inches() <= (7.001, 9.001)).all() for page in pages)
    titles = [axes.get_title("left") for page in pages for axes in page.axes]
    assert titles == content.datasets.dataset.tolist()


def test_long_and_foreign_names_stay_inside_the_figure():
    names = ["模型一", "W" * 80, "long_name" * 9]
    content = study(names, names, pairs=[(names[1], names[2]), (names[2], names[0])])
    (page,) = drawn(_effects.differences, content)["differences"]
    page.draw_without_rendering()
    texts = [*page.texts, *page.axes[0].get_yticklabels()]
    texts += [t for t in page.findobj(Text) if t.get_fontweight() == "bold" and t.get_text()]
    for text in texts:
        box = text.get_window_extent()
        assert 0 <= box.x0 <= box.x1 <= page.bbox.x1, text
    assert any("U+6A21" in text.get_text() for text in texts)


def test_the_real_score_is_marked_among_the_shuffled_ones():
    content = study(["d"])
    (axes,) = drawn(_checks.shuffled_labels, content)["shuffled-labels"][0].axes
    marks = [line.get_xdata()[0] for line in axes.lines]
    assert marks == pytest.approx([50, 100 * content.scores.estimate[0]])


def test_rank_bars_are_one_critical_difference_long():
    (axes,) = drawn(_effects.ranks, study())["ranks"][0].axes
    lengths = [np.ptp(ends[:, 0]) for ends in axes.collections[1].get_segments()]
    assert lengths == [2.5] * 5


def test_the_best_score_by_trial_skips_failures_and_averages_outer_folds():
    scores = {0: [0.5, None, 0.3, 0.9], 1: [0.7, 0.6, 0.1, 0.8]}
    trials = [
        {"outer_fold": fold, "trial": trial, "score": score}
        for fold in scores
        for trial, score in enumerate(scores[fold])
    ][::-1]
    assert _search.running_best(trials, False) == pytest.approx([0.6, 0.6, 0.6, 0.85])
    assert _search.running_best(trials, True) == pytest.approx([0.6, 0.55, 0.2, 0.2])


def test_the_confusion_matrix_has_true_classes_as_rows():
    counts = pd.DataFrame(
        {"y_true": ["a", "a", "b"], "y_pred": ["a", "b", "b"], "count": [6, 2, 5]}
    )
    tables = {"confusion": counts.assign(dataset="d", model="mine")}
    content = replace(study(["d"]), diagnostics=lambda: tables)
    (axes,) = drawn(_diagnostics.diagnostics, content)["confusion"][0].axes
    assert axes.images[0].get_array().tolist() == [[0.75, 0.25], [0, 1]]
    assert {t.get_position(): t.get_text() for t in axes.texts}[1, 0] == "2"


def test_a_font_that_the_user_names_supplies_its_glyphs():
    def label():
        with drawing(View(study()), for_browser=False) as canvas:
            return canvas.label("の")

    assert "U+306E" in label()
    with matplotlib.rc_context({"font.family": "STIXGeneral"}):
        assert label() == "の"
