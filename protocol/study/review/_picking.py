"""Take from a file's columns what a script gave its study: features, labels, groups and weights."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from protocol.core._rows import Container, is_plain, plain_labels
from protocol.data.columns._dialect import as_names
from protocol.data.columns._table import listed
from protocol.sealing import Source
from protocol.study.record._origins import ROLES, Contents, Origin, name_digest
from protocol.study.review._sought import Sought

_MOST_TRIES, _MOST_CELLS = 300, 10**8


@dataclass(frozen=True)
class Read:
    """Rows that were read from `files`. `edits` says what it took, and `spare` columns are unused.

    With `splits_on_trust`, the dataset's own splits are the record's and come from no file.
    """

    source: Source
    files: tuple[str, ...]
    edits: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # the features' names in the file
    spare: tuple[str, ...] = ()
    splits_on_trust: bool = False

    def edited(self, source: Source, *how: str) -> "Read":
        return replace(self, source=source, edits=(*self.edits, *how))


def picked(read: Read, tables: Sequence[pd.DataFrame], sought: Sought) -> Iterator[Read]:
    """Yield the rows in each form that the study may have had. `tables` hold the files' columns."""
    read, taken = _with_classes(read, sought), []
    for role in ROLES:
        read, column = _with_role(read, role, tables, sought)
        taken += [column] if column else []
    if not isinstance(X := read.source.rows.X, pd.DataFrame):
        yield as_shown(read, sought)
        return
    types = set(sought.origin.types) if sought.origin else None
    doubles = dict.fromkeys(X.select_dtypes("float64").columns, "float32")
    for narrow in [False, True] if types is None else [types == {"float32"}]:
        rounded = _mapped(read.source, lambda it: it.astype(doubles)) if narrow else None
        each = read.edited(rounded, "as float32") if rounded else read
        for places in _choices(each.source, taken, sought):
            spare = tuple(str(it) for it in X.columns.delete(places) if it not in taken)
            edits = [f"without {listed(spare)}"] * bool(spare)
            edits += ["in another order of columns"] * (places != sorted(places))
            source = _with_texts(_only(each.source, places), sought)
            yield as_shown(replace(each.edited(source, *edits), spare=spare), sought)


def as_shown(read: Read, sought: Sought) -> Read:
    """Give rows the types that the study's models were shown, such as True in place of 1."""
    source, classes = read.source, plain_labels(sought.entry.classes)
    are_numbers = all(
        each.dtype.kind in "biuf" for each in (classes, *(it.y for it in source.parts))
    )
    if are_numbers and all(np.isin(part.y, classes).all() for part in source.parts):
        source = _with_values(source, "y", [part.y.astype(classes.dtype) for part in source.parts])
    columns = tuple(map(str, getattr(source.rows.X, "columns", ())))
    return replace(read, source=_formed(source, sought.origin), columns=columns)


def as_array(read: Read) -> Read:
    return read.edited(_as_matrix(read.source, "array", []))


def _with_classes(read: Read, sought: Sought) -> Read:
    """Number the labels as the study's are, if the file has words for them."""
    source, classes = read.source, sought.entry.classes
    found = np.unique(np.concatenate([part.y for part in source.parts])).tolist()
    if not sought.may_be_scripted or found == classes or len(found) != len(classes):
        return read
    for order in (classes, classes[::-1])[: 1 + (len(classes) == 2)]:
        labels = (plain_labels(order)[np.searchsorted(found, part.y)] for part in source.parts)
        renamed = _with_values(source, "y", list(labels))
        if sought.agrees(_bare(renamed), "labels"):
            pairs = [f"{old!r} as {new!r}" for old, new in zip(found, order, strict=True)]
            return read.edited(renamed, f"with {', '.join(pairs[:3])}{', ...' * (len(pairs) > 3)}")
    return read


def _with_role(
    read: Read, role: str, tables: Sequence[pd.DataFrame], sought: Sought
) -> tuple[Read, str | None]:
    """Find the column that gives the rows their groups, order or weights."""
    bare = _bare(source := read.source)
    if sought.agrees(bare, role):
        return read, None
    if sought.agrees(_with_values(bare, role, []), role):
        return read.edited(_with_values(source, role, [])), None
    # A file of arrays can hold a test set beside the table that its columns are taken from.
    sides = list(zip(source.parts, (tables[0], tables[-1]), strict=False))
    sides = [(part, table) for part, table in sides if part.positions.max() < len(table)]
    if not sides or sum(map(len, source.parts)) != sought.entry.rows:
        return read, None
    if role == "order":
        places = [source.rows.positions]
        if sought.agrees(_with_values(bare, role, places), role):
            return read.edited(_with_values(source, role, places)), None
    for name in tables[0].columns:
        pieces = [table[name].take(part.positions) for part, table in sides if name in table]
        for values in _codings(pieces, role):
            if sought.agrees(_with_values(bare, role, values), role):
                return read.edited(_with_values(source, role, values)), name
    return read, None


def _codings(pieces: list[pd.Series], role: str) -> Iterator[list[Container]]:
    """Yield a column as it is, and as a script may have converted it."""
    whole, cuts = pd.concat(pieces), np.cumsum([len(each) for each in pieces])[:-1]
    is_number = whole.dtype.kind in "biuf"
    if whole.isna().any() or (role == "weights" and not is_number):
        return
    forms = [whole.to_numpy(float if role == "weights" else None)]
    if role == "groups":
        forms += [pd.factorize(whole, sort=each)[0] for each in (False, True)]
    for day_first in (False, True) if role == "order" and not is_number else ():
        with suppress(ValueError, OverflowError):
            forms.append(pd.to_datetime(whole, format="mixed", dayfirst=day_first).to_numpy())
    for values in forms:
        yield (parts := np.split(values, cuts))
        yield from [parts[:1]] * (role == "groups" and len(parts) > 1)


def _with_values(source: Source, field: str, values: Sequence[Container]) -> Source:
    """Set a field in each part of the rows. A part beyond the `values` has none."""
    padded: list[Container] = [*values, None, None]
    first, second = padded[:2]
    if field == "order":
        return replace(source, order=first)
    test = source.test and replace(source.test, **{field: second})
    return replace(source, rows=replace(source.rows, **{field: first}), test=test)


def _mapped(source: Source, edit: Container) -> Source:
    return _with_values(source, "X", [edit(part.X) for part in source.parts])


def _bare(source: Source) -> Source:
    """Leave out the features, which take long to digest."""
    return _with_values(source, "X", [np.zeros((len(part), 0)) for part in source.parts])


def _choices(source: Source, taken: list[str], sought: Sought) -> Iterator[list[int]]:
    """Yield the positions of the columns that may be the features; at last, all without a role."""
    X, origin = source.rows.X, sought.origin
    everything, surplus = range(X.shape[1]), X.shape[1] - sought.entry.features
    known = origin.contents.columns if origin and origin.contents else []
    found = Contents.of([part.X for part in source.parts]).columns if known else []
    named = [name_digest(name) for name in X.columns]
    if origin and origin.scripted:
        for theirs, ours in ((origin.names, named), (known, found)):
            if theirs and all(theirs) and set(theirs) <= set(ours):
                yield [ours.index(each) for each in theirs]
    most = (
        surplus if sought.may_be_scripted else len(taken) + len(as_names(sought.keys.get("drop")))
    )
    if 0 < surplus <= most and sum(map(len, source.parts)) == sought.entry.rows:
        foreign = {at for at, each in enumerate(found) if each and each not in known}
        spare = sorted(everything, key=lambda at: (X.columns[at] not in taken, at not in foreign))
        tries = int(np.clip(_MOST_CELLS // X.size, 1, _MOST_TRIES))
        for left_out in islice(combinations(spare, surplus), tries):
            places = [at for at in everything if at not in left_out]
            if sought.agrees(_formed(_only(source, places), origin), "features"):
                yield places
    yield [at for at in everything if X.columns[at] not in taken or not surplus]


def _only(source: Source, places: list[int]) -> Source:
    kinds = [source.details.kinds[at] for at in places] if source.details.kinds else []
    source = _mapped(source, lambda X: X.iloc[:, places])
    return replace(source, details=source.details.with_(kinds=kinds))


def _formed(source: Source, origin: Origin | None) -> Source:
    """Give the features the container and the types that the study's models were shown."""
    X = source.rows.X
    if origin is None or (origin.container == "frame" and X.shape[1] != len(origin.types)):
        return source
    if isinstance(X, pd.DataFrame) and origin.container == "frame":
        numbers = [str(at) for at in range(X.shape[1])]
        names = numbers if origin.names == list(map(name_digest, numbers)) else X.columns
        return _mapped(source, lambda it: _typed(it, origin.types).set_axis(names, axis=1))
    return _as_matrix(source, origin.container, origin.types)


def _as_matrix(source: Source, container: str, types: list[str]) -> Source:
    if not (isinstance(X := source.rows.X, pd.DataFrame) and all(map(is_plain, X.dtypes))):
        return source
    contain = csr_matrix if container == "sparse" else np.ascontiguousarray
    source = _mapped(source, lambda it: contain(_typed(it, types * X.shape[1]).to_numpy()))
    return replace(source, details=source.details.with_(kinds=[]))


def _typed(X: pd.DataFrame, types: list[str]) -> pd.DataFrame:
    """Convert numbers to the study's types, where that only rounds floats or changes nothing."""
    changes = {}
    for name, now, then in zip(X.columns, X.dtypes, types, strict=False):
        if is_plain(now) and str(now) != then and then.startswith(("float", "int", "uint", "bool")):
            with suppress(ValueError, TypeError):
                if then.startswith("float") or (X[name].astype(then) == X[name]).all():
                    changes[name] = then
    return X.astype(changes) if changes else X


def _with_texts(source: Source, sought: Sought) -> Source:
    """Find which columns were free text, of which the first release's record has only a digest."""
    kinds = source.details.kinds
    words = [at for at, kind in enumerate(kinds) if kind != "numeric"]
    subsets = chain.from_iterable(combinations(words, size) for size in range(len(words) + 1))
    if sought.agrees(bare := _bare(source), "text columns"):
        return source
    for texts in islice(subsets, _MOST_TRIES):
        stated = dict.fromkeys(words, "categorical") | dict.fromkeys(texts, "text")
        details = source.details.with_(kinds=[stated.get(at, it) for at, it in enumerate(kinds)])
        if sought.agrees(replace(bare, details=details), "text columns"):
            return replace(source, details=details)
    return source
