"""joblib's Dask backend, on a cluster that may grow, lose workers or go away."""

import threading
import time
import warnings
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

from joblib import parallel_config

from protocol.errors import InputError, ProtocolError
from protocol.search.execution._pools import WorkerPool
from protocol.search.execution._station import end_run

_CONNECT_SECONDS = 8
_WORKERLESS_SECONDS = 600  # A queue such as SLURM's may take a while to start the workers.
_POLL_SECONDS = 2


class DaskPool(WorkerPool):
    """Uses the client of the `active` backend, or a new one for the scheduler at an `address`."""

    def __init__(self, active: Any, address: str | None, timeout: float | None) -> None:
        self._owns_client = address is not None
        self._client = active.client if address is None else _connect(address)
        if address is not None:
            with parallel_config(backend="dask", client=self._client) as config:
                active = config["backend"]
        mended = type("DaskBackend", (_Mended, type(active)), {})
        super().__init__(2, timeout, mended(client=self._client, **active.submit_kwargs))
        self._closed, self._threads = threading.Event(), sum(self._client.nthreads().values())
        threading.Thread(target=self._watch, daemon=True).start()

    def width(self) -> int:
        # An adaptive cluster grows only while several seconds of work wait for each thread.
        return 8 * max(8, int(self._threads))

    def slots(self) -> int:
        return max(1, int(self._threads))

    def _shared(self, blob: bytes) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Unlike scattered data, a task's result is made again when its worker is lost.
            return self._client.submit(bytes, blob, pure=False)

    def _watch(self) -> None:
        staffed = time.monotonic()
        while not self._closed.wait(_POLL_SECONDS):
            try:
                self._threads = sum(self._client.nthreads().values())
                if self._threads or not self.backend.pending:
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _WORKERLESS_SECONDS:
                    raise TimeoutError(f"it has had no worker for {_WORKERLESS_SECONDS} s")
            except Exception as error:
                for future in list(self.backend.pending)[:1]:
                    with suppress(InvalidStateError):
                        future.set_exception(error)

    def close(self) -> None:
        self._closed.set()
        with suppress(Exception):  # If the cluster is gone, so is all that there was to clean.
            if self._client.status == "running":
                self._client.cancel(list(self._sent.values()))  # And the tasks that need them.
                self._client.run(end_run, self._id, on_error="ignore")
        if self._owns_client:
            self._client.close()


class _Mended:
    """Comes before joblib's Dask backend, which waits for ever for a task that Dask has failed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.pending: set[Future[Any]] = set()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return n_jobs  # With the cluster's own count at 1, joblib would run the tasks here.

    def submit(self, func: Any, callback: Any) -> Any:
        def ended(future: Future[Any]) -> None:
            self.pending.discard(future)
            if error := future.exception():
                callback(error)

        future = super().submit(func, callback)  # type: ignore[misc]
        self.pending.add(future)
        future.add_done_callback(ended)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        from distributed import KilledWorker

        if isinstance(out, KilledWorker):
            return []  # A task that does not come back counts as a crash.
        if isinstance(out, BaseException):
            raise ProtocolError(
                f"The Dask cluster could not go on ({type(out).__name__}: {out}). Check that the "
                "scheduler runs and has workers with this package; the same command then resumes."
            ) from out
        return super().retrieve_result_callback(out)  # type: ignore[misc]


def is_in_task() -> bool:
    """Tell whether this thread is one of a Dask worker's."""
    from distributed import get_worker

    try:
        return bool(get_worker())
    except ValueError:
        return False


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
