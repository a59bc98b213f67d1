"""One run's worker processes and files on one machine.

A pool of several processes loses every running task with one of them, and cannot stop a single
fit. So each of joblib's slots borrows an executor with one process, which a failure ends.
"""

import math
import multiprocessing.util
import os
import pickle
import re
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO
from unittest import mock

from protocol.errors import ProtocolError
from protocol.search._task import Outcome
from protocol.search.execution._child import serve
from protocol.search.execution._row_files import RowFiles

# loky would take over the start method that joblib has registered for its own copy of loky, and
# the user's calls of joblib would then lose track of their mapped files.
with mock.patch.dict("multiprocessing.context._concrete_contexts"):
    import loky

_ONE_THREAD = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS"),
)
# As text, so that Ctrl-C is left to the parent before the slow imports begin. They make no garbage,
# and looking for it among their objects would take a good part of the start.
_START = """
import gc, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
gc.disable()
from protocol.search.execution._child import settle
gc.freeze()
gc.enable()
settle(parent)
"""
_STARTS_ALLOWED = 3
_POLL_SECONDS = 0.5  # On Windows a wait cannot be interrupted.
_LEASE_SECONDS = 30

_STATIONS: dict[str, "_Station"] = {}
_ENDED: set[str] = set()  # A task that was on its way must not start the run again.
_LOCK = threading.RLock()


def run_packed(
    run: str, packed: bytes, numbers: list[int], timeout: float | None, *rows: Any
) -> Outcome:
    """Run a task, whose units have these `numbers`, in a process of this machine.

    `rows` are keys, each followed by its `Rows` or their pickle.
    """
    with _using(run) as station:
        pairs = zip(rows[::2], rows[1::2], strict=True)
        paths = {key: station.files.path(key, each) for key, each in pairs}
        return station.run(timeout or math.inf, packed, numbers, paths)


def start_run(run: str, processes: int) -> None:
    """Let this many processes of the run begin their imports, without waiting for them."""
    with _using(run) as station:
        station.start(processes)


@contextmanager
def _using(run: str) -> Iterator["_Station"]:
    with _LOCK:
        if run in _ENDED:
            raise ProtocolError("The workers were stopped.")
        station = _STATIONS[run] = _STATIONS.get(run) or _Station(run)
        station.users += 1
    try:
        yield station
    finally:
        with _LOCK:
            station.users, station.last_used = station.users - 1, time.monotonic()


def end_run(run: str) -> None:
    """Kill the run's processes on this machine, and remove its files."""
    with _LOCK:
        _ENDED.add(run)
        if station := _STATIONS.pop(run, None):
            station.close()


class _Station:
    """Serves any number of threads. Idle for long, it closes, since its run may have died."""

    def __init__(self, run: str) -> None:
        self.files, self.users, self.last_used = RowFiles(), 0, time.monotonic()
        self._executors: set[Any] = set()
        self._idle: list[Any] = []
        self._closed = threading.Event()
        # Linux ends a worker with the thread that started it, and joblib's threads come and go.
        self._starter = ThreadPoolExecutor(1)
        # As it exits, another pool's worker calls this before it waits for its children.
        self.close = multiprocessing.util.Finalize(None, self._close, exitpriority=100)
        threading.Thread(target=self._expire, args=(run,), daemon=True).start()

    def start(self, processes: int) -> None:
        with _LOCK:
            while len(self._executors) < processes:
                self._executors.add(executor := _executor())
                self._idle.append(executor)
                self._starter.submit(_submit, executor, int).result()

    def run(self, timeout: float, *request: Any) -> Outcome:
        for _ in range(_STARTS_ALLOWED + len(self._idle)):  # An idle one may have been killed.
            path = self.files.folder / uuid.uuid4().hex
            with path.open("w+b") as file:
                journal = _Journal(file, timeout)
                self._attempt(journal, path, *request)
            path.unlink()
            if journal.taken:
                return journal.outcome
        raise ProtocolError(
            "A worker process could not start; its own error, if any, is above. "
            "With one job and no timeout, fits run without worker processes."
        )

    def _attempt(self, journal: "_Journal", *request: Any) -> None:
        with _LOCK:
            executor, cause = self._idle.pop() if self._idle else _executor(), None
            self._executors.add(executor)
        try:
            with _LOCK:
                future = self._starter.submit(_submit, executor, serve, *request).result()
            if journal.follow(future):
                self._idle.append(executor)
                return
        except loky.BrokenProcessPool as error:
            found = re.search(r"\((-?)(\d+)\)\}", str(error))  # On Windows it names no status.
            cause = f"{'signal' if found[1] else 'exit status'} {found[2]}" if found else "a crash"
        with _LOCK:
            executor.shutdown(kill_workers=True)
            self._executors.discard(executor)
        journal.blame(cause)

    def _expire(self, run: str) -> None:
        while not self._closed.wait(_LEASE_SECONDS / 10):
            with _LOCK:
                if not self.users and time.monotonic() - self.last_used > _LEASE_SECONDS:
                    _STATIONS.pop(run, self).close()

    def _close(self) -> None:
        self._closed.set()
        for executor in list(self._executors):
            executor.shutdown(kill_workers=True)
        self._starter.shutdown()
        self.files.close()


def _executor() -> Any:
    environment = dict.fromkeys(_ONE_THREAD, "1") | {
        "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # A large fold that is kept is no leak.
        "PYTHONFAULTHANDLER": os.environ.get("PYTHONFAULTHANDLER", ""),  # loky would turn it on.
    }
    context, start = loky.backend.context.LokyContext(), (_START, {"parent": os.getpid()})
    return loky.ProcessPoolExecutor(
        1, context=context, initializer=exec, initargs=start, env=environment
    )


def _submit(executor: Any, *call: Any) -> Any:
    # A daemon, such as Dask's worker, may have no child lest that be orphaned. Ours ends with it.
    process = multiprocessing.current_process()
    was_daemon, process.daemon = process.daemon, False
    try:
        return executor.submit(*call)
    finally:
        process.daemon = was_daemon


class _Journal:
    """Reads what a worker writes about one task: its results, and the fit that it is at."""

    def __init__(self, file: BinaryIO, timeout: float) -> None:
        self.outcome, self.taken = Outcome(), False
        self._file, self._timeout = file, timeout
        self._fitting: list[int] = []
        self._since: float | None = None

    def follow(self, future: Future[None]) -> bool:
        """Wait for the task's end and return True, or for a fit to be overdue."""
        while (left := self._timeout - self._seconds()) > 0:
            done = wait([future], min(left, _POLL_SECONDS)).done
            self._read()
            if done:
                future.result()
                return True
        return False

    def blame(self, cause: str | None) -> None:
        """Name the units at which the worker died of `cause`, or else was stopped as overdue."""
        since = self._since
        self._read()
        # A fit that ended just as it was overdue may have let the next begin, which is blameless.
        if cause or since == self._since:
            self.outcome.stopped = [n for n in self._fitting if n not in self.outcome.results]
            self.outcome.cause, self.outcome.seconds = cause, self._seconds()

    def _seconds(self) -> float:
        return 0.0 if self._since is None else time.monotonic() - self._since

    def _read(self) -> None:
        with suppress(EOFError, pickle.UnpicklingError):  # The last entry may be half written.
            while True:
                position = self._file.tell()
                kind, subject, value = pickle.load(self._file)
                if kind == "begin":
                    self.taken, self._fitting, self._since = True, subject, value
                else:
                    self.outcome.results[subject], self._since = value, None
        self._file.seek(position)
