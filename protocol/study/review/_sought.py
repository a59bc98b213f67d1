"""A dataset as its record knows it, and the test of whether some rows are that dataset."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from protocol.core._rows import WEIGHT, Index
from protocol.sealing import CONCEALED, OwnSplits, Sealed, Source, Vault, read_table, row_hashes
from protocol.sealing._events import Json, Seal
from protocol.study.record._origins import Origin, public_keys
from protocol.study.record._rounds import RoundCell, rounds_of

_STORED_AS = {"labels": "y_true", "weights": WEIGHT}


@dataclass(frozen=True, eq=False)
class Sought:
    """`planned` holds the keys that the plans among the given code have for a dataset."""

    sealed: Sealed
    vault: Vault
    origin: Origin | None
    planned: list[Json] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.sealed.name

    @property
    def entry(self) -> Seal:
        return self.sealed.entry

    @property
    def keys(self) -> Json:
        """The keys that it was read with, as far as they are known."""
        return public_keys(self.origin.reading) if self.origin else next(iter(self.planned), {})

    @property
    def may_be_scripted(self) -> bool:
        """Whether a script or a catalogue may have picked its columns, or numbered its labels."""
        return self.origin is None or self.origin.scripted or "source" in self.keys

    @cached_property
    def scored(self) -> dict[str, RoundCell]:
        """Its cells that have predictions, by their files."""
        cells = (it for each in rounds_of(self.sealed.folder) for it in each.cells)
        own = (it for it in cells if it.cell.dataset == self.name)
        return {it.scored.file: it for it in own if it.scored and not it.scored.error}

    @cached_property
    def truth(self) -> pd.DataFrame | None:
        """What some stored predictions say of each test row, by its position."""
        tables = (read_table(self.sealed.folder.checked(file)) for file in self.scored)
        return next((it.drop_duplicates("row").set_index("row") for it in tables), None)

    def differing(self, source: Source) -> list[str]:
        """Name the aspects in which some rows are not this dataset."""
        aspects = [*dict.fromkeys([*self.entry.fingerprint, *source.fingerprint]), "splits"]
        return [aspect for aspect in aspects if not self.agrees(source, aspect)]

    def agrees(self, source: Source, aspect: str) -> bool:
        design = self.sealed.design
        if aspect == "splits":
            own = source.splits and OwnSplits.given(0, 0, source.splits, len(source.rows)).splits
            return (own or None) == getattr(design, "splits", None)
        known, found = self.entry.fingerprint.get(aspect), source.fingerprint.get(aspect)
        if aspect not in CONCEALED or not known or not found:
            return known == found
        if self.vault.locked:  # the test rows' are in the open, and the others' are checked later
            return not len(self.other_test_rows(source, aspect))
        return known == self.vault.conceal(found)

    def other_test_rows(self, source: Source, aspect: str) -> Index:
        """Return the positions of test rows whose stored label or weight is not the source's."""
        rows = source.parts[-1]
        values = rows.y if aspect == "labels" else rows.weights
        if self.truth is None or values is None or _STORED_AS[aspect] not in self.truth:
            return np.zeros(0, np.intp)
        found = pd.Series(row_hashes(values), rows.positions).reindex(
            self.truth.index, fill_value=0
        )
        return np.sort(self.truth.index[found != row_hashes(self.truth[_STORED_AS[aspect]])])
