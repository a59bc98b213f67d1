"""A `SealedClassifier`'s search on a split, whose trials go into the ledger."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sklearn

from protocol._version import __version__
from protocol.core._rows import Index
from protocol.sealing import Sealed, digest
from protocol.sealing._events import Freeze, SearchOwner, Tuned
from protocol.search import ONLY, OWN_LABELS, Search, Trial, Workers, final_step, run_searches
from protocol.study._classifier import SealedClassifier
from protocol.study.identity._identity import recognise
from protocol.study.identity._reader import describe
from protocol.study.plan._cases import by_description
from protocol.study.steps._stored_searches import StoredSearch, run_stored

OnTrials = Callable[[list[tuple[int, Trial]]], None]


@dataclass(frozen=True, eq=False)
class RecordedSearch:
    """A search on the development rows at `positions`. `transformed` tells changed rows apart."""

    sealed: Sealed
    classifier: SealedClassifier
    search: Search
    positions: Index
    transformed: Sequence[str]

    def run(self, workers: Workers, on_trials: OnTrials) -> list[Trial]:
        """Run what is missing."""
        folder = self.sealed.folder
        try:
            (trials,) = run_stored(folder, [self.stored], workers, retry=True, on_trials=on_trials)
        finally:
            with folder.writing(wait=60):
                if (mark := folder.ledger.trials_mark()).through > mark.after:
                    folder.ledger.append(Tuned(choices={}, trials=mark))
        if not self._has_more_scores:
            return trials
        fresh: dict[int, list[Trial]] = {}
        for trial in (each for each in trials if each.marks or each.error):
            fresh.setdefault(trial.candidate, []).append(trial)
        return run_searches(
            [self.search], workers, known=lambda _, at: fresh.get(at, ()), on_trials=on_trials
        )[0]

    @property
    def _has_more_scores(self) -> bool:
        """The ledger keeps one score of a trial, so any others must be computed again."""
        sheet, given = self.search.scorer, self.classifier
        may_return_several = callable(given.scoring) and given.refit is not True
        return list(sheet.scorers) != [ONLY] or sheet.on_train or may_return_several

    @cached_property
    def stored(self) -> StoredSearch:
        sealed, search, scoring = self.sealed, self.search, self.classifier.scoring
        kind = type(final_step(search.model.estimator)).__name__
        further = [each for each in (search.scorer.chosen, search.given.fit) if each]
        searched = [search.model.estimator, scoring, *further]
        identity = recognise(sealed.folder, f"search of {kind}", searched, search.model.space)
        # The parts that a calibrator hands over make one search, and count as one.
        is_part = not np.array_equal(self.positions, np.arange(sealed.entry.dev_rows))
        folds = _digest_of(sealed.folds[0].pairs() if is_part else search.folds)
        record = identity.record | {"space": None}
        definition = digest([record, folds, search.stream, *self.transformed])
        # A frozen split keeps its trials, so that a later release replays it without a fit.
        made_by = (entry.versions["protocol"] for entry in sealed.folder.ledger.find(Freeze))
        release = next(made_by, __version__)
        key = digest([definition, identity.loaded, sklearn.__version__, release])[:32]
        if "pos_label" in repr(search.scorer) and not callable(scoring):
            key = digest([key, "last class"])[:32]  # stored trials may be for another class
        scored = {name: it for name, it in search.given.score.items() if name != OWN_LABELS}
        if is_part or scored:
            rows = _digest_of([(self.positions,), *search.folds])
            key = digest([key, rows, describe(scored), describe(np.unique(search.y))])[:32]
        if not np.array_equal(search.y, sealed.dev.y[self.positions]):  # coded in another way
            key = digest([key, describe(search.y)])[:32]
        owner = SearchOwner(
            dataset=sealed.name, model=kind, definition=definition[:32], folds=len(search.folds)
        )
        return StoredSearch(key, search, list(by_description(search.candidates, identity)), owner)


def _digest_of(folds: Iterable[Iterable[Index]]) -> str:
    sha = hashlib.sha256()
    for part in (np.asarray(rows, np.int64) for pair in folds for rows in pair):
        sha.update(len(part).to_bytes(8, "little") + part.tobytes())
    return sha.hexdigest()
