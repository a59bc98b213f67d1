"""Tell what a table holds, and bring it to the long form: one model on each line."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from protocol.analysis._external._columns import as_names, as_numbers, require_filled
from protocol.analysis._fits import PROBABILITY, SCORE
from protocol.core._classes import Classes
from protocol.core._metrics import METRICS
from protocol.core._notes import Note
from protocol.errors import InputError, suggestion

DEFAULT_DATASET = "data"

_PREDICTION_KEYS = ("dataset", "seed", "fold", "group", "row", "y_true")
_SCORE_KEYS = ("dataset", "repeat", "seed", "fold", "n_train", "n_test")
_KNOWN = {*_PREDICTION_KEYS, *_SCORE_KEYS, *METRICS, "model", "y_pred", "score", "metric"}


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the table with its known columns in lower case, and with plain types."""
    if frame.empty:
        raise InputError("The table to compare is empty. It needs predictions or scores.")
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    names = [_known_name(str(name)) for name in frame.columns]
    if len(twice := pd.Index(names)[pd.Index(names).duplicated()]):
        raise InputError(f'The table has two columns named "{twice[0]}". Rename or remove one.')
    columns = (_plain(column) for _, column in frame.reset_index(drop=True).items())
    frame = pd.DataFrame(dict(zip(names, columns, strict=True)), copy=False)
    _require_single(frame, [name for name in names if name in _KNOWN or _holds_scores(name)])
    return frame


def metric_of(frame: pd.DataFrame) -> list[str]:
    """Return the metrics that a long table of scores names; none for any other table."""
    names = {_known_name(str(name)) for name in (*frame.columns, *frame.index.names)}
    if "y_true" in names or "model" not in names:
        return []
    frame = tidy(frame)
    if "metric" in frame:
        return [str(name) for name in frame["metric"].dropna().unique()]
    return [] if "score" in frame else [name for name in frame if name in METRICS]


def long_predictions(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    """Return predictions with `dataset model row`; the last is an id, never a position."""
    frame = _with_dataset(frame)
    scores = [name for name in frame if _holds_scores(name)]
    if "model" not in frame:
        if "row" not in frame:  # all models share a line, so the line identifies the row
            lines = frame.groupby(
                [name for name in ("dataset", "seed") if name in frame], dropna=False
            )
            frame = frame.assign(row=lines.cumcount())
        others = [name for name in frame if name not in (*_PREDICTION_KEYS, *scores)]
        if others not in ([], ["y_pred"]) or (not others and not scores):
            _refuse_ownerless(scores, frame["y_true"])
            return _melted(frame, _PREDICTION_KEYS, "y_pred"), []
        frame = frame.assign(model="model")
    if "row" not in frame:
        raise InputError(
            'The predictions have no column "row". Models are paired by the id of each test row, '
            "never by position: add it, or give each model a column of its own beside y_true."
        )
    if "y_pred" not in frame and not scores:
        raise _missing("y_pred", frame, ", or a column proba_<label> for each class")
    return _only(frame, [*_PREDICTION_KEYS, "model", "y_pred", *scores])


def long_scores(frame: pd.DataFrame, metric: str) -> tuple[pd.DataFrame, list[Note]]:
    """Return one metric's scores with `dataset model score`."""
    if "y_pred" in frame or "row" in frame:
        raise _missing("y_true", frame, " with the true labels")
    if not {"dataset", "repeat", "seed", "fold"} & set(frame):
        raise InputError(
            'The table has no column "y_true", as predictions need, and none of "fold", "seed" and '
            f'"dataset", as scores need. Its columns are: {", ".join(frame.columns[:20])}. Name '
            "the column of true labels y_true, or add a column that says what each score is from."
        )
    frame, notes = _with_dataset(frame), list[Note]()
    if "model" not in frame:
        frame = _melted(frame, _SCORE_KEYS, "score")
    else:
        if "metric" in frame:
            if not (rows := frame["metric"] == metric).any():
                known = suggestion(metric, frame["metric"].unique())
                raise InputError(f'No score has the metric "{metric}". {known}')
            frame = frame[rows]
        value = metric if metric in frame else "score"
        if value not in frame:
            raise _missing("score", frame, f' or "{metric}"')
        frame, notes = _only(frame, [*_SCORE_KEYS, "model", "metric", value], spare=METRICS.keys())
        frame = frame.rename(columns={value: "score"})
    scores = as_numbers(frame["score"])
    if len(bad := frame[frame["score"].notna() & ~np.isfinite(scores)]):
        raise InputError(
            f'A score of "{bad["model"].iloc[0]}" is "{bad["score"].iloc[0]}", which is no finite '
            "number. Mend it; if that column holds no model's scores, remove it."
        )
    return frame.assign(score=scores), notes


def _known_name(name: str) -> str:
    return name.strip().lower() if name.strip().lower() in _KNOWN else name


def _holds_scores(name: str) -> bool:
    return name.startswith((PROBABILITY, SCORE))


def _require_single(frame: pd.DataFrame, names: list[str]) -> None:
    """Refuse cells that hold several values, such as one-hot labels or rows of probabilities."""
    for name in names:
        mixed = pd.api.types.infer_dtype(frame[name]).startswith("mixed")
        if mixed and any(map(pd.api.types.is_list_like, frame[name])):
            raise InputError(
                f'The column "{name}" holds lists. Put one value in each cell; probabilities go '
                "in a column proba_<label> for each class."
            )


def _refuse_ownerless(scores: list[str], y_true: pd.Series) -> None:
    """Refuse a class's probabilities in the wide form, where they would count as a model."""
    for name in scores:
        if Classes(y_true.dropna().unique().tolist()).find(name.partition("_")[2]) is not None:
            raise InputError(
                f'Cannot tell which model the column "{name}" belongs to. Use the long form, with '
                '"model", "row" and "y_pred"; for one model, name its labels "y_pred" and remove '
                "the other columns."
            )


def _plain(column: pd.Series) -> pd.Series:
    """Turn categorical, nullable and Arrow columns into text or NumPy's types."""
    if isinstance(column.dtype, np.dtype | pd.StringDtype):
        return column
    return column.astype(object).where(column.notna(), None).infer_objects()


def _with_dataset(frame: pd.DataFrame) -> pd.DataFrame:
    if "dataset" not in frame:
        frame = frame.assign(dataset=DEFAULT_DATASET)
    named = [name for name in ("dataset", "model") if name in frame]
    require_filled(frame, named, "The table")
    return frame.assign(**{name: as_names(frame[name]) for name in named})


def _melted(frame: pd.DataFrame, keys: tuple[str, ...], value: str) -> pd.DataFrame:
    shared = frame[[name for name in keys if name in frame]]
    models = [name for name in frame if name not in keys]
    if not models:
        raise InputError("The table has no column for a model. Add one for each model.")
    if saved := [name for name in models if not name.strip() or name.startswith("Unnamed:")]:
        raise InputError(
            f'The column "{saved[0]}" looks like a saved index, not a model. Remove it, or name it.'
        )
    if taken := [name for name in models if name in _KNOWN - {"y_pred", "score"}]:
        raise InputError(
            f'The column "{taken[0]}" would count as a model, because the table has no column '
            '"model". Add that column, or remove or rename this one.'
        )
    _require_single(frame, models)
    mixed = frame[models].dtypes.nunique() > 1  # joining them must not turn 1 into 1.0 or True
    columns = (frame[name].astype(object) if mixed else frame[name] for name in models)
    parts = [shared.assign(model=column.name, **{value: column}) for column in columns]
    return pd.concat(parts, ignore_index=True)


def _only(
    frame: pd.DataFrame, used: list[str], spare: Collection[str] = ()
) -> tuple[pd.DataFrame, list[Note]]:
    notes = []
    if unused := [name for name in frame if name not in used and name not in spare]:
        message = (
            f"These columns were not used: {', '.join(unused)}. If one tells which rows belong "
            'together, name it "group", "fold", "seed" or "dataset".'
        )
        notes.append(Note("unused-columns", message))
    return frame[[name for name in used if name in frame]], notes


def _missing(name: str, frame: pd.DataFrame, detail: str) -> InputError:
    return InputError(
        f'The table needs a column "{name}"{detail}. Its columns are: '
        f"{', '.join(frame.columns[:20])}."
    )
