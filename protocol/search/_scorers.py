"""Serve a scikit-learn scorer from stored predictions, and find out by trial what kind it is."""

import inspect
import math
import re
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer
from sklearn.utils.metaestimators import available_if

from protocol.core._classes import Classes
from protocol.core._metrics import Floats, Needs
from protocol.core._own_metrics import Answers, OwnMetric
from protocol.core._rows import WEIGHT
from protocol.errors import InputError

_PROBABILITIES, _DECISIONS = "predict_proba", "decision_function"
_OFFERED: dict[Needs, tuple[str, ...]] = {
    "labels": (),
    "scores": (_DECISIONS,),
    "probabilities": (_PROBABILITIES,),
}
_ONLY_PREDICTIONS = (
    "A metric is computed from stored predictions, on any subset of the rows. Write it as a "
    "function of y_true and y_pred or the probabilities, and wrap that in make_scorer. Give the "
    "dataset `weights` for amounts that differ by row."
)


class _NotStored(Exception):
    """The scorer wants something that is no prediction. No `getattr` default may swallow this."""


class _Features:
    """Stands for X, of which only the number of rows is known."""

    def __init__(self, count: int) -> None:
        self.shape = (count,)

    def __len__(self) -> int:
        return self.shape[0]

    def _refuse(self, *args: object, **keywords: object) -> Any:
        raise _NotStored("it reads the features")

    __getitem__ = __iter__ = __array__ = _refuse

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()


class _Stored(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Stands for a fitted classifier, and keeps note of what it is asked."""

    def __init__(self, answers: Answers, offered: tuple[str, ...]) -> None:
        self.answers, self.offered = answers, offered
        self.classes_, self.rows = answers.labels, _Features(len(answers.y))
        self.asked: set[str] = set()

    def predict(self, X: Any) -> Any:
        self._note("predict", X)
        return self.classes_[self.answers.predicted]

    @available_if(lambda self: _PROBABILITIES in self.offered)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        self._note(_PROBABILITIES, X)
        return np.array(self.answers.scores)

    @available_if(lambda self: _DECISIONS in self.offered)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        self._note(_DECISIONS, X)
        scores = np.array(self.answers.scores)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _note(self, method: str, X: Any) -> None:
        if X is not self.rows:
            raise _NotStored("it asks the model about other rows")
        self.asked.add(method)


@dataclass(frozen=True, eq=False)
class Served:
    """A scorer, or the name of one of scikit-learn's, as a function of `Answers`.

    `sign` undoes the minus that `make_scorer` puts before a loss.
    """

    scorer: Any
    offered: tuple[str, ...] = ()
    sign: int = 1
    asked: set[str] = field(default_factory=set)

    def __call__(self, answers: Answers) -> float:
        scorer = self.scorer
        if isinstance(scorer, str):
            scorer, answers = get_scorer(scorer), _with_positive_one(answers)
        model = _Stored(answers, self.offered)
        weights = {} if answers.weights is None else {WEIGHT: answers.weights.copy()}
        value = scorer(model, model.rows, answers.labels[answers.y], **weights)
        self.asked.update(model.asked)
        return self.sign * float(value) + 0.0


def scorer_name(scoring: object) -> str:
    """Name a scorer after its function."""
    name = "accuracy" if scoring is None else str(getattr(scoring, "__name__", scoring))
    if name.startswith("make_scorer("):
        name = name.removeprefix("make_scorer(").split(",")[0].removesuffix("_score")
        average = re.search(r"average=(macro|micro|weighted)", repr(scoring))
        name += f"_{average[1]}" if average and name in ("f1", "precision", "recall") else ""
    if name.isidentifier():
        return name
    if inside := re.search(r"<function (?:\S+\.)?(\w+) ", repr(scoring)):  # as in a partial
        return inside[1]
    return "score" if "lambda" in name or name.startswith("functools") else type(scoring).__name__


def served(metric: OwnMetric, scorer: object) -> OwnMetric:
    """Give a metric whose traits are known its scorer."""
    return replace(metric, function=Served(scorer, _OFFERED[metric.needs], metric.sign))


def examined(name: str, scorer: object, classes: Classes) -> tuple[OwnMetric, list[float]]:
    """Return the scorer as a metric, and its values for some made-up answers of these classes.

    Raises an `InputError` that says why stored predictions cannot serve it.
    """
    _require_scorer(scorer)
    rows = [Answers.made_up(classes.labels, classes.positive, number) for number in range(3)]
    sign = -1 if not isinstance(scorer, str) and "greater_is_better=False" in repr(scorer) else 1
    with warnings.catch_warnings(action="ignore"):
        try:
            needs, ranking = _needs(scorer, rows[0])
            function = Served(scorer, _OFFERED[needs], sign)
            values = [function(each) for each in rows]
        except InputError:
            raise
        except _NotStored as error:
            raise InputError(f"{error}. {_ONLY_PREDICTIONS}") from None
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".")
            beyond = isinstance(error, AttributeError | IndexError | KeyError)
            way_on = _ONLY_PREDICTIONS if beyond else "Mend it, or choose another metric."
            raise InputError(f"on made-up predictions it raises {cause}. {way_on}") from None
        if not np.isfinite(values).all():
            raise InputError("it gives no finite number for made-up predictions. Mend it.")
        traits = _traits(function, rows[0], values[0])
    return OwnMetric(name, sign > 0, needs, ranking=ranking, function=function, **traits), values


def runs_backwards(metric: OwnMetric, classes: Classes) -> bool:
    """Tell whether wrong answers score best and right ones worst: a cost taken for a gain."""
    rows, count = Answers.made_up(classes.labels, classes.positive), len(classes)
    ways = (rows.saying((rows.y + 1) % count), rows, rows.saying(rows.y))
    assert isinstance(metric.function, Served)
    with warnings.catch_warnings(action="ignore"):
        wrong, middling, right = (metric.sign * _tried(metric.function, each) for each in ways)
    return wrong > middling > right


def _require_scorer(scorer: Any) -> None:
    if isinstance(scorer, str):
        return
    try:
        given = list(inspect.signature(scorer).bind(None, None, None).arguments)
    except ValueError:  # it has no signature to read
        return
    except TypeError:
        given = []
    if not given or WEIGHT in given or given[0] in ("y", "y_true") or isinstance(scorer, type):
        raise InputError(
            "a scorer takes (estimator, X, y). Wrap a function of (y_true, y_pred) in "
            "sklearn.metrics.make_scorer, with greater_is_better=False if it is a cost."
        )


def _needs(scorer: object, rows: Answers) -> tuple[Needs, bool]:
    """Return what must be stored for a scorer, and whether it heeds only the order of scores."""
    everything = Served(scorer, (_PROBABILITIES, _DECISIONS))
    value = everything(rows)
    if not everything.asked:
        raise _NotStored("it asks for no prediction")
    if everything.asked == {"predict"}:
        return "labels", False
    # This keeps the order of each class's scores and the sum of each row's, and nothing else.
    assert rows.scores is not None
    moved = replace(rows, scores=0.3 * rows.scores + 0.7 * np.eye(len(rows.labels))[0])
    ranking = "predict" not in everything.asked and _same(_tried(everything, moved), value)
    if ranking and _same(_tried(Served(scorer, (_DECISIONS,)), rows), value):
        return "scores", True
    if math.isnan(_tried(Served(scorer, (_PROBABILITIES,)), rows)) and math.isfinite(value):
        raise InputError(
            "it needs the very values of decision_function, and a study keeps a model's "
            'probabilities where it has both. Use response_method="predict_proba".'
        )
    return "probabilities", ranking


def _traits(function: Served, rows: Answers, value: float) -> dict[str, Any]:
    count = len(rows.y)
    if not _same(_tried(function, rows.take(np.random.RandomState(0).permutation(count))), value):
        raise InputError(
            f"its value depends on the order of the rows, or on chance. {_ONLY_PREDICTIONS}"
        )
    times = np.random.RandomState(0).randint(1, 6, count)
    weighted = replace(rows, weights=times.astype(float))
    by_weight, repeated = (
        _tried(function, each) for each in (weighted, rows.take(np.arange(count).repeat(times)))
    )
    twice = _tried(function, rows.take(np.arange(count).repeat(2)))
    other = replace(rows, positive=1 - rows.positive) if len(rows.labels) == 2 else rows
    return {
        "binary": not _same(_tried(function, other), value),
        "weighs": math.isfinite(by_weight) and not _same(by_weight, value),
        "repeats": _same(by_weight, repeated) and _same(_tried(function, rows.table()), value),
        "total": bool(value) and _same(twice, 2 * value),
    }


def _tried(function: Served, answers: Answers) -> float:
    try:
        return function(answers)
    except Exception:
        return math.nan


def _same(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-12)


def _with_positive_one(answers: Answers) -> Answers:
    """Call two classes 0 and 1, since scikit-learn's named scorers take 1 as the positive one."""
    if len(answers.labels) != 2:
        return answers
    if not answers.positive:
        scores = None if answers.scores is None else answers.scores[:, ::-1]
        answers = replace(answers, y=1 - answers.y, predicted=1 - answers.predicted, scores=scores)
    return replace(answers, labels=np.arange(2), positive=1)
