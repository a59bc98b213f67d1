"""Give a table's columns their roles: as the user said, and else by their usual names."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.analysis._external._columns import as_names
from protocol.analysis._external.shapes import _names as names
from protocol.analysis._external.shapes._table import (
    KNOWN,
    LINE_NUMBER,
    Request,
    ResultTable,
    drop_option,
    holds_lists,
    option,
    require_single,
    some,
)

_PARTS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


def assign_roles(table: ResultTable, request: Request) -> None:
    """Rename the columns that say what a line is from. Those of scores are left as they are."""
    _follow(table, request)
    require_single(table.frame, [name for name in table.frame if name in KNOWN])
    _find_labels(table)
    predictions = "y_true" in table.frame
    for role in ("model", "dataset", "fold", "seed", "repeat"):
        _choose(table, role, _headed(table, names.HEADINGS[role], role))
    if predictions:
        for role in ("group", "row"):
            _choose(table, role, _headed(table, names.HEADINGS[role], role))
        _choose(table, "row", _own_ids(table))
    elif "score" not in table.stated:
        _choose(table, "metric", _headed(table, names.HEADINGS["metric"], "metric"))
        _choose(table, "metric", ["function"] * ({"function", "value"} <= {*table.free}))  # OpenML
    _find_runs(table, predictions)
    _refuse_training_lines(table)


def shares_labels(column: pd.Series, labels: pd.Series) -> bool:
    """Tell whether most of a column's cells are among the labels."""
    if holds_lists(column):
        return False
    known = set(spelled_labels(labels.dropna().unique()))
    cells = spelled_labels(column.dropna()[:1000])
    return 2 * sum(each in known for each in cells) > len(cells)


def spelled_labels(labels: Any) -> NDArray[Any]:
    """Write labels, of which none is missing, so that "True", 1 and 1.0 are one."""
    codes, distinct = pd.factorize(labels)
    lower = [each.lower() for each in as_names(distinct)]
    spelled = [{"true": "1", "false": "0"}.get(each, each) for each in lower]
    return np.asarray(np.array(spelled, dtype=object)[codes])


def _follow(table: ResultTable, request: Request) -> None:
    table.frame = table.frame.drop(columns=list(filter(None, map(table.find, request.drop))))
    if LINE_NUMBER in request.columns.values() and not table.find(LINE_NUMBER):
        table.frame = table.frame.assign(**{LINE_NUMBER: table.frame.index})
    given = {found: role for role, name in request.columns.items() if (found := table.find(name))}
    displaced = [role for role in given.values() if role in table.frame and role not in given]
    table.leave_out(displaced, "Other columns were given their roles.")
    table.frame = table.frame.rename(columns=given)
    table.headings |= {role: name for name, role in given.items()}
    table.stated = set(given.values())


def _headed(table: ResultTable, known: frozenset[str], role: str) -> list[str]:
    """Return the columns with one of these headings, whose values suit the role."""
    found = [name for name in table.free if names.is_heading(name, known)]
    plain = [name for name in found if not holds_lists(table.frame[name])]
    return [name for name in plain if _suits(table, name, role)]


def _suits(table: ResultTable, name: str, role: str) -> bool:
    """Tell an id from a model that is called "classifier" or "network", and from a count."""
    frame, values = table.frame, table.frame[name].dropna()
    if values.empty or (role != "row" and names.is_unheaded(name)):
        return False
    if values.dtype.kind == "f" and (values % 1 != 0).any():
        return False
    texts = pd.Series(as_names(values.unique()[:1000]), dtype=object)
    if role in ("fold", "seed", "repeat"):
        return bool(texts[~texts.map(names.is_summary)].str.contains(r"\d").mean() > 0.5)
    if role in ("model", "dataset", "row") and "y_true" in frame:
        if role == "row":
            return len(texts) > 2 and not shares_labels(values, frame["y_true"])
        return not shares_labels(values, frame["y_true"]) or name.lower().endswith("id")
    counts = values.dtype.kind in "iuf" and names.words(name)[-1].endswith("s")
    return role.startswith("y_") or not (counts or texts.str.match(r"\d+[.,]\d+\b(?![_a-z])").all())


def _choose(table: ResultTable, role: str, found: list[str]) -> None:
    """Take the one candidate. Of several that say the same, such as an id and a name, take text."""
    frame = table.frame
    if role in frame or not found:
        return
    counts = {frame[name].nunique(dropna=False) for name in found} if found[1:] else set()
    if found[1:] and counts != {len(frame[found].drop_duplicates())}:
        raise table.error(
            f"{some(found)} could each be the {role} column. Say which, as with "
            f"{option(role, found[0])}."
        )
    table.assign(role, min(found, key=lambda name: frame[name].dtype.kind in "iuf"))


def _find_labels(table: ResultTable) -> None:
    frame = table.frame
    if "y_true" in frame or "score" in table.stated:
        return
    answers = ["y_pred"] if "y_pred" in frame else []
    answers += [
        name
        for name in table.free
        if names.is_heading(name, names.HEADINGS["y_pred"] | names.PROBABILITY_HEADINGS - {"score"})
        or names.words(name)[:1] in (["proba"], ["prob"], ["pred"])
    ]

    def is_answered(name: str) -> bool:
        if name.lower() == "correct" and shares_labels(frame[name], pd.Series([0, 1])):
            return False  # whether a prediction is right; only in OpenML's files is it the label
        if {*table.free} == {name, "score"}:
            return True
        others = (frame[each] for each in table.free if each != name)
        return bool(answers) or any(shares_labels(each, frame[name]) for each in others)

    found = _headed(table, names.HEADINGS["y_true"], "y_true")
    found = found or list(filter(is_answered, _headed(table, names.LABEL_HEADINGS, "y_true")))
    predicted = [frame[name] for name in table.free if names.says_predicted(name)]
    found = found or [
        name
        for name in table.free
        if names.words(name)[:1] in (["actual"], ["true"])  # as in "actual_churn"
        and not holds_lists(frame[name])
        and any(shares_labels(each, frame[name]) for each in predicted)
    ]
    _choose(table, "y_true", found)


def _own_ids(table: ResultTable) -> list[str]:
    """Return the columns such as "PassengerId" that tell all of a model's rows apart."""
    frame = table.frame
    keys = [role for role in ("dataset", "model", "seed", "repeat") if role in frame]
    ends = ("id", "idx", "index", "path", "name", "filename")
    found = [n for n in table.free if len(names.words(n)) > 1 and names.words(n)[-1] in ends]
    plain = [name for name in found if not holds_lists(frame[name])]
    return [name for name in plain if not frame.duplicated([*keys, name]).any()][:1]


def _find_runs(table: ResultTable, predictions: bool) -> None:
    frame = table.frame
    found = _headed(table, names.RUN_HEADINGS, "seed")
    others = [role for role in ("fold", "seed", "repeat") if role in frame]
    if not found or others not in ([], ["fold"]) or "n_resources" in frame:
        return
    if others:
        keys = [role for role in ("dataset", "model", "fold", "row") if role in frame]
        if frame.duplicated(keys).any():  # else it only numbers the lines
            _choose(table, "repeat", found)
    else:
        _choose(table, "repeat" if predictions else "seed", found)
        runs = frame[found[0]]
        # Models share their splits, so an id of its own on each line numbers none.
        own_ids = "model" in frame and frame["model"].nunique() > 1 and runs.is_unique
        table.run = table.headings.get("seed") if runs.nunique() > 1 and not own_ids else None


def _refuse_training_lines(table: ResultTable) -> None:
    for name in table.free:
        column = table.frame[name]
        if str(column.iloc[0]).lower() in _PARTS and not holds_lists(column):
            parts = {str(each).lower() for each in column.unique()}
            if len(parts) > 1 and parts <= _PARTS:
                raise table.error(
                    f'The column "{name}" tells {some(sorted(parts))} lines apart, and only test '
                    f"results can be compared. Keep those alone, or give {drop_option([name])}."
                )
