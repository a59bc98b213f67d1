"""Run tasks on a Dask cluster whose workers share no disk with the study.

A Dask worker does not fit anything itself: each of its threads drives a process, as on one
machine. So a fit that crashes or hangs costs the cluster no worker, and threads do not share
global generators. The workers need this package, but not the user's own files.
"""

import pickle
import threading
import time
import uuid
import warnings
from contextlib import suppress
from typing import Any

from protocol.errors import InputError, ProtocolError
from protocol.search._model import Rows
from protocol.search._task import Outcome, Task
from protocol.search.execution._processes import Processes
from protocol.search.execution._transport import Packer, RowFiles

_CONNECT_SECONDS = 8
_WORKERLESS_SECONDS = 600  # A queue such as SLURM's may take a while to start the workers.
_LEASE_SECONDS = 30
_POLL_SECONDS = 2


class DaskBackend:
    """Submits to the client of joblib's Dask backend, or to the scheduler at an address."""

    def __init__(self, client_or_address: Any, timeout: float | None) -> None:
        self._owns_client = isinstance(client_or_address, str)
        self._client = _connect(client_or_address) if self._owns_client else client_or_address
        self._timeout, self._run = timeout, uuid.uuid4().hex
        self._packer = Packer()
        self._rows: dict[str, Any] = {}
        self._running: dict[Any, Task] = {}
        self._threads, self._counted = 0, -float("inf")
        self._last_staffed = time.monotonic()

    def capacity(self) -> int:
        now = time.monotonic()
        if now - self._counted > _POLL_SECONDS:
            try:
                self._threads, self._counted = sum(self._client.nthreads().values()), now
            except (OSError, RuntimeError) as error:
                raise _lost(error) from error
        if self._threads or not self._running:
            self._last_staffed = now
        elif now - self._last_staffed > _WORKERLESS_SECONDS:
            raise ProtocolError(
                f"The Dask scheduler has had no worker for {_WORKERLESS_SECONDS} s. Start one "
                "with `dask worker ADDRESS`, and run the same command to resume."
            )
        return 2 * max(1, self._threads)  # One task to run and one on its way, for each thread.

    def submit(self, task: Task, rows: list[Rows]) -> None:
        try:
            packed = self._packer.pack(task)
        except Exception as error:
            raise InputError(
                f'Model "{task.model.name}" cannot be sent to a Dask worker: {error}. '
                "Keep open files, locks and connections out of its parameters."
            ) from error
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            for each in rows:
                if each.key not in self._rows:
                    # Unlike scattered data, a task's result is made again when its worker is lost.
                    blob = pickle.dumps(each.X, pickle.HIGHEST_PROTOCOL)
                    self._rows[each.key] = self._client.submit(bytes, blob, pure=False)
            blobs = [self._rows[each.key] for each in rows]
            shipment = _Shipment(self._run, packed, task.numbers, rows, self._timeout)
            future = self._client.submit(shipment, *blobs, key=f"fit-{uuid.uuid4().hex}")
        self._running[future] = task

    def finished(self) -> list[tuple[Task, Outcome]]:
        from distributed import wait

        if not any(future.done() for future in self._running):
            with suppress(Exception):  # The time ran out, or a future failed and will say why.
                wait(list(self._running), timeout=_POLL_SECONDS, return_when="FIRST_COMPLETED")
        done = [
            (future, self._running.pop(future)) for future in list(self._running) if future.done()
        ]
        return [(task, _outcome(future, task)) for future, task in done]

    def close(self) -> None:
        with suppress(Exception):  # If the cluster is gone, so is all that there was to clean.
            if self._client.status == "running":
                self._client.cancel([*self._running, *self._rows.values()])
                self._client.run(_end_run, self._run, on_error="ignore")
        if self._owns_client:
            self._client.close()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            'A scheduler needs Dask. Run: pip install "sealed-protocol[dask]"'
        ) from error
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from error


def _lost(error: BaseException) -> ProtocolError:
    return ProtocolError(
        f"The Dask cluster could not go on ({type(error).__name__}: {error}). Check that the "
        "scheduler runs and that the workers have this package; the same command then resumes."
    )


def _outcome(future: Any, task: Task) -> Outcome:
    from distributed import KilledWorker

    try:
        outcome: Outcome = future.result()
    except KilledWorker:
        return Outcome(stopped=task.numbers, cause="the Dask worker was lost")
    except Exception as error:
        raise _lost(error) from error
    return outcome


class _Shipment:
    """A task as Dask sees it: an object that it does not look into, called with the rows."""

    def __init__(
        self, run: str, packed: bytes, numbers: list[int], rows: list[Rows], timeout: float | None
    ) -> None:
        self._run, self._packed, self._numbers, self._timeout = run, packed, numbers, timeout
        self._keys = [each.key for each in rows]

    def __call__(self, *blobs: bytes) -> Outcome:
        with _STATIONS_LOCK:
            if self._run not in _STATIONS:
                _STATIONS[self._run] = _Station(self._run)
            station = _STATIONS[self._run]
            station.users += 1
        try:
            paths = {
                key: station.files.path(key, blob)
                for key, blob in zip(self._keys, blobs, strict=True)
            }
            return station.processes.run(self._packed, self._numbers, paths, self._timeout)
        finally:
            with _STATIONS_LOCK:
                station.users -= 1
                station.last_used = time.monotonic()


class _Station:
    """One run's processes and files on a Dask worker. Idle, it closes: the run may be dead."""

    def __init__(self, run: str) -> None:
        self.processes, self.files = Processes(), RowFiles()
        self.users, self.last_used = 0, time.monotonic()
        self.ended = threading.Event()
        threading.Thread(target=self._expire, args=(run,), daemon=True).start()

    def _expire(self, run: str) -> None:
        while not self.ended.wait(_POLL_SECONDS):
            with _STATIONS_LOCK:
                if not self.users and time.monotonic() - self.last_used > _LEASE_SECONDS:
                    _end_run(run)


_STATIONS: dict[str, _Station] = {}
_STATIONS_LOCK = threading.RLock()


def _end_run(run: str) -> None:
    with _STATIONS_LOCK:
        if station := _STATIONS.pop(run, None):
            station.ended.set()
            station.processes.close()
            station.files.close()
