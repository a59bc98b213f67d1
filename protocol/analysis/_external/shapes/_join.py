"""Read one table of results or several into one, in the long form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix

import pandas as pd

from protocol.analysis._external._columns import as_ids, as_names, require_filled
from protocol.analysis._external.shapes import _names as names
from protocol.analysis._external.shapes._predictions import line_numbers, long_predictions
from protocol.analysis._external.shapes._ranges import (
    check_range,
    chosen_metrics,
    with_metric,
    with_stand_ins,
)
from protocol.analysis._external.shapes._roles import assign_roles
from protocol.analysis._external.shapes._scores import long_scores
from protocol.analysis._external.shapes._table import (
    LINE_NUMBER,
    PLACES,
    WEIGHTS,
    Request,
    ResultTable,
    option,
    some,
)
from protocol.core._classes import likeness
from protocol.core._metrics import METRICS
from protocol.core._notes import Note
from protocol.errors import InputError, refuse, suggestion

DEFAULT_DATASET = "data"

_NUMBERED = re.compile(r"(?i)(?<![a-z])(fold|split|resample|seed|run|rep|repeat)[-_ ]?\d+")


@dataclass(frozen=True)
class LongResults:
    """Predictions or scores with `dataset` and `model` on every line."""

    lines: pd.DataFrame
    metrics: Sequence[str]
    notes: list[Note]
    run: str | None  # the heading of a column that was read as seeds, and may number splits


def long_results(tables: Sequence[ResultTable], request: Request) -> LongResults:
    _check_names(tables, request)
    for table in tables:
        table.alone = len(tables) == 1
        assign_roles(table, request)
    kinds = {"y_true" in table.frame for table in tables}
    if len(kinds) > 1:
        raise InputError("Some of the tables hold predictions and some scores. Give one kind.")
    if kinds == {True}:
        parts = [long_predictions(table) for table in tables]
        lines = _with_splits(_joined(tables, _with_rows(tables, parts)))
        metrics = list(request.metrics or ["accuracy"])
    else:
        _require_for_scores(request)
        parts = [with_metric(long_scores(t, request), t, request.metrics) for t in tables]
        wanted = request.metrics or ["accuracy"] * any(
            "accuracy" in {*it["metric"]} for it in parts
        )
        parts = [with_stand_ins(*each, wanted) for each in zip(parts, tables, strict=True)]
        lines = _joined(tables, parts)
        _refuse_respelled(lines)
        metrics = chosen_metrics(lines, request.metrics)
        for metric in metrics:
            check_range(lines[lines["metric"] == metric], metric)
    notes = [note for table in tables for note in table.notes]
    if readings := dict.fromkeys(each for table in tables for each in table.readings):
        message = f"Read {'; '.join(readings)}. If that is wrong, give columns or drop."
        notes.insert(0, Note("columns-read", message))
    return LongResults(lines, metrics, list(dict.fromkeys(notes)), tables[0].run)


def _require_for_scores(request: Request) -> None:
    needs = [name for name in request.metrics if name not in METRICS]
    if needs := needs + ['the role "weight"'] * (WEIGHTS in request.columns):
        raise InputError(
            f"The table holds scores, and {needs[0]} needs predictions. Give those, or leave it "
            "out and name the built-in metric that the scores are of."
        )


def _check_names(tables: Sequence[ResultTable], request: Request) -> None:
    known = dict.fromkeys(name for table in tables for name in table.written)
    refuse(
        f'{key} names "{name}", but there is no such column. {suggestion(name, known)}'
        for key, given in (("columns", request.columns.values()), ("drop", request.drop))
        for name in given
        if not any(table.find(name) for table in tables) and (key, name) != ("columns", LINE_NUMBER)
    )


def _refuse_respelled(lines: pd.DataFrame) -> None:
    """Refuse names such as "SVM" and "svm" if each has just the scores that the other lacks."""
    keys = [key for key in (*PLACES, "model", "metric") if key in lines]
    for key in ("model", "dataset"):
        spellings = pd.Series(lines[key].unique(), dtype=object)
        for _, alike in spellings.groupby(spellings.map(likeness)):
            if len(alike) > 1:
                own = lines[lines[key].isin(alike)]
                if not own.duplicated([each for each in keys if each != key]).any():
                    raise InputError(f"{some(alike)} seem to be one {key}. Write it in one way.")


def _with_rows(tables: Sequence[ResultTable], parts: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Without ids, files are paired line by line, which their true labels must bear out."""
    lacking = [part for part in parts if "row" not in part]
    if len(lacking) not in (0, len(parts)):
        raise InputError(f"Only some of the tables have row ids. Give {option('row', 'NAME')}.")
    if len(lacking) > 1:
        if len({tuple(as_names(part["y_true"])) for part in parts}) > 1:
            raise tables[0].error(
                "The files have no row ids, and their true labels differ line by line, so their "
                f"rows cannot be paired. Give {option('row', 'NAME')}."
            )
        message = (
            "The files have no row ids and were paired line by line, since their true labels "
            "agree. If their rows are in another order, so is p wrong: add a column of ids."
        )
        tables[0].notes.append(Note("paired-by-line", message))
    pairs = zip(tables, parts, strict=True)
    return [p if "row" in p else p.assign(row=line_numbers(table, p)) for table, p in pairs]


def _joined(tables: Sequence[ResultTable], parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Put the tables end to end. A file's name gives what its lines do not say."""
    if len(parts) == 1:
        frame = parts[0]
        frame = frame if "model" in frame else frame.assign(model="model")
    else:
        frame = pd.concat(_named(tables, parts), ignore_index=True)
    if "dataset" not in frame:
        frame = frame.assign(dataset=DEFAULT_DATASET)
    require_filled(frame, ["dataset", "model"], "The table")
    return frame.assign(dataset=as_names(frame["dataset"]), model=as_names(frame["model"]))


def _named(tables: Sequence[ResultTable], parts: list[pd.DataFrame]) -> list[pd.DataFrame]:
    if any(table.is_search for table in tables):  # "C=1" of one search is not that of another
        stems = _distinctive([table.name or f"search {at}" for at, table in enumerate(tables, 1)])
        pairs = zip(stems, parts, strict=True)
        return [part.assign(model=f"{stem}: " + part.get("model", "")) for stem, part in pairs]
    models = [set(part["model"]) if "model" in part else set() for part in parts]
    shared = sum(map(len, models)) > len(set().union(*models))
    said: list[dict[str, object]] = [{} for _ in parts]
    stems = [table.name or "" for table in tables]
    for at, part in enumerate(parts):
        for found in _NUMBERED.finditer(stems[at]):
            if (place := names.numbered(found[0])) and place[0] not in part:
                said[at][place[0]] = place[1]
                stems[at] = stems[at].replace(found[0], "")
    for keys, part, stem, table in zip(said, parts, _distinctive(stems), tables, strict=True):
        role = "model" if "model" not in part else "dataset" if shared else None
        if role and role not in part and (role == "model" or len(set(stems)) > 1):
            if table.name is None:
                raise table.error(
                    f'A table has no column "{role}". Add it, or give a dict of names and tables.'
                )
            keys[role] = stem
        if keys:
            table.readings.append(f"each file's name as its {' and '.join(keys)}")
    mixed = {
        name for name in ("y_true", "y_pred") if len({str(p.dtypes.get(name)) for p in parts}) > 1
    }
    return [
        part.astype(dict.fromkeys(mixed & set(part), object)).assign(**keys)
        for part, keys in zip(parts, said, strict=True)
    ]


def _distinctive(stems: list[str]) -> list[str]:
    """Return the names without the words that all start or end with, and without a metric."""
    parts = [re.findall(r"[^\W_]+|[\W_]+", names.split_heading(stem)[0]) for stem in stems]
    start = len(commonprefix(parts))
    end = len(commonprefix([each[start:][::-1] for each in parts]))
    cut = ["".join(each[start : len(each) - end]).strip("-_ ./") for each in parts]
    whole = ["".join(each).strip("-_ ./") or "model" for each in parts]
    return cut if all(cut) and not any(map(str.isdecimal, cut)) else whole


def _with_splits(lines: pd.DataFrame) -> pd.DataFrame:
    """Make each repeat's folds further folds. Without folds, repeats on the same rows are seeds."""
    if "repeat" not in lines:
        return lines
    parts = []
    for dataset, own in lines.groupby("dataset", sort=False):
        keys = [key for key in ("repeat", "fold") if key in own and own[key].notna().any()]
        if own["repeat"].nunique() > 1:
            require_filled(own, keys, f'The table of "{dataset}"')
            splits = own.groupby([as_ids(own[key].to_numpy()) for key in keys]).ngroup()
            same = own.groupby("repeat")["row"].nunique().min() == own["row"].nunique()
            as_seeds = same and keys == ["repeat"] and "seed" not in own
            own = own.assign(**{"seed" if as_seeds else "fold": splits})
        parts.append(own.drop(columns="repeat"))
    return pd.concat(parts)
