"""Read Stata's .dta files."""

import io
from pathlib import Path

import pandas as pd

from protocol.data.columns._frames import frame_table
from protocol.data.columns._limits import check_shape
from protocol.data.columns._table import Table
from protocol.data.readers._unpack import parsing
from protocol.errors import InputError


def read_stata(data: bytes, path: Path) -> Table:
    """Read with the stored types. A column with value labels holds them, as categories."""
    with parsing(path, "a Stata file"):
        frame = pd.read_stata(io.BytesIO(data))
    if frame.empty:
        raise InputError(f"{path} has no rows of data.")
    check_shape(len(frame), frame.shape[1], path)
    table = frame_table(frame.replace("", None), str(path))  # Stata's missing text is empty
    table.index = "index" if frame.columns[0] == "index" else None  # as pandas saves its own
    return table
