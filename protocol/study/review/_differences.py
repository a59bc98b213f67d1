"""Say how some rows differ from a study's dataset, as exactly as its record allows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from protocol.core._classes import some
from protocol.data import source_name
from protocol.data.columns._table import counted, listed
from protocol.sealing._fingerprint import as_table
from protocol.study.record._origins import Contents, name_digest
from protocol.study.review._picking import Read
from protocol.study.review._sought import Sought

_MOST_PLACES = 4


class Differences:
    """A reading of some files beside the dataset that is sought."""

    def __init__(self, read: Read, sought: Sought) -> None:
        self.read, self.sought = read, sought
        self.aspects = sought.differing(source := read.source)
        self._rows = sum(map(len, source.parts))
        self._width = int(as_table(source.rows.X).shape[1])
        self._names = list(read.columns)
        self._known = sought.origin.contents if sought.origin else None

    @cached_property
    def evidence(self) -> int:
        """Count the signs that these files are meant to be the dataset."""
        sought, origin, known = self.sought, self.sought.origin, self._known
        names = set(map(name_digest, self._names))
        signs = [
            source_name(self.read.files[0]) == sought.name,
            "features" not in self.aspects,
            "labels" not in self.aspects and not sought.vault.locked,
            known and known.rows == self._found.rows,
            known and set(known.columns) & set(self._found.columns) - {""},
            known and set(known.blocks) & set(self._found.blocks),
            origin and origin.names and names == set(origin.names) and self._same_classes,
            self._same_classes and (self._rows, self._width) == self._size,
        ]
        return sum(map(bool, signs))

    @property
    def closeness(self) -> tuple[int, ...]:
        known = set(self._known.columns) & set(self._found.columns) if self._known else ()
        sizes = (self._rows == self._size[0], self._width == self._size[1])
        return self.evidence, sum(sizes) + self._same_classes, -len(self.aspects), len(known)

    def words(self) -> Iterator[str]:
        """Yield each difference as a clause."""
        entry, source = self.sought.entry, self.read.source
        if self._rows != entry.rows:
            yield f"it has {counted(self._rows, 'labelled row')}, and the study {entry.rows:,}"
            if entry.own_test and source.test is None:
                yield f"{entry.test_rows:,} of those are a test set, so give its file too"
            elif self._width == entry.features and 0 < len(self._blocks) < len(self._found.blocks):
                yield f"they agree up to data row {self._blocks[0][0] - 1:,}"
        elif entry.own_test and len(source.rows) != entry.dev_rows:
            yield f"{len(source.rows):,} rows are for training, and in the study {entry.dev_rows:,}"
            return
        if self._width != entry.features:
            yield f"it has {counted(self._width, 'feature')}, and the study {entry.features:,}"
            yield from self._other_columns()
        if "labels" in self.aspects and not self._same_classes:
            yield f"its classes are {some(self._classes)}, and the study's {some(entry.classes)}"
        if self._rows != entry.rows:
            return
        if "features" in self.aspects and self._known and self._known.rows == self._found.rows:
            yield "it has the study's rows in another order"
            return
        for aspect in self.aspects:
            if aspect == "features":
                yield from self._features() if self._width == entry.features else ()
            elif aspect == "labels":
                yield from [self._concealed(aspect)] * self._same_classes
            elif aspect == "weights" and aspect in entry.fingerprint.keys() & source.fingerprint:
                yield self._concealed(aspect)
            elif aspect == "order":
                yield "its order in time differs"
            elif aspect != "text columns" or self._width == entry.features:
                yield f"its {aspect} differ"

    @property
    def _size(self) -> tuple[int, int]:
        return self.sought.entry.rows, self.sought.entry.features

    @cached_property
    def _classes(self) -> list[object]:
        return list(np.unique(self.read.source.rows.y).tolist())

    @property
    def _same_classes(self) -> bool:
        return self._classes == self.sought.entry.classes

    @cached_property
    def _found(self) -> Contents:
        assert self._known
        return Contents.of([part.X for part in self.read.source.parts], ends=self._known.ends)

    @cached_property
    def _blocks(self) -> list[tuple[int, int]]:
        """The first and last data row of each stretch of blocks that differ."""
        if not self._known:
            return []
        stretches: list[list[int]] = []
        ends = self._known.ends
        blocks = zip([0, *ends], ends, self._known.blocks, self._found.blocks, strict=False)
        for start, end, theirs, ours in blocks:
            if theirs != ours and stretches and stretches[-1][1] == start:
                stretches[-1][1] = end
            elif theirs != ours:
                stretches.append([start, end])
        source = self.read.source
        # The rows of a test file count on from the others.
        shifts = (0, 0 if source.own_split else source.rows.positions[-1] + 1)
        rows = np.concatenate(
            [it.positions + by for it, by in zip(source.parts, shifts, strict=False)]
        )
        places = (rows[min(start, len(rows) - 1) : end] + 1 for start, end in stretches)
        return [(int(each.min()), int(each.max())) for each in places]

    def _column(self, at: int) -> str:
        return self._names[at] if self._names else f"column {at + 1}"

    def _other_columns(self) -> Iterator[str]:
        origin, ours = self.sought.origin, list(map(name_digest, self._names))
        theirs = origin.names if origin else []
        if self._known and not set(theirs) & set(ours):
            theirs, ours = self._known.columns, self._found.columns
        if set(theirs) & set(ours):
            if extra := [self._column(at) for at, it in enumerate(ours) if it and it not in theirs]:
                yield f"the study does not have {listed(extra)}"
            if lacking := [at + 1 for at, it in enumerate(theirs) if it and it not in ours]:
                yield f"it lacks the study's feature number {some(lacking)}"

    def _features(self) -> Iterator[str]:
        if not self._known:
            yield "its features differ, in their values or in the order of rows or columns"
            return
        theirs, ours = self._known.columns, self._found.columns
        pairs = list(enumerate(zip(theirs, ours, strict=False)))
        other = [self._column(at) for at, (known, found) in pairs if known != found]
        if other and Counter(theirs) == Counter(ours):
            yield f"its columns {listed(other)} are in another order"
            return
        steady = [self._column(at) for at, (known, _) in pairs if not known]
        where = f" in {listed(other)}" if other else f" in one of {listed(steady)}" * bool(steady)
        rows = _places([f"{first:,} to {last:,}" for first, last in self._blocks])
        everywhere = not set(self._known.blocks) & set(self._found.blocks)
        yield f"its features differ{where}" + f", within data rows {rows}" * (not everywhere)

    def _concealed(self, aspect: str) -> str:
        sought = self.sought
        if len(rows := sought.other_test_rows(self.read.source, aspect)):
            places = _places([f"{row + 1:,}" for row in rows])
            return f"its {aspect} differ in {counted(len(rows), 'test row')} (data row {places})"
        where = "" if sought.truth is None else ", though not in the test rows"
        unsure = sought.vault.protected and sought.sealed.folder.is_record
        return f"its {aspect} differ{where}" + ", or the passphrase is wrong" * unsure


def _places(places: Sequence[str]) -> str:
    return ", ".join(places[:_MOST_PLACES]) + ", ..." * (len(places) > _MOST_PLACES)
