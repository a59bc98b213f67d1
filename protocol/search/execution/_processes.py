"""Worker processes that can be stopped, and whose death is traced to the fit that caused it.

joblib's own pool can do neither: it loses every running task with one worker. Here each thread
has one process, which reports every fit as it starts and ends (see `_serve`).
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import psutil

from protocol.errors import ProtocolError
from protocol.search._task import Outcome

_ONE_THREAD = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS"),
)
# Before any slow import: leave Ctrl-C to the parent, and keep the pipes from what is printed.
_START = """
import sys
parent, forking, *sys.path[:] = sys.argv[1:]
import os, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
requests, reports = os.dup(0), os.dup(1)
nothing = os.open(os.devnull, os.O_RDWR)
os.dup2(nothing, 0)
os.dup2(2 if sys.stderr else nothing, 1)
sys.stdout = sys.stderr
from protocol.search.execution._serve import serve
serve(requests, reports, int(parent), forking == "True")
"""
_STARTS_ALLOWED = 3


class _Process:
    def __init__(self, forking: bool) -> None:
        self._popen = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, [os.getpid(), forking, *sys.path])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_ONE_THREAD, "1"),
        )
        self._forking = forking
        self._overdue: list[int] | None = None

    def is_alive(self) -> bool:
        return self._popen.poll() is None

    def run(self, request: Any, numbers: list[int], timeout: float | None) -> Outcome | None:
        """Run a task. Return None if the process died before it took the task."""
        outcome, started = Outcome(), time.perf_counter()
        current: list[int] | None = None
        self._overdue, timer = None, None
        for kind, *content in self._reports(request):
            if timer is not None:
                timer.cancel()
                timer.join()
            if kind == "taken":
                current = numbers
            elif kind == "end":
                outcome.results[content[0]] = content[1]
            elif kind == "begin":
                current, started = content[0], time.perf_counter()
                if timeout is not None:
                    timer = threading.Timer(timeout, self._time_out, content)
                    timer.start()
        if current is None:
            return None
        if kind == "done" and self._overdue is not None:
            self.finish()
        # A timer that fired just as its fit ended may have hit the next one, which is blameless.
        elif kind == "died" and self._overdue in (None, current):
            (status,) = content
            outcome.stopped = [number for number in current if number not in outcome.results]
            outcome.timed_out = self._overdue is not None
            outcome.cause = f"signal {-status}" if status < 0 else f"exit status {status}"
            outcome.seconds = time.perf_counter() - started
        return outcome

    def _reports(self, request: Any) -> Iterator[tuple[Any, ...]]:
        """Send a task, and yield the reports on it, of which the last is "done" or "died"."""
        assert self._popen.stdin and self._popen.stdout
        try:
            pickle.dump(request, self._popen.stdin, pickle.HIGHEST_PROTOCOL)
            self._popen.stdin.flush()
            while (report := pickle.load(self._popen.stdout))[0] not in ("done", "died"):
                yield report
        except (EOFError, OSError, pickle.UnpicklingError):
            report = ("died", self.finish())
        yield report

    def _time_out(self, numbers: list[int]) -> None:
        self._overdue = numbers
        self.kill(only_descendants=self._forking)

    def kill(self, only_descendants: bool = False) -> None:
        """Kill the process, and those that it or its estimator started."""
        descendants = []
        with suppress(psutil.Error):
            if self.is_alive():
                descendants = psutil.Process(self._popen.pid).children(recursive=True)
        if not (only_descendants and descendants):
            self._popen.kill()
        for each in descendants:
            with suppress(psutil.Error):
                each.kill()

    def finish(self) -> int:
        """End the process, release its pipes and return its exit status."""
        self.kill()
        status = self._popen.wait()
        for pipe in (self._popen.stdin, self._popen.stdout):
            with suppress(OSError):
                assert pipe
                pipe.close()
        return status


class Processes:
    """One process for each thread that calls `run`, started on first use and after a death."""

    def __init__(self) -> None:
        self._by_thread: dict[int, _Process] = {}
        self._busy: set[_Process] = set()
        self._lock = threading.Lock()
        self._closed = False

    def run(
        self, packed: bytes, numbers: list[int], paths: dict[str, str], timeout: float | None
    ) -> Outcome:
        """Run a pickled task, whose units have these `numbers`, on the rows in `paths`."""
        for _ in range(_STARTS_ALLOWED):
            process = self._claim()
            try:
                outcome = process.run((packed, numbers, paths), numbers, timeout)
            finally:
                self._release(process)
            if outcome is not None:
                return outcome
        raise ProtocolError(
            "A worker process could not start; its own error, if any, is above. "
            "With one job and no timeout, fits run without worker processes."
        )

    def _claim(self) -> _Process:
        with self._lock:
            if self._closed:
                raise ProtocolError("The workers were stopped.")
            process = self._by_thread.get(threading.get_ident())
            if process is None or not process.is_alive():
                if process is not None:
                    process.finish()
                # Where one fit has ended a process, more are likely to.
                forking = process is not None and sys.platform == "linux"
                process = self._by_thread[threading.get_ident()] = _Process(forking)
            self._busy.add(process)
            return process

    def _release(self, process: _Process) -> None:
        with self._lock:
            self._busy.discard(process)
            if self._closed:
                process.finish()

    def close(self) -> None:
        """Kill every process. A thread that is waiting for one cleans up after it."""
        with self._lock:
            self._closed = True
            for process in self._by_thread.values():
                if process in self._busy:
                    process.kill()
                else:
                    process.finish()
