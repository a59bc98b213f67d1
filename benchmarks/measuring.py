"""Measure a study's own time, and the memory of a process with its descendants."""

import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import psutil


@contextmanager
def scratch() -> Iterator[Path]:
    """Give a folder for studies, and a history that goes with it."""
    with tempfile.TemporaryDirectory() as name, mock.patch.dict(os.environ, PROTOCOL_HOME=name):
        yield Path(name)


@dataclass
class Times:
    """CPU seconds of this process: in all, and inside the tasks that fit and score."""

    total: float = 0.0
    fits: float = 0.0

    @property
    def own(self) -> float:
        return self.total - self.fits


@contextmanager
def timed(clock=time.process_time) -> Iterator[Times]:
    """Time a study that runs in this process."""
    from protocol.search.execution import _pools

    times, run_task, began = Times(), _pools.run_task, clock()

    def timed_task(*arguments) -> None:
        start = clock()
        run_task(*arguments)
        times.fits += clock() - start

    with mock.patch.object(_pools, "run_task", timed_task):
        yield times
    times.total = clock() - began


def memory_now() -> int:
    """Add up this process and its descendants. Pages that they share count once, where known."""
    total, me = 0, psutil.Process()
    for process in (me, *me.children(recursive=True)):
        with suppress(psutil.Error):
            info = process.memory_full_info()
            total += getattr(info, "pss", info.rss)
    return total


@dataclass
class Peak:
    bytes: int = 0


@contextmanager
def peak_memory(every: float = 0.05) -> Iterator[Peak]:
    """Sample `memory_now` until the block ends."""
    peak, ended = Peak(memory_now()), threading.Event()

    def sample() -> None:
        while not ended.wait(every):
            peak.bytes = max(peak.bytes, memory_now())

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        ended.set()
        sampler.join()
