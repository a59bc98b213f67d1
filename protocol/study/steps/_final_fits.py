"""Fit chosen models, and turn what they predict into tables: of folds, test rows or shuffles."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from protocol.core._metrics import Needs
from protocol.core._predictions import Predictions, prediction_table
from protocol.core._random import outer_seeds
from protocol.core._rows import Index
from protocol.errors import InputError
from protocol.sealing import Vault
from protocol.sealing._events import Chosen, Json, Rerun
from protocol.search import Fit, Result, Rows, Workers, error_text, run_fits
from protocol.study.plan._cases import Case
from protocol.study.plan._outer_splits import OuterSplit, TestSet
from protocol.study.record._rounds import rerun_id

# Takes a table's key, the table or the reason why there is none, and whether its fits converged.
Store = Callable[[str, pd.DataFrame | str, bool], None]


@dataclass(frozen=True)
class Piece:
    """One fit, and the rows that it answers for. Their labels stay in this process."""

    fit: Fit
    truth: pd.DataFrame
    threshold: float | None = None
    needs: Needs = "labels"
    seeds: Sequence[int] = ()  # what the table calls its seeds, if those are its own


def fit_of(
    case: Case,
    split: OuterSplit,
    params: Json,
    seeds: Sequence[int | None],
    rows: tuple[Index, Index],
    source: Rows | None = None,
) -> Fit:
    """Train on the first of `rows`, and predict the second, which are in `source` if given."""
    assert case.model
    data, chosen = case.data, case.restore(params)
    train = (data.rows, split.dev.y, rows[0])
    return Fit(*train, case.model, chosen, seeds, rows[1], source, data.classes, split.given)


def predict_tables(work: Mapping[str, list[Piece]], workers: Workers, store: Store) -> None:
    """Hand `store` each table as soon as all its pieces are predicted."""
    owners = [(key, place) for key, pieces in work.items() for place in range(len(pieces))]
    done: dict[str, dict[int, Result]] = defaultdict(dict)

    def gather(index: int, result: Result) -> None:
        key, place = owners[index]
        done[key][place] = result
        if len(done[key]) == len(work[key]):
            results = [each for _, each in sorted(done.pop(key).items())]
            store(key, _table(work[key], results), all(each.converged for each in results))

    run_fits([work[key][place].fit for key, place in owners], workers, on_result=gather)


def predict_cells(
    cells: Iterable[tuple[str, Case, Chosen]],
    reruns: Iterable[tuple[str, Case, list[Rerun]]],
    vault: Vault,
    workers: Workers,
    store: Store,
) -> None:
    """Predict the test rows for cells, and for their reruns, each of which comes with its id."""
    test_of = cache(lambda data: TestSet(data, vault))
    work = {}
    for key, case, chosen in cells:
        if case.entrant.searched:
            work[key] = _tested(case, chosen, test_of(case.data))
        else:
            store(key, _answered(case, chosen, test_of(case.data)), True)
    predict_tables(work, workers, store)
    # Each shuffle is a copy of all labels, which should not be held beside the largest fits.
    work = {rerun_id(key): _shuffled(case, runs, test_of(case.data)) for key, case, runs in reruns}
    predict_tables(work, workers, store)


def _answered(case: Case, chosen: Chosen, test: TestSet) -> pd.DataFrame | str:
    classes, threshold = case.data.classes, next(iter(chosen.thresholds), None)
    try:
        predicted = case.entrant.predict(case.data, test).at_threshold(threshold, classes)
    except Exception as error:
        return error_text(error)
    return prediction_table([(predicted, test.sample.truth())], classes)


def _tested(case: Case, chosen: Chosen, test: TestSet) -> list[Piece]:
    data, pieces = case.data, []
    for part, split in enumerate(data.splits):
        tested = data.sealed.design.tested(split.folds, test.sample)
        rows, truth = (split.folds.train, tested), test.sample.take(tested).truth()
        fit = fit_of(case, split, chosen.params[part], chosen.seeds[part], rows, test.rows)
        truth = truth.assign(**data.sealed.design.marks(part))
        threshold = chosen.thresholds[part] if chosen.thresholds else None
        pieces.append(Piece(fit, truth, threshold, data.settings.needs, chosen.seeds[0]))
    return pieces if test.blocks is None else _by_block(pieces[0], case, test, test.blocks)


def _by_block(whole: Piece, case: Case, test: TestSet, blocks: Index) -> list[Piece]:
    """Predict each block by a fit on the development rows and on all the blocks before it."""
    (rows, y, given, places), pieces = test.whole, []
    for block in range(blocks.max() + 1):
        train = np.delete(np.arange(len(y)), places[blocks >= block])
        # A seed that was selected on validation data is part of the frozen model.
        seeds = outer_seeds(list(whole.seeds), 0 if case.data.settings.select_seed else block)
        new = places[blocks == block]
        fit = replace(whole.fit, rows=rows, y=y, given=given, new_rows=None)
        fit = replace(fit, train=train, seeds=seeds, new=new)
        pieces.append(
            replace(whole, fit=fit, truth=whole.truth[blocks == block].assign(block=block))
        )
    return pieces


def _shuffled(case: Case, reruns: list[Rerun], test: TestSet) -> list[Piece]:
    """Return the fits on shuffled labels, to be scored against shuffled test labels."""
    data, pieces = case.data, []
    for rerun in reruns:
        split = data.shuffled(rerun.shuffle)
        tested, sample = data.sealed.design.shuffle_test(
            split.dev, split.folds, test.sample, data.rerun_share, rerun.shuffle
        )
        fit = fit_of(
            case, split, rerun.params, [rerun.seed], (split.folds.train, tested), test.rows
        )
        truth = sample.truth().assign(shuffle=rerun.shuffle, validation=rerun.validation)
        pieces.append(Piece(fit, truth, data.settings.fixed_threshold, data.settings.needs))
    return pieces


def _table(pieces: list[Piece], results: list[Result]) -> pd.DataFrame | str:
    if error := next((each.error for each in results if each.error), None):
        return error
    classes, parts = pieces[0].fit.classes, []
    assert classes
    try:
        for piece, result in zip(pieces, results, strict=True):
            predicted: Predictions = result.value.require(piece.needs)
            predicted = replace(
                predicted, seeds=tuple(piece.seeds or predicted.seeds)[: len(predicted.seeds)]
            )
            parts.append((predicted.at_threshold(piece.threshold, classes), piece.truth))
    except InputError as fault:
        return str(fault)
    if "shuffle" in pieces[0].truth:
        return pd.concat([prediction_table([part], classes) for part in parts], ignore_index=True)
    return prediction_table(parts, classes)
