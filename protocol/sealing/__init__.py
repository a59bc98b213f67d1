"""Designs, the vault, the ledger and the history. Nothing here knows a model or a statistic."""

from protocol.sealing._codec import read_table, require_storable, table_bytes, table_details
from protocol.sealing._designs import DESIGNS, Design, Layout, OwnSplits, RepeatedCV, Split
from protocol.sealing._fingerprint import loose_row_hashes, row_hashes
from protocol.sealing._folder import Folder
from protocol.sealing._format import canonical, digest, require_known_format
from protocol.sealing._history import record_opening, record_predictions, separate_history
from protocol.sealing._ledger import StoredTrial
from protocol.sealing._sealed import CONCEALED, Reading, Sealed, Source, seal_source
from protocol.sealing._splits import Folds, held_out
from protocol.sealing._vault import Vault
from protocol.sealing.recognition import LabelledRows, Profile

__all__ = [
    "CONCEALED",
    "DESIGNS",
    "Design",
    "Layout",
    "OwnSplits",
    "RepeatedCV",
    "Folder",
    "Folds",
    "LabelledRows",
    "Profile",
    "Reading",
    "Sealed",
    "Source",
    "Split",
    "StoredTrial",
    "Vault",
    "canonical",
    "digest",
    "held_out",
    "loose_row_hashes",
    "read_table",
    "record_opening",
    "record_predictions",
    "require_known_format",
    "require_storable",
    "row_hashes",
    "seal_source",
    "separate_history",
    "table_bytes",
    "table_details",
]
