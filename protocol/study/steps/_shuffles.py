"""Rerun the reference model's whole search on shuffled labels, to see if the procedure is fair."""

import json
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from protocol.core._notes import Note
from protocol.sealing import Folder, digest
from protocol.sealing._events import Rerun, Reruns
from protocol.search import Workers
from protocol.study.plan._cases import Case
from protocol.study.plan._outer_splits import RERUN_ROWS
from protocol.study.steps._tuning import SplitSearch, search_all

_RERUN_DATASETS = 3


def rerun_cases(cases: Sequence[Case], reference: str) -> list[Case]:
    """Return the reference model's cases on the datasets that get reruns: the smallest."""
    settings = cases[0].data.settings
    by_size = sorted({case.data for case in cases}, key=lambda d: (d.sealed.entry.rows, d.name))
    chosen = by_size if settings.permute_all else by_size[:_RERUN_DATASETS]
    own = [case for case in cases if case.entrant.name == reference and case.entrant.searched]
    return [case for case in own if case.data in chosen and settings.permutations]


def search_reruns(
    folder: Folder, cases: Sequence[Case], workers: Workers, retry: bool
) -> dict[Case, Reruns]:
    """Return what each case's search chose on each shuffle of the labels."""
    work = [SplitSearch(case, split) for case in cases for split in case.data.shuffles()]
    search_all(folder, work, workers, retry, None)
    found: dict[Case, Reruns] = {}
    for each in (each for each in work if np.isfinite(each.validation)):
        settings = each.case.data.settings
        key = digest([each.case.key, settings.permutations, settings.permute_all])
        rerun = Rerun(
            shuffle=each.split.shuffle or 0,
            params=json.loads(each.params),
            seed=each.seeds[0],
            validation=each.validation,
        )
        found.setdefault(each.case, Reruns(key=key, runs=[])).runs.append(rerun)
    return found


def rerun_notes(cases: Sequence[Case], done: Collection[Case], reference: str) -> Iterator[Note]:
    """Say on how little data the check was made, and where it could not be."""
    settings = cases[0].data.settings
    if settings.permutations and not done:
        message = (
            "The reference model could not be rerun on shuffled labels, so that check is missing."
        )
        yield Note("reruns-missing", message, model=reference)
    limits = []
    if len(done) < len({case.data for case in cases}):
        limits.append(f"on {', '.join(case.data.name for case in done)} only")
    if any(case.data.rerun_share < 1 for case in done):
        limits.append(f"on at most {RERUN_ROWS:,} rows of a dataset")
    way = " Set permute_all = true for all the data." if limits and not settings.permute_all else ""
    if any(len(case.data.splits) > 1 for case in done):
        limits.append("on the first outer fold")
    if settings.threshold:
        limits.append("at the model's default threshold")
    if limits and done:
        message = f"The search was rerun on shuffled labels {' and '.join(limits)}.{way}"
        yield Note("reruns-limited", message, model=reference)
