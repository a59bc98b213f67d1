"""Splits, the vault, the ledger and the history. Nothing here knows a model or a statistic."""

from protocol.core._rows import join, like, plain_labels, row_count, take
from protocol.sealing._codec import encode, read_table, table_bytes, table_details
from protocol.sealing._fingerprint import Signature, row_hashes
from protocol.sealing._folder import Folder
from protocol.sealing._format import canonical, digest, require_known_format
from protocol.sealing._history import record_opening, separate_history
from protocol.sealing._ledger import Entry, StoredTrial
from protocol.sealing._sealed import Labelled, Sealed, Source, seal_source
from protocol.sealing._splits import Design, Folds, Split, make_split, random_stream
from protocol.sealing._vault import Vault

__all__ = [
    "Design",
    "Entry",
    "Folder",
    "Folds",
    "Sealed",
    "Signature",
    "Source",
    "Split",
    "StoredTrial",
    "Labelled",
    "Vault",
    "canonical",
    "digest",
    "encode",
    "join",
    "like",
    "make_split",
    "plain_labels",
    "random_stream",
    "read_table",
    "record_opening",
    "require_known_format",
    "row_count",
    "row_hashes",
    "seal_source",
    "separate_history",
    "table_bytes",
    "table_details",
    "take",
]
