"""The bytes of a file, unpacked if it is compressed."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from protocol.data.columns._limits import BYTES, unpacked_limit
from protocol.errors import InputError

_BLOCK = 1 << 20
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
        data = path.read_bytes() if path.is_file() else _from_pipe(path)
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check its name and folder.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    for magic, opener in _OPENERS.items():
        if re.match(magic, data):
            return _unpacked(data, opener, path)
    return data


def _from_pipe(path: Path) -> bytes:
    content = io.BytesIO()
    with path.open("rb") as stream:
        for block in _blocks(stream):
            content.write(block)
            BYTES.check(content.tell(), path)
    return content.getvalue()


def _unpacked(data: bytes, opener: Callable[[io.BytesIO], io.BufferedIOBase], path: Path) -> bytes:
    limit = unpacked_limit(len(data))
    size, line = 0, 1
    try:
        # Measured before any of it is kept, so that a refusal takes no memory.
        for block in _blocks(opener(io.BytesIO(data))):
            size += len(block)
            line += block.count(b"\n")
            limit.check(size, path)
        return opener(io.BytesIO(data)).read()
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        cause = "is cut off" if isinstance(error, EOFError) else f"is damaged ({error})"
        raise InputError(
            f"{path}, line {line}: the compressed file {cause}. Copy or download it again."
        ) from error


def _blocks(stream: io.BufferedIOBase) -> Iterator[bytes]:
    return iter(lambda: stream.read1(_BLOCK), b"")
