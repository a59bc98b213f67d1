"""Read scikit-learn's `cv_results_`: a line for each candidate, and a column for each split."""

import re
from typing import Any

import pandas as pd

from protocol.analysis._external.shapes._table import ResultTable
from protocol.core._notes import Note
from protocol.errors import InputError

_SPLIT = re.compile(r"split(\d+)_test_(.+)")
_ENTRY = re.compile(r"['\"]([\w.]+)['\"]: ")


def search_table(search: Any, name: str | None) -> ResultTable:
    """Return a fitted search's results, with what it knows of its metric and its splits."""
    if not hasattr(search, "cv_results_"):
        raise InputError(f"The {type(search).__name__} has no results yet. Fit it first.")
    frame = pd.DataFrame(search.cv_results_)
    cv: Any = getattr(search, "cv", None)
    if isinstance(scoring := getattr(search, "scoring", None), str):
        frame.columns = [re.sub("_test_score$", f"_test_{scoring}", each) for each in frame]
    share = getattr(cv, "test_size", None)
    if hasattr(cv, "n_repeats"):
        share = cv.n_repeats / cv.get_n_splits()
    elif "KFold" in type(cv).__name__ or isinstance(cv, int):
        share = 1 / getattr(cv, "n_splits", cv)
    if isinstance(share, float):
        frame = frame.assign(n_train=1 - share, n_test=share)
    return ResultTable(frame, name)


def unfold_search(table: ResultTable) -> None:
    """Give a table of `cv_results_` a line for each candidate and split; leave others alone."""
    splits = {name: found for name in table.frame if (found := _SPLIT.fullmatch(name))}
    if not splits:
        return
    frame = table.frame
    table.readings.append("the columns split0_test_... as the folds of a search's candidates")
    if "n_resources" in frame:
        frame = frame[frame["n_resources"] == frame["n_resources"].max()]
        table.readings.append("only the last round of halving, since the others had less to use")
    kept = frame[[name for name in ("dataset", "n_train", "n_test") if name in frame]]
    kept = kept.assign(model=_candidates(table, frame))
    folds: dict[str, dict[str, pd.Series]] = {}
    for name, found in splits.items():
        folds.setdefault(found[1], {})[found[2]] = frame[name]
    parts = [kept.assign(fold=fold, **scores) for fold, scores in folds.items()]
    table.frame = pd.concat(parts, ignore_index=True)
    scorers = list(next(iter(folds.values())))
    stated = table.headings.get("score", "")
    table.headings = {each: f"mean_test_{each}" for each in scorers} | table.headings
    if chosen := [each for each in scorers if stated.endswith(f"_test_{each}")]:
        table.frame = table.frame[[*kept, "fold"]].assign(score=table.frame[chosen[0]])
    elif scorers == ["score"] and pd.to_numeric(table.frame["score"], errors="coerce").max() < 0:
        table.headings["score"] = "neg_score"  # a loss, with scikit-learn's sign
    table.is_search = True
    message = (
        "These are the validation scores of a search. The best of several flatters, so a "
        'reference that was picked for its score here needs compare = "all-pairs".'
    )
    table.notes.append(Note("search-scores", message))


def _candidates(table: ResultTable, frame: pd.DataFrame) -> pd.Series:
    """Name each line by its model, and by its parameters where that is not enough."""
    by = [frame["dataset"]] if "dataset" in frame else []
    label = frame["model"].astype(str) if "model" in frame else pd.Series("", frame.index)
    if "model" in frame and label.groupby([*by, label]).size().max() == 1:
        return label
    varied = {n.removeprefix("param_"): c for n, c in frame.items() if n.startswith("param_")}
    lines = [line.dropna().to_dict() for _, line in pd.DataFrame(varied, frame.index).iterrows()]
    given = frame.get("params", lines)
    label = (label + " " + [_spelled(each) for each in given]).str.strip().replace("", "candidate")
    count = label.groupby([*by, label]).cumcount()
    return label.where(count == 0, label + " #" + (count + 1).astype(str))


def _spelled(parameters: object) -> str:
    return " ".join(_ENTRY.sub(r"\1=", str(parameters)).strip("{}").split())
