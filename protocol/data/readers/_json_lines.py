"""Read JSON Lines: one object on each line."""

import json
import re
from pathlib import Path

import pandas as pd

from protocol.data.columns._frames import frame_table
from protocol.data.columns._limits import check_shape
from protocol.data.columns._table import Table
from protocol.errors import InputError

_START = re.compile(rb'\s*+\{\s*+".*\}[ \t]*+\n\s*+\{')


def is_json_lines(data: bytes) -> bool:
    return _START.match(data) is not None


def read_json_lines(data: bytes, path: Path) -> Table:
    """Read with JSON's own types; a nested object gives columns such as `scores.accuracy`."""
    rows = [_row(line, f"{path}, line {at}") for at, line in enumerate(data.split(b"\n"), 1)]
    filled = [row for row in rows if row]
    check_shape(len(filled), len({key for row in filled for key in row}), path)
    return frame_table(pd.json_normalize(filled), str(path))


def _row(line: bytes, place: str) -> dict[str, object]:
    try:
        row = json.loads(line.strip() or "{}")
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise InputError(f"{place}: this is no JSON object. The line is cut off or damaged.")
    return row
