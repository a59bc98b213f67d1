"""Keep what candidates predict as they are tuned, so that the forecast need not fit the winner."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from protocol.core._predictions import Predictions, prediction_table
from protocol.core._rows import Index
from protocol.sealing import Folder, table_bytes
from protocol.sealing._events import Choice, Digests
from protocol.search import Fit, Job, Result, make_fold, token
from protocol.study.plan._cases import Case
from protocol.study.steps._thresholds import OutOfFold, forecast_pairs

_MOST_BYTES = 32 * 2**20


class KeptLabels:
    """Watches the workers, and holds the class numbers predicted on the folds of the forecast.

    What it lacks, as after an interruption, is fitted again, with the same outcome.
    """

    def __init__(self, cases: Iterable[Case]) -> None:
        # With a threshold or a metric of scores, labels are not enough.
        datasets = {case.data for case in cases if case.entrant.searched}
        self._folds = {
            make_fold(data.rows, train, data.rows, valid).identity
            for data in datasets
            if data.settings.needs == "labels" and not data.settings.threshold
            for train, valid in forecast_pairs(data.splits[0])
        }
        self._codes: dict[tuple[Hashable, str, Hashable, int | None], Index] = {}
        self._room = _MOST_BYTES

    def queued(self, jobs: Sequence[Job]) -> None:
        pass

    def finished(self, job: Job, results: Mapping[int, Result]) -> None:
        units = (unit for group in job.groups for unit in group if unit.number in results)
        for unit in units if job.fold.identity in self._folds else ():
            if (codes := results[unit.number].codes) is not None and codes.nbytes <= self._room:
                self._codes[job.fold.identity, job.model.name, token(unit.params), unit.seed] = (
                    codes
                )
                self._room -= codes.nbytes

    def store(self, folder: Folder, choices: Mapping[Case, Choice]) -> Digests:
        """Write the winners' tables where the forecast looks for them."""
        files, models = [], {key[1] for key in self._codes}
        for case, choice in choices.items():
            if choice.error or choice.model not in models:
                continue
            wanted, classes = OutOfFold(case, choice), case.data.classes
            found = [(self._of(piece.fit), piece.truth) for piece in wanted.pieces()]
            if all(codes is not None for codes, _ in found) and not folder.has(wanted.labels_file):
                labels, seeds = np.array(classes.labels), (choice.seeds[0][0],)
                parts = [(Predictions(labels[it][None], seeds=seeds), truth) for it, truth in found]
                folder.write(wanted.labels_file, table_bytes(prediction_table(parts, classes)))
                files.append(wanted.labels_file)
        return folder.digests(*files)

    def _of(self, fit: Fit) -> Index | None:
        fold = make_fold(fit.rows, fit.train, fit.rows, fit.new)
        return self._codes.get((fold.identity, fit.model.name, token(fit.params), fit.seeds[0]))
