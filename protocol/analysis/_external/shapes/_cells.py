"""Read the cells of a table of scores, and find the rows that only sum up the others."""

import re

import numpy as np
import pandas as pd

from protocol.analysis._external._columns import as_names
from protocol.analysis._external.shapes import _names as names
from protocol.analysis._external.shapes._table import ResultTable, holds_lists

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_SMALL_PRINT = re.compile(r"[_^]\{[^{}]*\}|<su[bp]>.*?</su[bp]>")
_EMPHASIS = re.compile(
    r"\\\w*color\{[^{}]*\}|\\(text|math|bf)\w*|\\(bm|underline|emph)\b|</?\w+>|[*_${}†‡•◦]|"
    r"\\(?=%)|(?<=[\d)]) [-+=≈v↑↓]$"  # the last are marks of significance
)
_SPREAD = rf"(?:±|\+/?-|\\pm)\s*{_NUMBER}\s*%?|[(\[][-+±/\d\s.,;%eE–]+[)\]]"
_SCORE = re.compile(rf"(?P<mean>{_NUMBER})\s*(?P<percent>%)?\s*(?P<spread>(?:(?:{_SPREAD})\s*)*)")
_NO_SCORE = re.compile(
    r"(?i)[-.?/x–—]*|n[./]?a\.?|nan(\W.*)?|null|none|fail(ed)?|error|oo[mt]|dnf|time ?out|#.*"
)


def read_scores(column: pd.Series) -> pd.DataFrame:
    """Return each cell's `score`, whether it had a `spread`, and whether it is `unread`."""
    if column.dtype.kind in "iuf":
        values = column.astype(float)
        return pd.DataFrame({"score": values, "spread": False, "unread": np.isinf(values)})
    codes, cells = pd.factorize(column.astype(str).where(column.notna(), ""))
    read = pd.DataFrame(map(_read_cell, cells), columns=["score", "spread", "unread"])
    return read.iloc[codes].set_axis(column.index)


def is_numeric(column: pd.Series) -> bool:
    """Tell whether most of a column's filled cells are scores."""
    if holds_lists(column):
        return False
    read = read_scores(column)
    return bool(read["score"].count() > read["unread"].sum())


def _read_cell(cell: str) -> tuple[float, bool, bool]:
    text, small_print = _SMALL_PRINT.subn("", cell)
    text = _EMPHASIS.sub("", text).replace("\N{MINUS SIGN}", "-").strip()
    if not (found := _SCORE.fullmatch(text)):
        return np.nan, False, not _NO_SCORE.fullmatch(text)
    score = float(found["mean"].replace(",", ".")) / (100 if found["percent"] else 1)
    return score, bool(found["spread"] or small_print), bool(np.isinf(score))


def drop_summaries(table: ResultTable, keys: list[str]) -> None:
    """Leave out the lines that one of `keys` names as a mean, a rank, a count of wins and so on."""
    frame, found = table.frame, pd.Series(False, table.frame.index)
    labels = {key: pd.Series(as_names(frame[key]), frame.index, dtype=object) for key in keys}
    for key, label in labels.items():
        distinct = label.dropna().unique()
        summaries = set(filter(names.is_tally if key == "model" else names.is_summary, distinct))
        worded = {each for each in distinct if not re.search(r"\d", each)}
        if key in ("fold", "seed", "repeat") and 2 * len(worded) < len(distinct):
            summaries |= worded
        if len(summaries) < len(distinct):
            found |= label.isin(summaries)
    listing = next((key for key, label in labels.items() if label.dropna().is_unique), None)
    if listing and len(frame) > 2:
        closing = _closing(frame[table.free], found.to_numpy(), labels[listing])
        if listing == "model":  # a paper's own model may follow the mean of the others
            closing = closing & (closing.cumsum() == 1)
        found |= closing
    if found.any():
        shown = pd.concat(labels, axis=1)[found].fillna("").agg(" ".join, axis=1).str.strip()
        table.leave_out_summaries(found, shown.unique())


def _closing(cells: pd.DataFrame, found: np.ndarray, label: pd.Series) -> np.ndarray:
    """Return the rows from a summary near the end onwards, whatever the later ones are called."""
    columns = [read_scores(column)["score"] for _, column in cells.items() if is_numeric(column)]
    scores, rows = np.array(columns).reshape(len(columns), len(cells)).T, len(cells)
    for start in range(max(rows - 5, 2), rows):
        name = label.iloc[start]
        named_like_others = isinstance(name, str) and name[-1:].isdigit()
        above = scores[:start][~found[:start]]
        is_mean = not named_like_others and _is_mean(scores[start], above, name)
        # "SE" and "Var" may be datasets, unless their values are far below all others.
        is_spread = names.is_spread(str(name)) and (2 * scores[start] < above).all()
        if found[start] or is_mean or is_spread:
            # After the subtotal of a first block come several datasets, and another subtotal.
            if rows - start > start or (found[-1] and (~found[start + 1 :]).sum() > 2):
                continue
            return np.arange(rows) >= start
    return found


def _is_mean(row: np.ndarray, above: np.ndarray, name: str | None) -> bool:
    """Tell whether a row is the mean of those above, more exactly than chance would have it."""
    known = np.isfinite(row) & np.isfinite(above).all(axis=0)
    row, above = row[known], above[:, known]
    if not row.size or len(above) < 2:
        return False
    decimals = next((d for d in range(9) if np.allclose(row.round(d), row, 0, 1e-12)), 9)
    step = 10.0**-decimals
    if (np.abs(above.mean(axis=0) - row) > 0.51 * step).any():
        return False
    chance = np.prod(step / np.maximum(np.ptp(above, axis=0), step))
    return pd.isna(name) or names.is_summary(name) or bool(chance < 1e-3)
