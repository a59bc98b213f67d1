"""Find the columns of scores in a table that has one for each model, or for each dataset."""

import pandas as pd

from protocol.analysis._external._columns import as_names
from protocol.analysis._external.shapes import _names as names
from protocol.analysis._external.shapes._cells import is_numeric, read_scores
from protocol.analysis._external.shapes._names import ERROR
from protocol.analysis._external.shapes._table import (
    Headings,
    Request,
    ResultTable,
    drop_option,
    option,
    require_single,
    some,
)
from protocol.core._metrics import METRICS


def model_columns(table: ResultTable) -> list[str]:
    """Return the columns of scores that are not named for a metric, a time, a size or a spread."""
    plain = [n for n in table.values if not (names.is_cost(n) or names.may_be_no_model(n))]
    found = [name for name in plain if is_numeric(table.frame[name])]
    of_metrics = any(map(names.is_metric, table.values))
    owned = any(names.split_heading(name)[1] for name in found)
    return [] if of_metrics and not owned else found  # else metrics whose names are not known


def _beside_scores(table: ResultTable, filled: list[str]) -> list[str]:
    """Return the columns of times, and those whose name and values show a size or a statistic."""
    found = [name for name in filled if names.is_cost(name)]
    scores = pd.DataFrame({name: read_scores(table.frame[name])["score"] for name in filled})
    if not (models := model_columns(table)):
        return found
    usual = scores[models].abs().median().median()
    statistics = scores[models].dropna(how="all").agg(["mean", "median", "min", "max"], axis=1)
    fractions = (scores[models] % 1 > 0).any(axis=None)
    for name, own in scores.drop(columns=found).items():
        size, counts = own.abs().median(), fractions and (own.dropna() % 1 == 0).all()
        if names.may_be_no_model(name):
            derived = (statistics.sub(own, axis=0).abs().max() <= 0.007 * usual).any()
            found += [name] * bool(derived or counts or not usual / 2 < size < 2 * usual)
        elif counts and own.nunique() > 2 and size < usual / 5:
            found.append(name)
    return found


def named_columns(table: ResultTable, request: Request) -> Headings:
    """Return the columns of a table that has one for each model, or else for each dataset."""
    frame, role = table.frame, "dataset" if "model" in table.frame else "model"
    values = [name for name in table.values if frame[name].notna().any() or role == "model"]
    filled = [name for name in values if is_numeric(frame[name])]
    aside = _beside_scores(table, filled)
    if len(filled) - len(aside) > 1:
        aside += [name for name in values if _is_remark(frame[name])]
    columns = [name for name in values if name not in aside]
    if role == "dataset" and ("dataset" in frame or len(set(columns) & set(filled)) < 2):
        example = next(iter([name for name in columns if name in filled] or filled), "NAME")
        raise table.error(f'The table needs a column "score": give {option("score", example)}.')
    if role == "dataset" and "model" not in table.stated:
        _refuse_other_readings(table, columns)
    if not columns:
        raise table.error("The table has no column for a model. Add one for each model.")
    _refuse_no_scores(table, columns, role)
    table.leave_out(aside, "They seem to hold times, sizes, statistics or remarks, and no scores.")
    if role == "dataset":
        table.readings.append(f"the columns {some(columns, 2)} as datasets")
    parts = {name: names.split_heading(name) for name in columns}
    metrics = {metric for _, metric in parts.values()}
    if None in metrics or "metric" in frame:
        if len(metrics) > 2 or ERROR in metrics:
            raise table.error("Only some of the columns name a metric. Keep those of one metric.")
        return {name: {role: name} for name in columns}
    if len(metrics) > 1:
        return {name: {role: owner, "metric": metric} for name, (owner, metric) in parts.items()}
    (metric,) = metrics
    counts = metric == ERROR or (metric in METRICS and not request.metrics)
    named = {"metric": metric} if counts else {}
    return {name: {role: name, **named} for name in columns}


def _is_remark(column: pd.Series) -> bool:
    """Tell words, such as a dataset's kind, from scores that are written in an unknown way."""
    words = column.dropna().astype(str)
    has_numbers = words.str.contains(r"^\W*\d|\d[.,]\d").any()
    return not has_numbers and bool(read_scores(column)["unread"].any())


def _refuse_other_readings(table: ResultTable, columns: list[str]) -> None:
    """The columns may be no datasets: a table's corner can head them as well as the rows."""
    rows, name = list(as_names(table.frame["model"].dropna())), table.headings.get("model", "model")
    if table.places and not names.stand_turned([], columns):
        raise table.error(
            f"{some(columns, 3)} may be metrics or datasets. For metrics, say which to compare, as "
            f"with {option('score', columns[0])}; for datasets, give {option('model', name)}."
        )
    if names.stand_turned(columns, rows):
        raise table.error(
            f'The columns are named like models, and so is "{name}". If its rows are datasets, '
            f"give {option('dataset', name)}; if not, {option('model', name)}."
        )


def _refuse_no_scores(table: ResultTable, columns: list[str], role: str) -> None:
    frame = table.frame
    require_single(frame, columns)
    unheaded = [name for name in columns if names.is_made_up(name)]
    if unheaded and len(unheaded) < len(columns):
        raise table.error(
            f'The column "{unheaded[0]}" has no heading, and may be a saved index. If it numbers '
            f"folds, give {option('fold', unheaded[0])}, and likewise for seeds or datasets; else "
            f"{drop_option(unheaded)}."
        )
    texts = [
        n for n in columns if not is_numeric(frame[n]) and read_scores(frame[n])["unread"].any()
    ]
    if texts:
        name, example = texts[0], frame[texts[0]].dropna().iloc[0]
        raise table.error(
            f'"{name}" would count as a {role}, but holds "{example}", which is no finite number. '
            f"Give {drop_option(texts)}, or give it a role with --column."
        )
