"""Seal a dataset again from the given rows, and hold the stored predictions against that split."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from protocol.core._rows import WEIGHT
from protocol.data.columns._table import listed
from protocol.errors import InputError
from protocol.sealing import Folder, Sealed, Vault, read_table, row_hashes, seal_source
from protocol.study.record._origins import ROLES, dev_digest
from protocol.study.record._verify import Findings
from protocol.study.review._data import files_text
from protocol.study.review._picking import Read
from protocol.study.review._sought import Sought

_SIZES = ("classes", "features", "rows", "dev_rows", "test_rows", "groups", "test_groups")
_COLUMNS = {"y_true": "true labels", "group": "groups", "time": "times", WEIGHT: "weights"}
_COLUMNS |= {"block": "blocks", "repeat": "repeats"}


def seal_again(
    found: dict[Sought, Read], scratch: Path, findings: Findings
) -> tuple[dict[str, Sealed], Vault]:
    """Return the datasets whose split and true labels are the study's, sealed in `scratch`."""
    folder, agreeing = Folder(scratch), {}
    vault = Vault(folder)
    for sought, read in found.items():
        design, source = sought.sealed.design, read.source
        try:
            with folder.writing():
                seal_source(folder, vault, design, source, design.split(source.rows, source.layout))
        except InputError as error:
            findings.problems.append(f'"{sought.name}" cannot be split as on record: {error}')
            continue
        again = Sealed.all_in(folder)[sought.name]
        if findings.check(_passed(sought, read), _problems(sought, again, vault)):
            agreeing[sought.name] = again
        findings.skipped += _unchecked(sought, read)
    return agreeing, vault


def _passed(sought: Sought, read: Read) -> str:
    source, design = read.source, sought.sealed.design
    roles = [it for it in ROLES if getattr(source.rows, it, source.order) is not None]
    *first, last = ["features", "labels", *roles]
    is_own = source.splits or source.test is not None
    facts = [] if read.splits_on_trust else ["Its split is the data's own"]
    facts = facts if is_own else [f"Its split follows from seed {design.seed}"]
    facts += ["The stored true labels are the data's"] * bool(sought.scored)
    same = f'"{sought.name}" is {files_text(read)}: {sought.entry.rows:,} rows with the same'
    return ". ".join([f"{same} {', '.join(first)} and {last}", *facts]) + "."


def _unchecked(sought: Sought, read: Read) -> Iterator[str]:
    name, origin = sought.name, sought.origin
    if read.splits_on_trust:
        yield (
            f'The splits of "{name}" are taken from the record. To check them against a '
            "benchmark's, give its file in OpenML's layout too."
        )
    if sought.vault.locked and origin:
        yield (
            f'The labels of "{name}" are checked against the record, but not against the receipt: '
            "that needs --passphrase."
        )
    elif sought.vault.locked:
        yield f'The development labels of "{name}" are not checked: that needs --passphrase.'


def _problems(sought: Sought, again: Sealed, vault: Vault) -> Iterator[str]:
    name, folder = sought.name, sought.sealed.folder
    for key in _SIZES:
        if (then := getattr(sought.entry, key)) != (now := getattr(again.entry, key)):
            yield f'The record gives "{name}" {key} = {then}, and the data and the seed give {now}.'
    if sought.origin and sought.origin.dev != dev_digest(again.dev):
        what = "labels or weights" if again.entry.weighted else "labels"
        yield f'The development rows of "{name}" do not have the {what} that are on record.'
    expected, faults = _expected(again, vault), dict[str, list[str]]()
    for file, each in sought.scored.items():
        for fault in _faults(read_table(folder.checked(file)), expected):
            faults.setdefault(fault, []).append(each.cell.model)
    for fault, models in faults.items():
        yield f'The predictions of {listed(list(dict.fromkeys(models)))} on "{name}" {fault}.'


def _expected(sealed: Sealed, vault: Vault) -> pd.DataFrame:
    """Return what any model's table of predictions must say of the test rows, for each seed."""
    test, design, blocks = sealed.test(vault).numbered(), sealed.design, sealed.blocks(vault)
    tested = (test.take(design.tested(folds, test)).truth() for folds in sealed.folds)
    table = pd.concat([each.assign(**design.marks(part)) for part, each in enumerate(tested)])
    return _ordered(table if blocks is None else table.assign(block=blocks))


def _faults(stored: pd.DataFrame, expected: pd.DataFrame) -> list[str]:
    found, keys = {}, [key for key in ("row", "fold") if key in expected]
    for rows in (_ordered(each) for _, each in stored.groupby("seed")):
        if not np.array_equal(rows.filter(keys), expected[keys]):
            return ["are not for the test rows that the split gives"]
        # The first release stored no times.
        for column in (it for it in _COLUMNS if it in rows or (it in expected and it != "time")):
            both = column in rows and column in expected
            same = (row_hashes(rows[column]) == row_hashes(expected[column])).sum() if both else 0
            if same < len(rows):
                count = f"{len(rows) - same:,} of {len(rows):,} rows"
                found[column] = f"have other {_COLUMNS[column]} than the data in {count}"
    return list(found.values())


def _ordered(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values([key for key in ("row", "fold") if key in table], ignore_index=True)
