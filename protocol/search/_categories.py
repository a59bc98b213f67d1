"""Hand categorical columns to an estimator that learns from them by itself.

Like the default preprocessing, these steps are made of library parts only.
"""

from itertools import groupby
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

Levels = dict[str, list[str]]

_MISSING = "(missing)"


def levels_of(frame: pd.DataFrame, kinds: tuple[str, ...]) -> Levels:
    """List the levels that each categorical column has in these rows."""
    names = (name for name, kind in zip(frame, kinds, strict=True) if kind == "categorical")
    return {name: sorted(frame[name].dropna().unique()) for name in names}


def as_categories(frame: pd.DataFrame, kinds: tuple[str, ...], filled: bool) -> Any:
    """Return a transformer that keeps the columns, and takes a level that is new as missing.

    All rows get the codes of the levels in `frame`, since some boosters read only the codes.
    """
    levels, parts = levels_of(frame, kinds), []
    for number, (is_categorical, run) in enumerate(groupby(frame, levels.__contains__)):
        names = list(run)
        step = (
            _to_levels({name: levels[name] for name in names}, filled) if is_categorical else None
        )
        parts.append((f"columns_{number}", step or "passthrough", names))
    columns = ColumnTransformer(parts, verbose_feature_names_out=False)
    return columns.set_output(transform="pandas")


def keeping_names(call: Any) -> Any:
    return FunctionTransformer(call, feature_names_out="one-to-one")


def _to_levels(levels: Levels, filled: bool) -> Any:
    calls = [
        methodcaller("astype", object),
        methodcaller("where", methodcaller("isin", levels), _MISSING if filled else np.nan),
    ]
    if not filled:
        types = {name: pd.CategoricalDtype(each or [_MISSING]) for name, each in levels.items()}
        calls.append(methodcaller("astype", types))
    return make_pipeline(*map(keeping_names, calls))
