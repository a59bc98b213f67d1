"""Rows to Parquet and back, in the kind of container that they came in, without pickle."""

import io
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from protocol.errors import InputError
from protocol.sealing._format import parse_versioned, versioned
from protocol.sealing.storing import doubtful_parts, from_file, require_equal, to_table

_KEY = b"protocol"
_GROUP_CELLS = 1 << 20


def table_bytes(table: pd.DataFrame, **details: Any) -> bytes:
    """Return a plain table as Parquet that any reader opens, with `details` in its metadata."""
    stream = io.BytesIO()
    pq.write_table(
        _with_details(pa.Table.from_pandas(table, preserve_index=False), details), stream
    )
    return stream.getvalue()


def read_table(source: Path | bytes) -> pd.DataFrame:
    """Read what `table_bytes` wrote."""
    with _open(source) as file:
        _details(file, source)
        return file.read(use_threads=False).to_pandas(use_threads=False)


def table_details(source: Path | bytes) -> dict[str, Any]:
    """Read the `details` that `table_bytes` wrote."""
    with _open(source) as file:
        return _details(file, source)


def encode(rows: Any, stream: BinaryIO) -> None:
    """Write a frame, series, array, sparse matrix or list that `require_storable` let pass."""
    table, layout = to_table(rows)
    width = layout.get("width", 1)
    pq.write_table(
        _with_details(table, layout),
        stream,
        row_group_size=max(1 if width > table.num_columns else 1024, _GROUP_CELLS // width),
        use_dictionary=False,
        write_statistics=False,
    )


def decode(source: Path | bytes) -> Any:
    """Read what `encode` wrote, in this release or an earlier one."""
    with _open(source) as file:
        rows = from_file(file, _details(file, source))
    pa.default_memory_pool().release_unused()
    return rows


def require_storable(rows: Any, name: str) -> None:
    """Refuse rows that would not come back with their values, types, names and index."""
    for what, part, try_out in doubtful_parts(rows):
        try:
            if try_out:
                encode(part, stream := io.BytesIO())
                require_equal(decode(stream.getvalue()), part)
            else:
                to_table(part)
        except (pa.ArrowException, TypeError, ValueError, RecursionError) as error:
            raise InputError(
                f"{what}{name} cannot be stored as it is ({error}). Convert it to numbers, text or "
                "dates, or to lists and dictionaries of those. For images and other objects, seal "
                "their file names."
            ) from error


def _open(source: Path | bytes) -> pq.ParquetFile:
    readable = pa.BufferReader(source) if isinstance(source, bytes) else source
    return pq.ParquetFile(readable, thrift_string_size_limit=2**31 - 1)  # for many categories


def _details(file: pq.ParquetFile, source: Path | bytes) -> dict[str, Any]:
    name = source if isinstance(source, Path) else "The vault"
    return parse_versioned((file.schema_arrow.metadata or {}).get(_KEY, b"{}"), name)


def _with_details(table: pa.Table, details: dict[str, Any]) -> pa.Table:
    return table.replace_schema_metadata(
        {**(table.schema.metadata or {}), _KEY: versioned(details)}
    )
