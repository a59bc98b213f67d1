"""Write a file whole or not at all."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from protocol.errors import InputError

_PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0, 2.0)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `path` only once it is complete and on disk."""
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            with path.open("wb") as device:  # a pipe or a terminal cannot be replaced
                yield device
            return
        target = path.resolve()
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if target.is_file():
                target.open("ab").close()  # a read-only file stays as it is
                shutil.copymode(target, partial)
            rename(partial, target)
        finally:
            with suppress(OSError):
                partial.unlink()
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was lost. Check that its "
            "folder exists, is writable and has room, then run the same command again."
        ) from error


def rename(source: Path, target: Path) -> None:
    """Rename, with patience: Windows refuses while a scanner or a reader has the file open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def write_file(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content`; text is written as UTF-8."""
    with replacing(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)
