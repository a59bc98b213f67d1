"""Bring a table of predictions to the long form: one model and one row on each line."""

import re
from typing import Any

import numpy as np
import pandas as pd

from protocol.analysis._external.shapes import _names as names
from protocol.analysis._external.shapes._roles import shares_labels
from protocol.analysis._external.shapes._table import (
    KNOWN,
    WEIGHTS,
    ResultTable,
    drop_option,
    option,
    require_single,
    some,
)
from protocol.analysis._fits import PROBABILITY, SCORE
from protocol.core._classes import Classes
from protocol.core._rows import WEIGHT

KEYS = ("dataset", "seed", "repeat", "fold", "group", "row", "y_true", WEIGHTS)

_PREFIX = re.compile(r"(?i)\.?(y_)?(pred_)?(prob[a-z]*|p|pred|conf[a-z]*)?[._ :(-]*(class[._ ]*)?")
_BESIDE = re.compile(r"prob|conf|score|correct")
_PART = re.compile(r"y|is|label|class|pred[a-z]*|prob[a-z]*|conf|confidence|score|correct")
_VERDICTS = frozenset({"correct", "iscorrect", "match", "hit", "error", "wrong", "iserror"})


def long_predictions(table: ResultTable) -> pd.DataFrame:
    """Return the predictions. `model` is lacking if all are one model's, and so may `row` be."""
    _read_index(table)
    _name_probabilities(table)
    scores = [name for name in table.frame if name.startswith((PROBABILITY, SCORE))]
    require_single(table.frame, scores)
    if "model" not in table.frame and not _is_one_model(table, scores):
        return _melted(table, scores)
    _find_answers(table, scores)
    frame = table.frame
    if "model" in frame and "row" not in frame and frame["model"].nunique() > 1:
        raise table.error(
            'The predictions have no column "row". Models are paired by the id of each test row, '
            f"never by position: give {option('row', 'NAME')}, or give each model a column of its "
            "own beside y_true."
        )
    used = [
        n for n in frame if n in (*KEYS, "model", "y_pred") or n.startswith((PROBABILITY, SCORE))
    ]
    if WEIGHT in frame:
        table.leave_out([WEIGHT], f"To weigh the rows by it, give {option('weight', WEIGHT)}.")
    table.leave_out([name for name in table.frame if name not in used])
    return table.frame


def line_numbers(table: ResultTable, frame: pd.DataFrame) -> pd.Series:
    """Return each line's position, which identifies its row where all models share the line."""
    if "repeat" in frame and frame["repeat"].nunique() > 1:
        raise table.error(
            'With "repeat", the table needs a column "row" that tells which lines are one row. '
            f"Give {option('row', 'NAME')}."
        )
    by = [frame[name] for name in ("dataset", "seed") if name in frame]
    return frame.groupby(by, dropna=False).cumcount() if by else pd.Series(range(len(frame)))


def _read_index(table: ResultTable) -> None:
    """A saved index is the id of the rows if it is the same for each model, and else nothing."""
    frame, name = table.frame, table.frame.columns[0]
    holds_labels = not names.is_made_up(name) and shares_labels(frame[name], frame["y_true"])
    if not names.is_unheaded(name) or holds_labels:
        return
    paired = (
        frame[name].duplicated().any()
        if "model" in frame
        else not table.alone and frame[name].is_unique
    )
    if "row" not in frame and paired:
        table.assign("row", name)
    else:
        table.frame = frame.drop(columns=name)
        table.readings.append(f'"{name}" as a saved row index')


def _classes(table: ResultTable) -> list[Any]:
    return list(table.frame["y_true"].dropna().unique().tolist())


def _name_probabilities(table: ResultTable) -> None:
    """Rename the columns that are called after the classes, as "setosa" or "prob.setosa" are."""
    frame, classes = table.frame, Classes(_classes(table))
    if any(name.startswith(PROBABILITY) for name in frame) or len(classes) > 5000:
        return
    found: dict[str, dict[str, object]] = {}  # by what stands before the class
    numbers = [name for name in table.free if frame[name].dtype.kind in "iuf"]
    shares = [name for name in numbers if frame[name].dropna().between(0, 1 + 1e-6).all()]
    for name in shares:
        prefix = _PREFIX.match(name)
        for at in dict.fromkeys([0, prefix.end() if prefix else 0]):
            if (label := classes.find(name[at:].rstrip(")"))) is not None:
                found.setdefault(name[:at], {})[name] = label
    for start, labels in found.items():
        rest = [n for n in shares if n not in labels and n.startswith(start)]
        if len(labels) == len(classes) and np.allclose(
            frame[[*labels, *rest]].sum(axis=1), 1, 0.01
        ):
            labels |= {name: name.removeprefix(start) for name in rest}  # classes of no test row
        whole = len(labels) > 1 and np.allclose(frame[list(labels)].sum(axis=1), 1, atol=0.05)
        if whole or ("prob" in start.lower() and (len(labels) == 1 or "model" in frame)):
            table.frame = frame.rename(columns={n: f"{PROBABILITY}{c}" for n, c in labels.items()})
            table.readings.append(f"{some(labels, 3)} as the probabilities of those classes")
            return


def _answer_columns(table: ResultTable) -> list[str]:
    frame = table.frame
    found = [name for name in table.free if names.is_heading(name, names.HEADINGS["y_pred"])]
    if not found and any(map(names.is_probability, table.free)):
        found = [name for name in table.free if name.lower() in ("label", "class")]
    labelled = [name for name in found if shares_labels(frame[name], frame["y_true"])]
    return ["y_pred"] if "y_pred" in frame else labelled or found


def _is_one_model(table: ResultTable, scores: list[str]) -> bool:
    """Tell a column for each model from one model's predictions, with whatever was saved beside."""
    frame, answers = table.frame, _answer_columns(table)
    others = [name for name in table.free if name not in (*scores, *answers)]
    if "y_pred" in table.stated or (not answers and not others and scores):
        return True
    if len(answers) != 1:
        return not answers and not table.alone and len(others) == 1
    known = _VERDICTS | {"confidence"}
    unknown = [n for n in others if not (names.is_heading(n, known) or names.is_probability(n))]
    rivals = [
        name
        for name in unknown
        if shares_labels(frame[name], frame["y_true"]) or _could_be_probability(table, name)
    ]
    if table.alone and rivals == others and "y_true" not in table.headings and others:
        return False
    # Beside columns that are plainly features, a further one of 0 and 1 is no model either.
    if rivals and (rivals == unknown or any(map(names.names_a_model, rivals))):
        raise table.error(
            f'Beside "{answers[0]}", {some(rivals)} could hold further models, or features. For '
            f"one model, give {option('y_pred', answers[0])}; for several, leave only their "
            'columns beside one that is called "y_true".'
        )
    return bool(others or scores or not table.alone or answers == ["y_pred"])


def _could_be_probability(table: ResultTable, name: str) -> bool:
    values = table.frame[name].dropna()
    return values.dtype.kind == "f" and values.between(0, 1).all() and len(_classes(table)) == 2


def _find_answers(table: ResultTable, scores: list[str]) -> None:
    answers = _answer_columns(table)
    chances = list(filter(names.is_probability, table.free))
    if not answers and not scores:
        answers = chances or (table.free if "model" not in table.frame else [])
        if not answers:
            raise table.error(
                'The table needs a column "y_pred", or a column proba_<label> for each class: '
                f"give {option('y_pred', 'NAME')}."
            )
    if len(answers) > 1:
        raise table.error(
            f"{some(answers)} could each hold the predictions. Say which, as with "
            f"{option('y_pred', answers[0])}."
        )
    if answers and answers != ["y_pred"]:
        table.assign("y_pred", answers[0])
    require_single(table.frame, ["y_pred"] * len(answers))
    chances = [name for name in chances if name in table.frame]
    if not scores and len(chances) == 1 and _could_be_probability(table, chances[0]):
        _name_lone_probability(table, chances[0])


def _name_lone_probability(table: ResultTable, name: str) -> None:
    """It is one class's if that is predicted just where it is high; it may be a confidence."""
    frame = table.frame
    by = [frame[key] for key in ("dataset", "model", "seed", "repeat", "fold") if key in frame]
    for label in _classes(table):
        predicted = frame["y_pred"] == label
        sides = pd.DataFrame({"on": frame[name][predicted], "off": frame[name][~predicted]})
        ends = sides.groupby(by or (lambda _: 0)).agg({"on": "min", "off": "max"}).dropna()
        if len(ends) and (ends["on"] >= ends["off"]).all() and frame[name].min() < 0.5:
            table.assign(f"{PROBABILITY}{label}", name)
            return


def _melted(table: ResultTable, scores: list[str]) -> pd.DataFrame:
    frame = table.frame
    for name in scores:  # they would count as a model
        if Classes(_classes(table)).find(name.partition("_")[2]) is not None:
            raise table.error(
                f'Cannot tell which model the column "{name}" belongs to. Use the long form, with '
                f'"model", "row" and "y_pred"; for one model, give {option("y_pred", "NAME")}.'
            )
    beside = _beside_models([name for name in frame if name not in KEYS])
    models = [name for name in frame if name not in KEYS and name not in beside]
    if not models:
        raise table.error("The table has no column for a model. Add one for each model.")
    if taken := [n for n in models if n in KNOWN - {"y_pred", "score"} or names.is_made_up(n)]:
        raise table.error(
            f'The column "{taken[0]}" would count as a model, because the table has no column '
            f'"model". Add that column, or give {drop_option(taken)}.'
        )
    require_single(frame, models)
    shared = frame[[name for name in KEYS if name in frame]]
    if "row" not in frame:
        shared = shared.assign(row=line_numbers(table, frame))
    mixed = frame[models].dtypes.nunique() > 1  # joining them must not turn 1 into 1.0 or True
    columns = (frame[name].astype(object) if mixed else frame[name] for name in models)
    parts = [shared.assign(model=column.name, y_pred=column) for column in columns]
    chances = {
        model: name
        for name, model in beside.items()
        if model and _could_be_probability(table, name)
    }
    table.leave_out([name for name in beside if name not in chances.values()])
    for part, model in zip(parts, models, strict=True):
        if model in chances:
            part["probability"] = frame[chances[model]]
    table.frame = pd.concat(parts, ignore_index=True)
    if chances:
        table.readings.append(f"{some(chances.values(), 3)} as the probability of those models")
        _name_lone_probability(table, "probability")
        table.leave_out({"probability"} & set(table.frame), "It may be of either class.")
    return table.frame


def _beside_models(columns: list[str]) -> dict[str, str | None]:
    """Return the columns such as "svm_prob" and "svm_correct"; the first has a model beside it."""
    owners = {
        name: tuple(w for w in names.words(name) if not _PART.fullmatch(w)) for name in columns
    }
    found: dict[str, str | None] = {}
    for name, owner in owners.items():
        parts = set(names.words(name)) - set(owner)
        labels = [n for n in columns if owners[n] == owner and not _BESIDE.search(n.lower())]
        if owner and parts and _BESIDE.search(name.lower()) and len(labels) == 1:
            found[name] = labels[0] if "prob" in name.lower() else None
    return found
