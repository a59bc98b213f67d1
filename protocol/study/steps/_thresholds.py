"""Out-of-fold predictions of tuned models, for their thresholds and for the forecast of power."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from protocol.core._predictions import Predictions, suffices, table_holds
from protocol.core._rows import WEIGHT, Index
from protocol.core._thresholds import Cuts
from protocol.errors import InputError
from protocol.sealing import Folder, digest, read_table, table_bytes
from protocol.sealing._events import Choice, Digests, Json, Remark
from protocol.search import Workers
from protocol.study.plan._cases import Case
from protocol.study.plan._outer_splits import OuterSplit
from protocol.study.steps._final_fits import Piece, fit_of, predict_tables

_FORECAST_ROWS = 400  # enough to tell how often two models disagree
_MISSED = Remark(
    code="threshold-missed",
    message="No threshold reached the wanted precision out of fold, so the most precise was taken.",
)


def forecast_pairs(split: OuterSplit) -> list[tuple[Index, Index]]:
    covered = np.cumsum([len(valid) for _, valid in split.pairs])
    return split.pairs[: np.searchsorted(covered, _FORECAST_ROWS) + 1]


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """A tuned case on one outer split: all its folds for a threshold, else enough to forecast."""

    case: Case
    choice: Choice
    part: int = 0

    @property
    def chosen(self) -> tuple[Json, int | None]:
        """The parameters and the seed. A model that was fitted elsewhere holds its own."""
        if not self.case.entrant.searched:
            return {}, None
        return self.choice.params[self.part], self.choice.seeds[self.part][0]

    @cached_property
    def pairs(self) -> list[tuple[Index, Index]]:
        split = self.case.data.splits[self.part]
        if self.case.data.settings.chooses_threshold:
            return split.pairs if self.case.entrant.searched else split.folds.pairs()
        return forecast_pairs(split)

    @cached_property
    def file(self) -> str:
        """Tuning may have left a table of labels alone, which serves if no more is needed."""
        settings, folder = self.case.data.settings, self.case.data.sealed.folder
        is_enough = settings.needs == "labels" and not settings.threshold
        kept = is_enough and folder.has(self.labels_file)
        return self.labels_file if kept else f"{self._name}.parquet"

    @property
    def labels_file(self) -> str:
        return f"{self._name}-labels.parquet"

    @cached_property
    def _name(self) -> str:
        search = self.case.search_key(self.case.data.splits[self.part])
        return f"validation/{digest([search, *self.chosen, len(self.pairs)])[:24]}"

    def pieces(self) -> list[Piece]:
        split, (params, seed) = self.case.data.splits[self.part], self.chosen
        needs = self.case.data.settings.needs
        truth = split.dev.numbered().truth()
        truth = truth if split.number is None else truth.assign(fold=split.folds.numbers)
        return [
            Piece(fit_of(self.case, split, params, [seed], pair), truth.iloc[pair[1]], None, needs)
            for pair in self.pairs
        ]


def out_of_fold(
    folder: Folder, wanted: Sequence[OutOfFold], workers: Workers
) -> tuple[list[pd.DataFrame | str], Digests]:
    """Return each one's table or the reason why it has none, and the files that hold them."""
    errors: dict[str, str] = {}

    def store(file: str, table: pd.DataFrame | str, converged: bool) -> None:
        if isinstance(table, str):
            errors[file] = table
        else:
            folder.write(file, table_bytes(table))

    work = {each.file: each.pieces() for each in wanted if not folder.has(each.file)}
    predict_tables(work, workers, store)
    files = [each.file for each in wanted]
    tables = [errors.get(file) or read_table(folder.checked(file)) for file in files]
    return tables, folder.digests(*(file for file in files if file not in errors))


def with_answers_checked(
    folder: Folder, choices: Mapping[Case, Choice], workers: Workers
) -> tuple[dict[Case, Choice], Digests]:
    """Fail a model now, not at the opening, if it lacks what a metric that is not tuned needs."""
    wanted = [
        OutOfFold(case, choice)
        for case, choice in choices.items()
        if case.entrant.searched and not choice.error
        if case.data.settings.needs != case.data.settings.tested.needs
    ]
    tables, files = out_of_fold(folder, wanted, workers)
    found = dict(choices)
    for each, table in zip(wanted, tables, strict=True):
        needs = each.case.data.settings.needs
        if isinstance(table, str) or not suffices(table_holds(table), needs):
            error = table if isinstance(table, str) else f"it gives no finite {needs}"
            found[each.case] = each.choice.with_(error=folder.ledger.conceal(error))
    return found, files


def with_thresholds(
    folder: Folder, choices: Mapping[Case, Choice], workers: Workers
) -> tuple[dict[Case, Choice], Digests]:
    """Give each choice a threshold for each outer split, from the study's own folds."""
    wanted = [
        OutOfFold(case, choice, part)
        for case, choice in choices.items()
        if case.data.settings.chooses_threshold and case.model and not choice.error
        for part in range(len(case.data.splits))
    ]
    tables, files = out_of_fold(folder, wanted, workers)
    found = {
        case: choice.with_(thresholds=[fixed] * len(case.data.splits))
        if (fixed := case.data.settings.fixed_threshold)
        else choice
        for case, choice in choices.items()
    }
    for each, table in zip(wanted, tables, strict=True):
        case, choice = each.case, found[each.case]
        try:
            found[case] = _with_threshold(case, choice, table)
        except InputError as error:
            if not case.entrant.searched:  # its owner can mend this before anything is frozen
                raise InputError(
                    f'No threshold can be chosen for model "{choice.model}": {error}'
                ) from None
            found[case] = choice.with_(error=folder.ledger.conceal(f"no threshold: {error}"))
    return {case: c.with_(thresholds=[]) if c.error else c for case, c in found.items()}, files


def _with_threshold(case: Case, choice: Choice, table: pd.DataFrame | str) -> Choice:
    if isinstance(table, str):
        raise InputError(table)
    classes, rule = case.data.classes, case.data.settings.threshold
    assert isinstance(rule, str | dict)
    scores = Predictions.of_table(table, classes).positive_scores(classes)[0]
    weights = table[WEIGHT].to_numpy() if WEIGHT in table else None
    cuts = Cuts.of(table["y_true"] == classes.labels[classes.positive], scores, weights)
    if rule == "best":
        threshold, reached = cuts.best(case.data.settings.tested, classes), True
    else:
        threshold, reached = cuts.meeting(rule)
    if not reached and _MISSED not in choice.notes:
        choice = choice.with_(notes=[*choice.notes, _MISSED])
    return choice.with_(thresholds=[*choice.thresholds, threshold])
