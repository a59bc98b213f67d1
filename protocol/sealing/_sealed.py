"""Put one dataset into a study's folder, and get its parts back."""

import io
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from protocol.core._notes import Note
from protocol.core._rows import Index, Sample, plain_labels, row_count, take
from protocol.errors import SealedError
from protocol.sealing._codec import decode, encode, read_table, table_bytes, table_details
from protocol.sealing._designs import Design, Layout, Pairs, Split
from protocol.sealing._events import Fields, Json, Remark, Seal
from protocol.sealing._fingerprint import Hashes, hashes_digest, row_hashes
from protocol.sealing._folder import Folder
from protocol.sealing._format import digest
from protocol.sealing._split_notes import split_notes
from protocol.sealing._splits import Folds
from protocol.sealing._vault import Vault
from protocol.sealing.recognition import LabelledRows

CONCEALED = ("labels", "weights")  # whose digests need the vault; weights may follow the labels


class Reading(Fields):
    """How a dataset was read: the kind of each column, the keys of its source, and its target."""

    kinds: list[str] = []
    citation: str | None = None
    reading: Json | None = None
    read_with: Json | None = None  # the keys of a script's own call of `read_dataset`
    target: Any = None


@dataclass(frozen=True)
class Source:
    """A dataset to seal. `given_y` holds the labels of the last part in the user's container."""

    name: str
    rows: Sample
    order: NDArray[Any] | None = None
    test: Sample | None = None
    details: Reading = Reading()
    notes: tuple[Note, ...] = ()
    given_y: Any = None
    splits: Pairs = ()
    own_split: bool = False  # whether `test` holds rows of the same table

    @property
    def layout(self) -> Layout:
        return Layout(self.order, self.test is not None, self.splits)

    @property
    def parts(self) -> list[Sample]:
        return [self.rows] if self.test is None else [self.rows, self.test]

    def test_hashes(self, split: Split) -> Hashes:
        return self.hashes[0][split.test] if self.test is None else self.hashes[1]

    @cached_property
    def hashes(self) -> list[Hashes]:
        return [row_hashes(part.X) for part in self.parts]

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        """A digest of each aspect of the data. That of the labels is never stored as it is."""
        groups = [row_hashes(part.groups) for part in self.parts if part.groups is not None]
        ranks = [] if self.order is None else [np.unique(self.order, return_inverse=True)[1]]
        kinds = self.details.kinds
        weights = [row_hashes(part.weights) for part in self.parts if part.weights is not None]
        return ({"weights": hashes_digest(*weights)} if weights else {}) | {
            "features": digest([hashes_digest(*self.hashes), _width(self.rows.X)]),
            "labels": hashes_digest(*(row_hashes(part.y) for part in self.parts)),
            "groups": hashes_digest(*groups),
            "order": hashes_digest(*map(row_hashes, ranks)),
            "text columns": digest([place for place, kind in enumerate(kinds) if kind == "text"]),
        }


class Sealed:
    """A dataset as its `seal` entry describes it. Parts are read when they are first used."""

    def __init__(self, folder: Folder, entry: Seal) -> None:
        self.folder, self.entry = folder, entry
        self.name, self.key = entry.dataset, entry.key
        self.design = Design.of(**entry.design)

    @classmethod
    def all_in(cls, folder: Folder) -> dict[str, "Sealed"]:
        return {entry.dataset: cls(folder, entry) for entry in folder.ledger.find(Seal)}

    def dev_features(self) -> Any:
        """Read the development rows. They are not kept, since they may be large."""
        return decode(self.folder.checked(self._file("dev-features.parquet")))

    @cached_property
    def dev(self) -> Sample:
        """The development labels and groups, at their positions among the development rows."""
        return _sample(self._dev.assign(row=np.arange(len(self._dev))))

    @cached_property
    def folds(self) -> list[Folds]:
        """The validation folds of each outer split."""
        columns = self._dev.filter(like="fold_").items()
        return [Folds(numbers.to_numpy(), self.entry.ordered) for _, numbers in columns]

    @cached_property
    def details(self) -> Reading:
        return Reading(**table_details(self.folder.checked(self._file("dev-labels.parquet"))))

    def test(self, vault: Vault) -> Sample:
        """Return the labels, groups and source positions of the rows that are scored."""
        table = read_table(vault.read(self._file("index.vault")))
        return _sample(table[table["scored"]])

    def blocks(self, vault: Vault) -> Index | None:
        """Number the scored rows by the block in which they are predicted, if there are several."""
        table = read_table(vault.read(self._file("index.vault")))
        return np.asarray(table["block"][table["scored"]]) if "block" in table else None

    def dev_positions(self, vault: Vault) -> Index:
        """Return where the development rows stood; in a sorted file, gaps give labels away."""
        rows = read_table(vault.read(self._file("index.vault")))["row"].to_numpy()
        return np.asarray(rows[-self.entry.dev_rows :])

    def all_rows(self, vault: Vault) -> LabelledRows:
        """Return the whole dataset, for the history."""
        dev = self.dev_features, self.dev.y
        if not self.design.withholds:
            return LabelledRows([dev])
        test = self.test(vault)
        positions = np.append(self.dev_positions(vault), test.positions)
        parts = [dev, (partial(self.test_features, vault), test.y)]
        return LabelledRows(parts, None if self.entry.own_test else positions)

    def test_features(self, vault: Vault) -> Any:
        return decode(vault.read(self._file("test-features.vault")))

    def test_target(self, vault: Vault) -> Any:
        """Return the test labels in the container that they were sealed in."""
        return decode(vault.read(self._file("test-target.vault")))

    def require_same(self, design: Design, fingerprint: dict[str, str], vault: Vault) -> None:
        """Refuse a split or data other than the sealed. A locked vault cannot check the labels."""
        before, now = ({"design": it.name} | it.stored for it in (self.design, design))
        keys = before if before["design"] == now["design"] else ["design"]
        changes = [f"{k} was {before[k]} and is now {now[k]}" for k in keys if before[k] != now[k]]
        differing = [
            aspect
            for aspect, value in _concealed(fingerprint, vault).items()
            if value != self.entry.fingerprint.get(aspect)
        ]
        if fingerprint and ("weights" in fingerprint) != self.entry.weighted:
            differing = list(dict.fromkeys([*differing, "weights"]))
        if differing:
            changes.append(f"the data differs in its {' and '.join(differing)}")
        if changes:
            raise self.changed("; ".join(changes))

    def changed(self, how: str) -> SealedError:
        return SealedError(
            f'The dataset "{self.name}" was sealed in {self.folder.name} on '
            f"{self.entry.time[:10]}, and has changed since: {how}. Values, row order, column "
            "order and the split must stay as they were, and `reopen` keeps them too. Restore "
            "them, or start a study in a new folder."
        )

    @cached_property
    def _dev(self) -> pd.DataFrame:
        return read_table(self.folder.checked(self._file("dev-labels.parquet")))

    def _file(self, name: str) -> str:
        return _file(self.key, name)


def seal_source(folder: Folder, vault: Vault, design: Design, source: Source, split: Split) -> None:
    """Store the development rows in the clear and the test rows in the vault, and record it."""
    if not folder.ledger.entries:
        vault.create()
    vault.unlock()
    fingerprint = _concealed(source.fingerprint, vault)
    key = digest([source.name, fingerprint, design.stored])
    rows = source.rows
    if source.order is not None:
        rows = replace(rows, times=np.unique(source.order, return_inverse=True)[1])
    dev = replace(rows, X=None).take(split.dev)
    withheld = rows.take(split.test) if source.test is None else source.test
    scored = withheld if design.withholds else dev

    folds = {f"fold_{part}": each.numbers for part, each in enumerate(split.folds)}
    labels = table_bytes(_label_table(dev).assign(**folds), **source.details.as_json())
    files = folder.write(_file(key, "dev-labels.parquet"), labels)
    X = rows.X if len(dev) == len(rows) else take(rows.X, split.dev)
    if vault.protected and isinstance(X, pd.DataFrame | pd.Series):
        X = X.reset_index(drop=True)  # its gaps would tell where the test rows stood
    files |= folder.write(_file(key, "dev-features.parquet"), partial(encode, X))
    del X
    files |= vault.write(_file(key, "index.vault"), _index(dev, scored, split.blocks))
    if design.withholds:
        y = withheld.y if source.given_y is None else take(source.given_y, withheld.positions)
        for name, content in (("test-features.vault", withheld.X), ("test-target.vault", y)):
            stream = io.BytesIO()
            encode(content, stream)
            files |= vault.write(_file(key, name), stream.getbuffer())

    notes = split_notes(dev, withheld, split, source.hashes[0], source.test_hashes(split))
    used = np.concatenate([design.tested(each, scored) for each in split.folds])
    tested = replace(scored, X=None).take(np.unique(used))
    entry = Seal(
        dataset=source.name,
        key=key,
        fingerprint=fingerprint,
        design=design.stored,
        ordered=source.order is not None,
        own_test=source.test is not None,
        classes=np.unique(dev.y).tolist(),
        features=_width(rows.X),
        rows=sum(map(len, source.parts)),
        dev_rows=len(dev),
        test_rows=len(tested),
        groups=None if rows.groups is None else len(pd.unique(rows.groups)),
        test_groups=None if tested.groups is None else len(pd.unique(tested.groups)),
        citation=source.details.citation,
        notes=[Remark(code=note.code, message=note.message) for note in (*notes, *source.notes)],
        private_files=files,
    )
    folder.ledger.append(entry)


def _concealed(fingerprint: dict[str, str], vault: Vault) -> dict[str, str]:
    return {
        aspect: vault.conceal(value) if aspect in CONCEALED else value
        for aspect, value in fingerprint.items()
        if not (aspect in CONCEALED and vault.locked)
    }


def _index(dev: Sample, scored: Sample, blocks: Index | None) -> bytes:
    """Return which rows went where, and the labels to score."""
    others = dev.positions[:0] if scored is dev else dev.positions
    # The development rows repeat the first test row's label and group, to keep one type.
    first = np.concatenate([np.arange(len(scored)), np.zeros(len(others), int)])
    table = _label_table(replace(scored, X=None).take(first))
    table["row"] = np.concatenate([scored.positions, others])
    table["scored"] = np.arange(len(table)) < len(scored)
    if blocks is not None:
        table["block"] = blocks[first]
    return table_bytes(table)


def _label_table(sample: Sample) -> pd.DataFrame:
    table = pd.DataFrame({"label": sample.y})
    if sample.times is not None:
        table["time"] = sample.times
    if sample.weights is not None:
        table["weight"] = sample.weights
    if sample.groups is not None:
        table["group"] = pd.Series(sample.groups).infer_objects()
        if table["group"].dtype == object:
            table["group"] = table["group"].astype(str)
    return table


def _sample(table: pd.DataFrame) -> Sample:
    groups, times, weights = (
        np.asarray(table[key]) if key in table else None for key in ("group", "time", "weight")
    )
    return Sample(
        plain_labels(table["label"]), table["row"].to_numpy(), groups, None, times, weights
    )


def _width(X: Any) -> int:
    if hasattr(X, "shape"):
        return int(np.prod(X.shape[1:]))
    return len(X[0]) if row_count(X) and isinstance(X[0], list | tuple | np.ndarray) else 1


def _file(key: str, name: str) -> str:
    return f"sealed/{key[:16]}/{name}"
