"""Check one dataset's predictions from outside, and make its cells."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.analysis._external._columns import (
    Columns,
    as_ids,
    as_numbers,
    lines_of,
    require_filled,
    split,
)
from protocol.analysis._external._folds import checked_folds
from protocol.analysis._external._labels import label_array, matched, true_classes
from protocol.analysis._external.shapes._table import WEIGHTS
from protocol.analysis._fits import PROBABILITY, SCORE, describe
from protocol.analysis._inputs import Cell
from protocol.core._classes import Classes
from protocol.core._notes import Note
from protocol.core._rows import WEIGHT
from protocol.errors import InputError

_ROUNDING = 0.005  # of a probability that was written with two decimals


def dataset_cells(
    dataset: str, lines: Columns, models: list[str], positive: Any
) -> tuple[list[Cell], list[Note]]:
    """Return a cell for each model; one that has no prediction here has failed."""
    where = f'The table of "{dataset}"'
    if missing := [name for name in ("row", "y_true") if name not in lines]:
        raise InputError(f'{where} has no value in the column "{missing[0]}". Fill it in.')
    ids = [name for name in ("row", "fold", "group") if name in lines]
    require_filled(lines, [*ids, "y_true"], where)
    by_model = dict(split(lines | {name: as_ids(lines[name]) for name in ids}, "model"))
    classes = true_classes(next(iter(by_model.values()))["y_true"], dataset)
    if positive is not None and len(classes) == 1:  # the rows may lack the positive class
        positive = Classes(classes).convert(positive)
    else:
        positive = Classes(classes).with_positive(positive, dataset).named
    notes: list[Note] = []
    tables = {
        model: _model_table(Cell(dataset, model, None, positive), own, classes, notes)
        for model, own in by_model.items()
        if _answers(own)
    }
    if "fold" in lines:
        tables = checked_folds(dataset, tables)
    notes += [no_results(dataset, model) for model in models if model not in tables]
    return [Cell(dataset, model, tables.get(model), positive) for model in models], notes


def no_results(dataset: str, model: str) -> Note:
    """Say that a model is missing on a dataset."""
    message = (
        f'Model "{model}" has no results on "{dataset}". It counts as failed there, and its '
        "comparisons stay in the family."
    )
    return Note("missing-results", message, dataset, model)


def _answers(lines: Columns) -> list[str]:
    return [name for name in lines if name == "y_pred" or name.startswith((PROBABILITY, SCORE))]


def _model_table(cell: Cell, lines: Columns, classes: list[Any], notes: list[Note]) -> pd.DataFrame:
    owner, answers = describe(cell), _answers(lines)
    lines = {"seed": np.zeros(len(lines["row"]), dtype=int)} | lines
    require_filled(lines, ["seed"], owner)
    lines["seed"] = as_ids(lines["seed"])
    if (empty := np.all([pd.isna(lines[name]) for name in answers], axis=0)).any():
        # In the wide form, a model with fewer seeds leaves the other seeds' lines empty.
        lines = lines_of(lines, np.isin(lines["seed"], pd.unique(lines["seed"][~empty])))
    require_filled(lines, answers, owner)
    y_true, _ = matched(lines["y_true"], classes, f'y_true of "{cell.model}" on "{cell.dataset}"')
    if answers == ["y_pred"] and _are_probabilities(lines["y_pred"], classes):
        label = classes[-1] if cell.positive is None else cell.positive
        lines[f"{PROBABILITY}{label}"] = lines.pop("y_pred")
        message = f'The values of "{cell.model}" are read as probabilities of class "{label}".'
        notes.append(Note("read-as-probabilities", message, cell.dataset, cell.model))
    prefix, scores = _scores(lines, classes, owner)
    if "y_pred" in lines:
        y_pred, unknown = matched(lines["y_pred"], classes, owner)
    else:
        y_pred = label_array(list(scores))[np.column_stack(list(scores.values())).argmax(axis=1)]
        unknown = [label for label in pd.unique(y_pred).tolist() if label not in classes]
    if unknown:
        message = (
            f"{owner} predicts {', '.join(map(str, unknown[:6]))}, which no test row has as its "
            "label. Those predictions count as wrong."
        )
        notes.append(Note("unseen-label", message, cell.dataset, cell.model))
    table = {"seed": lines["seed"], "row": lines["row"], "y_true": y_true, "y_pred": y_pred}
    table |= {name: lines[name] for name in ("group", "fold") if name in lines}
    if WEIGHTS in lines:
        table[WEIGHT] = weights = as_numbers(lines[WEIGHTS])
        if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
            raise InputError(f"{owner} needs a weight from 0 on every line, and not all 0.")
    return pd.DataFrame(table | {f"{prefix}{k}": each for k, each in scores.items()}, copy=False)


def _are_probabilities(values: NDArray[Any], classes: list[Any]) -> bool:
    if len(classes) != 2 or values.dtype.kind in "iub":
        return False
    numbers = as_numbers(pd.unique(values))
    return bool(((numbers >= 0) & (numbers <= 1)).all() and (numbers % 1).any())


def _scores(lines: Columns, classes: list[Any], owner: str) -> tuple[str, dict[Any, Any]]:
    """Return the prefix of the model's probabilities, or else of its scores, and their values."""
    prefix = PROBABILITY if any(name.startswith(PROBABILITY) for name in lines) else SCORE
    scores = {}
    for name in (name for name in lines if name.startswith(prefix)):
        label = Classes(classes).convert(name.removeprefix(prefix))
        values = as_numbers(lines[name])
        if not np.isfinite(values).all():
            raise InputError(f'{owner} has a value in "{name}" that is no finite number. Mend it.')
        if label is None or label in scores:
            raise InputError(
                f'The column "{name}" names no class of its own. {_named(prefix, classes)}'
            )
        scores[label] = values
    lacking = [label for label in classes if label not in scores]
    if scores and len(lacking) == 1 and len(scores) == 1 and len(classes) == 2:
        (given,) = scores.values()
        scores[lacking[0]] = 1 - given if prefix == PROBABILITY else -given
    elif scores and lacking and (prefix == SCORE or set(scores) - set(classes)):
        raise InputError(f'{owner} has no column "{prefix}{lacking[0]}". {_named(prefix, classes)}')
    if scores and prefix == PROBABILITY:
        table = np.column_stack(list(scores.values()))
        slack = min(_ROUNDING * len(scores), 0.05) + 1e-9
        if (
            table.min() < -1e-6
            or table.max() > 1 + 1e-6
            or abs(table.sum(axis=1) - 1).max() > slack
        ):
            raise InputError(
                f"{owner} has probabilities that are outside 0 to 1 or do not sum to 1. Give a "
                f"column for every class; name logits and other scores {SCORE}<label>."
            )
    return prefix, dict(sorted(scores.items()))


def _named(prefix: str, classes: list[Any]) -> str:
    names = ", ".join(f"{prefix}{label}" for label in classes[:6])
    return f"Name one for each class: {names}{', ...' if len(classes) > 6 else ''}."
