"""Every format gives back the numbers of the tables."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.report import Presentation, render
from protocol.report._numbers import p_value, probability, ratio
from tests.report.made_up import study, with_failure, with_settings, with_values
from tests.report.reading import grid, numbers, prose, tables

READABLE = ("text", "markdown", "latex", "html")


@pytest.mark.parametrize("format", READABLE)
@pytest.mark.parametrize("models", [3, 5, 15])
def test_scores_read_back_with_datasets_as_rows_and_models_as_columns(format, models):
    content = study(models=[f"model_{letter}" for letter in "abcdefghijklmno"[:models]])
    cells = grid(render(content, format, table="scores"), format)
    assert len(cells) == len(content.scores)
    for row in content.scores.itertuples():
        expected = [100 * row.estimate, 100 * row.low, 100 * row.high]
        assert numbers(cells[row.dataset, row.model]) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("format", READABLE)
def test_plus_minus_covers_an_asymmetric_interval_and_says_so(format):
    content = study()
    report = render(content, format, table="scores", asked=Presentation("plus-minus"))
    cells = grid(report, format)
    for row in content.scores.itertuples():
        assert row.estimate - row.low > row.high - row.estimate
        expected = [100 * row.estimate, 100 * (row.estimate - row.low)]
        assert numbers(cells[row.dataset, row.model]) == pytest.approx(expected, abs=0.05)
    assert "the longer arm of its 95" in prose(report)


@pytest.mark.parametrize("format", READABLE)
@pytest.mark.parametrize("style", ["interval", "plus-minus"])
def test_comparisons_read_back_and_always_show_the_interval(format, style):
    content = study()
    report = render(content, format, table="comparisons", asked=Presentation(style), width=200)
    _, *rows = tables(report, format)[0]
    for cells, row in zip(rows, content.comparisons.itertuples(), strict=True):
        versus, difference, tally, *p_values, verdict = cells[-7:]
        expected = [100 * row.difference, 100 * row.low, 100 * row.high]
        assert numbers(difference) == pytest.approx(expected, abs=0.05)
        assert (versus.strip(), tally, verdict) == (
            row.versus,
            f"{row.wins}/{row.losses}",
            row.verdict,
        )
        expected = [row.mcnemar_p, row.p, row.p_adjusted]
        assert [float(p) for p in p_values] == pytest.approx(expected, rel=0.05, abs=0)


def test_the_other_tables_hold_their_numbers():
    content = study()

    def first_row(table, index=0):
        return tables(render(content, "markdown", table=table), "markdown")[index][1]

    score = content.scores.iloc[0]
    spread = [score.estimate, score.seed_min, score.seed_median, score.seed_max]
    assert first_row("seeds")[2:] == ["10", *(f"{100 * value:.1f}" for value in spread)]
    assert first_row("randomization")[3:] == ["51.2", "3.2e-9"]
    assert first_row("randomization", 1)[2:] == ["20", "50.3 [48.1, 52.6]", "0.410", "85.2", "+4.7"]
    assert first_row("summary")[1:] == [
        "+2.1 [-1.3, 5.5]",
        "2/0/1",
        "0.830",
        "0.250",
        "1.000",
        "inconclusive",
    ]
    assert first_row("datasets") == ["sonar", "208", "60", "2", "156", "52", "holdout"]
    seconds = content.scores.query("model == 'mine'").seconds.sum()
    assert first_row("parameters") == ["mine", "6", "18", f"{seconds:.1f}"]
    assert first_row("parameters", 1)[-1] == "max_depth=8, C=0.03162"
    before = content.scores.iloc[1].estimate
    content = with_settings(content, compare=[["mine", "majority"]])
    assert first_row("ablation")[:4] == [
        "majority to mine",
        "sonar",
        f"{100 * before:.1f}",
        f"{100 * score.estimate:.1f}",
    ]


@pytest.mark.parametrize("name", ["scores", "comparisons", "summary", "randomization", "datasets"])
def test_json_and_csv_keep_full_precision(name):
    content = with_failure(study(), "vote", "forest")
    frame = getattr(content, name)
    as_csv = io.StringIO(render(content, "csv", table=name))
    for read in (
        pd.DataFrame(json.loads(render(content, "json"))[name]),
        pd.DataFrame(csv.DictReader(as_csv)).replace("", "nan"),
    ):
        for column in frame.select_dtypes("number"):
            np.testing.assert_array_equal(read[column].astype(float), frame[column])


def test_json_is_strict_and_keeps_counts_whole():
    content = with_failure(study(), "vote", "forest")
    content = with_values(content, "comparisons", "versus == 'majority'", bayes_factor=np.inf)
    content.scores.at[0, "params"] = {"depth": np.int64(3), "rate": np.nan, "sizes": (1, 2)}
    report = json.loads(render(content, "json"), parse_constant=pytest.fail)
    assert [report[key] for key in ("format_version", "status", "family_size")] == [
        1,
        "confirmatory",
        12,
    ]
    assert report["scores"][0]["params"] == {"depth": 3, "rate": None, "sizes": [1, 2]}
    assert {type(row["wins"]) for row in report["comparisons"]} == {int, type(None)}
    assert report["notes"] == content.notes.to_dict("records")


def test_narrow_intervals_get_more_decimals():
    content = with_values(study(), "scores", "n > 0", estimate=0.91234, low=0.91201, high=0.91266)
    assert "91.23 [91.20, 91.27]" in render(content, "text", table="scores")


def test_further_metrics_keep_their_own_unit_and_direction():
    content = study(metrics=("accuracy", "log_loss"))
    report = render(content, "markdown", table="scores")
    row = content.scores.iloc[1]
    expected = ["sonar", "log loss", f"{row.estimate:.3f} [{row.low:.3f}, {row.high:.3f}]"]
    assert tables(report, "markdown")[1][1][:3] == expected
    assert "Lower is better for log loss." in report


def test_scores_that_are_already_percentages_are_not_scaled_again():
    content = with_values(study(), "scores", "n > 0", estimate=86.9, low=84.0, high=89.3)
    assert "86.9 [84.0, 89.3]" in render(content, "text", table="scores")


@given(st.floats(1e-300, 1) | st.floats(0.0499, 0.0501))
def test_a_printed_p_is_never_zero_and_stays_on_its_side_of_alpha(p):
    printed = float(p_value(p, 0.05))
    assert printed == pytest.approx(p, rel=0.051, abs=0)
    assert (printed <= 0.05) == (p <= 0.05)


def test_extreme_values_are_not_rounded_to_certainty():
    assert [p_value(0.0), p_value(5e-324)] == ["<1e-300"] * 2
    assert [probability(0.99999), probability(1e-9)] == [">0.999", "<0.001"]
    assert [ratio(np.inf), ratio(123456.0), ratio(0.01234)] == [">1e300", "1.2e5", "0.0123"]
