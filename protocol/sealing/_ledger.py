"""The append-only, hash-chained record of a study, and its trials, in one SQLite file."""

import hashlib
import json
import os
import platform
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from protocol._version import ENTRY_VERSION, FORMAT_VERSION, __version__
from protocol.core._files import write_file
from protocol.errors import InputError
from protocol.sealing._events import EVENTS, Entry, Event, KnownModel, TrialsMark
from protocol.sealing._format import (
    damaged,
    digest,
    parse_versioned,
    require_known_format,
    versioned,
)

E = TypeVar("E", bound=Entry)

LEDGER_FILE = "ledger.sqlite"
HEAD_FILE = "ledger-head.json"
WITHHELD = "(The text may quote the data, and is left out of this record.)"

_LIBRARIES = ("scikit-learn", "numpy", "scipy", "pandas", "joblib", "pyarrow")
_SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS entries (position INTEGER PRIMARY KEY, body TEXT, digest TEXT);
CREATE TABLE IF NOT EXISTS texts (token TEXT PRIMARY KEY, salt TEXT, text TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS trials (
    id INTEGER PRIMARY KEY, search TEXT, candidate INTEGER, params TEXT, seed INTEGER,
    fold INTEGER, score REAL, seconds REAL, error TEXT, converged INTEGER
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class StoredTrial(NamedTuple):
    """One candidate on one fold. `params` is JSON, and `error` a token of `Ledger.conceal`."""

    search: str
    candidate: int
    params: str
    seed: int | None
    fold: int
    score: float | None
    seconds: float
    error: str | None
    converged: bool


_TRIAL_COLUMNS = ", ".join(StoredTrial._fields)


class Ledger:
    """Entries in order, each holding the digest of the one before.

    A chain alone cannot show that its end was cut off, so a second file holds its length.
    `identities` and `versions` are those of the models at work, for the entries to come.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / LEDGER_FILE
        self._head_path = folder / HEAD_FILE
        self.identities: dict[str, KnownModel] = {}
        self.versions: dict[str, str] = {}
        self.refusal: str | None = None  # why nothing may be written
        self.refresh()

    def refresh(self) -> None:
        """Read the entries again, and check the chain."""
        head = self._read_head()  # first, so that a writer at work cannot put it ahead
        rows = self._select("SELECT body, digest FROM entries ORDER BY position")
        self.entries: list[Event] = []
        self._digests = [""]
        for number, (body, stored) in enumerate(rows, 1):
            entry = parse_versioned(body, f"Entry {number} of {self.path}", ENTRY_VERSION)
            if _sha(str(body)) != stored or entry.get("previous") != self._digests[-1]:
                raise damaged(self.path, f"was changed: its chain breaks at entry {number}")
            try:
                self.entries.append(EVENTS.validate_python(entry))
            except ValidationError as error:
                raise damaged(self.path, f"has an entry {number} of no known kind") from error
            self._digests.append(stored)
        self._check_head(head)

    @property
    def head(self) -> str:
        """The digest of the last entry, which stands for the whole record."""
        return self._digests[-1]

    def find(self, kind: type[E]) -> list[E]:
        return [entry for entry in self.entries if isinstance(entry, kind)]

    def append(self, entry: Event) -> None:
        """Add an entry. The caller holds the folder's lock."""
        self.require_writable()
        if self._head_length != len(self.entries):
            self._write_head()
        stamp: dict[str, object] = {
            "format_version": ENTRY_VERSION,
            "event": entry.event,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "round": 1 + sum(each.event == "reopen" for each in (*self.entries, entry)),
            "previous": self.head,
            "versions": _versions() | self.versions,
        }
        if self.identities and entry.event in ("tune", "freeze", "open", "describe"):
            brief = {"definition"} if entry.event in ("tune", "open") else None
            stamp["identities"] = {
                name: each.model_dump(exclude_unset=True, exclude=brief)
                for name, each in self.identities.items()
            }
        body = versioned(entry.as_json() | stamp)
        with self._connect(write=True) as database:
            if not self.entries:
                database.executescript(_SCHEMA)
            row = (len(self.entries) + 1, body, _sha(body))
            database.execute("INSERT INTO entries VALUES (?, ?, ?)", row)
        self.entries.append(EVENTS.validate_python(json.loads(body)))
        self._digests.append(_sha(body))
        self._write_head()

    def require_writable(self) -> None:
        if self.refusal:
            raise InputError(self.refusal)

    def conceal(self, text: str) -> str:
        """Store a text that may quote the data beside the chain, and return its token."""
        text = text.encode(errors="backslashreplace").decode()
        if known := self._select("SELECT token FROM texts WHERE text = ?", text):
            return str(known[0][0])
        salt = os.urandom(16).hex()
        with self._connect(write=True) as database:
            row = (_sha(salt + text), salt, text)
            database.execute("INSERT OR IGNORE INTO texts VALUES (?, ?, ?)", row)
        return self.conceal(text)

    def texts(self) -> dict[str, str]:
        """Return the concealed texts by their tokens."""
        rows = self._select("SELECT token, salt, text FROM texts")
        if any(token != _sha(f"{salt}{text}") for token, salt, text in rows):
            raise damaged(self.path, "was changed: a stored message does not match its digest")
        return {token: text for token, _, text in rows}

    def add_trials(self, trials: Iterable[StoredTrial]) -> None:
        with self._connect(write=True) as database:
            insert = f"INSERT INTO trials ({_TRIAL_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            database.executemany(insert, trials)

    def trials(self, after: int = 0, through: int = 2**62) -> list[StoredTrial]:
        query = f"SELECT {_TRIAL_COLUMNS} FROM trials WHERE id > ? AND id <= ? ORDER BY id"
        return [StoredTrial(*row) for row in self._select(query, after, through)]

    def trials_mark(self) -> TrialsMark:
        """Return what an entry holds, as `trials`, to vouch for the trials since the last mark."""
        after = max((mark.through for mark in self._marks()), default=0)
        through = max(after, self._select("SELECT max(id) FROM trials")[0][0] or 0)
        return TrialsMark(after=after, through=through, digest=self._digest_trials(after, through))

    def check_trials(self) -> None:
        for mark in self._marks():
            if self._digest_trials(mark.after, mark.through) != mark.digest:
                raise damaged(self.path, "was changed: its trials do not match their digest")

    def copy_without_texts(self, folder: Path) -> "Ledger":
        """Write the entries and trials to a new ledger, which never holds the concealed texts."""
        copy = Ledger(folder)
        with copy._connect(write=True) as database:
            database.executescript(_SCHEMA)
            for table, width in (("entries", 3), ("trials", 1 + len(StoredTrial._fields))):
                insert = f"INSERT INTO {table} VALUES ({', '.join('?' * width)})"
                database.executemany(insert, self._select(f"SELECT * FROM {table}"))
        copy.entries, copy._digests = list(self.entries), list(self._digests)
        copy._write_head()
        return copy

    def _marks(self) -> list[TrialsMark]:
        return [entry.trials for entry in self.entries if entry.trials]

    def _digest_trials(self, after: int, through: int) -> str:
        return digest([[str(value) for value in trial] for trial in self.trials(after, through)])

    def _read_head(self) -> dict[str, Any] | None:
        if not self._head_path.is_file():
            return None
        return parse_versioned(self._head_path.read_bytes(), self._head_path)

    def _write_head(self) -> None:
        write_file(self._head_path, versioned({"length": len(self.entries), "digest": self.head}))
        self._head_length: int | None = len(self.entries)

    def _check_head(self, head: dict[str, Any] | None) -> None:
        self._head_length = length = None if head is None else head.get("length")
        if head is None:
            if self.entries and not self._head_path.exists():
                raise damaged(self._head_path, "is missing")
        elif not isinstance(length, int) or length < 0:
            raise damaged(self._head_path, "was changed")
        elif length and not self.path.exists():
            raise damaged(self.path, "is missing")
        elif length > len(self.entries):
            raise damaged(
                self.path,
                f"was cut off: it has {len(self.entries)} entries, and {HEAD_FILE} counts {length}",
            )
        elif head.get("digest") != self._digests[length]:
            raise damaged(self._head_path, f"does not match entry {length} of {LEDGER_FILE}")

    def _select(self, query: str, *arguments: Any) -> list[Any]:
        if not self.path.is_file():
            return []
        with self._connect(write=False) as database:
            if database.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,):
                return []  # its creation was interrupted
            require_known_format(database.execute("PRAGMA user_version").fetchone()[0], self.path)
            return database.execute(query, arguments).fetchall()

    @contextmanager
    def _connect(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        if write:
            self.require_writable()
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.execute("PRAGMA trusted_schema = OFF")
                yield database
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if write:
                raise InputError(
                    f"Cannot write {self.path}: {error}. Finished work is kept. Check that its "
                    "folder is writable, has room and allows locks, then run the same command."
                ) from error
            raise damaged(self.path, f"cannot be read ({error})") from error


def _sha(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "protocol": __version__}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions
