"""Rerun the reference model's whole search on shuffled labels, to see if the procedure is fair."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from protocol.analysis import Cell, null_rows, reruns_are_clear
from protocol.analysis._tables import Row
from protocol.core._notes import Note
from protocol.sealing import Folder, Vault, digest
from protocol.sealing._events import Rerun, Reruns
from protocol.search import Workers
from protocol.study.plan._cases import Case
from protocol.study.plan._outer_splits import RERUN_ROWS
from protocol.study.record._rounds import rerun_id
from protocol.study.steps._final_fits import Store, predict_cells
from protocol.study.steps._tuning import SplitSearch, search_all

_RERUN_DATASETS = 3
_FIRST_RERUNS = 3
_NO_WINNER = "no search on shuffled labels had a winner"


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
    """Return what each case's search chose on each shuffle, unless that waits for the opening."""
    found = {}
    count = next((case.data.settings.permutations for case in cases), 0)
    runs = _search(folder, cases, range(0 if count == "auto" else count), workers, retry)
    for case in cases:
        if runs[case] or count == "auto":
            key = digest([case.key, count, case.data.settings.permute_all])
            found[case] = Reruns(key=key, runs=runs[case])
    return found


def rerun_until_clear(
    folder: Folder, vault: Vault, cells: Mapping[str, Case], workers: Workers, store: Store
) -> None:
    """Search and score one shuffle after another for each cell, until its answer is clear."""
    tables: dict[str, list[pd.DataFrame]] = {rerun_id(key): [] for key in cells}
    scored: dict[str, list[Row]] = {key: [] for key in tables}
    case_of = {rerun_id(key): case for key, case in cells.items()}
    errors: dict[str, str] = {}

    def gather(key: str, table: pd.DataFrame | str, converged: bool) -> None:
        if isinstance(table, str):
            errors[key] = table
            return
        names, data = case_of[key].names, case_of[key].data
        ordered = data.sealed.entry.ordered
        cell = Cell(*names, None, data.classes.named, ordered, table, sequential=True)
        tables[key].append(table)
        scored[key] += null_rows(cell, data.settings.tested)

    waiting, shuffles = dict(cells), range(_FIRST_RERUNS)
    while waiting:
        runs = _search(folder, list(waiting.values()), shuffles, workers, retry=False)
        work = [(key, case, runs[case]) for key, case in waiting.items() if runs[case]]
        predict_cells((), work, vault, workers, gather)
        for key, case in list(waiting.items()):
            rerun = rerun_id(key)
            ended = rerun in errors or shuffles.stop >= case.data.settings.most_reruns
            if ended or reruns_are_clear(scored[rerun]):
                if rerun in errors or not tables[rerun]:
                    store(rerun, errors.get(rerun, _NO_WINNER), True)
                else:
                    store(rerun, pd.concat(tables[rerun], ignore_index=True), True)
                del waiting[key]
        shuffles = range(shuffles.stop, shuffles.stop + 1)


def _search(
    folder: Folder, cases: Sequence[Case], shuffles: range, workers: Workers, retry: bool
) -> dict[Case, list[Rerun]]:
    work = [SplitSearch(case, case.data.shuffled(number)) for case in cases for number in shuffles]
    search_all(folder, work, workers, retry, None)
    found: dict[Case, list[Rerun]] = {case: [] for case in cases}
    for each in (each for each in work if np.isfinite(each.validation)):
        rerun = Rerun(
            shuffle=each.split.shuffle or 0,
            params=json.loads(each.params),
            seed=each.seeds[0],
            validation=each.validation,
        )
        found[each.case].append(rerun)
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
    if any(case.data.sealed.design.name == "progressive" for case in done):
        limits.append("with one fit on the development rows for all blocks")
    if settings.chooses_threshold:
        limits.append("at the model's default threshold")
    if limits and done:
        message = f"The search was rerun on shuffled labels {' and '.join(limits)}.{way}"
        yield Note("reruns-limited", message, model=reference)
