"""Run searches through the ledger, so that a finished trial is never run twice."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from protocol.sealing import Folder, StoredTrial
from protocol.sealing._events import SearchOwner, Tune
from protocol.search import Search, Trial, Workers, run_searches

# Waiting for the disk takes longer than a quick task. A kill loses this much work at the most.
_STORING_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class StoredSearch:
    """A search under the `key` that its trials are stored by.

    `params` holds the JSON of each candidate, and grows with them. A search on shuffled labels
    counts for no model, and has no `owner`.
    """

    key: str
    search: Search
    params: Sequence[str]
    owner: SearchOwner | None


def run_stored(
    folder: Folder,
    searches: Sequence[StoredSearch],
    workers: Workers,
    retry: bool,
    announce: Callable[[list[int], int], None] | None = None,
    on_trials: Callable[[list[tuple[int, Trial]]], None] | None = None,
) -> list[list[Trial]]:
    """Return the trials of each search. With `retry`, those that failed are run again."""
    if not searches:
        return []
    ledger = folder.ledger
    with folder.writing(wait=60):
        listed = {key for entry in ledger.find(Tune) for key in entry.searches}
        if new := {s.key: s.owner for s in searches if s.owner and s.key not in listed}:
            ledger.append(Tune(searches=new))
    known = _known(folder, searches, retry)

    waiting: list[tuple[int, Trial]] = []
    stored_at = -math.inf

    def gather(finished: list[tuple[int, Trial]]) -> None:
        nonlocal stored_at
        waiting.extend(finished)
        work = sum(trial.seconds for _, trial in waiting)
        if max(work, time.monotonic() - stored_at) > _STORING_SECONDS:
            store()
            stored_at = time.monotonic()

    def store() -> None:
        finished, waiting[:] = list(waiting), []
        tokens = {error: ledger.conceal(error) for error in {t.error for _, t in finished} if error}
        ledger.add_trials(
            StoredTrial(
                searches[index].key,
                trial.candidate,
                searches[index].params[trial.candidate],
                trial.seed,
                trial.fold,
                None if math.isnan(trial.score) else float(trial.score),
                float(trial.seconds),
                tokens.get(trial.error or ""),
                bool(trial.converged),
            )
            for index, trial in finished
        )
        if on_trials:
            on_trials(finished)

    try:
        found = [each.search for each in searches]
        return run_searches(found, workers, known=known, on_start=announce, on_trials=gather)
    finally:
        if waiting:
            store()


def _known(
    folder: Folder, searches: Sequence[StoredSearch], retry: bool
) -> Callable[[int, int], Iterator[Trial]]:
    reveal = folder.reveal()
    latest: dict[tuple[str, str], dict[tuple[int | None, int], StoredTrial]] = defaultdict(dict)
    for trial in folder.ledger.trials():
        latest[trial.search, trial.params][trial.seed, trial.fold] = trial

    def known(index: int, candidate: int) -> Iterator[Trial]:
        search = searches[index]
        for trial in latest.get((search.key, search.params[candidate]), {}).values():
            if not (retry and trial.error):
                yield Trial(
                    candidate,
                    trial.seed,
                    trial.fold,
                    math.nan if trial.score is None else trial.score,
                    trial.seconds,
                    trial.error and reveal(trial.error),
                    bool(trial.converged),
                )

    return known
