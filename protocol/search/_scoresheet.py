"""Score a fit as `GridSearchCV` does: by several scorers, and on its training rows too."""

import inspect
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from protocol.search._model import Params
from protocol.search._task import Marks, error_text
from protocol.search.sharing._answer import Answer

ONLY = "score"  # what `cv_results_` calls a single metric
OWN_LABELS = "y as given"

Scorer = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Scoresheet:
    """Scorers by name. A trial's score is that of `chosen`, or else the first.

    A single scorer may return several scores in a dict. `keywords` maps each scorer's keywords to
    the names that their values travel under. Those in `own` are the user's: they get the labels in
    the user's container, if these travel as `OWN_LABELS`.
    """

    scorers: Mapping[str, Scorer]
    chosen: str | None = None
    on_train: bool = False
    keywords: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    own: frozenset[str] = frozenset()

    def marks(
        self, estimator: Any, test: tuple[Any, Any, Params], train: tuple[Any, Any, Params] | None
    ) -> tuple[float, Marks]:
        """Return the trial's score and all its marks, from features, labels and parameters."""
        start, errors = time.perf_counter(), list[str]()
        tested = dict(self._scores(estimator, *test, errors))
        seconds = time.perf_counter() - start
        trained = dict(self._scores(estimator, *train, errors)) if train else {}
        name = self.chosen if self.chosen in {*tested, *self.scorers} else next(iter(tested), ONLY)
        score = tested.get(name, math.nan)
        return score, Marks(tested, trained, seconds, tuple(errors))

    def _scores(
        self, estimator: Any, X: Any, y: Any, params: Params, errors: list[str]
    ) -> Iterator[tuple[str, float]]:
        """Leave out a score that fails, unless it is the only one."""
        for name in self.scorers:
            try:
                value = self.score(name, estimator, X, y, params)
            except Exception as error:
                # A shortcut's answer may lack what the fitted model would have.
                if isinstance(estimator, Answer) or (len(self.scorers) == 1 and not self.on_train):
                    raise
                errors.append(error_text(error))
            else:
                several = value.items() if isinstance(value, Mapping) else [(name, value)]
                yield from ((key, float(each)) for key, each in several)

    def score(self, name: str, estimator: Any, X: Any, y: Any, params: Params) -> Any:
        """Return what one scorer gives."""
        scorer = self.scorers[name]
        keywords = {key: params[source] for key, source in self.keywords.get(name, {}).items()}
        if name not in self.own or OWN_LABELS not in params:
            return scorer(estimator, X, y.copy(), **keywords)
        try:
            return scorer(estimator, X, params[OWN_LABELS], **keywords)
        except Exception as error:
            try:  # It may have been written for an array, and pick labels by their positions.
                return scorer(estimator, X, y.copy(), **keywords)
            except Exception:
                raise error from None


def takes_sample_weight(scorer: Scorer) -> bool:
    """scikit-learn's scorers all have the keyword, and only they know if their function has it."""
    if hasattr(scorer, "_accept_sample_weight"):
        return bool(scorer._accept_sample_weight())
    return "sample_weight" in inspect.signature(scorer).parameters
