"""Read LIBSVM's and SVMlight's format, and keep it sparse."""

import io
import re
from pathlib import Path

from protocol.data.columns._limits import CELLS
from protocol.data.columns._table import Table
from protocol.errors import InputError

_LABEL = rb"[-+]?[\d.][-+\d.,eE]*+"
_PAIR = rb"[ \t]++(?:\d++|qid):[-+.\w]++"
_START = re.compile(rb"(?:\s++|#.*+|%b[ \t]*+\n)*+%b(?:%b)++[ \t]*+[#\n]" % (_LABEL, _LABEL, _PAIR))


def is_libsvm(data: bytes) -> bool:
    return _START.match(data) is not None


def read_libsvm(data: bytes, path: Path) -> Table:
    """Read a matrix in which a column's position is its index, so that two files agree."""
    from sklearn.datasets import load_svmlight_file

    try:
        matrix, labels = load_svmlight_file(io.BytesIO(data), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{path} starts in LIBSVM's format, but a line breaks it ({error}). Each line needs "
            "one label, then index:value with rising indices."
        ) from error
    CELLS.check(matrix.shape[1], f"A row of {path}")
    return Table(str(path), {"class": labels}, target="class", matrix=matrix, indexed=True)
