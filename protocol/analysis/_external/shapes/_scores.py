"""Bring a table of scores to the long form: keys, `model`, `metric`, `score` and its `column`."""

import pandas as pd

from protocol.analysis._external._columns import as_names, require_filled
from protocol.analysis._external.shapes import _names as names
from protocol.analysis._external.shapes._cells import drop_summaries, is_numeric, read_scores
from protocol.analysis._external.shapes._names import ERROR, SCORE, metric_named
from protocol.analysis._external.shapes._searches import unfold_search
from protocol.analysis._external.shapes._table import (
    LINE_NUMBER,
    Request,
    ResultTable,
    drop_option,
    holds_lists,
    option,
    require_single,
    some,
)
from protocol.core._metrics import METRICS
from protocol.core._notes import Note

PLACES = ("dataset", "repeat", "seed", "fold")
KEYS = (*PLACES, "model", "metric", "n_train", "n_test")

# For each column of scores, the keys that its heading stands for.
Headings = dict[str, dict[str, object]]


def long_scores(table: ResultTable, request: Request, alone: bool) -> pd.DataFrame:
    """Return the scores. `model` is lacking if all are one model's, and `metric` may be empty."""
    answers = any(names.is_heading(name, names.HEADINGS["y_pred"]) for name in table.frame)
    if (
        "row" in table.frame
        or "y_pred" in table.frame
        or (answers and not {*PLACES} & {*table.frame})
    ):
        raise table.error(
            f'The table needs a column "y_true" with the true labels: {option("y_true", "NAME")}.'
        )
    unfold_search(table)
    _name_first_columns(table, alone)
    drop_summaries(table, [key for key in (*PLACES, "model") if key in table.frame])
    if "fold" in table.frame and "repeat" not in table.frame:  # caret's Fold3.Rep2
        repeats = table.frame["fold"].astype(str).str.extract(r"(?i)rep(?:eat)?\W?(\d+)")[0]
        table.frame = table.frame.assign(repeat=repeats) if repeats.notna().all() else table.frame
    if {"fit_time", "score_time"} <= set(table.frame) and not set(PLACES[1:]) & set(table.frame):
        by = [table.frame[key] for key in ("dataset", "model") if key in table.frame]
        lines = table.frame.groupby(by or (lambda _: 0), dropna=False)
        table.frame = table.frame.assign(fold=lines.cumcount())
        table.readings.append("the lines as the folds of cross_validate")
    headings = _folds(table) or _metrics(table, request) or _names_across(table, request)
    _require_places(table, headings, alone)
    return _melted(table, headings, request)


def _values(table: ResultTable) -> list[str]:
    return [name for name in table.free if name not in KEYS]


def _name_first_columns(table: ResultTable, alone: bool) -> None:
    """Read the columns of names that a table starts with, and drop a saved row index."""
    for position, name in enumerate(table.frame.columns[:3]):
        column = table.frame[name]
        if name not in _values(table) or holds_lists(column):
            continue
        labels = [each for each in as_names(column.dropna().unique()) if not names.is_summary(each)]
        counts = bool(labels) and all(label.isdecimal() for label in labels)
        placed = any(key in table.frame for key in PLACES)
        if names.is_unheaded(name) and counts and position < 2:
            if name.endswith(":") and not placed:
                table.assign("dataset", name)
            elif placed or _folds(table, quiet=True) or "fit_time" in table.frame:
                table.frame = table.frame.drop(columns=name)
                table.readings.append(f'"{name}" as a saved row index')
        elif labels and not is_numeric(column):
            leads = names.is_unheaded(name) or name.lower() == "name" or not (placed or position)
            if leads and (role := _role_of_names(table, name, labels, alone)):
                table.assign(role, name)


def _role_of_names(table: ResultTable, name: str, labels: list[str], alone: bool) -> str | None:
    frame, others = table.frame, [each for each in _values(table) if each != name]
    roles = {found[0] if (found := names.numbered(label)) else "" for label in labels}
    if len(roles) == 1 and (role := roles.pop()):
        return None if role in frame else role
    if 2 * sum(names.is_metric(label, True) for label in labels) >= len(labels):
        return None if "metric" in frame else "metric"
    if "model" in frame:
        return None if "dataset" in frame else "dataset"
    of_metrics = any(map(metric_named, others))
    if "dataset" in frame:
        return "model" if of_metrics or _folds(table, quiet=True) else None
    few = alone and len(labels) < 16 and not name.endswith(":")
    if few and _folds(table, quiet=True) and not names.stand_turned([], labels):
        return "model"
    if names.stand_turned(labels, others):
        if of_metrics or _folds(table, quiet=True):
            return "model"
        raise table.error(
            f'Going by the names, the rows of "{name}" ({some(labels, 3)}) are no datasets, '
            f"as they usually are. If they are the models, give {option('model', name)}; if not, "
            f"{option('dataset', name)}."
        )
    return "dataset"


def _folds(table: ResultTable, quiet: bool = False) -> Headings:
    """Return the columns that are folds, resamples or seeds, if the table has such."""
    found = {name: place for name in _values(table) if (place := names.numbered(name))}
    found |= {n: ("fold", 1) for n in _values(table) if n.lower() == "f1" and len(found) > 1}
    roles = {role for role, _ in found.values()}
    if len(found) < 2 or len(roles) > 1 or "score" in table.stated:
        return {}
    role, numbers = roles.pop(), sorted(number for _, number in found.values())
    counted = numbers == list(range(numbers[0], numbers[0] + len(numbers))) and numbers[0] < 2
    if role and max(map(len, found)) < 4 and not (counted and len(found) > 2):
        return {}  # k3 and k5 are models
    if not role:  # bare numbers may also be what a frame calls its models
        corner = table.headings.get("dataset", table.written[0]).rstrip(":")
        said = [r for r in PLACES[1:] if names.is_heading(corner, names.HEADINGS[r])]
        unheaded = numbers[0] == 0 and names.is_unheaded(table.written[0])
        lone = table.name is not None and len(found) > 4
        if not (counted and (said or unheaded or lone or "model" in table.frame)):
            return {}
        role = said[0] if said else "fold"
    if role in table.frame:
        return {}
    if not quiet:
        table.readings.append(f"the columns {some(found, 2)} as {role}s")
    return {name: {role: number} for name, (_, number) in found.items()}


def _metrics(table: ResultTable, request: Request) -> Headings:
    """Return the columns of scores of a table whose lines are each one model's."""
    frame = table.frame
    if "score" in table.stated:
        return {"score": _stated_metric(table, request)}
    found: dict[str, list[str]] = {}
    for name in _values(table):
        if (metric := metric_named(name, "model" in frame)) and (
            name in (*METRICS, SCORE) or is_numeric(frame[name])
        ):
            found.setdefault(metric, []).append(name)
    rivals = [n for n in _values(table) if not (names.is_cost(n) or names.is_spread(n))]
    wide = _model_columns(table) or (set(found) == {SCORE} and len(rivals) > 1 and "mean" in rivals)
    if not found or ("model" not in frame and wide):
        return {}
    if "accuracy" not in found and ERROR in found:
        found["accuracy"] = found[ERROR]
    named = [metric for metric in found if metric in METRICS]
    if "metric" in frame and SCORE in found and (SCORE in frame or not named):
        return {_one_of(table, found[SCORE]): {}}
    if "metric" in frame:  # it then describes another column, such as a benchmark's "result"
        table.leave_out(["metric"], "The other columns name their metrics.")
    first = (
        "accuracy" if "accuracy" in named else SCORE if SCORE in frame or not named else named[0]
    )
    further = [metric for metric in named if metric in frame and SCORE not in frame]
    headings: Headings = {}
    for metric in request.metrics or dict.fromkeys([first, *further]):
        own = found.get(metric) or (found.get(SCORE) if len(request.metrics) < 2 else None)
        if not own:
            other = next(iter(found.values()))[0]
            raise table.error(
                f'The table has no column "{metric}". Name only its own metrics, or give '
                f"{option('score', table.headings.get(other, other))}."
            )
        name = _one_of(table, own)
        headings[name] = (
            {} if name in found.get(SCORE, ()) else {"metric": metric_named(name, True)}
        )
        if name != metric:
            table.readings.append(f'"{name}" as {metric}')
    return headings


def _stated_metric(table: ResultTable, request: Request) -> dict[str, object]:
    heading = table.headings["score"]
    metric = metric_named(heading, True)
    metric = metric if metric in (*METRICS, ERROR, SCORE) else None
    if metric in (None, SCORE) and "metric" in table.frame:
        return {}
    if metric is None and names.is_loss(heading) and not request.metrics:
        raise table.error(
            f'Less of "{heading}" seems to be better, but scores count as accuracy unless metric '
            "names another, such as log_loss. Give metric."
        )
    table.frame = table.frame.drop(columns="metric", errors="ignore")
    overruled = request.metrics and not (metric == ERROR and request.metrics[0] == "accuracy")
    return {} if overruled or metric in (None, SCORE) else {"metric": metric}


def _one_of(table: ResultTable, found: list[str]) -> str:
    """Return the column that has the metric's own name, or else the one of the test rows."""
    tested = [name for name in found if {"test", "testing"} & set(names.words(name))]
    best = tested or [name for name in found if name in (*METRICS, SCORE)] or found
    if len(best) > 1:
        raise table.error(
            f"{some(best)} could each hold the scores. Say which, as with "
            f"{option('score', best[0])}."
        )
    return best[0]


def _model_columns(table: ResultTable) -> list[str]:
    """Return the columns of scores that are not named for a metric, a time, a size or a spread."""
    plain = [n for n in _values(table) if not (names.is_cost(n) or names.may_be_no_model(n))]
    found = [name for name in plain if is_numeric(table.frame[name])]
    of_metrics = any(map(names.is_metric, _values(table)))
    owned = any(names.split_heading(name)[1] for name in found)
    return [] if of_metrics and not owned else found  # else metrics whose names are not known


def _beside_scores(table: ResultTable, filled: list[str]) -> list[str]:
    """Return the columns of times, and those whose name and values show a size or a statistic."""
    found = [name for name in filled if names.is_cost(name)]
    scores = pd.DataFrame({name: read_scores(table.frame[name])["score"] for name in filled})
    if not (models := _model_columns(table)):
        return found
    usual = scores[models].abs().median().median()
    statistics = scores[models].agg(["mean", "median", "min", "max"], axis=1)
    fractions = (scores[models] % 1 > 0).any(axis=None)
    for name, own in scores.drop(columns=found).items():
        size, counts = own.abs().median(), fractions and (own.dropna() % 1 == 0).all()
        if names.may_be_no_model(name):
            derived = (statistics.sub(own, axis=0).abs().max() <= 0.007 * usual).any()
            found += [name] * bool(derived or counts or not usual / 2 < size < 2 * usual)
        elif counts and own.nunique() > 2 and size < usual / 5:
            found.append(name)
    return found


def _names_across(table: ResultTable, request: Request) -> Headings:
    """Return the columns of a table that has one for each model, or else for each dataset."""
    frame, role = table.frame, "dataset" if "model" in table.frame else "model"
    values = [name for name in _values(table) if frame[name].notna().any() or role == "model"]
    filled = [name for name in values if is_numeric(frame[name])]
    aside = _beside_scores(table, filled)
    if len(filled) - len(aside) > 1:
        aside += [name for name in values if _is_remark(frame[name])]
    columns = [name for name in values if name not in aside]
    if role == "dataset" and ("dataset" in frame or len(set(columns) & set(filled)) < 2):
        example = next(iter([name for name in columns if name in filled] or filled), "NAME")
        raise table.error(f'The table needs a column "score": give {option("score", example)}.')
    if role == "dataset" and "model" not in table.stated:
        _refuse_turned(table, columns)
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
    named = (
        {"metric": metric} if metric == ERROR or (metric in METRICS and not request.metrics) else {}
    )
    return {name: {role: name, **named} for name in columns}


def _is_remark(column: pd.Series) -> bool:
    """Tell words, such as a dataset's kind, from scores that are written in an unknown way."""
    words = column.dropna().astype(str)
    has_numbers = words.str.contains(r"^\W*\d|\d[.,]\d").any()
    return not has_numbers and bool(read_scores(column)["unread"].any())


def _refuse_turned(table: ResultTable, columns: list[str]) -> None:
    """The corner of a table may head the columns as well as the rows."""
    rows, name = list(as_names(table.frame["model"].dropna())), table.headings.get("model", "model")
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


def _require_places(table: ResultTable, headings: Headings, alone: bool) -> None:
    keys = {*table.frame, *(key for each in headings.values() for key in each)}
    spare = [name for name in _values(table) if name not in headings]
    if alone and keys.isdisjoint(PLACES):
        numbering = [name for name in spare if table.frame[name].dtype.kind in "iu"]
        lines = next(iter(numbering), "NAME") if "model" in table.frame else LINE_NUMBER
        raise table.error(
            'The table has no column "y_true", as predictions need, and none of "fold", "seed" and '
            '"dataset", as scores need: one score for each model allows no test. Name the column '
            f"of true labels with {option('y_true', 'NAME')}. If each line is a fold, give "
            f"{option('fold', lines)}, and likewise for a seed or a dataset."
        )
    if "model" not in keys and table.name is None:
        raise table.error(
            f'The column "{next(iter(headings))}" would count as a model, because the table has '
            f'no column "model". Add that column, or give {option("model", "NAME")}.'
        )
    own = [key for key in (*PLACES, "model", "metric") if key in table.frame]
    require_filled(table.frame, [key for key in own if key in ("dataset", "model")], "The table")
    lines = table.frame.dropna(subset=list(headings), how="all")
    if (twice := lines.duplicated(own, keep=False) if own else lines.index.notna()).sum() > 1:
        plain = [name for name in spare if lines[name].dtype.kind != "f"]
        apart = [
            n for n in plain if not lines[own].assign(_=lines[n].astype(str)).duplicated().any()
        ]
        apart.sort(key=lambda name: lines[name].astype(str).nunique())
        role = next((r for r in ("model", "dataset") if r not in keys), "repeat")
        role = (
            "fold" if apart and lines[apart[0]].dtype.kind in "iu" and "fold" not in keys else role
        )
        role = "model" if apart and "param" in apart[0].lower() else role
        place = ", ".join(f"{key} {lines[twice][key].iloc[0]}" for key in own)
        raise table.error(
            f"There are several scores for {place or 'one model'} that nothing tells apart. "
            + (
                f"Give {some(apart[:1])} its role, as with {option(role, apart[0])}."
                if apart
                else 'Number them in a column "fold", "repeat" or "seed".'
            )
        )


def _melted(table: ResultTable, headings: Headings, request: Request) -> pd.DataFrame:
    frame, parts = table.frame, []
    shared = frame[[key for key in KEYS if key in frame]]
    for name, keys in headings.items():
        read, heading = read_scores(frame[name]), table.headings.get(name, name)
        if read["unread"].any():
            raise table.error(
                f'A score in "{heading}" is "{frame[name][read["unread"]].iloc[0]}", which is no '
                "finite number. Mend it, or leave the cell empty if that run failed."
            )
        if read["spread"].any():
            message = "Of cells such as 86.9 (1.4) or 86.9 ± 1.4, only the first number was used."
            table.notes.append(Note("spread-ignored", message))
        sign = -1 if "neg" in names.words(heading) else 1  # scikit-learn's neg_log_loss
        if sign < 0 and not (request.metrics or "metric" in keys or "metric" in frame):
            raise table.error(
                f'The scores in "{heading}" are losses with their sign flipped. Say which, as with '
                "--metric log_loss."
            )
        parts.append(shared.assign(**keys, score=sign * read["score"], column=heading))
    unused = [name for name in _values(table) if name not in headings and name not in METRICS]
    table.leave_out(unused)
    return pd.concat(parts, ignore_index=True)
