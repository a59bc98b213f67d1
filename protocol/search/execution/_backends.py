"""Where tasks run: in this process, in processes of this machine, or on a joblib backend."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, Protocol

import joblib
from joblib.parallel import get_active_backend

from protocol.search._model import Rows
from protocol.search._task import Outcome, Task
from protocol.search.execution._processes import Processes
from protocol.search.execution._runner import run_task
from protocol.search.execution._transport import Packer, ParkedRows, RowFiles
from protocol.search.sharing._steps import StepCache

Finished = list[tuple[Task, Outcome]]


class Backend(Protocol):
    """Runs tasks. Each one that is submitted comes back from `finished`, done or in part."""

    def capacity(self) -> int:
        """Return how many tasks it should be given at a time."""

    def submit(self, task: Task, rows: list[Rows]) -> None:
        """Start a task that needs these rows."""

    def finished(self) -> Finished:
        """Wait for tasks to end, and return those that have."""

    def close(self) -> None:
        """Stop all work, and leave nothing behind."""


def open_backend(
    n_jobs: int | None, timeout: float | None, scheduler: str | None, isolate: bool
) -> Backend:
    """Choose the backend from the arguments and the active `joblib.parallel_config`."""
    active, configured_jobs = get_active_backend()
    if scheduler is not None or type(active).__name__ == "DaskDistributedBackend":
        from protocol.search.execution._dask import DaskBackend

        return DaskBackend(scheduler or active.client, timeout)
    n_jobs = configured_jobs if n_jobs is None else n_jobs
    if not type(active).__module__.startswith("joblib."):
        return JoblibBackend(active, n_jobs, timeout)
    count = joblib.effective_n_jobs(n_jobs or 1)
    # Inside another pool's worker, joblib's answer is threads or none: the cores are taken.
    nested = bool(active.nesting_level)
    in_turn = n_jobs in (None, 1) or nested or type(active).__name__ == "SequentialBackend"
    if in_turn and timeout is None and not isolate:
        return ThisProcess()
    return LocalProcesses(1 if in_turn else count, timeout)


class ThisProcess:
    """Runs each task in the calling thread."""

    def __init__(self) -> None:
        self._cache = StepCache()
        self._done: Finished = []

    def capacity(self) -> int:
        return 1

    def submit(self, task: Task, rows: list[Rows]) -> None:
        by_key, outcome = {each.key: each for each in rows}, Outcome()
        run_task(
            task,
            lambda key: by_key[key].X,
            self._cache,
            lambda _: None,
            outcome.results.__setitem__,
        )
        self._done.append((task, outcome))

    def finished(self) -> Finished:
        done, self._done = self._done, []
        return done

    def close(self) -> None:
        self._cache = StepCache()


class LocalProcesses:
    """Runs each task in a process of its own on this machine, which maps the rows from a file."""

    def __init__(self, count: int, timeout: float | None) -> None:
        self._count, self._timeout = count, timeout
        self._threads = ThreadPoolExecutor(count)
        self._processes, self._files, self._packer = Processes(), RowFiles(), Packer()
        self._running: dict[Future[Outcome], Task] = {}
        self._here = ThisProcess()

    def capacity(self) -> int:
        # A task waits behind each running one, so that no worker idles while trials are stored.
        return 2 * self._count if self._count > 1 else 1

    def submit(self, task: Task, rows: list[Rows]) -> None:
        try:
            packed = self._packer.pack(task)
        except Exception:  # A model that cannot be pickled still gives its results.
            self._here.submit(task, rows)
            return
        paths = {
            each.key: each.path
            if isinstance(each, ParkedRows)
            else self._files.path(each.key, each.X)
            for each in rows
        }
        request = (packed, task.numbers, paths, self._timeout)
        self._running[self._threads.submit(self._processes.run, *request)] = task

    def finished(self) -> Finished:
        if here := self._here.finished():
            return here
        # The wait is short because on Windows it cannot be interrupted.
        done, _ = wait(self._running, timeout=0.5, return_when=FIRST_COMPLETED)
        return [(self._running.pop(future), future.result()) for future in done]

    def close(self) -> None:
        self._processes.close()
        self._threads.shutdown(cancel_futures=True)
        self._files.close()


class JoblibBackend:
    """Runs tasks in rounds on a backend that another package has registered with joblib."""

    def __init__(self, backend: Any, n_jobs: int | None, timeout: float | None) -> None:
        self._parallel = joblib.Parallel(n_jobs, backend=backend)
        self._count, self._timeout = joblib.effective_n_jobs(n_jobs), timeout
        self._packer = Packer()
        self._waiting: list[tuple[Task, list[Rows]]] = []

    def capacity(self) -> int:
        return 8 * int(self._count)

    def submit(self, task: Task, rows: list[Rows]) -> None:
        self._waiting.append((task, rows))

    def finished(self) -> Finished:
        waiting, self._waiting = self._waiting, []
        lanes = [lane for start in range(self._count) if (lane := waiting[start :: self._count])]
        outcomes = self._parallel(
            joblib.delayed(_run_lane)(
                [(self._packer.pack(task), task.numbers) for task, _ in lane],
                {each.key: each.X for _, rows in lane for each in rows},
                self._timeout,
            )
            for lane in lanes
        )
        return [
            (task, outcome)
            for lane, ended in zip(lanes, outcomes, strict=True)
            for (task, _), outcome in zip(lane, ended, strict=True)
        ]

    def close(self) -> None:
        self._waiting = []


def _run_lane(
    tasks: list[tuple[bytes, list[int]]], features: dict[str, Any], timeout: float | None
) -> list[Outcome]:
    processes, files = Processes(), RowFiles()
    try:
        paths = {key: files.path(key, X) for key, X in features.items()}
        return [processes.run(packed, numbers, paths, timeout) for packed, numbers in tasks]
    finally:
        processes.close()
        files.close()
