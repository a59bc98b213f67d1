"""What the analysis is given: cells of predictions, the pairs to compare, and the options."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from protocol.core._options import Options
from protocol.errors import InputError, refuse, suggestion


@dataclass(frozen=True, eq=False)
class Cell:
    """One model's predictions on one dataset; None if it failed.

    The columns are `seed row y_true y_pred`, and where they exist `group`, `fold` and
    `proba_<label>` or `score_<label>`. `null` holds reruns on shuffled labels in the same form,
    with `shuffle` and that rerun's best `validation` score; they are `sequential` if they were
    stopped as soon as the answer was clear.

    The `design` "progressive" has a column `block`. "repeated-cv" and "splits" have `fold`,
    numbered over all repeats, and `repeat` if the folds are whole repeats of k-fold. `overlap` is
    n_test / n_train of other splits.
    """

    dataset: str
    model: str
    predictions: pd.DataFrame | None
    positive: Any = None
    ordered: bool = False
    null: pd.DataFrame | None = None
    design: str = "holdout"
    sequential: bool = False
    overlap: float | None = None


@dataclass(frozen=True)
class Pair:
    """One member of the family. A pair that is not `current` stays out of the summary."""

    model: Cell
    versus: Cell
    options: Options
    round: int = 1
    status: str = "confirmatory"
    current: bool = True


def plan_pairs(
    models: Sequence[str], compare: str | Sequence[Sequence[str]], reference: str | None
) -> list[tuple[str, str]]:
    """Return (model, versus) for each comparison. Without a reference, the first model is it."""
    if reference is not None and reference not in models:
        raise InputError(f'Unknown reference "{reference}". {suggestion(reference, models)}')
    if not isinstance(compare, str):
        return _named_pairs(models, compare)
    led = sorted(models, key=lambda name: name != reference)
    plans = {
        "reference": [(led[0], other) for other in led[1:]],
        "all-pairs": list(combinations(led, 2)),
        "none": [],
    }
    if compare not in plans:
        raise InputError(
            f'Unknown compare "{compare}". {suggestion(compare, plans)} A list of pairs, such as '
            '[["b", "a"]], works too.'
        )
    return plans[compare]


def _named_pairs(models: Sequence[str], named: Sequence[Sequence[str]]) -> list[tuple[str, str]]:
    pairs: list[tuple[str, str]] = []
    problems = []
    for pair in named if isinstance(named, Sequence) else [named]:
        if isinstance(pair, str) or not isinstance(pair, Sequence) or len(pair) != 2:
            problems.append(f'compare must list pairs of names, as in [["b", "a"]], not {pair!r}.')
            continue
        model, versus = pair
        problems += [
            f'compare names an unknown model "{name}". {suggestion(name, models)}'
            for name in pair
            if name not in models
        ]
        if model == versus:
            problems.append(f'compare pairs "{model}" with itself. Remove that pair.')
        elif (model, versus) in pairs or (versus, model) in pairs:
            problems.append(f'compare lists "{model}" with "{versus}" twice. Remove one.')
        pairs.append((model, versus))
    refuse(problems)
    return pairs
