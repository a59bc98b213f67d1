"""Fit a study's chosen model, to be used without the study."""

from typing import Any

import numpy as np

from protocol.errors import InputError, SealedError, suggestion
from protocol.search import FitParams, fitted_model
from protocol.study.plan._outer_splits import TestSet
from protocol.study.record._rounds import rounds_of
from protocol.study.record._trials import usual_choice
from protocol.study.steps._order import Steps


def deployable(steps: Steps, name: str, dataset: str | None, *, everything: bool) -> Any:
    names = [each.name for each in steps.datasets]
    if not isinstance(name, str) or name not in steps.entrants:
        raise InputError(f'The study has no model "{name}". {suggestion(name, steps.entrants)}')
    if dataset is None and len(names) > 1:
        raise InputError(f"The study has several datasets. Name one: {', '.join(names)}.")
    if (dataset := names[0] if dataset is None else dataset) not in names:
        raise InputError(f'The study has no dataset "{dataset}". {suggestion(dataset, names)}')
    steps.folder.ledger.refresh()
    design = steps.datasets[names.index(dataset)].design
    opened = [each.frozen.plan.datasets for each in rounds_of(steps.folder) if each.open]
    if (everything or not design.withholds) and not any(dataset in each for each in opened):
        why = 'rows="all" holds the test rows'
        why = why if design.withholds else f'In "{design.name}" every row is a test row'
        raise SealedError(f'{why}, and "{dataset}" is not opened yet. Call unseal() first.')

    choices = steps.choices()
    case = next((case for case in choices if case.names == (dataset, name)), None)
    if case is None or case.model is None:
        raise InputError(f'"{name}" was not fitted on "{dataset}", so there is no model to return.')
    if error := (choice := choices[case]).error:
        cause = steps.folder.reveal()(error)
        raise InputError(f'"{name}" failed on "{dataset}", so there is no model: {cause}')
    sealed, rows, classes = case.data.sealed, case.data.rows, case.data.classes
    y, given = sealed.dev.y, FitParams(sealed.dev.weights)
    if everything and design.withholds:
        rows, y, given, _ = TestSet(case.data, steps.vault).whole
    params, seed = case.restore(usual_choice(choice.params)), choice.seeds[0][0]
    threshold = float(np.median(choice.thresholds)) if choice.thresholds else None
    positive = classes.labels[classes.positive]
    return fitted_model(rows, y, case.model, params, seed, threshold, positive, given=given)
