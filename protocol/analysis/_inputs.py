"""What the analysis is given: cells of predictions, the pairs to compare, and the options."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from typing import Any, Literal

import pandas as pd

from protocol.core._metrics import METRICS, Metric
from protocol.errors import InputError, refuse, suggestion
from protocol.stats._multiplicity import CORRECTIONS


@dataclass(frozen=True)
class Options:
    """How to analyse. The first metric is tested; "greater" means that `model` is better."""

    metrics: tuple[str, ...] = ("accuracy",)
    alpha: float = 0.05
    correction: str = "bonferroni"
    alternative: Literal["two-sided", "greater"] = "two-sided"
    margin: float | None = None
    prior_odds: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "metrics", tuple(self.metrics))
        refuse(self._problems())

    @property
    def metric(self) -> Metric:
        """The metric that is tested."""
        return METRICS[self.metrics[0]]

    def _problems(self) -> Iterator[str]:
        if not self.metrics or len(set(map(str, self.metrics))) < len(self.metrics):
            yield "metric must name at least one metric, and each only once."
        choices = [("metric", name, tuple(METRICS)) for name in self.metrics]
        choices.append(("correction", self.correction, CORRECTIONS))
        choices.append(("alternative", self.alternative, ("two-sided", "greater")))
        for key, name, known in choices:
            if not isinstance(name, str) or name not in known:
                yield f'Unknown {key} "{name}". {suggestion(name, known)}'
        numbers = [("alpha", self.alpha, 1.0), ("prior_odds", self.prior_odds, math.inf)]
        if self.margin is not None:
            numbers.append(("margin", self.margin, math.inf))
        for key, value, high in numbers:
            if isinstance(value, bool) or not isinstance(value, Real) or not 0 < value < high:
                below = " and below 1" if high == 1 else ""
                yield f"{key} must be a number above 0{below}, not {value!r}."


@dataclass(frozen=True, eq=False)
class Cell:
    """One model's predictions on one dataset; None if it failed.

    The columns are `seed row y_true y_pred`, and where they exist `group`, `fold` and
    `proba_<label>` or `score_<label>`. `null` holds reruns on shuffled labels in the same form,
    with `shuffle` and that rerun's best `validation` score.
    """

    dataset: str
    model: str
    predictions: pd.DataFrame | None
    positive: Any = None
    ordered: bool = False
    null: pd.DataFrame | None = None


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
