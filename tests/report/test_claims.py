"""A report claims what the verdicts and the record hold, and no more."""

import io
import json
from dataclasses import replace
from itertools import combinations

import pandas as pd
import pytest

from protocol.report import TABLES, Content, notebook_html, render
from tests.report.made_up import study, with_failure, with_settings, with_values
from tests.report.reading import Page, grid, markdown_page, prose, tables


def judged(verdicts, **keys):
    """Return a study of one dataset in which each pair has the given verdict."""
    content = study(["d"], ["a", "b", "c"], pairs=list(verdicts), **keys)
    return replace(content, comparisons=content.comparisons.assign(verdict=list(verdicts.values())))


def marks(content):
    cells = grid(render(content, "markdown", table="scores"), "markdown")
    return [cell.partition("]")[2].strip() for cell in cells.values()]


def bold(content):
    cells = tables(render(content, "latex"), "latex")[0][1][1:]
    return [model for model, cell in zip("abc", cells, strict=True) if "textbf" in cell]


def test_a_mark_says_how_its_own_model_stands_against_the_reference():
    assert marks(judged({("a", "b"): "better", ("a", "c"): "worse"})) == ["", "▼", "▲"]
    assert marks(judged({("b", "a"): "better", ("c", "a"): "equivalent"})) == ["", "▲", "≈"]


def test_a_small_unadjusted_p_earns_no_mark():
    content = judged({("a", "b"): "inconclusive", ("a", "c"): "inconclusive"})
    content = with_values(content, "comparisons", "wins >= 0", p=0.03, mcnemar_p=1e-9, low=0.1)
    assert marks(content) == ["", "", ""]


def test_bold_needs_a_verdict_against_every_other_model():
    assert bold(judged({("a", "b"): "better", ("a", "c"): "better"})) == ["a"]
    assert bold(judged({("a", "b"): "better", ("a", "c"): "inconclusive"})) == []
    assert bold(judged({("a", "b"): "worse", ("a", "c"): "better"})) == []
    all_pairs = dict(zip(combinations("abc", 2), ["worse", "better", "better"], strict=True))
    assert bold(judged(all_pairs)) == ["b"]


def test_the_caption_names_the_test_the_correction_the_family_and_the_status():
    content = with_settings(
        study(family_size=40), correction="holm", alpha=0.01, alternative="greater"
    )
    caption = render(content, "latex")
    for words in (
        "99\\% confidence",
        "exact McNemar, one-sided",
        "Holm",
        "family of 40",
        "confirmatory",
    ):
        assert words in caption


def test_a_negative_result_is_told_plainly():
    report = prose(render(judged({("a", "b"): "worse", ("a", "c"): "inconclusive"}), "text"))
    assert report.startswith(
        "Of 2 planned comparisons of accuracy on d, a was better in none and worse in 1; 1 was "
        "inconclusive. - a was worse than b."
    )


def test_a_single_comparison_opens_with_its_effect():
    content = judged({("a", "b"): "better"})
    content = with_values(content, "comparisons", "wins >= 0", difference=0.05, low=0.01, high=0.1)
    assert prose(render(content, "text")).startswith(
        "On d, a was better than b: the difference in accuracy (percentage points) is "
        "+5.0 [1.0, 10.0]."
    )


def test_scores_at_chance_and_a_biased_procedure_reach_the_finding():
    content = with_values(study(), "randomization", "dataset == 'vote'", chance_p=0.4)
    assert "mine was not shown to beat chance on vote." in prose(render(content, "text"))
    content = with_values(content, "randomization", "chance > 0", chance_p=0.4)
    assert "No model was shown to beat chance." in prose(render(content, "text"))
    content = with_values(content, "notes", "dataset == 'sonar'", code="biased-procedure")
    assert "On sonar the procedure beat chance even on shuffled" in prose(render(content, "text"))


def test_no_output_uses_the_words_that_mislead():
    report = prose(render(study(), "text", table="all")).lower()
    assert "significan" not in report
    assert "no difference" not in report


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "html"])
def test_failed_and_left_out_models_keep_their_cells(format):
    content = with_failure(study(), "vote", "forest")
    content = replace(
        content,
        scores=content.scores.query("dataset != 'sonar' or model != 'logistic'"),
        comparisons=content.comparisons.query("dataset != 'sonar' or versus != 'logistic'"),
    )
    cells = grid(render(content, format, table="scores"), format)
    assert (cells["vote", "forest"], cells["sonar", "logistic"]) == ("failed", "not run")
    assert "failed" in render(content, format, table="comparisons")


@pytest.mark.parametrize("table", [name for name in TABLES if name != "all"])
def test_every_output_says_that_a_study_is_exploratory(table):
    content = study(status="exploratory", earlier_openings=2)
    for format in ("text", "markdown", "latex", "html"):
        report = prose(render(content, format, table=table))
        assert "Status: exploratory. The same data had 2 earlier openings" in report
    report = json.loads(render(content, "json", table=table))
    assert (report["status"], report["earlier_openings"]) == ("exploratory", 2)
    rows = pd.read_csv(io.StringIO(render(content, "csv", table=table)))
    assert rows.study_status.tolist() == ["exploratory"] * len(rows)
    assert rows.earlier_openings.tolist() == [2] * len(rows)


def test_a_notebook_shows_the_status_and_styles_only_itself():
    html = notebook_html(study(status="exploratory"))
    assert "Status: exploratory." in Page(html).text
    styles = html.partition("<style>")[2].partition("</style>")[0].strip().splitlines()
    assert all(
        part.strip().startswith(".protocol") for s in styles for part in s.split("{")[0].split(",")
    )


def test_a_revision_shows_which_comparisons_are_still_confirmatory():
    content = judged({("a", "b"): "better", ("a", "c"): "better"}, status="exploratory")
    content = with_values(content, "comparisons", "versus == 'c'", status="exploratory", round=2)
    replaced = content.comparisons.iloc[[1]].assign(
        current=False,
        round=1,
        status="confirmatory",
        verdict="worse",
        metric="log_loss",
        difference=0.25,
    )
    content = replace(
        content, comparisons=pd.concat([content.comparisons, replaced]), family_size=3
    )
    assert marks(content) == ["", "▼", "(▼)"]
    page = markdown_page(render(content, "markdown", table="comparisons"))
    titles = [line.partition(":")[0] for line in page.text.splitlines() if "against each" in line]
    assert titles[:3] == [
        "Confirmatory comparisons",
        "Exploratory comparisons",
        "Superseded confirmatory comparisons of round 1",
    ]
    assert [(rows[1][1], rows[1][-1]) for rows in page.tables[:3]] == [
        ("b", "better"),
        ("c", "better"),
        ("c", "worse"),
    ]
    assert page.tables[2][1][2].startswith("+0.250"), "an earlier round's metric keeps its unit"
    assert "with its round's confidence interval" in page.text
    assert "2 of 3 comparisons are still confirmatory" in page.text


def test_each_test_is_named_with_its_reason():
    content = study()
    content = replace(content, comparisons=content.comparisons.assign(why="The rows are alike."))
    content = with_values(
        content, "comparisons", "versus == 'forest'", test="a t", why="Seeds vary."
    )
    report = render(content, "markdown", table="comparisons")
    assert "(a) exact McNemar. The rows are alike. (b) a t. Seeds vary." in report
    assert [row[5][-3:] for row in tables(report, "markdown")[0][1:5]] == ["(a)"] * 3 + ["(b)"]


def test_a_replication_stands_beside_its_original():
    row = {
        "dataset": "d",
        "model": "a",
        "versus": "b",
        "bayes_factor": 42.0,
        "posterior_odds": 21.0,
    }
    row |= {"original_difference": 0.08, "original_low": 0.02, "original_high": 0.15}
    row |= {"original_verdict": "better", "verdict": "inconclusive"}
    row |= {"difference": 0.03, "low": -0.01, "high": 0.07}
    content = judged({("a", "b"): "inconclusive"}, replication=pd.DataFrame([row]))
    expected = [
        "d",
        "b",
        "+8.0 [2.0, 15.0]",
        "better",
        "+3.0 [-1.0, 7.0]",
        "inconclusive",
        "42.0",
        "21.0",
    ]
    report = render(content, "markdown")
    assert expected in [rows[1] for rows in tables(report, "markdown")]
    assert "repeats 0 of the original's 1 verdict." in report


def test_the_methods_paragraph_follows_the_record():
    content = with_settings(study(), threshold={"sensitivity": 0.9}, margin=0.01, select_seed=True)
    reopen = {
        "time": "2026-03-03T10:00:00+00:00",
        "event": "reopen",
        "round": 2,
        "detail": "a reviewer",
    }
    about = {**content.about, "round": 2, "timeline": [*content.about["timeline"], reopen]}
    content = with_values(
        replace(content, about=about, status="exploratory"),
        "datasets",
        "dataset == 'vote'",
        design="ordered",
    )
    paragraph = json.loads(render(content, "json", table="methods"))["methods"]
    for words in (
        "sonar (208 rows, 60 features, 2 classes)",
        "For sonar and breast-w, a stratified random 25% of the rows",
        "For vote, the latest 25% of the rows",
        "same 5 validation folds, with at most 6 trials",
        "forest (max_depth: 4, 8 or None)",
        "seed of a random model was chosen on validation data",
        "for a sensitivity of 90%",
        "Bonferroni correction over a family of 12 comparisons",
        "Equivalence within 1 percentage point was",
        "reopened once",
        '"a reviewer"',
        "scikit-learn 1.6.1",
        content.about["receipt"],
    ):
        assert words in paragraph
    assert "one look" not in paragraph


def test_the_methods_paragraph_owns_up_to_trials_beyond_the_budget():
    content = with_values(study(), "scores", "model == 'mine' and dataset == 'vote'", trials=57)
    assert "the trials reached 57 for mine." in prose(render(content, "text", table="methods"))


def test_a_model_trained_elsewhere_is_not_said_to_have_had_no_trials():
    content = with_values(study(), "scores", "model == 'mine'", trials=0)
    effort = tables(render(content, "markdown", table="parameters"), "markdown")[0]
    assert effort[1] == ["mine", "n/a", "n/a", "n/a"]
    paragraph = prose(render(content, "text", table="methods"))
    assert "The record does not cover the training of mine." in paragraph


def test_scores_without_intervals_are_not_said_to_have_any():
    scores = study().scores.assign(low=None, high=None, method=None)
    report = prose(render(Content("external", 0, 0, scores), "text", table="all"))
    assert "confidence" not in report


def with_note(content, code, message):
    note = {"code": code, "dataset": "vote", "model": "mine", "message": message}
    return replace(content, notes=pd.DataFrame([note]))


def said(content, table):
    return prose(render(content, "text", table=table))


@pytest.mark.parametrize("table", ["scores", "methods"])
def test_a_seed_that_a_models_own_search_chose_is_told_without_the_notes(table):
    report = said(with_note(study(), "seed-selected", "One of 5."), table)
    assert "The seed of mine was chosen on validation data." in report
    assert "any other" in report


@pytest.mark.parametrize("table", ["randomization", "methods"])
def test_reruns_on_less_data_are_told_without_the_notes(table):
    report = said(with_note(study(), "reruns-limited", "On 2,000 rows. Set permute_all."), table)
    assert "On 2,000 rows." in report
    assert "permute_all" not in report


def test_a_score_beside_a_failed_reference_is_not_called_inconclusive():
    assert "or was not compared" in said(with_failure(study(), "vote", "mine"), "scores")
    assert "or was not compared" not in said(with_failure(study(), "vote", "forest"), "scores")


def test_the_methods_claim_no_test_when_every_pair_failed():
    paragraph = said(with_failure(study(["d"]), "d", "mine"), "methods")
    assert "No comparison could be tested." in paragraph
    assert "were tested" not in paragraph


def test_mcnemars_p_is_marked_where_it_is_not_the_test():
    assert "optimistic" not in said(study(), "comparisons")
    report = said(with_values(study(), "comparisons", "wins >= 0", test="a t"), "comparisons")
    assert "optimistic over seeds, groups or folds" in report
    assert "approximations" in report
    one_sided = with_settings(study(), alternative="greater")
    assert "McNemar's p is two-sided." in said(one_sided, "comparisons")


def test_an_equivalent_summary_shows_the_p_behind_it():
    content = with_settings(study(), margin=0.01)
    summary = content.summary.assign(verdict="equivalent", p_equivalent=0.012)
    report = render(replace(content, summary=summary), "markdown", table="summary")
    assert tables(report, "markdown")[0][1][-2:] == ["0.012", "equivalent"]
    assert "Equivalent means within 1 percentage point" in report


def test_shuffles_within_groups_are_told():
    checks = study().randomization.assign(chance_method="shuffled within groups")
    assert "shuffles within groups" in said(study(randomization=checks), "randomization")
    assert "within groups" not in said(study(), "randomization")


def test_nested_folds_are_said_to_keep_groups_and_to_choose_anew():
    content = with_values(study(), "datasets", "dataset == 'vote'", design="nested-cv", groups=9)
    assert "The folds of vote kept each group whole." in said(content, "methods")
    assert "commonest choice" in said(content, "parameters")


def test_results_from_elsewhere_claim_no_split_search_or_seal():
    scores = study().scores[["dataset", "model", "metric", "estimate", "low", "high"]]
    report = prose(render(Content("external", 0, 0, scores), "text", table="all"))
    assert "no seal vouches for them" in report
    assert not any(word in report for word in ("held out", "trial", "frozen", "Bonferroni"))


def test_bold_is_the_set_of_the_best_whatever_the_verdicts():
    content = judged({("a", "b"): "better", ("a", "c"): "better"})
    content = replace(content, scores=content.scores.assign(among_best=[True, False, True]))
    assert bold(content) == ["a", "c"]
    assert "among the best" in render(content, "markdown", table="scores")


def test_wins_and_losses_are_shown_only_where_they_back_the_verdict():
    content = with_values(study(["d"], "abc"), "comparisons", "wins >= 0", wins=71, losses=4)
    assert said(content, "comparisons").count("71/4") == 2
    content = with_values(content, "comparisons", "versus == 'b'", test="seeds × rows t")
    assert said(content, "comparisons").count("71/4") == 1


@pytest.mark.parametrize("table", ["scores", "methods"])
def test_each_design_says_what_its_scores_speak_for(table):
    content = study(["x", "y", "z"], "ab")
    designs = ["holdout", "progressive", "repeated-cv"]
    scores = content.scores.assign(design=[each for each in designs for _ in "ab"])
    words = said(replace(content, scores=scores), table)
    assert "on x speak for the models as fitted on this training set" in words
    assert "on y speak for the models fitted block by block" in words
    assert "on z speak for the models fitted in the folds, not for the learning method" in words


def test_the_reruns_say_what_they_cannot_see():
    assert "protocol audit" in said(study(), "randomization")
    assert "does not cover what was done to the data before" in said(study(), "methods")


def test_the_pooled_verdict_stands_beside_wilcoxons():
    content = study(models="ab")
    pooled = {"low": 0.011, "high": 0.031, "p": 0.001, "p_adjusted": 0.001, "verdict": "better"}
    summary = content.summary.assign(**{f"pooled_{key}": pooled[key] for key in pooled})
    words = said(replace(content, summary=summary), "all")
    assert "For other datasets like these, no pair reached a verdict." in words
    assert "Pooled over these very datasets, a was better than b." in words
    assert "[1.1, 3.1]" in words
    assert "Pooled" not in said(content, "all")
