"""Put one dataset into a study's folder, and get its parts back."""

import io
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._notes import Note
from protocol.core._rows import plain_labels, row_count, take
from protocol.errors import SealedError
from protocol.sealing._codec import decode, encode, read_table, table_bytes, table_details
from protocol.sealing._fingerprint import Hashes, Signature, hashes_digest, row_hashes
from protocol.sealing._folder import Folder
from protocol.sealing._format import digest
from protocol.sealing._ledger import Entry
from protocol.sealing._split_notes import split_notes
from protocol.sealing._splits import Design, Folds, Split
from protocol.sealing._vault import Vault


@dataclass(frozen=True)
class Labelled:
    """Rows with their labels, their positions in the source, and their groups if they have any."""

    X: Any
    y: Any
    labels: NDArray[Any]
    positions: NDArray[np.intp]
    groups: NDArray[Any] | None = None


@dataclass(frozen=True)
class Source:
    """A dataset to seal. `y` is the user's container of the checked `labels`.

    `details` and `notes` are kept for whoever reads the study; nothing here interprets them.
    """

    name: str
    rows: Labelled
    order: NDArray[Any] | None = None
    test: Labelled | None = None
    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()

    @property
    def parts(self) -> list[Labelled]:
        return [self.rows] if self.test is None else [self.rows, self.test]

    @cached_property
    def hashes(self) -> list[Hashes]:
        return [row_hashes(part.X) for part in self.parts]

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        """A digest of each aspect of the data. That of the labels is never stored as it is."""
        groups = [row_hashes(part.groups) for part in self.parts if part.groups is not None]
        ranks = [] if self.order is None else [np.unique(self.order, return_inverse=True)[1]]
        kinds = self.details.get("kinds", ())
        return {
            "features": digest([hashes_digest(*self.hashes), _width(self.rows.X)]),
            "labels": hashes_digest(*(row_hashes(part.labels) for part in self.parts)),
            "groups": hashes_digest(*groups),
            "order": hashes_digest(*map(row_hashes, ranks)),
            "text columns": digest([place for place, kind in enumerate(kinds) if kind == "text"]),
        }


class Sealed:
    """A dataset as its `seal` entry describes it. Parts are read when they are first used."""

    def __init__(self, folder: Folder, entry: Entry) -> None:
        self._folder = folder
        self.entry = entry
        self.name: str = entry["dataset"]
        self.key: str = entry["key"]
        self.classes: list[Any] = entry["classes"]
        self.design = Design(**entry["design"])
        self.nested = self.design.outer_folds is not None

    @classmethod
    def all_in(cls, folder: Folder) -> dict[str, "Sealed"]:
        return {entry["dataset"]: cls(folder, entry) for entry in folder.ledger.find("seal")}

    def dev_features(self) -> Any:
        """Read the development rows. They are not kept, since they may be large."""
        return decode(self._folder.checked(self._file("dev-features.parquet")))

    @cached_property
    def labels(self) -> NDArray[Any]:
        return plain_labels(self._dev["label"])

    @cached_property
    def groups(self) -> NDArray[Any] | None:
        return np.asarray(self._dev["group"]) if "group" in self._dev else None

    @cached_property
    def folds(self) -> list[Folds]:
        columns = (f"fold_{part}" for part in range(self.design.outer_folds or 1))
        return [Folds(self._dev[name].to_numpy(), self.entry["ordered"]) for name in columns]

    @cached_property
    def details(self) -> dict[str, Any]:
        return table_details(self._folder.checked(self._file("dev-labels.parquet")))

    def index(self, vault: Vault) -> pd.DataFrame:
        """Return `row`, `label` and any `group` of the rows that are scored."""
        table = read_table(vault.read(self._file("index.vault")))
        return table[table.pop("scored")].reset_index(drop=True)

    def dev_positions(self, vault: Vault) -> NDArray[np.intp]:
        """Return where the development rows stood; in a sorted file, gaps give labels away."""
        table = read_table(vault.read(self._file("index.vault")))
        return np.asarray(table["row"] if self.nested else table["row"][~table["scored"]])

    def signatures(self, vault: Vault) -> list[Signature]:
        stored = table_details(vault.read(self._file("index.vault")))["signatures"]
        return [Signature(tuple(counts), tuple(columns)) for counts, columns in stored]

    def test_features(self, vault: Vault) -> Any:
        return decode(vault.read(self._file("test-features.vault")))

    def test_target(self, vault: Vault) -> Any:
        """Return the test labels in the container that they were sealed in."""
        return decode(vault.read(self._file("test-target.vault")))

    def require_same(self, design: Design, fingerprint: dict[str, str], vault: Vault) -> None:
        """Refuse a split or data other than the sealed. A locked vault cannot check the labels."""
        sealed = self.entry["design"]
        changes = [
            f"{key} was {sealed[key]} and is now {value}"
            for key, value in asdict(design).items()
            if sealed[key] != value
        ]
        differing = [
            aspect
            for aspect, value in _concealed(fingerprint, vault).items()
            if value != self.entry["fingerprint"][aspect]
        ]
        if differing:
            changes.append(f"the data differs in its {' and '.join(differing)}")
        if changes:
            raise self.changed("; ".join(changes))

    def changed(self, how: str) -> SealedError:
        return SealedError(
            f'The dataset "{self.name}" was sealed in {self._folder.name} on '
            f"{self.entry['time'][:10]}, and has changed since: {how}. Values, row order, column "
            "order and the split must stay as they were, and `reopen` keeps them too. Restore "
            "them, or start a study in a new folder."
        )

    @cached_property
    def _dev(self) -> pd.DataFrame:
        return read_table(self._folder.checked(self._file("dev-labels.parquet")))

    def _file(self, name: str) -> str:
        return _file(self.key, name)


def seal_source(
    folder: Folder, vault: Vault, source: Source, design: Design, split: Split
) -> Sealed:
    """Store the development rows in the clear and the test rows in the vault, and record it."""
    if not folder.ledger.entries:
        vault.create()
    vault.unlock()
    fingerprint = _concealed(source.fingerprint, vault)
    key = digest([source.name, fingerprint, asdict(design)])
    rows, nested = source.rows, design.outer_folds is not None
    labels, groups = rows.labels[split.dev], _some(rows.groups, split.dev)
    test = source.test or _subset(rows, split.test)

    dev = _label_table(labels, groups)
    for part, folds in enumerate(split.folds):
        dev[f"fold_{part}"] = folds.numbers
    files = folder.write(_file(key, "dev-labels.parquet"), table_bytes(dev, **source.details))
    X = rows.X if len(split.dev) == len(rows.labels) else take(rows.X, split.dev)
    if vault.protected and isinstance(X, pd.DataFrame | pd.Series):
        X = X.reset_index(drop=True)  # its gaps would tell where the test rows stood
    files |= folder.write(_file(key, "dev-features.parquet"), partial(encode, X))
    del X
    files |= vault.write(_file(key, "index.vault"), _index(source, split, test, nested))
    if not nested:
        for name, content in (("test-features.vault", test.X), ("test-target.vault", test.y)):
            stream = io.BytesIO()
            encode(content, stream)
            files |= vault.write(_file(key, name), stream.getbuffer())

    test_hashes = source.hashes[-1] if source.test else source.hashes[0][split.test]
    notes = split_notes(
        rows.labels, split, source.hashes[0], test.labels, test_hashes, groups, test.groups
    )
    scored_groups = groups if nested else test.groups
    entry = folder.ledger.append(
        "seal",
        dataset=source.name,
        key=key,
        fingerprint=fingerprint,
        design=asdict(design),
        ordered=source.order is not None,
        own_test=source.test is not None,
        classes=np.unique(labels).tolist(),
        features=_width(rows.X),
        rows=sum(len(part.labels) for part in source.parts),
        dev_rows=len(labels),
        test_rows=len(labels if nested else test.labels),
        groups=None if rows.groups is None else len(pd.unique(rows.groups)),
        test_groups=None if scored_groups is None else len(pd.unique(scored_groups)),
        citation=source.details.get("citation"),
        notes=[{"code": note.code, "message": note.message} for note in (*notes, *source.notes)],
        private_files=files,
    )
    return Sealed(folder, entry)


def _concealed(fingerprint: dict[str, str], vault: Vault) -> dict[str, str]:
    return {
        aspect: vault.conceal(value) if aspect == "labels" else value
        for aspect, value in fingerprint.items()
        if not (aspect == "labels" and vault.locked)
    }


def _index(source: Source, split: Split, test: Labelled, nested: bool) -> bytes:
    """Return which rows went where, the labels to score, and how the history knows the data."""
    rows = source.rows
    if nested:
        table = _label_table(rows.labels, rows.groups).assign(row=rows.positions, scored=True)
    else:
        # The development rows repeat the first test row's label and group, to keep one type.
        first = np.concatenate([np.arange(len(test.labels)), np.zeros(len(split.dev), int)])
        table = _label_table(test.labels[first], _some(test.groups, first))
        table["row"] = np.concatenate([test.positions, rows.positions[split.dev]])
        table["scored"] = np.arange(len(table)) < len(test.labels)
    signatures = [Signature.of(*((part.X, part.labels) for part in source.parts))]
    if source.test is not None:  # a benchmark's test set is spent whatever trained the models
        signatures.append(Signature.of((test.X, test.labels)))
    return table_bytes(table, signatures=[[each.label_counts, each.columns] for each in signatures])


def _label_table(labels: NDArray[Any], groups: NDArray[Any] | None) -> pd.DataFrame:
    table = pd.DataFrame({"label": labels})
    if groups is not None:
        table["group"] = pd.Series(groups).infer_objects()
        if table["group"].dtype == object:
            table["group"] = table["group"].astype(str)
    return table


def _subset(rows: Labelled, chosen: NDArray[np.intp]) -> Labelled:
    X, y = take(rows.X, chosen), take(rows.y, chosen)
    return Labelled(X, y, rows.labels[chosen], rows.positions[chosen], _some(rows.groups, chosen))


def _some(values: NDArray[Any] | None, chosen: NDArray[np.intp]) -> NDArray[Any] | None:
    return None if values is None else values[chosen]


def _width(X: Any) -> int:
    if hasattr(X, "shape"):
        return int(np.prod(X.shape[1:]))
    return len(X[0]) if row_count(X) and isinstance(X[0], list | tuple | np.ndarray) else 1


def _file(key: str, name: str) -> str:
    return f"sealed/{key[:16]}/{name}"
