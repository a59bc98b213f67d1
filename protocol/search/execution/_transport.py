"""Bring tasks and rows to another process."""

import pickle
import shutil
import site
import sys
import sysconfig
import tempfile
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import joblib
from filelock import FileLock

from protocol.search._model import Rows

_PREFIX = "protocol-rows-"
_LARGE_CELLS = 4_000_000


class Packer:
    """Pickles with the code of the user's own modules, which a worker may be unable to import."""

    def __init__(self) -> None:
        self._n_modules = 0
        self._local: list[ModuleType] = []

    def pack(self, value: Any) -> bytes:
        """Pickle a value."""
        if len(sys.modules) != self._n_modules:
            self._n_modules, self._local = len(sys.modules), _local_packages()
        already = cloudpickle.list_registry_pickle_by_value()
        ours = [
            module
            for module in self._local
            if module.__name__ not in already and module.__name__ in sys.modules
        ]
        for module in ours:
            cloudpickle.register_pickle_by_value(module)
        try:
            with suppress(Exception):
                return bytes(cloudpickle.dumps(value))
        finally:
            for module in ours:
                cloudpickle.unregister_pickle_by_value(module)
        # The code refers to something such as a lock or an open file: let the worker import it.
        return bytes(cloudpickle.dumps(value))


def _local_packages() -> list[ModuleType]:
    """List the modules that are not installed, apart from packages with compiled parts."""
    places = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    installed = (*places, *site.getsitepackages(), site.getusersitepackages())
    local, excluded = [], {"protocol", "__main__", "__mp_main__"}
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if not isinstance(file, str) or file.startswith(installed) or "site-packages" in file:
            continue
        if not file.endswith(".py"):
            excluded.add(name.partition(".")[0])
        elif module.__name__ == name:
            local.append(module)
    return [module for module in local if module.__name__.partition(".")[0] not in excluded]


class RowFiles:
    """Writes each set of rows once, to a private folder from which processes map it."""

    def __init__(self) -> None:
        _remove_abandoned()
        self._folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._in_use = FileLock(self._folder / "lock", thread_local=False)
        self._in_use.acquire()
        self._paths: dict[str, str] = {}
        self._writing = threading.Lock()

    def path(self, key: str, X: Any) -> str:
        """Return the file that holds the rows of `key`, which are `X` or its pickle."""
        with self._writing:
            if key not in self._paths:
                path = str(self._folder / f"{len(self._paths)}.rows")
                joblib.dump(pickle.loads(X) if isinstance(X, bytes) else X, path)
                self._paths[key] = path
            return self._paths[key]

    def close(self) -> None:
        """Remove the files."""
        self._in_use.release()
        shutil.rmtree(self._folder, ignore_errors=True)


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
        vars(self).update(key=rows.key, kinds=rows.kinds, path=files.path(rows.key, rows.X))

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
