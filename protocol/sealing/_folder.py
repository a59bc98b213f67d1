"""A study's folder: its one writer, and the files that its ledger vouches for."""

import errno
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from protocol.core._files import replacing
from protocol.errors import InputError
from protocol.sealing._events import Create, Record
from protocol.sealing._format import damaged, parse_versioned, versioned
from protocol.sealing._ledger import HEAD_FILE, LEDGER_FILE, WITHHELD, Ledger


class Folder:
    """The files of one study. Their names are relative, so the folder can be moved."""

    def __init__(self, path: str | os.PathLike[str], name: str | None = None) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"A study needs the path of a folder, not {type(path).__name__}.")
        self.path = Path(path).expanduser().absolute()
        self.name = name or str(path)  # as the user wrote it
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{path} is a file. A study is a folder; name one.")
        self.ledger = Ledger(self.path)
        self._writing = False

    @classmethod
    def existing(cls, path: str | os.PathLike[str]) -> "Folder":
        folder = cls(path)
        if not folder.ledger.entries:
            raise InputError(
                f"There is no study in {path}. Name the folder that `protocol run` or "
                "`protocol.seal` wrote, such as runs/paper."
            )
        return folder

    @property
    def is_record(self) -> bool:
        """Whether this is an exported record, which holds no private file."""
        return bool(self.ledger.find(Record))

    @property
    def has_passphrase(self) -> bool:
        return any(entry.passphrase for entry in self.ledger.find(Create))

    @contextmanager
    def writing(self, wait: float = 0) -> Iterator[None]:
        """Be the study's one writer, and see what the last one wrote.

        In a read-only folder a replay goes on, and the first write is refused.
        """
        if self._writing:
            yield
            return
        self._refuse_record()
        lock = FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=wait)
        except Timeout:
            raise InputError(
                f"Another process is writing to the study in {self.name}. Wait for it to end, or "
                "stop it, and run the same command again."
            ) from None
        except (OSError, NotImplementedError) as error:
            self.ledger.refusal = _why_unlocked(error, self.name)
            if not self.ledger.entries:
                raise InputError(self.ledger.refusal) from error
        try:
            self._writing = True
            self.ledger.refresh()
            yield
        finally:
            self._writing, self.ledger.refusal = False, None
            lock.release()

    def write(self, name: str, content: bytes | Callable[[BinaryIO], None]) -> dict[str, str]:
        """Write a file whole, and return its name with its digest, for a ledger entry."""
        self.ledger.require_writable()
        path = self._locate(name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. Make room and run the same command again."
            ) from error
        with replacing(path) as stream:
            if callable(content):
                content(stream)
            else:
                stream.write(content)
        return self.digests(name)

    def write_json(self, name: str, content: dict[str, Any]) -> dict[str, str]:
        return self.write(name, versioned(content).encode())

    def read_json(self, name: str) -> dict[str, Any]:
        return parse_versioned(self.checked(name).read_bytes(), self._locate(name))

    def has(self, name: str) -> bool:
        return self._locate(name).is_file()

    def holds(self, path: Path) -> bool:
        """Tell whether a path is a file of the record, which no output may replace."""
        names = (LEDGER_FILE, HEAD_FILE, *self.recorded())
        return path.resolve() in {(self.path / name).resolve() for name in names}

    def digests(self, *names: str) -> dict[str, str]:
        found = {}
        for name in names:
            with self._locate(name).open("rb") as stream:
                found[name] = hashlib.file_digest(stream, "sha256").hexdigest()
        return found

    def recorded(self, *, private: bool = True) -> dict[str, str]:
        """Return the digest of every file that the ledger names."""
        files: dict[str, str] = {}
        for entry in self.ledger.entries:
            files |= entry.files | (entry.private_files if private else {})
        return files

    def checked(self, name: str) -> Path:
        """Return a file's path, once it is found to be as the ledger recorded it."""
        path = self._locate(name)
        if not path.is_file():
            self._refuse_record()
            raise damaged(path, "is missing")
        # A file that no entry names was written whole, by a step that has not ended yet.
        if (recorded := self.recorded().get(name)) and self.digests(name)[name] != recorded:
            raise damaged(path, "was changed after it was recorded")
        return path

    def reveal(self) -> Callable[[str], str]:
        """Return the function from a token of `Ledger.conceal` to its text."""
        texts = self.ledger.texts()
        return lambda token: texts.get(token, WITHHELD)

    def _locate(self, name: str) -> Path:
        if any(part in ("", "..") or ":" in part or "\\" in part for part in name.split("/")):
            raise damaged(self.ledger.path, f"names a file outside the study ({name})")
        return self.path / name

    def _refuse_record(self) -> None:
        if self.is_record:
            raise InputError(
                f"{self.name} is an exported record, without data or models. It serves `report`, "
                "`status` and `verify`; for anything else use the study's own folder."
            )


def _why_unlocked(error: Exception, name: str) -> str:
    lacking = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
    if isinstance(error, OSError) and error.errno not in lacking:
        return f"Cannot write to {name}: {error.strerror}. Choose a writable folder."
    return (
        f"The file system of {name} has no file locks, which keep two writers apart. Put the study "
        "on a local disk, or mount this one with locks."
    )
