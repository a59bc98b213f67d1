"""Read `GridSearchCV`'s `scoring`, and share out the parameters of `fit` as it does."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from protocol.core._metrics import Floats
from protocol.core._rows import Container, is_polars
from protocol.errors import InputError
from protocol.search import (
    ONLY,
    OWN_LABELS,
    FitParams,
    MetricScorer,
    Params,
    Scorer,
    Scoresheet,
    final_step,
    takes_sample_weight,
)

_WEIGHT = "sample_weight"


def is_several(scoring: object) -> bool:
    return isinstance(scoring, Mapping | list | tuple | set | frozenset)


def named_scoring(scoring: object) -> dict[str, object]:
    """Return each scorer, or scorer's name, under its name in `cv_results_`."""
    if isinstance(scoring, Mapping):
        names, named = list(scoring), dict(scoring)
    elif isinstance(scoring, list | tuple | set | frozenset):
        names = list(scoring) if isinstance(scoring, list | tuple) else sorted(scoring, key=str)
        named = {name: name for name in names if isinstance(name, str)}
    else:
        return {ONLY: scoring}
    if not names or len(named) < len(names) or not all(isinstance(name, str) for name in names):
        raise InputError(
            "Several metrics are a list of different names, or a dict of names and scorers, not "
            f"{scoring!r}."
        )
    return named


def warn_of_own_score(estimator: BaseEstimator) -> None:
    """The default is accuracy, where that of `GridSearchCV` is the estimator's `score`."""
    last = final_step(estimator)
    module = getattr(getattr(type(last), "score", None), "__module__", None) or "sklearn"
    if module.partition(".")[0] not in ("sklearn", "imblearn", "xgboost", "catboost", "skorch"):
        warnings.warn(
            f"{type(last).__name__} has a score of its own, and the search is for accuracy. To "
            "search for that score, as GridSearchCV does by default, pass scoring=None.",
            stacklevel=3,
        )


def evaluation_rows(params: Mapping[str, object]) -> Iterator[Container]:
    """Yield the features that the parameters of `fit` hand to a booster, for it to stop by."""
    for key, value in params.items():
        name = key.rpartition("__")[2]
        if name == "eval_set" and isinstance(value, list | tuple) and value:
            pairs = value if isinstance(value[0], tuple) else [value]
            yield from (pair[0] for pair in pairs if hasattr(pair[0], "shape"))
        elif name in ("X_val", "eval_X") and hasattr(value, "shape"):
            yield value


def is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def router(
    owner: BaseEstimator, estimator: BaseEstimator, scorers: Mapping[str, Scorer], cv: object
) -> MetadataRouter:
    """Return who may ask for metadata, when scikit-learn's routing is switched on."""
    routes = MetadataRouter(owner=type(owner).__name__)
    routes.add(estimator=estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
    routes.add(splitter=cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    scores = MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
    for name, scorer in scorers.items():
        # A study's metric has no requests of its own, so it follows the estimator's `score`.
        follows = isinstance(scorer, MetricScorer) and hasattr(estimator, "score")
        asker = check_scoring(estimator) if follows else scorer
        routes.add(method_mapping=scores, **{f"scorer {name}": asker})
    return routes


@dataclass(frozen=True)
class Routed:
    """The sheet, which knows its scorers' keywords; their values and the fit's; the splitter's."""

    sheet: Scoresheet
    given: FitParams
    splitter: Params

    @classmethod
    def of(
        cls, owner: BaseEstimator, sheet: Scoresheet, params: Params, weights: Floats | None
    ) -> "Routed":
        """The `weights` are a split's, and give way to any that the caller passes."""
        fit = {key: value for key, value in params.items() if key != "groups"}
        splitter = {key: params[key] for key in params.keys() - fit.keys()}
        weights = None if fit.get(_WEIGHT) is not None else weights
        scored = weights if fit.get(_WEIGHT) is None else fit[_WEIGHT]
        asked = {} if scored is None else {name: {_WEIGHT: scored} for name in sheet.scorers}
        if is_routing() and params:
            routes = process_routing(owner, "fit", **params)
            fit, splitter = dict(routes.estimator.fit), dict(routes.splitter.split)
            asked = _weighed(sheet, asked if weights is not None else {})
            for name in sheet.scorers:
                asked[name] = asked.get(name, {}) | dict(routes[f"scorer {name}"].score)
        else:
            asked = _weighed(sheet, asked)
        if weights is not None and any(key.endswith(f"__{_WEIGHT}") for key in fit):
            weights = None
        keywords = {name: {key: f"{name} {key}" for key in asked[name]} for name in asked}
        score = {f"{name} {key}": asked[name][key] for name in asked for key in asked[name]}
        return cls(replace(sheet, keywords=keywords), FitParams(weights, fit, score), splitter)

    def with_labels(self, y: Container) -> "Routed":
        """Let the user's own code have labels that came as a series or a list in that form."""
        if not (isinstance(y, pd.Series | list) or is_polars(y)) or np.ndim(y) != 1:
            return self
        # To a scorer that was written for arrays, a list would give wrong numbers and no error.
        is_wanted = self.sheet.own and not isinstance(y, list)
        score = {**self.given.score, OWN_LABELS: y} if is_wanted else self.given.score
        return replace(self, given=replace(self.given, score=score, labels=y))


def _weighed(sheet: Scoresheet, asked: Mapping[str, Params]) -> dict[str, Params]:
    """Keep the weights from each scorer that cannot take them, and say so."""
    kept = {name: it for name, it in asked.items() if takes_sample_weight(sheet.scorers[name])}
    for name in (name for name in asked if name not in kept):
        which = f"{name}=" * (name != ONLY) + str(sheet.scorers[name])
        message = f"The scoring {which} does not support sample_weight, so it is not weighted."
        warnings.warn(message, stacklevel=5)
    return kept
