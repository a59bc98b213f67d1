"""What runs inside a worker process."""

import ctypes
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import psutil

from protocol.search._task import Result, error_text
from protocol.search.execution._packing import unpack
from protocol.search.execution._row_files import is_large_table_of_numbers
from protocol.search.execution._runner import run_task
from protocol.search.sharing._steps import StepCache

_PR_SET_PDEATHSIG = 1
_CACHE = StepCache()


def settle(parent: int) -> None:
    """Make this process a worker that ends with `parent`, and prints to standard error only."""
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()
    if sys.platform == "linux":
        # The kernel acts even when a fit holds the interpreter's lock, which the thread needs.
        with suppress(OSError, AttributeError):
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # Only a forked process of a model's own inherits the code that came with the task.
    multiprocessing.set_start_method("fork" if sys.platform == "linux" else "spawn", force=True)
    os.dup2(2 if sys.stderr else os.open(os.devnull, os.O_WRONLY), 1)
    sys.stdout = sys.stderr


def _watch(parent: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def serve(journal: Path, packed: bytes, numbers: list[int], paths: dict[str, str]) -> None:
    """Run a task. What begins and ends goes to the `journal` file, which outlives a crash."""
    with journal.open("ab") as file:

        def write(*entry: Any) -> None:
            file.write(pickle.dumps(entry, pickle.HIGHEST_PROTOCOL))
            file.flush()

        write("begin", numbers, None)  # Loading may crash, but it does not count as a fit's time.
        try:
            task = unpack(packed)
        except Exception as error:
            cause = f"{error_text(error)} (the worker could not load the model)"
            for number in numbers:
                write("end", number, Result(None, 0.0, cause))
            return
        run_task(
            task,
            partial(_mapped, paths, {}),
            _CACHE,
            begin=lambda numbers: write("begin", numbers, time.monotonic()),
            end=partial(write, "end"),
        )


def _mapped(paths: dict[str, str], kept: dict[str, Any], key: str) -> Any:
    """Give a task its rows. All but a large table of numbers are loaded only once."""
    X = kept[key] if key in kept else joblib.load(paths[key], mmap_mode="r")
    if not is_large_table_of_numbers(X):
        kept[key] = X
    return X
