"""Find the columns of scores in a table that has one for each model, or for each dataset."""

import re

import pandas as pd

from protocol.analysis._external._columns import as_names
from protocol.analysis._external.shapes import _names as names
from protocol.analysis._external.shapes._cells import (
    agree,
    is_numeric,
    last_digit,
    read_scores,
    scores_of,
)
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
    metrics = list(filter(names.is_metric, table.values))
    if not metrics or any(names.split_heading(name)[1] for name in found):
        return found
    # Beside a metric they are metrics with unknown names, unless it is their mean, as "Avg. acc".
    scores = scores_of(table, found)
    if metrics == ["error"] and any(map(names.names_a_model, found)):  # it may be one more model
        return found if _follows(scores_of(table, metrics)["error"], scores) else []
    means = len(found) > 1 and all(
        agree(scores_of(table, [name])[name], scores.mean(axis=1), last_digit(scores))
        for name in metrics
    )
    return found if means and all(map(names.is_summary, metrics)) else []


def _about_others(columns: list[str]) -> dict[str, str]:
    """Return what headings such as "time_svm" have besides the name of another column."""
    # Neither a capital nor a hyphen parts words here: InceptionTime and Time-CNN are models.
    parts = {name: re.findall(r"[^\W_]+(?:-[^\W_]+)*", name.lower()) for name in columns}
    whole = {"_".join(each) for each in parts.values()} - {""}
    found = {}
    for name, own in parts.items():
        for at in range(1, len(own)):
            if "_".join(own[:at]) in whole:
                found[name] = " ".join(own[at:])
            elif "_".join(own[at:]) in whole:
                found[name] = " ".join(own[:at])
    return found


def _beside_scores(table: ResultTable, filled: list[str]) -> list[str]:
    """Return the columns of times, and those whose name and values show a size or a statistic."""
    about, scores = _about_others(filled), scores_of(table, filled)
    of_metrics = any(names.split_heading(name)[1] for name in filled if not names.is_loss(name))
    spreads = _interleaved_spreads(scores)
    found = [
        name
        for name in filled
        if names.is_cost(name)
        or name in spreads
        or names.is_of_other_rows(name, filled)
        or (name in about and names.is_no_score(about[name]))
        or (of_metrics and names.is_loss(name) and not names.split_heading(name)[1])
        or (_counts_lines(scores[name]) and not names.is_made_up(name))
    ]
    if not (models := [name for name in model_columns(table) if name not in found]):
        return found
    found = [
        n for n in found if names.is_near_a_score(n) or not _follows(scores[n], scores[models])
    ]
    usual = scores[models].abs().median().median()
    statistics = scores[models].dropna(how="all").agg(["mean", "median", "min", "max"], axis=1)
    fractions, step = (scores[models] % 1 > 0).any(axis=None), last_digit(scores[models])
    for name, own in scores.drop(columns=found).items():
        size, counts = own.abs().median(), fractions and (own.dropna() % 1 == 0).all()
        if names.may_be_no_model(name):
            derived = len(models) > 1 and any(agree(own, it, step) for _, it in statistics.items())
            found += [name] * bool(derived or counts or not usual / 2 < size < 2 * usual)
        elif size < usual / 5 and (counts and own.nunique() > 2 or _is_gap(own, scores[models])):
            found.append(name)
    return found


def _follows(own: pd.Series, models: pd.DataFrame) -> bool:
    """Tell whether a column stays near the models on every line, as no time or spread does."""
    near = own.between(0.85 * models.min(axis=1), 1.15 * models.max(axis=1))
    return bool(own.nunique() > 2 and near[own.notna()].all() and (own % 0.5 > 0).any())


def _counts_lines(own: pd.Series) -> bool:
    return bool(len(own) > 3 and own.iloc[0] in (0, 1) and (own.diff()[1:] == 1).all())


def _is_gap(own: pd.Series, scores: pd.DataFrame) -> bool:
    """Tell whether a column is the difference of two others."""
    others = scores.drop(columns=own.name, errors="ignore")
    misses = (others.sub(each + own, axis=0).abs().max().min() for _, each in others.items())
    slack = min(own.abs().max() / 5, 1.51 * max(last_digit(own), last_digit(others)))
    return own.nunique() > 2 and any(miss <= slack for miss in misses)


def _interleaved_spreads(scores: pd.DataFrame) -> list[str]:
    """Return every other column, if each is named after the one before it and is far smaller."""
    means, spreads = scores.iloc[:, ::2], scores.iloc[:, 1::2]
    endings = {spread.removeprefix(mean) for mean, spread in zip(means, spreads, strict=False)}
    paired = len(endings) == 1 and means.shape[1] == spreads.shape[1] > 1
    small = paired and (4 * spreads.median().to_numpy() < means.median().to_numpy()).all()
    return list(spreads) if small else []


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
    if role == "dataset" or _may_stand_turned(table, columns):
        table.readings.append(f"the columns {some(columns, 2)} as {role}s")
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


def _may_stand_turned(table: ResultTable, columns: list[str]) -> bool:
    """Tell whether the supposed datasets may be the models, and refuse where that is likely."""
    if table.places != ["dataset"] or "dataset" in table.stated or not table.alone:
        return False
    rows, name = list(as_names(table.frame["dataset"])), table.headings.get("dataset", "dataset")
    headed = names.is_heading(name, names.HEADINGS["dataset"])
    by_names = names.stand_turned(rows, []) and names.stand_turned([], columns)
    by_shape = len(rows) < 5 <= len(columns) and not names.stand_turned(columns, rows)
    if by_names or (by_shape and not headed):
        raise table.error(
            f'The rows of "{name}" ({some(rows, 3)}) may be models or datasets. If they are the '
            f"models, give {option('model', name)}; if not, {option('dataset', name)}."
        )
    return not headed or len(rows) < len(columns)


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
