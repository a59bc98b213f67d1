"""The table of the days before the opening: validation scores, and what the last edit changed."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING

from protocol._version import FORMAT_VERSION
from protocol.errors import InputError
from protocol.report import _numbers as numbers
from protocol.report._content import Record, distinct, records
from protocol.report._document import Document
from protocol.report._numbers import MISSING, Scale
from protocol.report.formats._json_csv import csv_lines, strict
from protocol.report.formats._markdown import markdown
from protocol.report.formats._text import text
from protocol.report.prose._wording import DEFAULT_THRESHOLD, sentences
from protocol.report.tables._score_tables import DATASET, MODEL
from protocol.report.tables._table import Cell, Column, Fields, Table, listing, shown

if TYPE_CHECKING:
    from pandas import DataFrame

COLUMNS = ("dataset", "model", "validation", "spread", "rank", "change", "params", "status")
_NO_RESULT = (
    "These are validation scores, not test results. Each is the best of several trials, so it "
    "flatters."
)
_WATCHED = (
    "In this design the folds hold test rows, so editing or dropping a model, or changing the "
    "comparisons, now makes the study exploratory."
)


@dataclass(frozen=True)
class Validation:
    """`scores` has the `COLUMNS`, with the `change` that the last `edit` made, if any.

    `kind` is that of a `Scale`. It is `watched` while an edit would make the study exploratory.
    """

    scores: DataFrame
    metric: str
    kind: str | None
    lower_is_better: bool
    edit: Sequence[str]
    watched: bool
    chooses_threshold: bool = False


def validation_report(
    found: Validation,
    format: str = "text",
    table: str | None = None,
    width: int | None = None,
    color: bool = False,
) -> str:
    """Return the scores or the chosen parameters, in any format but those for a paper."""
    if format not in ("text", "markdown", "csv", "json") or table not in (
        None,
        "scores",
        "parameters",
    ):
        raise InputError(
            "The study is not opened yet, so it has only validation scores: the tables scores and "
            "parameters, as text, markdown, csv or json. `protocol unseal PLAN` gives the results."
        )
    rows = records(found.scores)
    if format == "csv":
        cells = ([*row.values(), found.metric] for row in rows)
        return csv_lines([[*COLUMNS, "metric"], *cells])
    if format == "json":
        head = {"format_version": FORMAT_VERSION, "opened": False, "metric": found.metric}
        report = head | {"last_edit": found.edit, "validation": rows}
        return json.dumps(strict(report), indent=2, allow_nan=False) + "\n"
    scale, first = _scale(found, rows), found.scores.groupby("dataset")["rank"].min()
    rows = [{**row, "best": bool(row["rank"] == first[row["dataset"]])} for row in rows]
    made = _parameters(rows, scale) if table == "parameters" else _scores(found, rows, scale)
    document = Document("", tables=[replace(made, states_status=True)])
    return text(document, width, color) if format == "text" else markdown(document)


def _scale(found: Validation, rows: Sequence[Record]) -> Scale:
    scores = [
        {
            "dataset": row["dataset"],
            "estimate": row["validation"],
            "low": 0,
            "high": 4 * (row["spread"] or 0),
        }
        for row in rows
        if row["validation"] is not None
    ]
    return Scale.fitting(found.metric, scores, found.lower_is_better, found.kind)


def _scores(found: Validation, rows: Sequence[Record], scale: Scale) -> Table:
    datasets, models = distinct(rows, "dataset"), distinct(rows, "model")
    cells = {(row["dataset"], row["model"]): row for row in rows}
    scored = {key for key, row in cells.items() if row["validation"] is not None}
    able = {model for _, model in scored}
    common = [name for name in datasets if all((name, model) in scored for model in able)]
    several, columns = len(datasets) > 1, [DATASET]
    lines = [
        [Cell(name)] for name in (*datasets, *(["Mean", "Mean rank"] if several else ["Rank"]))
    ]
    for model in models:
        own = [cells.get((dataset, model)) for dataset in datasets]
        shared = [cells[dataset, model] for dataset in common if model in able]
        rank = _mean(shared, "rank")
        foot = [scale.score(_mean(shared, "validation"))] * several
        foot.append(MISSING if rank is None else f"{rank:.1f}" if several else f"{rank:g}")
        added = {model: [*(_score(row, scale) for row in own), *map(Cell, foot)]}
        if any(row and row["change"] for row in own):
            changes = [row["change"] if row else None for row in own] + [
                _mean(shared, "change")
            ] * several
            texts = ["" if each is None else scale.difference(each) for each in changes]
            added[f"{model} change"] = [*map(Cell, texts), Cell("")]
        for title, column in added.items():
            columns.append(Column(title))
            for line, cell in zip(lines, column, strict=True):
                line.append(cell)
    partly = (
        f"Means are over the {len(common)} of {len(datasets)} datasets on which all were scored."
    )
    caption = sentences(
        _NO_RESULT,
        "A cell is the mean over the folds, with their standard deviation in parentheses.",
        "Lower is better." * found.lower_is_better,
        DEFAULT_THRESHOLD * found.chooses_threshold,
        partly * (several and len(common) < len(datasets)),
        _last_edit(found.edit, rows),
        _WATCHED * found.watched,
    )
    title, bold = f"Validation {scale.label}", "Bold is a dataset's best."
    return Table("validation", title, caption, columns, lines, bold=bold, matrix=True)


def _score(row: Record | None, scale: Scale) -> Cell:
    if row is None or row["validation"] is None:
        return Cell(
            "not run" if row is None else "failed" if row["status"] == "failed" else MISSING
        )
    spread = "" if row["spread"] is None else f"({scale.score(row['spread'])})"
    return Cell(scale.score(row["validation"]), spread, bold=row["best"])


def _mean(rows: Sequence[Record], column: str) -> float | None:
    values = [row[column] for row in rows]
    return fmean(values) if values and None not in values else None


def _last_edit(edit: Sequence[str], rows: Sequence[Record]) -> str:
    if not edit:
        return ""
    changes = {row["change"] for row in rows} - {None}
    return f"The last edit: {'; '.join(edit)}." + " No score has changed." * (changes == {0})


def _parameters(rows: Sequence[Record], scale: Scale) -> Table:
    fields: Fields = {
        DATASET: shown(str, "dataset"),
        MODEL: shown(str, "model"),
        "Validation": lambda row: _score(row, scale),
        Column("Parameters", "prose"): shown(numbers.plain, "params"),
    }
    title = f"Chosen parameters, and their validation {scale.label}"
    return listing("parameters", title, _NO_RESULT, rows, fields)
