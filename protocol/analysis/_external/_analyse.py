"""Plan the comparisons of a table from outside, and run the analysis that fits what it holds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from protocol.analysis._analyse import analyse
from protocol.analysis._contrast import failed, matched_evidence
from protocol.analysis._external._columns import columns_of, split
from protocol.analysis._external._predictions import dataset_cells
from protocol.analysis._external._scores import USUAL_TEST_SIZE, ScoreSet
from protocol.analysis._external.shapes._join import LongResults
from protocol.analysis._external.shapes._table import option
from protocol.analysis._family import family_notes, judge
from protocol.analysis._fits import Fits, describe
from protocol.analysis._inputs import Cell, Pair, plan_pairs
from protocol.analysis._measure import Measure
from protocol.analysis._summary import summarise
from protocol.analysis._tables import Row, Tables
from protocol.core._classes import Classes
from protocol.core._options import Options
from protocol.errors import InputError
from protocol.stats import _checks as check

ALL_DATASETS = "all datasets"

_PREDICTION_COLUMNS = ["dataset", "model", "seed", "row", "y_true", "y_pred"]
_EXTERNAL = {"round": 1, "status": "external", "current": True}

Compare = str | Sequence[Sequence[str]]
# Tries the options' scorers on each dataset's classes, and is told whether its rows have weights.
Trial = Callable[[Options, Mapping[str, tuple[Classes, bool]]], Options]


def analyse_external(
    results: LongResults,
    reference: str | None,
    *,
    options: Options,
    tried: Trial,
    compare: Compare = "reference",
    family_size: int | None = None,
    positive: Any = None,
    test_size: float | None = None,
) -> tuple[Tables, pd.DataFrame, Options]:
    """Return the tables, the predictions in long form (none for scores), and the options used."""
    frame, notes = results.lines, list(results.notes)
    if "y_true" not in frame:
        test_size = None if test_size is None else check.inside("test_size", test_size)
        run = partial(_analyse_scores, frame, reference, options, compare, family_size)
        tables = run(test_size)
        if results.run and test_size is None:
            _require_same_verdicts(results.run, tables, run(USUAL_TEST_SIZE))
        nothing = pd.DataFrame(columns=_PREDICTION_COLUMNS)
        return replace(tables, notes=notes + tables.notes), nothing, options
    if test_size is not None:
        raise InputError(
            "test_size is for scores; predictions show their own splits. Leave it out."
        )

    models = frame["model"].unique().tolist()
    planned = plan_pairs(models, compare, reference)
    cells: list[Cell] = []
    sides = []
    for dataset, lines in split(columns_of(frame), "dataset"):
        own, own_notes = dataset_cells(dataset, lines, models, positive)
        named = dict(zip(models, own, strict=True))
        sides += [(named[a], named[b]) for a, b in planned]
        cells += own
        notes += own_notes
    answered = [(cell, cell.predictions) for cell in cells if cell.predictions is not None]
    if not answered:
        raise InputError(
            "The table holds no prediction. Fill in y_pred, or a column for each model."
        )
    if not all(metric.kind for metric in options.metrics):
        firsts = {cell.dataset: (cell, table) for cell, table in reversed(answered)}
        each = ((name, Fits.of(*first)) for name, first in firsts.items())
        options = tried(
            options,
            {
                name: (Classes(it.classes, it.classes[it.positive]), it.weights is not None)
                for name, it in each
            },
        )
    pairs = [Pair(*each, options, status="external") for each in sides]
    tables = analyse(cells, pairs, options, _family_size(family_size, len(pairs)))
    if (tables.scores["status"] == "failed").any():
        _require_metric(answered, options)
    return replace(tables, notes=notes + tables.notes), _joined(answered), options


def _require_same_verdicts(heading: str, as_seeds: Tables, as_splits: Tables) -> None:
    if as_seeds.comparisons["verdict"].tolist() != as_splits.comparisons["verdict"].tolist():
        raise InputError(
            f'The verdicts depend on what the column "{heading}" numbers. For fits on one test set '
            f"that differ in their seed, give {option('seed', heading)}. If each drew another "
            "split, give the share of the rows that it tests, as with --test-size 0.2."
        )


def _joined(answered: list[tuple[Cell, pd.DataFrame]]) -> pd.DataFrame:
    long = pd.concat([table for _, table in answered], ignore_index=True)
    sizes = [len(table) for _, table in answered]
    for name in ("model", "dataset"):
        names = pd.array([getattr(cell, name) for cell, _ in answered], dtype=object)
        long.insert(0, name, names.repeat(sizes))
    return long


def _require_metric(answered: list[tuple[Cell, pd.DataFrame]], options: Options) -> None:
    """Refuse a metric that no model's columns can give; one that only some lack gets a note."""
    for metric in options.metrics:
        causes = (Measure.of(Fits.of(*each), metric).undefined for each in answered)
        if (first := next(causes)) and all(causes):
            raise InputError(
                f"{describe(answered[0][0])} has no {metric.name}: {first}. Choose another "
                "metric, or mend the table; probabilities go in a column proba_<label> for each "
                "class."
            )


def _family_size(declared: int | None, planned: int) -> int:
    if declared is None:
        return planned
    if check.count("family_size", declared) < planned:
        raise InputError(
            f"family_size is {declared}, but this table alone makes {planned} comparisons. Give "
            "the total: these and those made elsewhere."
        )
    return int(declared)


def _analyse_scores(
    frame: pd.DataFrame,
    reference: str | None,
    options: Options,
    compare: Compare,
    family_size: int | None,
    test_size: float | None,
) -> Tables:
    scores: list[Row] = []
    notes = []
    by_metric = {}
    for metric in options.metrics:
        long = frame[frame["metric"] == metric.name]
        by_metric[metric.name] = models, sets = (
            long["model"].unique().tolist(),
            [
                ScoreSet.of(dataset, metric, lines, test_size)
                for dataset, lines in long.groupby("dataset", sort=False)
            ],
        )
        scores += [each.score_row(model, options.alpha) for each in sets for model in models]
        notes += [note for each in sets for note in each.all_notes(models)]

    models, sets = by_metric[options.tested.name]
    planned = plan_pairs(models, compare, reference)
    best = {each.dataset: each.best(options) for each in sets}
    for row in scores:
        if (names := best.get(row["dataset"])) is not None:
            row["among_best"] = row["model"] in names
    across = len(sets) > 1 and all(each.single for each in sets)
    rows = [
        {"dataset": each.dataset, "model": model, "versus": versus, "metric": each.metric.name}
        | each.contrast(model, versus, options)
        | _EXTERNAL
        for each in sets
        for model, versus in planned
    ]
    family_size = _family_size(family_size, len(planned if across else rows))
    partial_means = {(each.dataset, model) for each in sets for model in each.incomplete}
    whole = [
        row | {"status": "failed"} if (row["dataset"], row["model"]) in partial_means else row
        for row in scores
    ]
    summary, ranks, summary_notes = summarise(whole, rows, options, family_size if across else 0)
    if across:
        rows = [_across_datasets(row, options) for row in summary]
    else:
        judge(rows, [options] * len(rows), family_size)
    notes += [*family_notes(rows, options, family_size), *summary_notes]
    return Tables.of(
        notes, family_size, scores=scores, comparisons=rows, summary=summary, ranks=ranks
    )


def _across_datasets(summary: Row, options: Options) -> Row:
    """With one score on each dataset, the summary is the only comparison there is."""
    row = summary | _EXTERNAL | {"dataset": ALL_DATASETS}
    if "p" not in summary:
        return row | failed()
    tail = summary["tail"]
    greater, less = (tail, 1 - tail) if summary["lead"] > 0 else (1 - tail, tail)
    why = "Each dataset gives one score for each model, and datasets differ in scale."
    evidence = matched_evidence(greater, less, summary["wins"] + summary["losses"], options)
    return row | evidence | {"test": "Wilcoxon signed-rank", "why": why}
