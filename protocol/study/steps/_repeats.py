"""Fit a model twice with one seed, to learn before the opening whether a rerun can match it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from protocol.core._notes import Note
from protocol.report._progress import say
from protocol.sealing import Folder
from protocol.sealing._events import Choice, Digests, Remark
from protocol.search import Workers, is_known_to_repeat, library_notes
from protocol.study.plan._cases import Case
from protocol.study.steps._final_fits import predict_tables
from protocol.study.steps._thresholds import OutOfFold

_DIFFERS = (
    "Two fits with one seed predicted otherwise, so its numbers cannot be repeated and `verify "
    "--rerun` will fail. Draw all its randomness from a `random_state` parameter, or from the "
    "global generators of Python, NumPy or PyTorch, which are seeded for each fit."
)


def with_fits_checked(
    folder: Folder, choices: Mapping[Case, Choice], workers: Workers
) -> tuple[dict[Case, Choice], Digests]:
    """Give each of the user's estimators the notes on how it is fitted, from its smallest data."""
    smallest: dict[str, Case] = {}
    for case in sorted(choices, key=lambda each: (each.data.sealed.entry.dev_rows, each.names)):
        if case.entrant.searched and not (case.entrant.baseline or choices[case].error):
            smallest.setdefault(case.entrant.name, case)
    found = dict(choices)
    files: Digests = {}
    for name, case in smallest.items():
        assert case.model
        choice = choices[case]
        notes = list(library_notes(case.model, params := case.restore(choice.params[0])))
        if not is_known_to_repeat(case.model, params):
            # The answer is kept for as long as the estimator is, whichever trial wins.
            file = f"validation/{case.search_key(case.data.splits[0])}-repeats.json"
            if not folder.has(file):
                folder.write_json(file, {"differs": _differs(case, choice, workers)})
            files |= folder.digests(file)
            if folder.read_json(file)["differs"]:
                notes.append(Note("not-repeatable", _DIFFERS))
        for note in notes:
            say(f'Warning about model "{name}": {note}')
        remarks = [Remark(code=note.code, message=note.message) for note in notes]
        found[case] = choice.with_(notes=[*choice.notes, *remarks])
    return found, files


def _differs(case: Case, choice: Choice, workers: Workers) -> bool:
    tables: list[pd.DataFrame | str] = []
    work = dict.fromkeys(("first", "second"), OutOfFold(case, choice).pieces()[:1])
    # With shared work, the second fit would be given the first one's steps.
    shares, workers.share_work = workers.share_work, False
    try:
        predict_tables(work, workers, lambda _, table, __: tables.append(table))
    finally:
        workers.share_work = shares
    first, second = tables
    return not (isinstance(first, str) or isinstance(second, str) or _alike(first, second))


def _alike(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    scores = [each.filter(regex="^(proba|score)_").to_numpy(float) for each in (first, second)]
    return bool(
        first["y_pred"].equals(second["y_pred"])
        and scores[0].shape == scores[1].shape
        and np.allclose(scores[0], scores[1], equal_nan=True)
    )
