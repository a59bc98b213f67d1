"""Hand jobs to joblib, and decide what becomes of a fit that hangs or kills its process."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from numbers import Integral
from typing import Any, Self

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import SequentialBackend, get_active_backend
from sklearn import get_config

from protocol.errors import InputError
from protocol.search._task import Outcome, Result, Task
from protocol.search.execution._dask import DaskPool, is_in_task
from protocol.search.execution._jobs import Job, Watcher, first_of_each, longest_first
from protocol.search.execution._pools import Pool, WorkerPool
from protocol.search.execution._standby import Standby
from protocol.search.libraries._library import EvalSet

_DEATHS_ALLOWED = 1
_WORKING_MEMORY_MB = 128  # For scikit-learn's distances in chunks; its default is 1024.


class Workers:
    """The processes or the cluster that run fits, and the data that they hold.

    Use it as a context manager; nothing starts before `start` or the first fit, and nothing
    outlives the block unless it is left to a `Standby`. With one job, no `timeout` and no
    `isolate`, fits run in this process. An active `joblib.parallel_config` supplies the backend,
    and `n_jobs` if that is None. `progress` is told how many fits of a call are done, and how many
    there are. With `samples_first`, the next call begins with a second's work or a single fit for
    each model on each dataset, from which its `watchers` can judge the rest.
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
        self.watchers: list[Watcher] = []
        self.samples_first = False
        self._samples: set[Job] = set()
        self._pool: Pool | None = None
        self._deaths: Counter[tuple[object, int]] = Counter()

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            self._open()  # An unreachable scheduler is reported before any other work.
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def start(self, standby: Standby | None = None, code: object = None) -> None:
        """Start processes now, or take those of a `standby` that have run the same `code`."""
        if standby and self._pool is None:
            self._pool = standby.exchange(self._choose(), code)
        self._open().start()

    def rest(self, standby: Standby) -> None:
        """Leave the processes, which were started with it, to a `standby`."""
        pool, self._pool = self._pool, None
        if pool is not None:
            standby.keep(pool)

    def _open(self) -> Pool:
        self._pool = self._pool or self._choose()
        return self._pool

    def _choose(self) -> Pool:
        active, configured_jobs = get_active_backend()
        may_stay = self._timeout is None and not self._isolate
        if self._scheduler is not None:
            return DaskPool(active, self._scheduler, self._timeout)
        if type(active).__name__ == "DaskDistributedBackend":
            # A search inside each of many tasks would start processes for each, on taken cores.
            if may_stay and self._n_jobs in (None, 1) and is_in_task():
                return Pool()
            return DaskPool(active, None, self._timeout)
        n_jobs = self._n_jobs or configured_jobs
        if not type(active).__module__.startswith("joblib."):
            return WorkerPool(effective_n_jobs(n_jobs), self._timeout, active)
        # Inside another pool's worker the cores are taken.
        in_turn = n_jobs in (None, 1) or active.nesting_level or type(active) is SequentialBackend
        if in_turn and may_stay:
            return Pool()
        return WorkerPool(1 if in_turn else effective_n_jobs(n_jobs), self._timeout)

    def _close(self) -> None:
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.close()

    @property
    def width(self) -> int:
        """The number of fits that run at a time."""
        return self._open().slots()

    def report(self, done: int, total: int) -> None:
        """Pass on the progress of the current call."""
        if self.progress and total:
            self.progress(done, total)

    def run(self, jobs: list[Job]) -> None:
        """Run the jobs, and those that follow from them, and deliver each result as it comes."""
        if not jobs:
            return
        try:
            pool, jobs = self._open(), longest_first(jobs)
            samples = first_of_each(jobs) if self.samples_first else []
            self._samples, self.samples_first = set(samples), False
            queue = deque([*samples, *(job for job in jobs if job not in self._samples)])
            for watcher in self.watchers:
                watcher.queued(jobs)
            staying: deque[Job] = deque()
            self._deaths.clear()
            for each, waiting in ((pool, queue), (Pool(), staying)):
                while waiting:
                    self._round(each, waiting, staying)
        except BaseException:
            self._close()
            raise

    def _round(self, pool: Pool, queue: deque[Job], staying: deque[Job]) -> None:
        """Make one call of joblib. It draws tasks from the queue, until it finds that empty."""
        width = pool.width()
        running: dict[int, Job] = {}

        def calls() -> Iterator[Any]:
            # A backend that hands in nothing before the end gets short rounds.
            for ticket in count() if pool.streams else range(4 * width):
                if not queue or pool.width() >= 2 * width:
                    return
                self._samples.discard(queue[0])
                job = _next_job(queue, width)
                if call := pool.call(self._task(job), [job.rows, job.new_rows]):
                    running[ticket] = job
                    yield delayed(_with_ticket)(ticket, *call)
                else:
                    staying.append(job)

        return_as = "generator_unordered" if pool.streams else "list"
        parallel = Parallel(pool.n_jobs, pool.backend, return_as, pre_dispatch=width, batch_size=1)
        outcomes = parallel(calls())
        try:
            for ticket, outcome in outcomes:
                self._deliver(running.pop(ticket), outcome, queue)
        except BaseException as error:
            if pool.streams:
                outcomes.throw(error)  # Merely dropped, the generator warns of unused results.
            raise
        for job in running.values():
            lost = Outcome(stopped=self._task(job).numbers, cause="its machine was lost")
            self._deliver(job, lost, queue)

    def _deliver(self, job: Job, outcome: Outcome, queue: deque[Job]) -> None:
        results = outcome.results | self._given_up(job, outcome)
        following = job.deliver(results) if results else []
        for watcher in self.watchers if results else ():
            watcher.finished(job, results)
        for each in (*following, *_remainder(job, results, outcome.stopped)):
            queue.insert(len(self._samples), each)

    def _task(self, job: Job) -> Task:
        fold = job.fitted_fold()
        y_new = None if job.scorer is None else job.y[fold.new]
        model = replace(job.model, space=None)
        return Task(
            *(fold, job.y[fold.train], y_new, model, job.groups, job.scorer, job.stream),
            share_work=self.share_work,
            sklearn_config=self._config,
            classes=job.classes,
            given=job.given.for_fit(fold.train, len(job.y)),
            score_params={} if y_new is None else job.given.for_score(fold.new, len(job.y)),
            held=EvalSet.at(fold.held, job.y, job.given),
        )

    def _given_up(self, job: Job, outcome: Outcome) -> dict[int, Result]:
        """Fail a unit that ran out of time on its own, or that has killed its process again."""
        if len(outcome.stopped) != 1:
            return {}
        (number,) = outcome.stopped
        if outcome.cause is None:
            error = f"TimeoutError: the fit was stopped after the timeout of {self._timeout:g} s"
        else:
            self._deaths[job.deliver, number] += 1
            if self._deaths[job.deliver, number] <= _DEATHS_ALLOWED:
                return {}
            error = (
                f"WorkerDied: the fit killed its worker twice ({outcome.cause}), "
                "by a crash or for lack of memory"
            )
        return {number: Result(None, outcome.seconds, error)}


def _with_ticket(ticket: int, function: Callable[..., Outcome], *arguments: Any) -> Any:
    return ticket, function(*arguments)


def _next_job(queue: deque[Job], width: int) -> Job:
    """Take the first job, or near the end a share of it, so that all workers end together."""
    job = queue.popleft()
    if len(queue) < width:
        size = math.ceil(sum(len(each.groups) for each in (job, *queue.copy())) / width)
        if size < len(job.groups):
            queue.appendleft(replace(job, groups=job.groups[size:]))
            return replace(job, groups=job.groups[:size])
    return job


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
