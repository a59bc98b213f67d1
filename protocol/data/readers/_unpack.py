"""The bytes of a file, unpacked if it is compressed."""

import bz2
import gzip
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from protocol.data.columns._limits import BYTES, Limit, unpacked_limit
from protocol.data.columns._table import listed
from protocol.errors import InputError

_BESIDE_DATA = re.compile(
    r"(?i)(^|/)(__MACOSX/|\.[^/]*$|readme|licen[cs]e|index$)|\.(names|md|pdf)$"
)
_OPENERS: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    rb"\x1f\x8b": lambda stream: gzip.GzipFile(fileobj=stream),
    rb"BZh[1-9]1AY&SY": bz2.BZ2File,
    rb"\xfd7zXZ\x00": lzma.LZMAFile,
}


def file_bytes(path: Path) -> bytes:
    """Return the content of `path`; compression is told from the content, not the name."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a data file in it.")
        BYTES.check(path.stat().st_size, path)
        with path.open("rb") as stream:  # a pipe does not tell its size
            data = (
                stream.read() if path.is_file() else b"".join(limited_blocks(stream, BYTES, path))
            )
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check its name and folder.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    return decompressed(data, path)


def decompressed(data: bytes, path: Path) -> bytes:
    for magic, opener in _OPENERS.items():
        if re.match(magic, data):
            return _unpacked(data, opener, path)
    return data


def zip_members(data: bytes, path: Path) -> list[str]:
    """Return the names of a ZIP archive's files, unless they unpack to too much."""
    with parsing(path, "a workbook or ZIP archive"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked_limit(len(data)).check(sum(each.file_size for each in archive.infolist()), path)
        return [each.filename for each in archive.infolist() if not each.is_dir()]


def only_member(data: bytes, path: Path, members: list[str]) -> tuple[bytes, Path]:
    """Return the one data file of a ZIP archive, and what messages call it."""
    found = [name for name in members if not _BESIDE_DATA.search(name)]
    if len(found) != 1 or found[0].lower().endswith(".zip"):
        raise InputError(
            f"{path} is a ZIP archive of {listed(found or members) or 'nothing'}, not of one "
            "table. Unpack it, and name the data file."
        )
    with parsing(path, "a ZIP archive"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return archive.read(found[0]), path / found[0].lstrip("/")


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Name the file when its library fails. Each passes on whatever its parsers raise."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about parts that hold no values
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{path} is {kind} that is cut off or damaged ({error}). Copy or save it again."
        ) from error


def _unpacked(data: bytes, opener: Callable[[io.BytesIO], io.BufferedIOBase], path: Path) -> bytes:
    line = 1
    try:
        # Measured before any of it is kept, so that a refusal takes no memory.
        for block in limited_blocks(opener(io.BytesIO(data)), unpacked_limit(len(data)), path):
            line += block.count(b"\n")
        return opener(io.BytesIO(data)).read()
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        cause = "is cut off" if isinstance(error, EOFError) else f"is damaged ({error})"
        raise InputError(
            f"{path}, line {line}: the compressed file {cause}. Copy or download it again."
        ) from error


def limited_blocks(stream: io.BufferedIOBase, limit: Limit, path: Path) -> Iterator[bytes]:
    size = 0
    while block := stream.read1(1 << 20):
        limit.check(size := size + len(block), path)
        yield block
