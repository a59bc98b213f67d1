"""Sources to a checked `Dataset`."""

from protocol.data._dataset import Dataset
from protocol.data._describe import describe
from protocol.data._read import read_dataset, read_table
from protocol.data.columns._dialect import reading_by_first_rules
from protocol.data.columns._limits import Limit
from protocol.data.readers._catalog import catalog
from protocol.data.readers._encoding import decode_text
from protocol.data.readers._sources import is_file_source, source_name

__all__ = [
    "Dataset",
    "Limit",
    "catalog",
    "decode_text",
    "describe",
    "is_file_source",
    "read_dataset",
    "read_table",
    "reading_by_first_rules",
    "source_name",
]
