"""The data files that a reviewer gives, and the plain tables that they hold."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from protocol.core._programs import files_in
from protocol.data import is_file_source, read_table
from protocol.data._splits import Pairs, openml_splits
from protocol.data.columns._dialect import SPACES, checked_dialect
from protocol.data.columns._table import Table
from protocol.data.readers._catalog import bundled
from protocol.data.readers._sources import is_bundled, open_table
from protocol.errors import InputError
from protocol.sealing import canonical
from protocol.sealing._events import Json
from protocol.sealing._ledger import LEDGER_FILE
from protocol.study.record._origins import DIALECT_KEYS

_NO_DATA = {".py", ".pyc", ".ipynb", ".toml", ".md", ".rst", ".tex", ".pdf", ".png", ".html"}


class DataFiles:
    """`named` are the sources that were given one by one, and `all` has those of `folders` too."""

    def __init__(self, given: Sequence[str]) -> None:
        found: dict[str, list[str]] = {}
        self.named: list[str] = []
        for source in dict.fromkeys(given):
            path = Path(source).expanduser()
            if is_file_source(source) and path.is_dir():
                found[source] = [str(each) for each in _data_in(path)]
                continue
            if is_file_source(source) and not path.exists():
                open_table(source, checked_dialect())  # raises, with the names that come close
            self.named.append(source)
        self.folders = found
        self.all = list(
            dict.fromkeys([*self.named, *(it for each in found.values() for it in each)])
        )
        self._outlines: dict[tuple[str, str], tuple[int, list[str]] | InputError] = {}

    def rows(self, file: str, keys: Json) -> int | None:
        """Count a file's rows, if it can be read."""
        found = self._outline(file, keys)
        return None if isinstance(found, InputError) else found[0]

    def require_readable(self, file: str) -> None:
        if isinstance(found := self._outline(file, {}), InputError):
            raise found

    def splits(self) -> Iterator[tuple[str, Pairs]]:
        """Yield the files in OpenML's layout, with their splits."""
        for file in self.all:
            found = self._outline(file, {})
            if not isinstance(found, InputError) and "rowid" in map(str.lower, found[1]):
                with suppress(InputError):
                    yield file, openml_splits(read_table(file), file)

    def _outline(self, file: str, keys: Json) -> tuple[int, list[str]] | InputError:
        if (key := (file, canonical(dialect_of(keys)))) not in self._outlines:
            try:
                table = _opened(file, keys)
                self._outlines[key] = table.rows, list(table.columns)
            except InputError as error:
                self._outlines[key] = self._outline(file, {}) if dialect_of(keys) else error
        return self._outlines[key]


def dialect_of(keys: Json) -> Json:
    return {key: keys[key] for key in DIALECT_KEYS if key in keys}


def plain_table(file: str, keys: Json) -> pd.DataFrame:
    """Return a file's columns; of a sparse matrix, only those beside it."""
    if (table := _opened(file, keys)).matrix is not None:
        return pd.DataFrame(table.columns)
    return read_table(_place(file), **dialect_of(keys))


def pandas_table(file: str, keys: Json) -> pd.DataFrame | None:
    """Read a file as a script does. pandas rounds some numbers otherwise, and keeps more text."""
    table = _opened(file, keys)
    with suppress(ValueError, OSError), warnings.catch_warnings(action="ignore"):
        if file.lower().endswith(".parquet"):
            frame = pd.read_parquet(file)
        elif table.separator and table.matrix is None:
            separator = r"\s+" if table.separator == SPACES else table.separator
            frame = pd.read_csv(_place(file), sep=separator, header=0 if table.named else None)
        else:
            return None
        if frame.shape == (table.rows, len(table.columns)):
            names = ["Unnamed: 0" if each == table.index else each for each in table.columns]
            return frame.set_axis(names, axis=1).reset_index(drop=True)
    return None


def _opened(file: str, keys: Json) -> Table:
    return open_table(_place(file), checked_dialect(**dialect_of(keys)))


def _place(file: str) -> str:
    return str(bundled(file).path) if is_bundled(file) else file


def _data_in(folder: Path) -> Iterator[Path]:
    files = list(files_in(folder))
    studies = [each.parent for each in files if each.name == LEDGER_FILE]
    for file in files:
        is_foreign = file.name.startswith(".") or file.suffix.lower() in _NO_DATA
        if not is_foreign and not any(map(file.is_relative_to, studies)):
            yield file
