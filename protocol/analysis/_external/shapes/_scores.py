"""Bring a table of scores to the long form: keys, `model`, `metric`, `score` and its `column`."""

import pandas as pd

from protocol.analysis._external._columns import as_names, require_filled
from protocol.analysis._external.shapes import _names as names
from protocol.analysis._external.shapes._cells import is_numeric, read_scores
from protocol.analysis._external.shapes._names import ERROR, SCORE, metric_named
from protocol.analysis._external.shapes._searches import unfold_search
from protocol.analysis._external.shapes._summaries import drop_summaries
from protocol.analysis._external.shapes._table import (
    LINE_NUMBER,
    PLACES,
    SCORE_KEYS,
    Headings,
    Request,
    ResultTable,
    holds_lists,
    option,
    some,
)
from protocol.analysis._external.shapes._wide import model_columns, named_columns
from protocol.core._metrics import FIRST_METRICS, METRICS
from protocol.core._notes import Note


def long_scores(table: ResultTable, request: Request) -> pd.DataFrame:
    """Return the scores. `model` is lacking if all are one model's, and `metric` may be empty."""
    answers = any(names.is_heading(name, names.HEADINGS["y_pred"]) for name in table.frame)
    if "row" in table.frame or "y_pred" in table.frame or (answers and not table.places):
        raise table.error(
            f'The table needs a column "y_true" with the true labels: {option("y_true", "NAME")}.'
        )
    unfold_search(table)
    _name_first_columns(table)
    drop_summaries(table, table.places + ["model"] * ("model" in table.frame))
    _find_splits(table)
    headings = _folds(table) or _metrics(table, request) or named_columns(table, request)
    _require_places(table, headings)
    _require_distinct(table, headings)
    return _melted(table, headings, request)


def _find_splits(table: ResultTable) -> None:
    if "fold" in table.frame and "repeat" not in table.frame:  # caret's Fold3.Rep2
        repeats = table.frame["fold"].astype(str).str.extract(r"(?i)rep(?:eat)?\W?(\d+)")[0]
        table.frame = table.frame.assign(repeat=repeats) if repeats.notna().all() else table.frame
    if {"fit_time", "score_time"} <= set(table.frame) and not set(PLACES[1:]) & set(table.frame):
        by = [table.frame[key] for key in ("dataset", "model") if key in table.frame]
        lines = table.frame.groupby(by or (lambda _: 0), dropna=False)
        table.frame = table.frame.assign(fold=lines.cumcount())
        table.readings.append("the lines as the folds of cross_validate")


def _name_first_columns(table: ResultTable) -> None:
    """Read the columns of names that a table starts with, and drop a saved row index."""
    for position, name in enumerate(table.frame.columns[:3]):
        column = table.frame[name]
        if name not in table.values or name == SCORE or holds_lists(column):
            continue
        labels = [each for each in as_names(column.dropna().unique()) if not names.is_summary(each)]
        counts = bool(labels) and all(label.isdecimal() for label in labels)
        placed = bool(table.places)
        if names.is_unheaded(name) and counts and position < 2:
            if name.endswith(":") and not placed:
                table.assign("dataset", name)
            elif placed or _folds(table, quiet=True) or "fit_time" in table.frame:
                table.frame = table.frame.drop(columns=name)
                table.readings.append(f'"{name}" as a saved row index')
        elif labels and not is_numeric(column):
            leads = names.is_unheaded(name) or name.lower() == "name" or not (placed or position)
            if leads and (role := _role_of_names(table, name, labels)):
                table.assign(role, name)


def _role_of_names(table: ResultTable, name: str, labels: list[str]) -> str | None:
    frame, others = table.frame, [each for each in table.values if each != name]
    roles = {found[0] if (found := names.numbered(label)) else "" for label in labels}
    if len(roles) == 1 and (role := roles.pop()):
        return None if role in frame else role
    if 2 * sum(names.is_metric(label, short=True) for label in labels) >= len(labels):
        return None if "metric" in frame else "metric"
    if "model" in frame:
        of_runs = len(labels) == len(frame) and frame["model"].nunique() > 1
        return None if "dataset" in frame or of_runs else "dataset"
    of_metrics = any(map(metric_named, others))
    if "dataset" in frame:
        return "model" if of_metrics or _folds(table, quiet=True) else None
    few = table.alone and len(labels) < 16 and not name.endswith(":")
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
    parts = {name: names.split_heading(name) for name in table.values}  # as in "fold1_acc"
    found = {
        name: place
        for name, (own, metric) in parts.items()
        if (place := names.numbered(own)) and (place[0] or not metric)
    }
    found |= {n: ("fold", 1) for n in table.values if n.lower() == "f1" and len(found) > 1}
    roles = {role for role, _ in found.values()}
    if len(found) < 2 or len(roles) > 1 or "score" in table.stated:
        return {}
    role, numbers = roles.pop(), sorted(number for _, number in found.values())
    counted = numbers == list(range(numbers[0], numbers[0] + len(numbers))) and numbers[0] < 2
    if role and max(len(parts[name][0]) for name in found) < 4 and not (counted and len(found) > 2):
        return {}  # k3 and k5 are models
    if not role:  # bare numbers may also be what a frame calls its models
        corner = table.headings.get("dataset", table.written[0]).rstrip(":")
        said = [r for r in PLACES[1:] if names.is_heading(corner, names.HEADINGS[r])]
        unheaded = numbers[0] == 0 and names.is_unheaded(table.written[0])
        lone = not table.alone or len(found) > (4 if table.name else 9)
        if not (counted and (said or unheaded or lone or "model" in table.frame)):
            return {}
        role = said[0] if said else "fold"
    if role in table.frame:
        return {}
    if not quiet:
        table.readings.append(f"the columns {some(found, 2)} as {role}s")
    named = all(parts[name][1] for name in found)
    return {
        name: {role: number} | ({"metric": parts[name][1]} if named else {})
        for name, (_, number) in found.items()
    }


def _metrics(table: ResultTable, request: Request) -> Headings:
    """Return the columns of scores of a table whose lines are each one model's."""
    frame = table.frame
    if "score" in table.stated:
        return {"score": _stated_metric(table, request)}
    found: dict[str, list[str]] = {}
    for name in table.values:
        metric = metric_named(name, short="model" in frame)
        if metric and (name in (*METRICS, SCORE) or is_numeric(frame[name])):
            found.setdefault(metric, []).append(name)
    rivals = [n for n in table.values if not (names.is_cost(n) or names.is_spread(n))]
    wide = model_columns(table) or (set(found) == {SCORE} and len(rivals) > 1 and "mean" in rivals)
    if not found or ("model" not in frame and wide):
        return {}
    named = [metric for metric in found if metric in METRICS]
    if "metric" in frame and SCORE in found and (SCORE in frame or not named):
        return {_one_of(table, found[SCORE]): {}}
    if "metric" in frame:  # it then describes another column, such as a benchmark's "result"
        table.leave_out(["metric"], "The other columns name their metrics.")
    first = SCORE if SCORE in frame or not named else named[0]
    first = next((metric for metric in ("accuracy", ERROR) if metric in named), first)
    further = [it for it in named if it in FIRST_METRICS and it in frame and SCORE not in frame]
    headings: Headings = {}
    for metric in request.metrics or dict.fromkeys([first, *further]):
        own = found.get(metric) or found.get(names.STAND_INS.get(metric, ""))
        own = own or (found.get(SCORE) if len(request.metrics) < 2 else None)
        if not own:
            other = next(iter(found.values()))[0]
            raise table.error(
                f'The table has no column "{metric}". Name only its own metrics, or give '
                f"{option('score', table.headings.get(other, other))}."
            )
        name = _one_of(table, own)
        is_bare = name in found.get(SCORE, ())
        headings[name] = {} if is_bare else {"metric": metric_named(name, short=True)}
        if name != (read := headings[name].get("metric", metric)):
            table.readings.append(f'"{name}" as {read}')
    return headings


def _stated_metric(table: ResultTable, request: Request) -> dict[str, object]:
    heading = table.headings["score"]
    metric = metric_named(heading, short=True)
    metric = metric if metric in (*METRICS, SCORE) else None
    if metric in (None, SCORE) and "metric" in table.frame:
        return {}
    is_loss = names.is_loss(heading) or names.split_heading(heading)[1] in (ERROR, "log_loss")
    if metric is None and is_loss and not request.metrics:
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


def _require_places(table: ResultTable, headings: Headings) -> None:
    keys = {*table.frame, *(key for each in headings.values() for key in each)}
    spare = [name for name in table.values if name not in headings]
    if table.alone and keys.isdisjoint(PLACES):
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


def _require_distinct(table: ResultTable, headings: Headings) -> None:
    """Refuse lines with the same keys, and name a column that would tell them apart."""
    own = [key for key in (*PLACES, "model", "metric") if key in table.frame]
    require_filled(table.frame, [key for key in own if key in ("dataset", "model")], "The table")
    lines = table.frame.dropna(subset=list(headings), how="all")
    twice = lines[lines.duplicated(own, keep=False)] if own else lines
    if len(twice) < 2:
        return
    spare = lines[[name for name in table.values if name not in headings]]
    texts = spare.select_dtypes(exclude=float).astype(str)
    apart = [name for name in texts if not lines[own].assign(_=texts[name]).duplicated().any()]
    way_on = 'Number them in a column "fold", "repeat" or "seed".'
    if apart:
        name = min(apart, key=lambda each: texts[each].nunique())
        given = {*own, *next(iter(headings.values()))}
        roles = ("fold", "repeat") if lines[name].dtype.kind in "iu" else ("model", "dataset")
        role = "model" if "param" in name.lower() else roles[roles[0] in given]
        way_on = f'Give "{name}" its role, as with {option(role, name)}.'
    place = ", ".join(f"{key} {twice[key].iloc[0]}" for key in own) or "one model"
    raise table.error(f"There are several scores for {place} that nothing tells apart. {way_on}")


def _melted(table: ResultTable, headings: Headings, request: Request) -> pd.DataFrame:
    frame, parts = table.frame, []
    shared = frame[[key for key in SCORE_KEYS if key in frame]]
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
    unused = [name for name in table.values if name not in headings and name not in FIRST_METRICS]
    table.leave_out(unused)
    return pd.concat(parts, ignore_index=True)
