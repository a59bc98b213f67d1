"""What ties a record to the public data: how each dataset was read, and digests of its parts.

These only help to read a file and to name what differs. The verdict rests on the fingerprints in
the ledger, which the receipt covers.
"""

import base64
from collections.abc import Iterable, Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd

from protocol.core._rows import Container, Index, Sample, each_column, is_sparse
from protocol.sealing import Folder, OwnSplits, Sealed, Vault, digest, row_hashes
from protocol.sealing._designs import Pairs
from protocol.sealing._events import Fields, Json
from protocol.sealing._fingerprint import Hashes, as_table, hashes_digest

ORIGINS_FILE = "data.json"
DIALECT_KEYS = ("header", "separator", "decimal", "encoding", "missing", "sheet")
ROLES = ("groups", "order", "weights")

_MOST_COLUMNS, _MOST_BLOCKS = 2000, 100
# A digest of fewer rows, or of a column that changes less often, could be undone by guessing.
_FEWEST_ROWS, _FEWEST_CHANGES = 50, 40


class Contents(Fields):
    """Short digests of the features: of the `rows` in any order, of each column, and of blocks.

    The blocks of rows stop at `ends`. A column that could be guessed has an empty digest.
    """

    rows: str
    columns: list[str]
    ends: list[int]
    blocks: list[str]

    @classmethod
    def of(
        cls, parts: Sequence[Container], order: Index | None = None, ends: Sequence[int] = ()
    ) -> Self:
        def joined(pieces: Iterable[Container]) -> Hashes:
            hashes = np.concatenate([row_hashes(each) for each in pieces])
            return hashes if order is None else hashes[order]

        tables, rows = [as_table(each) for each in parts], joined(parts)
        count = int(np.clip(len(rows) // _FEWEST_ROWS, 1, _MOST_BLOCKS))
        ends = list(ends) or [len(rows) * (block + 1) // count for block in range(count)]
        dense = not is_sparse(tables[0]) and tables[0].shape[1] <= _MOST_COLUMNS
        each = (each_column(it) if isinstance(it, pd.DataFrame) else it.T for it in tables)
        return cls(
            rows=_short(np.sort(rows)),
            columns=[_column(joined(it)) for it in zip(*each, strict=False)] if dense else [],
            ends=ends,
            blocks=[_short(block) for block in np.split(rows, ends)[:-1]],
        )


class Origin(Fields):
    """A dataset as the study got it: by `reading` a source, or `scripted`, from Python.

    `names` are digests of the columns' names, and `dev` is one of the development rows' labels and
    weights. `splits` are the dataset's own, as bits for the source's rows. There are no `contents`
    if the study was locked when it was exported.
    """

    reading: Json = {}
    scripted: bool
    kinds: list[str]
    container: Literal["frame", "array", "sparse"]
    types: list[str]
    names: list[str]
    dev: str
    splits: list[list[str]] = []
    contents: Contents | None = None

    @property
    def pairs(self) -> Pairs:
        """The splits as positions in the source."""
        return [(_positions(train), _positions(test)) for train, test in self.splits]


def origins_of(folder: Folder, vault: Vault) -> dict[str, Origin]:
    """Return each dataset's origin. A record of the first release holds none."""
    if not folder.is_record:
        return {name: _origin(sealed, vault) for name, sealed in Sealed.all_in(folder).items()}
    held = folder.read_json(ORIGINS_FILE)["datasets"] if ORIGINS_FILE in folder.recorded() else {}
    return {name: Origin(**each) for name, each in held.items()}


def public_keys(reading: Json) -> Json:
    """Return the keys of `read_dataset` that name columns or say how a file is written."""
    keys = {
        k: it for k, it in reading.items() if k in (*DIALECT_KEYS, "drop", "text", "categorical")
    }
    named = ("source", "target", "splits", *ROLES)  # given as values, these are data
    keys |= {k: it for k, it in reading.items() if k in named and isinstance(it, str | int)}
    return {key: each for key, each in keys.items() if each is not None}


def name_digest(name: object) -> str:
    """A name can be data too, as that of an indicator column is."""
    return digest(str(name))[:8]


def dev_digest(dev: Sample) -> str:
    return hashes_digest(*(row_hashes(each) for each in (dev.y, dev.weights) if each is not None))


def _origin(sealed: Sealed, vault: Vault) -> Origin:
    details, parts = sealed.details, [sealed.dev_features()]
    table, contents, splits = as_table(parts[0]), None, list[tuple[Index, Index]]()
    if not vault.locked:
        dev, test = sealed.dev_positions(vault), sealed.test(vault).positions
        parts += [sealed.test_features(vault)] if sealed.design.withholds else []
        is_cut = sealed.design.withholds and not sealed.entry.own_test
        contents = Contents.of(parts, np.argsort(np.append(dev, test)) if is_cut else None)
        if isinstance(sealed.design, OwnSplits):
            splits = [(dev[each.train], dev[each.held_out]) for each in sealed.folds]
        elif sealed.entry.own_test and not np.isin(test, dev).any():  # one split of one table
            splits = [(dev, test)]
    is_frame = isinstance(table, pd.DataFrame)
    given = details.reading or details.read_with or {}
    keys = given | {"target": given.get("target") or details.target}
    return Origin(
        reading=public_keys(keys),
        scripted=details.reading is None
        or any(isinstance(keys.get(k), list | dict) for k in ROLES),
        kinds=details.kinds,
        container="frame" if is_frame else "sparse" if is_sparse(table) else "array",
        types=[str(each) for each in (table.dtypes if is_frame else [table.dtype])],
        names=[name_digest(each) for each in getattr(parts[0], "columns", ())],
        dev=dev_digest(sealed.dev),
        splits=[[_bits(side) for side in pair] for pair in splits],
        contents=contents,
    )


def _short(hashes: Hashes) -> str:
    return hashes_digest(hashes)[:8]


def _column(hashes: Hashes) -> str:
    return _short(hashes) if np.count_nonzero(np.diff(hashes)) >= _FEWEST_CHANGES else ""


def _bits(positions: Index) -> str:
    return base64.b64encode(np.packbits(np.bincount(positions)).tobytes()).decode()


def _positions(bits: str) -> Index:
    return np.flatnonzero(np.unpackbits(np.frombuffer(base64.b64decode(bits), np.uint8)))
