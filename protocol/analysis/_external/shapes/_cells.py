"""Read the cells of a table of scores."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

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


def scores_of(table: ResultTable, columns: list[str]) -> pd.DataFrame:
    scores = {name: read_scores(table.frame[name])["score"] for name in columns}
    return pd.DataFrame(scores, table.frame.index)


def last_digit(values: ArrayLike) -> float:
    """Return the step to which some numbers were rounded."""
    given = np.nan_to_num(np.asarray(values, float))
    return 10.0 ** -next((d for d in range(9) if np.allclose(given.round(d), given, 0, 1e-12)), 9)


def agree(written: ArrayLike, computed: ArrayLike, step: float = 0) -> bool:
    """Tell whether some numbers are others, up to their rounding or the `step` of their sources."""
    given, meant = np.asarray(written, float), np.asarray(computed, float)
    misses = np.abs(given - meant)[np.isfinite(given - meant)]
    return bool(misses.size and misses.max() <= 1.01 * max(last_digit(given), step, 1e-6))
