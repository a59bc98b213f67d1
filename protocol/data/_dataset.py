"""`Dataset`: features and labels, checked and in one form, wherever they came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from protocol.core._classes import Classes
from protocol.core._notes import Note
from protocol.core._rows import each_column, row_count
from protocol.data._features import (
    as_frame,
    finite_matrix,
    match_columns,
    only_text_of,
    saved_indexes,
    type_features,
)
from protocol.data._labels import Labels, read_labels
from protocol.data._leaky_columns import suspect_notes
from protocol.data._roles import (
    Roles,
    read_groups,
    read_order,
    read_weights,
    require_weighed_classes,
    resolved,
)
from protocol.data._splits import Pairs, checked_splits
from protocol.data.columns._dialect import Dialect, as_names
from protocol.data.columns._frames import as_column, as_features, frame_table, values_of
from protocol.data.columns._kinds import ColumnConverter
from protocol.data.columns._table import (
    Array,
    Table,
    Values,
    counted,
    is_text,
    joined,
    listed,
    to_objects,
)
from protocol.errors import InputError

# The other notes tell how a column was converted, which a sealed split's columns are not.
_NOTES_ON_GIVEN_ROWS = {
    *("id-column", "possible-groups", "target-copy", "index-order"),
    *("missing-labels", "similar-labels"),
}


@dataclass
class Part:
    """The rows of a dataset, or of its test set, as they came."""

    table: Table  # without columns when the features are a matrix
    labels: Values
    original: Any = None  # the caller's frame or matrix

    @property
    def is_matrix(self) -> bool:
        return self.original is not None and not isinstance(self.original, pd.DataFrame)


class Dataset:
    """Features and labels for a study, checked and brought into one form.

    The caller's data is never changed, and numeric data is not copied.

    Parameters
    ----------
    X : data frame, array, sparse matrix or list of texts
        The features. Frames may be pandas, Polars or Arrow, with any column types.
    y : array-like
        One label for each row. Rows without a label are dropped, with a note.
    name : str
        What tables and notes call the dataset.
    groups, order : column name or array-like, optional
        Which rows belong together, or when each was observed. Such a column is no feature.
    test : (X, y), optional
        A benchmark's own test set. Its columns are matched by name.
    positive : label, optional
        The class that sensitivity, precision and thresholds are about.
    text : list of column names, optional
        Free text, which gets TF-IDF inside each fold.
    splits : list of (train, test), fold numbers or a column name, optional
        A benchmark's own outer splits, as positions of rows. They replace the study's `design`.
    weights : column name or array-like, optional
        What each row counts for, in every fit and every metric. With `test`, name a column that
        both parts have, or give a pair of arrays.

    Attributes
    ----------
    X, y, name, groups, order, test, positive, splits, weights
        The checked arguments. In a frame, numbers are NumPy types, categories and text are
        strings, and NaN is missing.
    notes : list
        Each guess and each oddity of the data, with a `code` and a `message`.

    Examples
    --------
    >>> import protocol
    >>> rows = [[1.2, 0], [0.4, 1], [3.1, 0], [2.2, 1]]
    >>> protocol.Dataset(rows, ["ill", "well", "well", "ill"], "clinic", positive="ill").name
    'clinic'
    """

    name: str
    X: Any
    y: Any
    groups: Array | None
    order: Array | None
    test: tuple[Any, Any] | None
    positive: Any
    splits: Pairs | None
    weights: Array | None
    notes: list[Note]
    _kinds: tuple[str, ...]
    _rows: Array
    _test_rows: Array | None
    _test_groups: Array | None
    _test_weights: Array | None
    _citation: str | None = None
    _keys: dict[str, Any] | None = None  # of `read_dataset`

    def __init__(
        self,
        X: Any,
        y: Any,
        name: str = "data",
        groups: Any = None,
        order: Any = None,
        test: tuple[Any, Any] | None = None,
        *,
        positive: Any = None,
        text: Sequence[str] | str | None = None,
        splits: Any = None,
        weights: Any = None,
    ) -> None:
        parts = [_part(X, y, f'"{name}"')]
        if test is not None:
            if not isinstance(test, tuple | list) or len(test) != 2:
                raise InputError(f'`test` of "{name}" must be a pair, (X_test, y_test).')
            parts.append(_part(test[0], test[1], f'the test set of "{name}"'))
            _match_parts(parts)
        columns = list(parts[0].table.columns)
        only_texts = len(columns) == 1 and _is_flat(X)
        texts = columns if only_texts else as_names(text)
        target = getattr(y, "name", None)
        roles = Roles(target if isinstance(target, str) else None, groups, order, positive, texts)
        self._assemble(name, parts, replace(roles, splits=splits, weights=weights), Dialect())

    def __repr__(self) -> str:
        rows, features = self.X.shape
        return (
            f"Dataset({self.name!r}, rows={rows}, features={features}, classes={self.y.nunique()})"
        )

    @classmethod
    def _from_parts(cls, name: str, parts: list[Part], roles: Roles, dialect: Dialect) -> "Dataset":
        dataset = cls.__new__(cls)
        dataset._assemble(name, parts, roles, dialect)
        return dataset

    @classmethod
    def _as_given(
        cls, X: Any, y: Any, name: str, order: Any, test: Any, grouped: bool, weights: Any
    ) -> "Dataset":
        """Check the rows of a sealed split, whose features are used as they are, table or not."""
        pairs = [(X, y)] if test is None else [(X, y), test]
        if not row_count(X) or 0 in getattr(X, "shape", ()):
            raise InputError("X is empty. Give at least one row and one feature.")

        def checked(pairs: Iterable[tuple[Any, Any]]) -> Dataset:
            parts = list(map(_part, *zip(*pairs, strict=True), (f'"{name}"', "the test set")))
            if len(parts) > 1:
                _match_parts(parts)
            groups = np.zeros(row_count(X)) if grouped else None
            return cls._from_parts(
                name, parts, Roles(None, groups, order, weights=weights, verbatim=True), Dialect()
            )

        try:
            dataset = checked(pairs)
        except InputError:  # all but the features can be checked on any rows
            dataset = checked((np.zeros((row_count(rows), 1)), labels) for rows, labels in pairs)
        dataset.notes = [note for note in dataset.notes if note.code in _NOTES_ON_GIVEN_ROWS]
        return dataset

    def _assemble(self, name: str, parts: list[Part], roles: Roles, dialect: Dialect) -> None:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A dataset's `name` must be some text, not {name!r}.")
        self.name = name
        self.notes = [note for part in parts for note in part.table.notes]
        roles = resolved(roles, parts[0].table)
        converter = ColumnConverter(
            replace(parts[0].table, untyped=any(part.table.untyped for part in parts)), dialect
        )
        target = f' "{roles.target}"' if roles.target else ""
        labels = read_labels(
            [part.labels for part in parts],
            f"The target{target} of {parts[0].table.source}",
            dialect,
            self.notes,
            written=parts[0].original is None,
            declared=roles.target in {*parts[0].table.nominal, *roles.categorical},
            verbatim=roles.verbatim,
        )
        rows = [each.rows for each in labels]
        self._read_roles(parts, rows, roles, converter)
        features = self._read_features(parts, rows, roles, converter)
        features = [_take(each, kept) for each, kept in zip(features, rows, strict=True)]
        series = [
            pd.Series(each.values, dtype=each.classes.dtype, name=roles.target, copy=False)
            for each in labels
        ]
        self.X, self.y, self._rows = features[0], series[0], rows[0]
        self.test, self._test_rows = None, None
        if len(parts) > 1:
            self.test, self._test_rows = (features[1], series[1]), rows[1]
        self.weights, self._test_weights = _weights(roles.weights, parts, labels, converter)
        self.positive = Classes(labels[0].seen).with_positive(roles.positive, name).named
        self.notes += converter.notes
        self.notes += suspect_notes(
            self._plain_columns(), labels[0].codes, grouped=self.groups is not None
        )
        self.notes = [replace(note, dataset=name) for note in dict.fromkeys(self.notes)]

    def _read_roles(
        self, parts: list[Part], rows: list[Array], roles: Roles, converter: ColumnConverter
    ) -> None:
        self.groups = self.order = self.splits = self._test_groups = None
        if (splits := roles.splits) is not None:
            what = f"`splits` of {parts[0].table.source}"
            if len(parts) > 1:
                raise InputError(f"{what} says which rows are tested, so leave `test` out.")
            if isinstance(splits, str):
                values = parts[0].table.columns[splits]
                splits = to_objects(values) if is_text(values) else values
            self.splits = checked_splits(splits, len(parts[0].labels), rows[0], what)
        if roles.groups is not None:
            what = f"`groups` of {parts[0].table.source}"
            pieces = [_role_values(roles.groups, parts[0], what)]
            kept = rows[0]
            if isinstance(roles.groups, str) and roles.groups in parts[-1].table.columns:
                pieces = [part.table.columns[roles.groups] for part in parts]
                kept = np.concatenate([rows[0], *(each + len(pieces[0]) for each in rows[1:])])
            groups = read_groups(joined(pieces), kept, converter, what)
            self.groups = groups[: len(rows[0])]
            self._test_groups = groups[len(rows[0]) :] if len(pieces) > 1 else None
        if roles.order is not None:
            what = f"`order` of {parts[0].table.source}"
            self.order = read_order(
                _role_values(roles.order, parts[0], what), rows[0], converter, what
            )

    def _read_features(
        self, parts: list[Part], rows: list[Array], roles: Roles, converter: ColumnConverter
    ) -> list[Any]:
        table = parts[0].table
        if parts[0].is_matrix:
            self._kinds = ()
            return [finite_matrix(part.original, self.notes) for part in parts]
        stated = dict.fromkeys(roles.categorical, "categorical") | dict.fromkeys(roles.text, "text")
        apart = {
            *roles.drop,
            *(each for each in roles.apart if type(each) is str),
        }
        if indexes := [each for each in saved_indexes(table) if each not in {*apart, *stated}]:
            message = (
                f"The unnamed column {listed(indexes)} is a saved row index, and was left out."
            )
            self.notes.append(Note("index-column", message))
        names = [name for name in table.columns if name not in apart and name not in indexes]
        if not names:
            raise InputError(f"{table.source} has no column left to use as a feature.")
        tables = [only_text_of(kept, part.table) for kept, part in zip(rows, parts, strict=True)]
        features = type_features(tables, names, stated, converter)
        self._kinds = features.kinds
        return [
            as_frame(columns, part.table, part.original)
            for columns, part in zip(features.parts, parts, strict=True)
        ]

    def _plain_columns(self) -> Iterator[tuple[str, Array]]:
        if isinstance(self.X, np.ndarray):
            yield from ((str(position), values) for position, values in enumerate(self.X.T))
        elif isinstance(self.X, pd.DataFrame):
            columns = zip(self.X.columns.tolist(), each_column(self.X), self._kinds, strict=True)
            yield from ((name, np.asarray(it)) for name, it, kind in columns if kind != "text")


def _part(X: Any, y: Any, source: str) -> Part:
    features = as_features(X, f"X of {source}")
    column = as_column(y, f"y of {source}")
    rows, width = features.shape
    if len(column) != rows:
        raise InputError(
            f"X of {source} has {counted(rows, 'row')}, but y has {counted(len(column), 'label')}. "
            "Their lengths must be the same."
        )
    if not rows or not width:
        raise InputError(f"X of {source} is empty: it has shape {features.shape}.")
    table = Table(source, {})
    if isinstance(features, pd.DataFrame):
        table = frame_table(features, source)
        if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series) and _is_shuffled(X, y):
            message = (
                "X and y have the same index in another order. Rows were paired by position; "
                "to pair them by index, pass y.loc[X.index]."
            )
            table.notes.append(Note("index-order", message))
    return Part(table, values_of(column, f"y of {source}"), features)


def _is_flat(X: Any) -> bool:
    is_frame = isinstance(X, Mapping | pd.DataFrame) or hasattr(type(X), "columns")
    return not is_frame and np.ndim(X[:1]) == 1


def _is_shuffled(X: pd.DataFrame, y: pd.Series) -> bool:
    first, second = X.index, y.index
    return not first.equals(second) and first.is_unique and bool(first.isin(second).all())


def _match_parts(parts: list[Part]) -> None:
    train, test = parts
    if train.is_matrix != test.is_matrix or (
        train.is_matrix
        and (
            train.original.shape[1] != test.original.shape[1]
            or isinstance(train.original, np.ndarray) != isinstance(test.original, np.ndarray)
        )
    ):
        found = [f"{type(p.original).__name__} of {p.original.shape[1]} columns" for p in parts]
        raise InputError(
            f"X of {train.table.source} is a {found[0]}, but its test set is a {found[1]}. "
            "Give both in the same form, with the same columns."
        )
    if not train.is_matrix:
        match_columns(test.table, train.table, test.table.notes)


def _role_values(role: Any, part: Part, what: str) -> Values:
    if isinstance(role, str):
        return part.table.columns[role]
    column = as_column(role, what)
    if len(column) != len(part.labels):
        raise InputError(
            f"{what} has {counted(len(column), 'value')} for {counted(len(part.labels), 'row')}. "
            "Their lengths must be the same."
        )
    return values_of(column, what)


def _weights(
    given: Any, parts: list[Part], labels: list[Labels], converter: ColumnConverter
) -> tuple[Array | None, Array | None]:
    """Return the weights of the rows, and of any test set."""
    if given is None:
        return None, None
    each = [given] * len(parts) if isinstance(given, str) or len(parts) == 1 else given
    paired = isinstance(each, list | tuple) and len(each) == len(parts)
    if not paired or (isinstance(given, str) and given not in parts[-1].table.columns):
        raise InputError(
            f"{parts[-1].table.source} has no `weights`. Name a column that both parts have, or "
            "give a pair: the weights of the rows, and those of the test set."
        )
    found: list[Array] = []
    for role, part, kept in zip(each, parts, labels, strict=True):
        what = f"`weights` of {part.table.source}"
        found.append(read_weights(_role_values(role, part, what), kept.rows, converter, what))
        require_weighed_classes(found[-1], np.asarray(kept.values), what)
    return found[0], found[1] if len(found) > 1 else None


def _take(features: Any, rows: Array) -> Any:
    if len(rows) == features.shape[0]:
        return features
    if isinstance(features, pd.DataFrame):
        return features.iloc[rows].reset_index(drop=True)
    return features[rows]
