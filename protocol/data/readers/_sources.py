"""Tell what kind of source a name stands for, and have the right reader open it."""

import os
import re
from pathlib import Path, PurePath

from protocol.core._notes import Note
from protocol.data.columns._dialect import Dialect, first_rules
from protocol.data.columns._limits import check_lines
from protocol.data.columns._table import Table
from protocol.data.readers._arff import is_arff, read_arff
from protocol.data.readers._arrays import read_matlab, read_npz
from protocol.data.readers._catalog import bundled_names
from protocol.data.readers._delimited import read_delimited
from protocol.data.readers._encoding import to_utf8
from protocol.data.readers._excel import read_excel
from protocol.data.readers._foreign import refuse_binary_format, refuse_text_format
from protocol.data.readers._json_lines import is_json_lines, read_json_lines
from protocol.data.readers._libsvm import is_libsvm, read_libsvm
from protocol.data.readers._openml import PREFIX, read_openml
from protocol.data.readers._orange import read_orange
from protocol.data.readers._parquet import read_parquet
from protocol.data.readers._stata import read_stata
from protocol.data.readers._unpack import file_bytes, only_member, zip_members
from protocol.errors import InputError, suggestion

Source = str | os.PathLike[str]

_PACKED = (".gz", ".bz2", ".xz", ".zip")
_BINARY = {".xlsx": "workbook", ".parquet": "Parquet file", ".npz": "NumPy archive"}


def is_bundled(source: Source) -> bool:
    return isinstance(source, str) and source in bundled_names()


def is_file_source(source: Source) -> bool:
    """Tell a path from the name of a bundled dataset and from `openml:ID`."""
    return not is_bundled(source) and not _is_openml(source)


def source_name(source: Source) -> str:
    """Return what a dataset is called unless the user names it."""
    if _is_openml(source):
        return "openml-" + str(source)[len(PREFIX) :].strip()
    path = PurePath(source)
    return (path.with_suffix("") if path.suffix.lower() in _PACKED else path).stem or "data"


def open_table(source: Source, dialect: Dialect) -> Table:
    """Read a file or an OpenML dataset. A file's format is told from its content."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A source must be a bundled name, a path or openml:ID, not {type(source).__name__}. "
            "For data in memory, use protocol.Dataset(X, y)."
        )
    try:
        if _is_openml(source):
            return read_openml(str(source))
        return _read(file_bytes(path := _path(source)), path, dialect)
    except MemoryError as error:
        raise InputError(f"{source} does not fit in memory. Use fewer rows or columns.") from error


def _is_openml(source: Source) -> bool:
    return isinstance(source, str) and source.lower().startswith(PREFIX)


def _path(source: Source) -> Path:
    name = os.fspath(source)
    if re.match(r"\w\w+://", name):
        raise InputError(f"{name} is an address. Download the file, and name the copy.")
    if not name.strip() or "\0" in name:
        raise InputError(f"{name!r} is not the name of a file or a dataset.")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises for an unknown user)
    if path.name == name and not path.suffix and not os.path.lexists(path):
        raise InputError(
            f'"{name}" is neither a file nor a bundled dataset. {suggestion(name, bundled_names())}'
        )
    return path


def _read(data: bytes, path: Path, dialect: Dialect, inside: bool = False) -> Table:
    suffix = path.suffix.lower()
    if not first_rules():
        refuse_binary_format(data, path)
    if data.startswith(b"PK\x03\x04"):
        members = zip_members(data, path)
        if any(name.startswith("xl/") for name in members):
            return read_excel(data, path, dialect)
        if all(name.endswith(".npy") for name in members):
            return read_npz(data, path, dialect)
        if not inside:
            return _read(*only_member(data, path, members), dialect, inside=True)
    if data.startswith(b"MATLAB 5.0 MAT-file") or (suffix == ".mat" and 0 in data[:20]):
        return read_matlab(data, path, dialect)
    if dialect.sheet is not None and data:
        raise InputError(f"`sheet` is set, but {path} is no xlsx workbook.")
    if data.startswith(b"PAR1") and 0 in data[:1000]:
        return read_parquet(data, path)
    if data.startswith(b"<stata_dta>") or (suffix == ".dta" and 0 in data[:20]):
        return read_stata(data, path)
    if data and (kind := _BINARY.get(suffix)):
        raise InputError(
            f"{path} is no {kind}, though it is named as one. Export it again or rename it."
        )
    notes: list[Note] = []
    table = _read_text(to_utf8(data, path, dialect.encoding, notes), path, dialect)
    table.notes[:0] = notes
    return table


def _read_text(data: bytes, path: Path, dialect: Dialect) -> Table:
    check_lines(data, path)
    if not data or data.isspace():
        raise InputError(f"{path}, line 1: the file is empty. Export or download it again.")
    if is_arff(data):
        return read_arff(data, path)
    if not first_rules():
        if is_json_lines(data):
            return read_json_lines(data, path)
        if is_libsvm(data):
            return read_libsvm(data, path)
        refuse_text_format(data, path)
        if table := read_orange(data, path, dialect):
            return table
    arff = ".arff" in map(str.lower, path.suffixes[-2:]) and path.suffix.lower() != ".csv"
    return read_arff(data, path) if arff else read_delimited(data, path, dialect)
