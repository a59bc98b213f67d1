"""Read Parquet files."""

from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from protocol.data.columns._frames import frame_table
from protocol.data.columns._limits import BYTES, check_shape
from protocol.data.columns._table import Table
from protocol.data.readers._unpack import parsing
from protocol.errors import InputError


def read_parquet(data: bytes, path: Path) -> Table:
    """Read a table with its stored types; a named pandas index becomes the first columns."""
    with parsing(path, "a Parquet file"):
        file = parquet.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        check_shape(about.num_rows, about.num_columns, path)
        BYTES.check(
            sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)), path
        )
        stored = file.read()
        stored.validate(full=True)
        frame = stored.to_pandas()
    if frame.empty:
        raise InputError(f"{path} has no rows of data.")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame_table(frame.reset_index(named) if named else frame, str(path))
