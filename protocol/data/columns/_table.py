"""The form in which every source hands over its columns, before they are given a kind."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from protocol.core._classes import fold
from protocol.core._notes import Note
from protocol.data.columns._limits import check_shape
from protocol.errors import InputError, suggestion

Array: TypeAlias = NDArray[Any]
# A NumPy array of numbers, booleans or dates, or an Arrow array of text. Text may be
# dictionary-encoded, with no level unused, so that work on a long column is work on its levels.
Values: TypeAlias = Any

TEXT = pa.large_string()
_INVISIBLE = str.maketrans("\N{NO-BREAK SPACE}", " ", "\N{BYTE ORDER MARK}\N{ZERO WIDTH SPACE}")


@dataclass
class Table:
    """Named columns of equal length, and what their source says about them."""

    source: str
    columns: dict[str, Values]
    untyped: bool = False  # its text may be numbers, padding or marks of missing values
    nominal: set[str] = field(default_factory=set)  # declared to be categories
    finite: set[str] = field(default_factory=set)  # known to be finite numbers, ready for use
    named: bool = True  # the source names its columns
    index: str | None = None  # a column that the source leaves unnamed, in front
    separator: str | None = None
    target: str | None = None  # declared to be the target
    ignored: set[str] = field(default_factory=set)  # declared to be no features
    matrix: Any = None  # sparse features, beside which the columns hold only labels and roles
    indexed: bool = False  # the matrix ends at the last index that occurs, and may start at 1
    test: "Table | None" = None  # the test set, where one file holds both
    notes: list[Note] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def match(self, name: str) -> str | None:
        """Return the one column called `name`, in any letter case and spacing."""
        if name in self.columns:
            return name
        alike = [column for column in self.columns if fold(column) == fold(name)]
        return alike[0] if len(alike) == 1 else None

    def no_column(self, name: str, option: str) -> str:
        """Return the message for a column that `option` names and this table lacks."""
        header = "" if self.named else " It was read as having no names (see `header`)."
        return (
            f'`{option}` names "{name}", but {self.source} has no such column.{header} '
            + suggestion(name, self.columns)
        )

    def declare_targets(self, names: Sequence[str]) -> None:
        """Take the source's word for the target. Of several, none is a feature of another."""
        self.target = next(iter(names), None)
        if len(names) > 1:
            self.ignored |= set(names)
            message = (
                f"The file has several targets, {listed(names)}, of which none is a feature. The "
                "first is taken unless `target` names another."
            )
            self.notes.append(Note("columns-ignored", message))

    def take(self, rows: Array) -> None:
        """Keep only the given rows."""
        self.columns = {name: take(values, rows) for name, values in self.columns.items()}


def is_text(values: Values) -> bool:
    return not isinstance(values, np.ndarray)


def take(values: Values, rows: Array) -> Values:
    return (to_text(values) if is_text(values) else values).take(rows)


def joined(pieces: list[Values]) -> Values:
    """Return columns end to end; as text, unless all are numbers."""
    if len(pieces) == 1:
        return pieces[0]
    if any(is_text(piece) or piece.dtype.kind == "M" for piece in pieces):
        return pa.concat_arrays([to_text(piece) for piece in pieces])
    return np.concatenate(pieces)


def unique_names(names: Sequence[str], notes: list[Note]) -> list[str]:
    """Return the names with a number in place of an empty one and after a repeated one."""
    given = set(names)
    unique: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        new = name or f"column_{position}"
        while new in unique or (new != name and new in given):
            new = f"{new}_{position}"
        unique[new] = None
    if renamed := [new for name, new in zip(names, unique, strict=True) if name and new != name]:
        message = f"Column names repeat, so the later ones are called {listed(renamed)}."
        notes.append(Note("repeated-name", message))
    return list(unique)


def text_columns(rows: Iterable[Sequence[str | None]], width: int, source: object) -> list[Values]:
    """Turn rows of equal width into columns, with few Python objects alive at a time."""
    stream = iter(rows)
    chunks: list[list[Values]] = [[] for _ in range(width)]
    count = 0
    while batch := list(islice(stream, max(100, 200_000 // width))):
        count += len(batch)
        check_shape(count, width, source)
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, TEXT))
    if not count:
        raise InputError(f"{source} has no rows of data.")
    return [pa.concat_arrays(column) for column in chunks]


def levels_of(text: Values) -> tuple[Values, Array]:
    """Return the distinct texts, and each row's position among them; -1 is missing."""
    encoded = text.dictionary_encode()
    codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    return encoded.dictionary, codes.to_numpy()


def map_levels(text: Values, change: Callable[[Values], Values]) -> Values:
    """Return text with each distinct cell changed; cells may merge or go missing."""
    encoded = text.dictionary_encode()
    levels = change(encoded.dictionary)
    if levels.equals(encoded.dictionary):
        return encoded
    merged = levels.dictionary_encode()
    return pa.DictionaryArray.from_arrays(merged.indices.take(encoded.indices), merged.dictionary)


def to_objects(text: Values) -> Array:
    """Return text as Python strings, shared between equal cells, with NaN for missing."""
    levels, codes = levels_of(text)
    return np.append(levels.to_numpy(zero_copy_only=False), np.nan).take(codes)


def to_text(values: Values) -> Values:
    """Return any column as plain text; 1 and 1.0 are both "1"."""
    if is_text(values):
        return values.cast(TEXT)
    if values.dtype.kind in "bM":
        return pa.array(values.astype(str), TEXT, mask=values != values)
    return pa.array(whole_as_int(values), from_pandas=True).cast(TEXT)


def whole_as_int(values: Array) -> Array:
    """Return floats that are all whole numbers as integers, and anything else unchanged."""
    if values.dtype.kind != "f":
        return values
    for part in (values[:100], values):
        if not np.all((np.abs(part) <= 2.0**53) & (part == np.round(part))):
            return values
    return values.astype(np.int64)


def tidy(text: Values) -> Values:
    """Return cells without padding, and with one spelling for each accent and space."""
    text = to_text(text)
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        levels, codes = levels_of(text)
        plain = [tidy_cell(level) for level in levels.to_pylist()]
        text = pa.array([*plain, None], TEXT).take(codes % (len(plain) + 1))
    return pc.utf8_trim_whitespace(text)


def tidy_cell(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_INVISIBLE)
    return cell.strip()


def among(text: Values, cells: Iterable[str]) -> Array:
    """Return which cells are one of `cells`."""
    return flags(pc.is_in(text, value_set=pa.array(list(cells), TEXT)))


def blank(text: Values, where: Array) -> Values:
    """Return the text with the flagged cells missing."""
    return pc.if_else(where, pa.scalar(None, TEXT), text) if where.any() else text


def flags(booleans: Values) -> Array:
    """Return Arrow booleans as a NumPy array; missing is false."""
    return np.asarray(booleans.fill_null(False).to_numpy(zero_copy_only=False))


def listed(names: Sequence[object], most: int = 5) -> str:
    """Return the first few names in quotes, for a message."""
    shown = ", ".join(f'"{str(name)[:60]}"' for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
