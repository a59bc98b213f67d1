"""Read files of named arrays: MATLAB's .mat and NumPy's .npz. No pickle is ever loaded."""

import io
import math
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from protocol.core._notes import Note
from protocol.data.columns._dialect import Dialect
from protocol.data.columns._frames import as_column, as_features, frame_table, is_sparse, values_of
from protocol.data.columns._limits import CELLS, check_shape
from protocol.data.columns._table import Table, listed
from protocol.data.readers._unpack import parsing
from protocol.errors import InputError, suggestion

Arrays = dict[str, Any]

_LABELS = re.compile(r"(?i)y|gnd|truth|.*(class(es)?|targets?|labels?)")
_PART = re.compile(r"(?i)_?(train(?:ing)?|test(?:ing)?)_?")
# On some damaged files SciPy's reader takes the interpreter down, so another one tries first.
_TRIAL = """
import io, sys, scipy.io
try:
    scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read()))
except Exception as error:
    print(error)
    sys.exit(2)
"""


def read_matlab(data: bytes, path: Path, dialect: Dialect) -> Table:
    from scipy.io import loadmat

    trial = subprocess.run([sys.executable, "-Pc", _TRIAL], input=data, capture_output=True)
    with parsing(path, "a MATLAB file"):
        if trial.returncode not in (0, 1):  # with 1 the trial did not get as far as the file
            raise ValueError(trial.stdout.decode(errors="replace").strip() or "SciPy crashes on it")
        stored = loadmat(io.BytesIO(data), simplify_cells=True)
        structs = [each for each in stored.values() if isinstance(each, dict)]
        stored |= structs[0] if len(structs) == 1 else {}
        _check(stored)
    return _with_test_set(stored, path, dialect)


def read_npz(data: bytes, path: Path, dialect: Dialect) -> Table:
    with parsing(path, "a NumPy archive"), np.load(io.BytesIO(data), allow_pickle=False) as stored:
        try:
            arrays = dict(stored)
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise InputError(
                f"{path} holds Python objects as a pickle, which could run code and is never "
                "read. Save the arrays as numbers or as text, as with y.astype(str)."
            ) from error
        _check(arrays)
    if {"indices", "indptr"} <= set(arrays):
        raise InputError(
            f"{path} is a sparse matrix of SciPy, without labels. Load it, and give it to "
            "protocol.Dataset(X, y)."
        )
    return _with_test_set(arrays, path, dialect)


def _check(stored: Arrays) -> None:
    """Raise for the damage that the libraries load without a look, and stumble over later."""
    for each in stored.values():
        if is_sparse(each):
            CELLS.check(max(each.shape), "A sparse matrix")
            (matrix := each.tocsc()).check_format(full_check=True)
            if (np.diff(matrix.indptr) < 0).any():  # which that skips if the last one is 0
                raise ValueError("the columns of a sparse matrix overlap")
        elif isinstance(each, np.ndarray) and each.dtype.kind == "U":
            each.astype(each.dtype.newbyteorder("<")).tobytes().decode("utf-32-le")


def _with_test_set(stored: Arrays, path: Path, dialect: Dialect) -> Table:
    """Take arrays with names such as X_train and X_test for a benchmark's own split."""
    arrays = {
        name: each for name, each in stored.items() if math.prod(getattr(each, "shape", ())) > 1
    }
    parts: dict[str, Arrays] = {"tr": {}, "te": {}}
    for name, each in arrays.items():
        if found := _PART.search(name):
            parts[found[1][:2].lower()][_PART.sub("", name) or "X"] = each
    if dialect.sheet is not None or not all(
        any(map(_is_matrix, p.values())) for p in parts.values()
    ):
        return _table(arrays, str(path), dialect)
    table = _table(parts["tr"], str(path), dialect)
    table.test = _table(parts["te"], f"the test set of {path}", dialect)
    message = "The arrays named for training and for testing were read as the data's own split."
    if others := [name for name in arrays if not _PART.search(name)]:
        message += f" {listed(others)} went unread."
    table.notes.append(Note("arrays-read", message))
    return table


def _table(arrays: Arrays, source: str, dialect: Dialect) -> Table:
    """Return the one matrix as the features, with the vectors that are as long beside it."""
    vectors = {name: np.ravel(each) for name, each in arrays.items() if not _is_matrix(each)}
    matrices = [name for name in arrays if name not in vectors]
    if dialect.sheet is not None and dialect.sheet not in matrices:
        raise InputError(
            f'{source} has no matrix "{dialect.sheet}". {suggestion(dialect.sheet, matrices)}'
        )
    if dialect.sheet is None and len(matrices) != 1:
        shapes = ", ".join(f"{name} {each.shape}" for name, each in list(arrays.items())[:20])
        raise InputError(
            f"{source} holds {shapes or 'no array'}, where one matrix of features and a vector "
            "of labels are needed. If there are several matrices, name one as `sheet`."
        )
    name = str(dialect.sheet or matrices[0])
    matrix, said = arrays[name], f'The features are the array "{name}"'
    lengths = {len(each) for key, each in vectors.items() if _LABELS.fullmatch(key)}
    lengths = lengths or set(map(len, vectors.values()))
    if matrix.shape[0] not in lengths and matrix.shape[-1] in lengths:
        matrix, said = matrix.T, f"{said}, transposed to fit the labels"
    if matrix.ndim > 2:
        matrix, said = matrix.reshape(len(matrix), -1), f"{said}, with each example flattened"
    beside = {key: each for key, each in vectors.items() if len(each) == matrix.shape[0]}
    if not beside and (vectors or len(matrices) > 1 or is_sparse(matrix)):
        raise InputError(
            f'{source} has no vector of labels as long as "{name}", which has {matrix.shape[0]:,} '
            "rows. Save one label for each row."
        )
    table = _features(as_features(matrix, f'"{name}" of {source}'), source)
    for key, each in beside.items():
        table.columns[key] = values_of(as_column(each, key), f'"{key}" of {source}')
    labels = [key for key in beside if _LABELS.fullmatch(key)] or list(beside)
    if len(labels) > 1 and not dialect.expected:
        raise InputError(f"The labels of {source} may be {listed(labels)}. Set `target`.")
    table.target, table.ignored = next(iter(labels), None), set(beside)
    if len(arrays) > 2 or "," in said:
        table.notes.append(Note("arrays-read", f"{said}; no other array is a feature."))
    return table


def _features(matrix: Any, source: str) -> Table:
    if is_sparse(matrix):
        return Table(source, {}, matrix=matrix)
    check_shape(matrix.shape[0], matrix.shape[1], source)
    return frame_table(pd.DataFrame(matrix).rename(columns=lambda at: f"column_{at + 1}"), source)


def _is_matrix(array: Any) -> bool:
    return is_sparse(array) or bool(array.size > max(array.shape))
