"""Schedule jobs on a backend, and decide what becomes of a fit that hangs or kills its process."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from types import TracebackType
from typing import Self

from sklearn import get_config

from protocol.errors import InputError
from protocol.search._task import Outcome, Result, Task
from protocol.search.execution._backends import Backend, open_backend
from protocol.search.execution._jobs import Job, longest_first

_DEATHS_ALLOWED = 1
_WORKING_MEMORY_MB = 128  # For scikit-learn's distances in chunks; its default is 1024.


class Workers:
    """The processes or the cluster that run fits, and the data that they hold.

    Use it as a context manager; nothing starts before the first fit, and nothing outlives the
    block. With one job, no `timeout` and no `isolate`, fits run in this process. An active
    `joblib.parallel_config` supplies the backend, and `n_jobs` if that is None. `progress` is
    told how many fits of a call are done, and how many there are.
    """

    def __init__(
        self,
        n_jobs: int | None = None,
        timeout: float | None = None,
        share_work: bool = True,
        progress: Callable[[int, int], None] | None = None,
        scheduler: str | None = None,
        isolate: bool = False,
    ) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(
                f"The number of jobs must be a whole number, or -1 for all cores, not {n_jobs!r}."
            )
        self.share_work, self.progress = share_work, progress
        self._n_jobs, self._timeout, self._scheduler = n_jobs, timeout, scheduler
        self._isolate = isolate
        self._config = get_config() | {"working_memory": _WORKING_MEMORY_MB}
        self._backend: Backend | None = None

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            self._open()  # An unreachable scheduler is reported before any other work.
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._close()

    def _open(self) -> Backend:
        if self._backend is None:
            self._backend = open_backend(
                self._n_jobs, self._timeout, self._scheduler, self._isolate
            )
        return self._backend

    def _close(self) -> None:
        backend, self._backend = self._backend, None
        if backend is not None:
            backend.close()

    def report(self, done: int, total: int) -> None:
        """Pass on the progress of the current call."""
        if self.progress and total:
            self.progress(done, total)

    def run(self, jobs: list[Job]) -> None:
        """Run the jobs, and those that follow from them, and deliver each result as it comes."""
        if not jobs:
            return
        try:
            self._drain(self._open(), deque(longest_first(jobs)))
        except BaseException:
            self._close()
            raise

    def _drain(self, backend: Backend, queue: deque[Job]) -> None:
        running: dict[Task, Job] = {}
        deaths: Counter[tuple[object, int]] = Counter()
        while queue or running:
            capacity = backend.capacity()
            while queue and len(running) < capacity:
                job = queue.popleft()
                # Near the end, a long job is spread over the workers that would stand idle.
                if (shares := min(len(job.groups), capacity - len(queue))) > 1:
                    size = len(job.groups) // shares
                    queue.append(replace(job, groups=job.groups[size:]))
                    job = replace(job, groups=job.groups[:size])
                task = self._task(job)
                running[task] = job
                backend.submit(task, [job.rows, job.new_rows])
            for task, outcome in backend.finished():
                job = running.pop(task)
                results = outcome.results | self._given_up(job, outcome, deaths)
                following = job.deliver(results) if results else []
                queue.extendleft([*following, *_remainder(job, results, outcome.stopped)])

    def _task(self, job: Job) -> Task:
        fold = job.fold
        y_new = None if job.scorer is None else job.y[fold.new]
        model = replace(job.model, space=None)
        return Task(
            *(fold, job.y[fold.train], y_new, model, job.groups, job.scorer, job.stream),
            share_work=self.share_work,
            sklearn_config=self._config,
        )

    def _given_up(
        self, job: Job, outcome: Outcome, deaths: Counter[tuple[object, int]]
    ) -> dict[int, Result]:
        """Fail a unit that ran out of time on its own, or that has killed its process again."""
        if len(outcome.stopped) != 1:
            return {}
        (number,) = outcome.stopped
        if outcome.timed_out:
            error = f"TimeoutError: the fit was stopped after the timeout of {self._timeout:g} s"
        else:
            deaths[job.deliver, number] += 1
            if deaths[job.deliver, number] <= _DEATHS_ALLOWED:
                return {}
            error = (
                f"WorkerDied: the fit killed its worker twice ({outcome.cause}), "
                "by a crash or for lack of memory"
            )
        return {number: Result(None, outcome.seconds, error)}


def _remainder(job: Job, results: dict[int, Result], stopped: list[int]) -> list[Job]:
    """Return what is left of a job. Units that were stopped together go on one by one."""
    groups, alone = [], []
    for group in job.groups:
        left = [unit for unit in group if unit.number not in results]
        if any(unit.number in stopped for unit in left):
            alone += [replace(job, groups=[[unit]]) for unit in left]
        elif left:
            groups.append(left)
    return [replace(job, groups=groups), *alone] if groups else alone
