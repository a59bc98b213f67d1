"""Read files in each way in which a study may have got a dataset from them, the likeliest first."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from protocol.core._classes import fold
from protocol.data import Dataset, read_dataset, reading_by_first_rules
from protocol.data._splits import Pairs
from protocol.errors import InputError
from protocol.sealing import OwnSplits, Source
from protocol.sealing._events import Json
from protocol.study.plan._datasets import as_source, with_splits
from protocol.study.plan._given_rows import given_source
from protocol.study.record._origins import name_digest
from protocol.study.review._files import DataFiles, dialect_of, pandas_table, plain_table
from protocol.study.review._picking import Read, as_shown, picked
from protocol.study.review._sought import Sought

_MOST_TARGETS = 4


def readings(files: Sequence[str], sought: Sought, given: DataFiles) -> Iterator[Read]:
    """Read a file, or one with its file of test rows."""
    is_read = False
    for source in _by_keys(files, sought):
        is_read = True
        for read in _with_own_splits(Read(source, tuple(files)), sought, given):
            yield as_shown(read, sought)
    if is_read and not sought.may_be_scripted:
        return
    for source, tables in _by_content(files, sought):
        for read in _with_own_splits(Read(source, tuple(files)), sought, given):
            yield from picked(read, tables, sought)


def _by_keys(files: Sequence[str], sought: Sought) -> Iterator[Source]:
    """Read with the keys on record; then as a copy in another format, or as the first release."""
    known = [sought.keys] if sought.origin else [*sought.planned, {}]
    for keys in ({k: it for k, it in each.items() if k != "source"} for each in known):
        # `splits` may name a file, and `missing` holds for any format.
        for left_out in ((), ("splits",), dialect_of(keys).keys() - {"missing"} | {"splits"}):
            if not left_out or keys.keys() & left_out:
                yield from _read(files, sought, {k: keys[k] for k in keys.keys() - left_out})


def _read(files: Sequence[str], sought: Sought, keys: Json) -> Iterator[Source]:
    is_old = sought.entry.as_json().get("format_version") == 1
    for rules in (nullcontext, reading_by_first_rules)[: 1 + is_old]:
        try:
            with rules():
                columns = plain_table(files[0], keys).columns if "splits" in keys else ()
                if "splits" in keys and fold(str(keys["splits"])) not in map(fold, columns):
                    continue
                test = files[1] if len(files) > 1 else None
                dataset = read_dataset(files[0], test=test, name=sought.name, **keys)
        except InputError:
            continue
        yield as_source(dataset)


def _by_content(
    files: Sequence[str], sought: Sought
) -> Iterator[tuple[Source, list[pd.DataFrame]]]:
    """Yield rows with every other column as a feature, for each column that may be the target."""
    keys = dialect_of(sought.keys)
    try:
        tables = [plain_table(file, keys) for file in files]
        scripted = [pandas_table(file, keys) for file in files] if sought.may_be_scripted else []
    except InputError:
        return
    frames = [each for each in scripted if each is not None]
    for target in _targets(tables[0], sought):
        stated = _stated_kinds(tables[0], sought)
        for source in _read(files, sought, keys | stated | {"target": target}):
            yield source, tables
        # The test rows of a replication may have another name for their labels.
        labels = [target, target if target in tables[-1] else _targets(tables[-1], sought)[0]]
        for each in [frames] * (len(frames) == len(files)) + [tables] * (labels[1] != target):
            if all(name in it for it, name in zip(each, labels, strict=False)):
                pairs = [(it.drop(columns=n), it[n]) for it, n in zip(each, labels, strict=False)]
                yield from ((source, each) for source in _from_python(pairs, stated, sought.name))


def _from_python(
    pairs: list[tuple[pd.DataFrame, pd.Series]], stated: dict[str, list[str]], name: str
) -> Iterator[Source]:
    """Take rows as `Dataset` does, and as `seal` does, which leaves their cells as they are."""
    (X, y), test = pairs[0], pairs[1] if len(pairs) > 1 else None
    with suppress(InputError):
        typed = X.astype(dict.fromkeys(X.columns.intersection(stated["categorical"]), "category"))
        yield as_source(Dataset(typed, y, name, test=test, text=stated["text"]))
    with suppress(InputError):
        yield given_source(X, y, None, None, test, None, name)[0]


def _targets(table: pd.DataFrame, sought: Sought) -> list[str]:
    """Return the column of the target's name, and those with the study's classes or as many."""
    classes, named = {fold(str(each)) for each in sought.entry.classes}, sought.keys.get("target")
    ranks = {}
    for name in reversed(table.columns):
        values = table[name].dropna().unique()
        found = {fold(str(each)) for each in values[: 2 * len(classes) + 10]}
        ranks[name] = (name == named, classes <= found, len(values) == len(classes))
    likely = sorted(
        (name for name in ranks if any(ranks[name])), key=ranks.__getitem__, reverse=True
    )
    # Among many indicator columns, the target is the last or the first.
    ends = [name for name in table.columns[:1] if name in likely]
    return list(dict.fromkeys([*likely[:_MOST_TARGETS], *ends])) or list(table.columns[-1:])


def _stated_kinds(table: pd.DataFrame, sought: Sought) -> dict[str, list[str]]:
    origin = sought.origin
    kinds = dict(zip(origin.names, origin.kinds, strict=False)) if origin else {}
    return {
        kind: [name for name in table.columns if kinds.get(name_digest(name)) == kind]
        for kind in ("categorical", "text")
    }


def _with_own_splits(read: Read, sought: Sought, given: DataFiles) -> Iterator[Read]:
    """Give rows the splits of each file that holds some, or else those on record."""
    source, origin = read.source, sought.origin
    has_own = isinstance(sought.sealed.design, OwnSplits) or sought.entry.own_test
    if not has_own or source.splits or source.test is not None:
        yield read
        return
    positions, recorded = source.rows.positions, origin.pairs if origin else []
    if not recorded and sought.truth is not None and len(source.rows) == sought.entry.rows:
        recorded = [(np.setdiff1d(positions, sought.truth.index), sought.truth.index.to_numpy())]
    options: list[tuple[str | None, Pairs]] = [*given.splits(), (None, list(recorded))]
    for file, pairs in options:
        kept = [[np.flatnonzero(np.isin(positions, side)) for side in pair] for pair in pairs]
        if kept and all(len(each[side]) for each, side in product(kept, (0, 1))):
            cut = with_splits(source, [(train, test) for train, test in kept])
            files = (*read.files, file) if file else read.files
            yield replace(read, source=cut, files=files, splits_on_trust=not file)
    yield read
