"""The event log. It is written as the program runs, so that a crash loses nothing."""

import io
import os
import pickle
from pathlib import Path
from typing import Any


class LogWriter:
    """Appends events through one pickler, which keeps the identity of what they share."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._process = os.getpid()
        self._buffer = io.BytesIO()
        self._pickler = pickle.Pickler(self._buffer, protocol=5)

    def write(self, event: object, *, flush: bool = True) -> None:
        if os.getpid() != self._process:  # a forked worker must not write into its parent's log
            return
        self._pickler.dump(event)
        if flush:
            with self._path.open("ab") as stream:
                stream.write(self._buffer.getvalue())
            self._buffer.seek(0)
            self._buffer.truncate()


def read_log(path: Path) -> list[Any]:
    """Return the events up to where the log ends or was cut off."""
    events: list[object] = []
    if path.exists():
        with path.open("rb") as stream:
            unpickler = pickle.Unpickler(stream)
            try:
                while True:
                    events.append(unpickler.load())
            except (EOFError, pickle.UnpicklingError):
                pass
    return events
