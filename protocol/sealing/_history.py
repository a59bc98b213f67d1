"""The history of openings, which lives outside any study and knows a test set by its rows."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_state_path

from protocol.sealing._format import require_known_format
from protocol.sealing.recognition import ColumnSums, LabelledRows, Profile, Sketch

_separate: ContextVar[Path | None] = ContextVar("separate_history", default=None)

# `openings` is the first release's table. It is read and never changed, and the version stays 1,
# so that both releases can use one file.
_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS openings (
        label_counts TEXT, receipt TEXT, predicted TEXT, columns BLOB, time TEXT,
        UNIQUE (label_counts, receipt, predicted, columns))""",
    """CREATE TABLE IF NOT EXISTS looks (
        sketch INTEGER, receipt TEXT, time TEXT, UNIQUE (sketch, receipt))""",
    """CREATE TABLE IF NOT EXISTS predictions (
        receipt TEXT, predicted TEXT, time TEXT, UNIQUE (receipt, predicted))""",
    """CREATE TABLE IF NOT EXISTS sketches (
        id INTEGER PRIMARY KEY, tallies BLOB, keys BLOB, stretches BLOB)""",
    "CREATE TABLE IF NOT EXISTS details (id INTEGER PRIMARY KEY, keys BLOB, stretches BLOB)",
    "PRAGMA user_version = 1",
)


@dataclass(frozen=True)
class Looks:
    """What was known of each dataset when an opening was added to the history.

    `receipts` are the others under which its rows were tested. `holds` names the study's other
    datasets whose test rows it has. `problem` says why the history could not be used.
    """

    receipts: dict[str, set[str]]
    holds: dict[str, set[str]]
    problem: str | None


@contextmanager
def separate_history(home: Path) -> Iterator[None]:
    """Record openings in `home` for a while, and leave the user's history alone."""
    token = _separate.set(home)
    try:
        yield
    finally:
        _separate.reset(token)


def record_opening(
    datasets: Mapping[str, Callable[[], LabelledRows]],
    opened: Collection[str],
    receipt: str,
    own_receipts: Collection[str],
    all_fit: bool = False,
) -> Looks:
    """Add an opening of some of a study's datasets, before any prediction exists.

    Adding twice adds once. Unless they `all_fit` in memory, a dataset is read when it is needed.
    """

    @lru_cache(maxsize=None if all_fit else 1)
    def read(name: str) -> tuple[LabelledRows, Profile]:
        rows = datasets[name]()
        return rows, Profile(rows)

    names = list(datasets)
    sketches = [read(name)[1].sketch for name in names]
    receipts: dict[str, set[str]] = {name: set() for name in opened}
    holds = {}
    with _History.in_use() as history:
        history.add_looks(receipt, [sketches[names.index(name)] for name in opened])
        for name in reversed(names):
            rows, profile = read(name)
            others = [at for at, other in enumerate(names) if other != name]
            holds[name] = {names[others[at]] for at in profile.holds([sketches[k] for k in others])}
            if name in opened:
                found = history.receipts_by_sketch(profile, receipt) | history.receipts_by_sums(
                    rows
                )
                receipts[name] = found - {receipt, *own_receipts}
    return Looks(receipts, holds, history.problem)


def record_predictions(receipt: str, predicted: str) -> set[str]:
    """Add a digest of what an opening predicted, and return the others under its receipt."""
    with _History.in_use() as history:
        return history.add_predictions(receipt, predicted) - {predicted}


class _History:
    """The database. Whatever fails sets `problem` and does not stop the rest.

    So a read-only history still tells its past.
    """

    def __init__(self) -> None:
        self.problem: str | None = None
        self._database: sqlite3.Connection | None = None
        self._last_look = 2**63 - 1

    @classmethod
    @contextmanager
    def in_use(cls) -> Iterator["_History"]:
        home = _separate.get() or Path(
            os.environ.get("PROTOCOL_HOME") or user_state_path("protocol", appauthor=False)
        )
        history, path = cls(), home.expanduser() / "history.sqlite"
        with history._noting_problems():
            path.parent.mkdir(parents=True, exist_ok=True)
            history._database = sqlite3.connect(path, timeout=60, isolation_level=None)
        with closing(history):
            for (version,) in history._run("PRAGMA user_version"):
                require_known_format(version or 1, path)
            yield history

    def close(self) -> None:
        if self._database:
            self._database.close()

    def add_looks(self, receipt: str, sketches: list[Sketch]) -> None:
        statements: list[tuple[Any, ...]] = []
        for sketch in sketches:
            sha = hashlib.sha256(b"".join(sketch.summary + sketch.details))
            number = int.from_bytes(sha.digest()[:8], signed=True)
            statements += [
                ("INSERT OR IGNORE INTO sketches VALUES (?, ?, ?, ?)", number, *sketch.summary),
                ("INSERT OR IGNORE INTO details VALUES (?, ?, ?)", number, *sketch.details),
                ("INSERT OR IGNORE INTO looks VALUES (?, ?, ?)", number, receipt, _now()),
            ]
        # Of two openings at once, only the later sees the other.
        for (last,) in self._write(*statements, ("SELECT max(rowid) FROM looks",)):
            self._last_look = last

    def add_predictions(self, receipt: str, predicted: str) -> set[str]:
        query = "SELECT predicted FROM predictions WHERE receipt = ?", receipt
        insert = "INSERT OR IGNORE INTO predictions VALUES (?, ?, ?)", receipt, predicted, _now()
        found = self._write(insert, query) or self._run(*query)
        found += self._run("SELECT predicted FROM openings WHERE receipt = ?", receipt)
        return {each for (each,) in found if each}

    def receipts_by_sketch(self, profile: Profile, own: str) -> set[str]:
        stored = self._run(
            "SELECT * FROM sketches WHERE id IN (SELECT sketch FROM looks WHERE receipt != ?)", own
        )

        def details(at: int) -> tuple[bytes, bytes]:
            query = "SELECT keys, stretches FROM details WHERE id = ?"
            return next(iter(self._run(query, stored[at][0])), (b"", b""))

        query = "SELECT receipt FROM looks WHERE sketch = ? AND rowid <= ?"
        return {
            receipt
            for at in profile.search([each[1:] for each in stored], details)
            for (receipt,) in self._run(query, stored[at][0], self._last_look)
        }

    def receipts_by_sums(self, rows: LabelledRows) -> set[str]:
        query, found = "SELECT receipt, columns FROM openings WHERE label_counts = ?", set()
        own_test = len(rows.parts) > 1 and rows.positions is None
        for sums in map(ColumnSums, [rows.parts, *[rows.parts[-1:]] * own_test]):
            for receipt, columns in self._run(query, json.dumps(sums.label_counts)):
                if receipt not in found and sums.matches(np.frombuffer(columns, "<u8")):
                    found.add(receipt)
        return found

    def _write(self, *statements: tuple[Any, ...]) -> list[Any]:
        """Run all the statements or none, and return what the last one selects."""
        with self._noting_problems():
            if database := self._database:
                with database:
                    for statement in ("BEGIN IMMEDIATE", *_SCHEMA):
                        database.execute(statement)
                    return [database.execute(q, values).fetchall() for q, *values in statements][-1]
        return []

    def _run(self, query: str, *values: Any) -> list[Any]:
        with self._noting_problems():
            if self._database:
                return self._database.execute(query, values).fetchall()
        return []

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.problem = self.problem or getattr(error, "strerror", None) or str(error)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
