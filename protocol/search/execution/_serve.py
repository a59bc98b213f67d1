"""The main loop of a worker process: it reads tasks from one pipe, and reports on another."""

import ctypes
import mmap
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from contextlib import suppress
from typing import Any, BinaryIO

import joblib
import psutil

from protocol.search._task import Result, error_text
from protocol.search.execution._runner import run_task
from protocol.search.execution._transport import is_large_table_of_numbers
from protocol.search.sharing._steps import StepCache

_PR_SET_PDEATHSIG = 1


class _Channel:
    """Both pipes, and a flag that survives this process: whether a task, not a pipe, was busy."""

    def __init__(self, requests: BinaryIO, reports: BinaryIO) -> None:
        self._requests, self._reports = requests, reports
        self.in_task = mmap.mmap(-1, 1)

    def receive(self) -> Any:
        try:
            return pickle.load(self._requests)
        except (EOFError, pickle.UnpicklingError):
            os._exit(0)

    def report(self, kind: str, *content: Any) -> None:
        self.in_task[0] = False
        try:
            self._reports.write(pickle.dumps((kind, *content), pickle.HIGHEST_PROTOCOL))
            self._reports.flush()
        except OSError:
            os._exit(1)
        self.in_task[0] = kind not in ("done", "died")


def serve(requests: int, reports: int, parent: int, forking: bool) -> None:
    """Run tasks from the file descriptor `requests` until it closes or `parent` dies.

    With `forking`, copies of this process do the work, one after another as they die. That
    saves the seconds of importing scikit-learn again for every fit that crashes or hangs.
    """
    _die_with(parent)
    channel = _Channel(os.fdopen(requests, "rb"), os.fdopen(reports, "wb"))
    if forking:
        _replace_dying_copies(channel)
    cache = StepCache()
    while True:
        packed, numbers, paths = channel.receive()
        channel.report("taken")
        try:
            task = pickle.loads(packed)
        except Exception as error:
            cause = f"{error_text(error)} (the worker could not load the model)"
            for number in numbers:
                channel.report("end", number, Result(None, 0.0, cause))
        else:
            run_task(
                task,
                _Mapper(paths),
                cache,
                begin=lambda numbers: channel.report("begin", numbers),
                end=lambda number, result: channel.report("end", number, result),
            )
        channel.report("done")


def _replace_dying_copies(channel: _Channel) -> None:
    """Return in each new copy. The original reports their deaths, and never returns."""
    if sys.platform == "linux":
        original = os.getpid()
        warnings.filterwarnings("ignore", ".*multi-threaded.*", DeprecationWarning)
        while copy := os.fork():
            _, status = os.waitpid(copy, 0)
            if not channel.in_task[0]:
                os._exit(1)  # Half a message may be left in a pipe.
            channel.report("died", os.waitstatus_to_exitcode(status))
        _die_with(original)


class _Mapper:
    """Gives a task its rows. All but a large table of numbers are loaded only once."""

    def __init__(self, paths: dict[str, str]) -> None:
        self._paths = paths
        self._kept: dict[str, Any] = {}

    def __call__(self, key: str) -> Any:
        if key in self._kept:
            return self._kept[key]
        X = joblib.load(self._paths[key], mmap_mode="r")
        if not is_large_table_of_numbers(X):
            self._kept[key] = X
        return X


def _die_with(parent: int) -> None:
    if sys.platform == "linux":
        # The kernel acts even when a fit holds the interpreter's lock, which the thread needs.
        with suppress(OSError, AttributeError):
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
