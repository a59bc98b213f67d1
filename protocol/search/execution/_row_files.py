"""Keep rows in temporary files, which worker processes map."""

import pickle
import shutil
import tempfile
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
from filelock import FileLock

from protocol.search._model import Rows

_PREFIX = "protocol-rows-"
_LARGE_CELLS = 4_000_000


class RowFiles:
    """Writes each set of rows once, to a private folder from which processes map it."""

    def __init__(self) -> None:
        _remove_abandoned()
        self.folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._in_use = FileLock(self.folder / "lock", thread_local=False)
        self._in_use.acquire()
        self._paths: dict[str, str] = {}
        self._writing = threading.Lock()

    def path(self, key: str, rows: Any) -> str:
        """Return the file that holds `rows`, which are `Rows` or the pickle of their features."""
        if isinstance(rows, ParkedRows):
            return rows.path
        with self._writing:
            if key not in self._paths:
                path = str(self.folder / f"{len(self._paths)}.rows")
                joblib.dump(rows.X if isinstance(rows, Rows) else pickle.loads(rows), path)
                self._paths[key] = path
            return self._paths[key]

    def close(self) -> None:
        """Remove the files."""
        self._in_use.release()
        shutil.rmtree(self.folder, ignore_errors=True)


def is_large_table_of_numbers(X: Any) -> bool:
    """Tell the rows that are worth mapping anew for each use, so that no page stays resident."""
    dtypes = getattr(X, "dtypes", [getattr(X, "dtype", None)])
    numeric = all(getattr(dtype, "kind", "O") != "O" for dtype in dtypes)
    return numeric and getattr(X, "size", 0) >= _LARGE_CELLS


class ParkedRows(Rows):
    """Rows that live in a temporary file, which workers map too. `X` is read-only."""

    path: str

    def __init__(self, rows: Rows) -> None:
        files = RowFiles()
        weakref.finalize(self, files.close)
        vars(self).update(vars(rows), X=None, path=files.path(rows.key, rows))

    @property
    def X(self) -> Any:
        return joblib.load(self.path, mmap_mode="r")


def parked(rows: Rows) -> Rows:
    """Move a large table of numbers to a file, so that the caller can let go of its own copy."""
    return ParkedRows(rows) if is_large_table_of_numbers(rows.X) else rows


def _remove_abandoned() -> None:
    """Remove the rows that a killed run left behind: those whose lock nobody holds."""
    for rows in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/0.rows"):
        with suppress(OSError):
            with FileLock(rows.with_name("lock"), timeout=0):
                pass
            shutil.rmtree(rows.parent)
