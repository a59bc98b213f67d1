"""Where joblib runs a task: in this process, or in the process that a backend's slot drives."""

import pickle
import uuid
from typing import Any

import numpy as np

from protocol.errors import InputError
from protocol.search._model import Rows
from protocol.search._task import Outcome, Task
from protocol.search.execution._packing import Packer
from protocol.search.execution._runner import run_task
from protocol.search.execution._station import end_run, run_packed, start_run
from protocol.search.sharing._steps import StepCache

# A function that returns a task's `Outcome`, and its arguments.
Call = tuple[Any, ...]


class Pool:
    """Runs each task in the calling thread."""

    backend: Any = "threading"
    streams = True  # Whether the backend hands in each result as it comes.
    n_jobs = 1

    def __init__(self) -> None:
        self._cache = StepCache()

    def width(self) -> int:
        """Return how many tasks to hand out at a time."""
        # A task waits behind each running one, so that no worker idles while trials are stored.
        return 2 * self.n_jobs if self.n_jobs > 1 else 1

    def slots(self) -> int:
        """Return how many tasks run at a time."""
        return self.n_jobs

    def call(self, task: Task, rows: list[Rows]) -> Call | None:
        """Return what joblib is to call, or None for a task that cannot leave this process."""
        return self._run, task, {each.key: each for each in rows}

    def _run(self, task: Task, rows: dict[str, Rows]) -> Outcome:
        outcome = Outcome()
        end = outcome.results.__setitem__
        run_task(task, lambda key: rows[key].X, self._cache, lambda _: None, end)
        return outcome

    def start(self) -> None:
        """Get ready for work that is about to come."""

    def can_replace(self, other: "Pool") -> bool:
        """Tell whether this pool is worth keeping for work that would go to a new one."""
        return False

    def close(self) -> None:
        """Stop all work, and leave nothing behind."""


class WorkerPool(Pool):
    """Each slot of a backend drives a process. On this machine the slots are threads."""

    def __init__(self, n_jobs: int, timeout: float | None, backend: Any = None) -> None:
        self.n_jobs, self._timeout, self._is_local = n_jobs, timeout, backend is None
        if backend is not None:
            self.backend, self.streams = backend, backend.supports_return_generator
        self._id, self._packer = uuid.uuid4().hex, Packer()
        self._sent: dict[str, Any] = {}

    def call(self, task: Task, rows: list[Rows]) -> Call | None:
        try:
            packed = self._packer.pack(task, for_worker=True)
        except Exception as error:
            if self._is_local and self._timeout is None:
                return None
            raise InputError(
                f'Model "{task.model.name}" cannot be sent to a worker, as a timeout or a cluster '
                f"needs ({error}). Keep open files, locks and connections out of its class and "
                "its parameters."
            ) from error
        keyed = [part for each in rows for part in (each.key, self._sendable(each))]
        return run_packed, self._id, packed, task.numbers, self._timeout, *keyed

    def start(self) -> None:
        if self._is_local:
            start_run(self._id, self.n_jobs)

    def can_replace(self, other: Pool) -> bool:
        if not (isinstance(other, WorkerPool) and self._is_local and other._is_local):
            return False
        return (self.n_jobs, self._timeout) == (other.n_jobs, other._timeout)

    def _sendable(self, rows: Rows) -> Any:
        if not self._is_local and rows.key not in self._sent:
            self._sent[rows.key] = self._shared(pickle.dumps(rows.X, pickle.HIGHEST_PROTOCOL))
        return self._sent.get(rows.key, rows)

    def _shared(self, blob: bytes) -> Any:
        return np.frombuffer(blob, np.uint8)  # Backends know how to send a large array only once.

    def close(self) -> None:
        end_run(self._id)  # In other processes the run expires.
