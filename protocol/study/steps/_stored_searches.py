"""Run searches through the ledger, so that a finished trial is never run twice."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from protocol.sealing import Folder, StoredTrial
from protocol.sealing._events import SearchOwner, Tune
from protocol.search import Search, Trial, Workers, run_searches


@dataclass(frozen=True, eq=False)
class StoredSearch:
    """A search under the `key` that its trials are stored by.

    `params` holds the JSON of each candidate. A search on shuffled labels counts for no model,
    and has no `owner`.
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
    announce: Callable[[list[list[Trial]]], None] | None = None,
) -> list[list[Trial]]:
    """Return the trials of each search. With `retry`, those that failed are run again."""
    ledger = folder.ledger
    with folder.writing(wait=60):
        listed = {key for entry in ledger.find(Tune) for key in entry.searches}
        if new := {s.key: s.owner for s in searches if s.owner and s.key not in listed}:
            ledger.append(Tune(searches=new))
    known = _known(folder, searches, retry)
    if announce:
        announce(known)

    def store(finished: list[tuple[int, Trial]]) -> None:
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

    return run_searches([each.search for each in searches], workers, known=known, on_trials=store)


def _known(folder: Folder, searches: Sequence[StoredSearch], retry: bool) -> list[list[Trial]]:
    reveal = folder.reveal()
    latest: dict[str, dict[tuple[str, int | None, int], StoredTrial]] = defaultdict(dict)
    for trial in folder.ledger.trials():
        latest[trial.search][trial.params, trial.seed, trial.fold] = trial
    known = []
    for each in searches:
        places = {params: place for place, params in enumerate(each.params)}
        known.append(
            [
                Trial(
                    places[trial.params],
                    trial.seed,
                    trial.fold,
                    math.nan if trial.score is None else trial.score,
                    trial.seconds,
                    trial.error and reveal(trial.error),
                    bool(trial.converged),
                )
                for trial in latest[each.key].values()
                if trial.params in places and trial.seed in each.search.seeds
                if not (retry and trial.error)
            ]
        )
    return known
