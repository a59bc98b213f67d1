"""What a reader should know about how the rows fell."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from protocol.core._notes import Note
from protocol.core._rows import Sample
from protocol.sealing._designs import Split
from protocol.sealing._fingerprint import Hashes


def split_notes(
    dev: Sample, test: Sample, split: Split, hashes: Hashes, test_hashes: Hashes
) -> Iterator[Note]:
    """Yield the notes on one split. `hashes` are those of all the rows that were split."""
    counts = pd.Series(dev.y).value_counts().sort_index()
    tested = set(np.unique(test.y).tolist())
    single = [label for label in counts.index[counts == 1] if label not in tested]
    if single:
        where = "It goes to development" if tested else "The fold that tests it cannot learn it"
        yield Note("single-row-class", f"There is one row only of {_classes(single)}. {where}.")
    if not tested:
        yield from _across_outer_folds(dev, split, hashes)
        return
    if lacking := [label for label in counts.index if label not in tested]:
        yield Note(
            "class-not-in-test",
            f"The test set has no row of {_classes(lacking)}, so the scores say nothing there.",
        )
    if unseen := sorted(tested - set(counts.index)):
        yield Note(
            "class-not-in-development",
            f"Only the test set has {_classes(unseen)}, which no model can learn.",
        )
    copies = int(np.isin(test_hashes, hashes[split.dev]).sum())
    yield from _copies(copies, len(test_hashes), "among the development rows")
    if dev.groups is None:
        return
    if test.groups is None:
        yield Note(
            "test-without-groups",
            "The test set came without groups, so its intervals treat its rows as independent.",
        )
    elif shared := len(set(dev.groups.tolist()) & set(test.groups.tolist())):
        yield Note(
            "groups-on-both-sides",
            f"{shared} groups have rows in both the development data and the given test set, so "
            "the scores may not hold for new groups.",
        )


def _across_outer_folds(dev: Sample, split: Split, hashes: Hashes) -> Iterator[Note]:
    def on_both_sides(values: Any) -> int:
        rows = [
            f.held_out[pd.Series(values[f.held_out]).isin(values[f.train])] for f in split.folds
        ]
        return len(np.unique(np.concatenate(rows)))

    yield from _copies(on_both_sides(hashes), len(hashes), "in another outer fold")
    if dev.groups is not None and (shared := on_both_sides(dev.groups)):
        yield Note(
            "groups-on-both-sides",
            f"The given splits test {shared} rows whose group they also train on, so the scores "
            "may not hold for new groups.",
        )


def _copies(copies: int, total: int, where: str) -> Iterator[Note]:
    if copies:
        yield Note(
            "duplicate-rows",
            f"{copies} of {total} test rows have an exact copy of their features {where}. If "
            "they are one case recorded twice, the scores are too high.",
        )


def _classes(labels: Iterable[Any]) -> str:
    names = [f'"{label}"' for label in labels]
    return f"class {names[0]}" if len(names) == 1 else f"classes {', '.join(names)}"
