"""The default preprocessing: imputation, scaling, encoding and TF-IDF.

It is made of library parts only, so that a fitted model loads without this package. It never
sees a label.
"""

from collections.abc import Callable
from operator import methodcaller
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, OneHotEncoder, StandardScaler
from sklearn.utils import get_tags

from protocol.core._rows import MANY_COLUMNS
from protocol.search._categories import as_categories
from protocol.search._model import Model
from protocol.search.libraries._library import Categories
from protocol.search.libraries._parts import native_categories

# Picks rows by position. Each call may map the data anew, so that no page stays in memory.
Take = Callable[[Any], Any]

_DENSE_CELLS = 20_000_000  # The most that levels, words or sparse columns may fill.
_SAMPLE_CELLS = 2_500_000  # scikit-learn's imputer and scaler make several copies of their input.
_CHUNK_CELLS = 500_000
_SAMPLE_ROWS = 20_000


def treatment(model: Model, kinds: tuple[str, ...], is_sparse: bool) -> str:
    """Name what the features go through: "raw", "strings", "dense", "sparse" or `Categories`."""
    if not model.preprocess:
        native = model.native and "categorical" in kinds and native_categories(model.estimator)
        return native or ("strings" if kinds == ("text",) else "raw")
    return "sparse" if (is_sparse or "text" in kinds) and _takes_sparse(model) else "dense"


def _takes_sparse(model: Model) -> bool:
    try:
        return bool(get_tags(model.estimator).input_tags.sparse)
    except Exception:  # An estimator need not inherit from scikit-learn, and then has no tags.
        return False


def fit_preprocessing(how: str, kinds: tuple[str, ...], take: Take, train: Any) -> tuple[Any, Any]:
    """Fit on the training rows; return the fitted transformer and those rows transformed."""
    with config_context(transform_output="default"):
        if how in get_args(Categories):
            transformer = as_categories(X := take(train), kinds, filled=how == "filled")
            return transformer, transformer.fit_transform(X)
        first = take(train[:1])
        transformer = _transformer(how, kinds, first, len(train))
        sample = max(_SAMPLE_ROWS, _SAMPLE_CELLS // first.shape[1])
        if len(train) <= sample or not _is_numeric_table(first, kinds):
            return transformer, transformer.fit_transform(take(train))
        chosen = np.random.default_rng(0).choice(len(train), sample, replace=False)
        transformer.fit(take(train[np.sort(chosen)]))
        return transformer, transformed(transformer, kinds, take, train)


def transformed(transformer: Any, kinds: tuple[str, ...], take: Take, rows: Any) -> Any:
    """Transform rows. A large table of numbers goes in pieces, so that it is held only once."""
    with config_context(transform_output="default"):
        first = take(rows[:1])
        step = max(1, _CHUNK_CELLS // first.shape[1])
        if len(rows) <= 4 * step or not _is_numeric_table(first, kinds):
            return transformer.transform(take(rows))
        like = transformer.transform(first)
        result = np.empty((len(rows), like.shape[1]), like.dtype)
        for start in range(0, len(rows), step):
            result[start : start + step] = transformer.transform(take(rows[start : start + step]))
        return result


def _is_numeric_table(X: Any, kinds: tuple[str, ...]) -> bool:
    return not sparse.issparse(X) and set(kinds) <= {"numeric"}


def _transformer(how: str, kinds: tuple[str, ...], X: Any, n_rows: int) -> Any:
    if how == "strings":
        return make_pipeline(*_to_strings())
    if sparse.issparse(X):
        return _for_sparse(how, n_rows, X.shape[1], X.dtype)
    if not kinds:
        return _for_numbers()
    if kinds == ("text",) and how == "sparse":
        return _for_text(None)
    # scikit-learn looks each name up in a list, and checks a frame column by column. Positions
    # stand for the same names when the fitted transformer is given a frame.
    wide = len(kinds) > MANY_COLUMNS
    names = range(len(kinds)) if wide else X.columns
    as_array = [FunctionTransformer(np.asarray, feature_names_out="one-to-one")] if wide else []
    numeric, categorical, texts = (
        [name for name, kind in zip(names, kinds, strict=True) if kind == wanted]
        for wanted in ("numeric", "categorical", "text")
    )
    width = _DENSE_CELLS // n_rows
    numbers = slice(0, len(kinds)) if wide and len(numeric) == len(kinds) else numeric
    parts: list[Any] = [("numeric", _for_numbers(*as_array), numbers)] if numeric else []
    if categorical:
        encoder = OneHotEncoder(
            handle_unknown="infrequent_if_exist",
            max_categories=int(np.clip(width // len(categorical), 10, 100)),
            sparse_output=how == "sparse",
        )
        parts.append(("categorical", encoder, categorical))
    for number, name in enumerate(texts):
        words = None if how == "sparse" else int(np.clip(width // len(texts), 100, 1000))
        parts.append((f"text_{number}", _for_text(words), [name]))
    return ColumnTransformer(parts, sparse_threshold=1.0 if how == "sparse" else 0.0)


def _for_numbers(*first: Any) -> Any:
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return make_pipeline(*first, imputer, StandardScaler())


def _for_sparse(how: str, n_rows: int, n_columns: int, dtype: Any) -> Any:
    zeros = SimpleImputer(strategy="constant", fill_value=0, keep_empty_features=True)
    steps = [zeros, MaxAbsScaler()]
    if dtype.kind != "f":  # The imputer refuses booleans and unsigned integers.
        steps.insert(0, FunctionTransformer(methodcaller("astype", float)))
    if how == "dense" and (n_rows * n_columns <= _DENSE_CELLS or n_columns <= 100):
        steps.append(FunctionTransformer(methodcaller("toarray")))
    elif how == "dense":
        steps.append(TruncatedSVD(100, random_state=0))
    return make_pipeline(*steps)


def _to_strings() -> list[Any]:
    """Turn a one-column frame, or a list, into a flat array of strings; a missing one is empty."""
    return [
        FunctionTransformer(np.asarray, kw_args={"dtype": object}),
        FunctionTransformer(methodcaller("reshape", -1, 1)),
        SimpleImputer(
            missing_values=pd.NA, strategy="constant", fill_value="", keep_empty_features=True
        ),
        FunctionTransformer(np.ravel),
    ]


def _for_text(words: int | None) -> Any:
    # A text without words is a word of its own, so the vocabulary is never empty.
    tfidf = TfidfVectorizer(
        token_pattern=r"\w+|^\W*$", sublinear_tf=True, max_features=words or 100_000
    )
    return make_pipeline(*_to_strings(), tfidf)
