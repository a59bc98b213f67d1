"""Let a fitted model take a frame as its owner keeps it, and not only as `Dataset.X` has it.

Left alone, the encoder would take None or the code 3 for a level that it never saw, and the imputer
would read a date as microseconds. These steps change nothing in the rows that the model was fitted
on. Like the preprocessing, they are made of library parts only.
"""

from collections.abc import Iterator
from contextlib import suppress
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline

from protocol.search._categories import Levels, keeping_names


def intake_steps(
    transformer: Any, kinds: tuple[str, ...], row: Any, native: Levels | None = None
) -> list[tuple[str, Any]]:
    """Return the steps to put before the fitted `transformer`; `row` is one that it was given.

    With `native` levels it only passes the columns on, so that whole numbers must stay whole.
    """
    if not isinstance(transformer, ColumnTransformer):
        return []
    names = list(row.columns)
    numeric = [name for name, kind in zip(names, kinds, strict=True) if kind == "numeric"]
    # This is the type that scikit-learn computes in. A date refuses to become one.
    common = np.result_type(np.uint8, *row.dtypes[numeric])
    types = dict.fromkeys(names, "object") | dict.fromkeys(
        numeric, common.name if common.kind == "f" else "float64"
    )
    if native:
        types = {name: dtype for name, dtype in types.items() if name not in numeric}
    calls = [methodcaller("astype", types), methodcaller("where", pd.notna, np.nan)]
    if spellings := _spellings(native or _encoded_levels(transformer)):
        calls += [methodcaller("replace", spellings), methodcaller("astype", types)]
    converted = make_pipeline(*map(keeping_names, calls))
    columns = ColumnTransformer([("all", converted, names)], verbose_feature_names_out=False)
    steps = [("columns", columns.set_output(transform="pandas").fit(row))]
    if all(name.isdecimal() for name in names):  # They came as an array, or with numbers as names.
        steps.insert(0, ("names", keeping_names(pd.DataFrame).fit(row)))
    return steps


def _encoded_levels(transformer: Any) -> Levels:
    """List the levels that have a column of their own."""
    encoder = transformer.named_transformers_.get("categorical")
    if encoder is None:
        return {}
    columns = zip(
        encoder.feature_names_in_, encoder.categories_, encoder.infrequent_categories_, strict=True
    )
    return {
        name: [it for it in set(levels) - set(() if rare is None else rare) if isinstance(it, str)]
        for name, levels, rare in columns
    }


def _spellings(levels: Levels) -> dict[str, dict[Any, str]]:
    """Map numbers and truth values to the levels that spell them, for each categorical column."""
    # Where "1" and "01" are both levels, the shorter comes last and so stands for 1.
    found = {
        name: {value: word for word in sorted(words, key=_longest_first) for value in _values(word)}
        for name, words in levels.items()
    }
    return {name: each for name, each in found.items() if each}


def _longest_first(word: str) -> tuple[int, str]:
    return -len(word), word


def _values(word: str) -> Iterator[Any]:
    if word.lower() in ("true", "false"):
        yield word.lower() == "true"
    elif word.isdecimal():
        yield int(word)
    else:
        with suppress(ValueError):
            if np.isfinite(number := float(word)):
                yield number
