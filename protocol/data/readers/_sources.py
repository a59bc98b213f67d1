"""Tell what kind of source a name stands for, and have the right reader open it."""

import os
import re
from pathlib import Path, PurePath

from protocol.core._notes import Note
from protocol.data.columns._dialect import Dialect
from protocol.data.columns._limits import check_lines
from protocol.data.columns._table import Table
from protocol.data.readers._arff import is_arff, read_arff
from protocol.data.readers._catalog import bundled_names
from protocol.data.readers._delimited import read_delimited
from protocol.data.readers._encoding import to_utf8
from protocol.data.readers._excel import read_excel
from protocol.data.readers._openml import PREFIX, read_openml
from protocol.data.readers._parquet import read_parquet
from protocol.data.readers._unpack import file_bytes
from protocol.errors import InputError, suggestion

Source = str | os.PathLike[str]

_PACKED = (".gz", ".bz2", ".xz")
_BINARY = {".xlsx": "workbook", ".parquet": "Parquet file"}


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
        return read_openml(str(source)) if _is_openml(source) else _read(_path(source), dialect)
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


def _read(path: Path, dialect: Dialect) -> Table:
    data = file_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        return read_excel(data, path, dialect)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or protected Office file. Save it as xlsx or CSV.")
    if dialect.sheet is not None and data:
        raise InputError(f"`sheet` is set, but {path} is no xlsx workbook.")
    if data.startswith(b"PAR1") and b"\0" in data[:1000]:
        return read_parquet(data, path)
    if data and (kind := _BINARY.get(path.suffix.lower())):
        raise InputError(
            f"{path} is no {kind}, though it is named as one. Export it again or rename it."
        )
    notes: list[Note] = []
    data = to_utf8(data, path, dialect.encoding, notes)
    check_lines(data, path)
    if not data or data.isspace():
        raise InputError(f"{path}, line 1: the file is empty. Export or download it again.")
    _refuse_lookalike(data, path)
    arff = ".arff" in map(str.lower, path.suffixes[-2:]) and path.suffix.lower() != ".csv"
    table = read_arff(data, path) if arff or is_arff(data) else read_delimited(data, path, dialect)
    table.notes[:0] = notes
    return table


def _refuse_lookalike(data: bytes, path: Path) -> None:
    """Refuse what a failed download or another export leaves in place of a table."""
    for pattern, kind in (
        (rb"<(!doctype|html|\?xml)", "a web page or XML"),
        (rb"version https://git-lfs", "a Git LFS pointer"),
        (rb'(\[\s*)?\{\s*"[^"\n]*"\s*:', "JSON"),
        (rb"[-+]?\d+( +\d+:[-+.\deE]+){3,} *\n", "LIBSVM's format"),
    ):
        if re.match(rb"\s*" + pattern, data[:1000], re.IGNORECASE):
            raise InputError(
                f"{path}, line 1: this is {kind}, not a table. "
                "Download the data itself, or export it as CSV."
            )
