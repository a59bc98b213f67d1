"""Find the rows of a table of scores that only sum up the others."""

import re

import numpy as np
import pandas as pd

from protocol.analysis._external._columns import as_names
from protocol.analysis._external.shapes import _names as names
from protocol.analysis._external.shapes._cells import agree, is_numeric, last_digit, scores_of
from protocol.analysis._external.shapes._table import ResultTable, some


def drop_summaries(table: ResultTable, keys: list[str]) -> None:
    """Leave out the lines that one of `keys` names as a mean, a rank, a count of wins and so on."""
    frame, found = table.frame, pd.Series(False, table.frame.index)
    labels = {key: pd.Series(as_names(frame[key]), frame.index, dtype=object) for key in keys}
    for key, label in labels.items():
        distinct = label.dropna().unique()
        summaries = set(filter(names.is_tally if key == "model" else names.is_summary, distinct))
        if key in ("fold", "seed", "repeat"):
            worded = {each for each in distinct if not re.search(r"\d", each)}
            summaries |= worded if 2 * len(worded) < len(distinct) else set()
        elif real := _only_named_so(table, labels, key, summaries):
            table.readings.append(f"{some(real)} as a {key}, going by the scores")
            summaries -= set(real)
        if len(summaries) < len(distinct):
            found |= label.isin(summaries)
    listing = next((key for key, label in labels.items() if label.dropna().is_unique), None)
    if listing and len(frame) > 2:
        closing = _closing(_numbers(table).to_numpy(), found.to_numpy(), labels[listing])
        if listing == "model":  # a paper's own model may follow the mean of the others
            closing = closing & (closing.cumsum() == 1)
        found |= closing
    if found.any():
        shown = pd.concat(labels, axis=1)[found].fillna("").agg(" ".join, axis=1).str.strip()
        table.leave_out_summaries(found, shown.unique())


def _numbers(table: ResultTable) -> pd.DataFrame:
    return scores_of(table, [name for name in table.free if is_numeric(table.frame[name])])


def _only_named_so(
    table: ResultTable, labels: dict[str, pd.Series], key: str, summaries: set[str]
) -> list[str]:
    """Return the single words among `summaries` whose lines hold scores like any others."""
    label, single = labels[key], sorted(filter(str.isalpha, summaries))
    named = label.isin(summaries)
    if not single or named.all() or (scores := _numbers(table)).empty:
        return []
    alike, others = _like_scores(scores, ~named), scores.mask(named, axis=0)
    places = [each.fillna("") for other, each in labels.items() if other != key]
    by_place = others.groupby(places or (lambda _: 0))
    statistics = [by_place.transform(each) for each in ("mean", "median", "min", "max", "std")]
    statistics += [] if places else [others.expanding().mean()]  # a subtotal
    has_splits, real = bool(labels.keys() - {"dataset", "model"}), []
    for name in single:
        own = label == name
        followed = (alike & ~named & own.cummax()).any() and not own.iloc[-1]
        # A weighted mean or a time can hold anything, so only its place and spelling tell.
        if has_splits or followed:
            may_be_real = name.islower() or not names.is_average(name)
        else:
            may_be_real = name.islower() and (key == "model" or names.is_checkable(name))
        is_statistic = any(agree(scores[own], each[own]) for each in statistics)
        real += [name] * bool(may_be_real and alike[own].mean() > 0.5 and not is_statistic)
    return real


def _like_scores(scores: pd.DataFrame, ordinary: pd.Series) -> pd.Series:
    """Tell the lines of the size of the ordinary ones that hold no counts and no mean ranks."""
    level = scores.median(axis=1)
    top = 10 ** np.ceil(np.log10(max(level[ordinary].max(), 1)))
    ranks = (scores.min(axis=1) >= 1) & (2 * scores.mean(axis=1) < scores.count(axis=1) + 1.1)
    return level.between(level[ordinary].min() / 2, top) & (scores % 0.5 > 0).any(axis=1) & ~ranks


def _closing(scores: np.ndarray, found: np.ndarray, label: pd.Series) -> np.ndarray:
    """Return the rows from a summary near the end onwards, whatever the later ones are called."""
    rows = len(scores)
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
    step = last_digit(row)
    if (np.abs(above.mean(axis=0) - row) > 0.51 * step).any():
        return False
    chance = np.prod(step / np.maximum(np.ptp(above, axis=0), step))
    return pd.isna(name) or names.is_summary(name) or bool(chance < 1e-3)
