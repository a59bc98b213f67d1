"""`SealedClassifier`: a parameter search that cannot reach the sealed rows."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from inspect import signature
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from protocol.core._rows import Container, Index, take_columns
from protocol.errors import InputError, refuse
from protocol.search import (
    ONLY,
    Model,
    Rows,
    Scorer,
    Scoresheet,
    Search,
    Trial,
    Workers,
    fitted_model,
    is_pairwise,
    kernel_problems,
    model_problems,
    run_searches,
    scorer_for,
    seed_filled,
)
from protocol.study.wrapping._cv_results import (
    chosen_by,
    cv_results,
    metric_names,
    report_failures,
    require_refit,
    watch,
)
from protocol.study.wrapping._grid import checked_rows, checked_seed, folds_of, grid_of
from protocol.study.wrapping._routing import (
    Routed,
    is_routing,
    is_several,
    named_scoring,
    router,
    warn_of_own_score,
)


def _delegated(method: str) -> Callable[..., Any]:
    """Offer a method as long as the best estimator, or before `fit` the given one, has it."""

    def has(self: "SealedClassifier") -> bool:
        self._require_refit(method)
        return bool(getattr(getattr(self, "best_estimator_", self.estimator), method))

    return available_if(has)  # type: ignore[no-any-return]


class SealedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Search an estimator's parameters on validation folds, then refit the best candidate.

    It takes the arguments of `GridSearchCV`, and on a whole grid gives its scores and its choice.

    Parameters
    ----------
    estimator : classifier
        Any scikit-learn classifier or pipeline. It is cloned, and never changed.
    space : dict or list of dicts, optional
        For each parameter, a list of values or a SciPy distribution.
    split : SealedSplit, optional
        With a split, `fit` takes only development rows, the search is on record and resumes,
        and every method refuses sealed rows until the split is opened.
    cv : int, splitter or iterable, optional
        The folds. By default those of `split`, or else five stratified ones.
    scoring : str, callable, list or dict, default "accuracy"
        A scikit-learn scorer or its name, or a metric of a study, or several. A loss is negated.
    budget : int, optional
        The most candidates to try. None tries the whole grid.
    search_seeds : int, optional
        Try each candidate with this many seeds, and choose one on the validation folds.
    n_jobs : int, optional
        The number of worker processes; -1 is one for each core. It changes no result.
    share_work : bool, default True
        Let candidates share preprocessing and fits. It changes no result.
    random_state : int, RandomState or None, default 0
        Draws the candidates, and fills in each `random_state` of the estimator that is None.
    param_grid : dict or list of dicts, optional
        Another name for `space`.
    refit, error_score, verbose, return_train_score
        As in `GridSearchCV`.
    pre_dispatch
        Is accepted, and has no effect.

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_, cv_results_, n_splits_, scorer_, \
multimetric_, refit_time_
        As in `GridSearchCV`.
    classes_ : ndarray
        The labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> import protocol
    >>> iris = protocol.read_dataset("iris")
    >>> split = protocol.seal(iris.X, iris.y)
    >>> search = protocol.SealedClassifier(SVC(), {"C": [0.01, 10]}, split=split)
    >>> search.fit(split.X_dev, split.y_dev).best_params_
    {'C': 10}
    """

    _columns: Index | None = None  # of a precomputed matrix, those that the fit has rows for

    def __init__(
        self,
        estimator: BaseEstimator,
        space: Any = None,
        *,
        split: Any = None,
        cv: Any = None,
        scoring: Any = "accuracy",
        budget: int | None = None,
        search_seeds: int | None = None,
        n_jobs: int | None = None,
        share_work: bool = True,
        random_state: Any = 0,
        param_grid: object = None,
        refit: object = True,
        error_score: float | str = np.nan,
        verbose: int = 0,
        return_train_score: bool = False,
        pre_dispatch: int | str = "2*n_jobs",
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.split = split
        self.cv = cv
        self.scoring = scoring
        self.budget = budget
        self.search_seeds = search_seeds
        self.n_jobs = n_jobs
        self.share_work = share_work
        self.random_state = random_state
        self.param_grid = param_grid
        self.refit = refit
        self.error_score = error_score
        self.verbose = verbose
        self.return_train_score = return_train_score
        self.pre_dispatch = pre_dispatch

    def fit(self, X: Container, y: Container, groups: Container = None, **params: object) -> Self:
        """Search on the folds, then refit on all the rows.

        `groups` go to `cv`, and `params` to the estimator's `fit`, cut with the rows if they have
        a value for each. `sample_weight` weighs the scores too.

        Examples
        --------
        >>> from sklearn.linear_model import LogisticRegression
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> search = protocol.SealedClassifier(LogisticRegression(max_iter=500), {"C": [0.01, 10]})
        >>> search.fit(iris.X, iris.y).best_params_
        {'C': 10}
        """
        refuse(self._problems())
        if self.scoring == "accuracy":
            warn_of_own_score(self.estimator)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        search, listed, positions = self._search(X, y, params | {"groups": groups})
        if self.verbose:
            folds, count = len(search.folds), len(search.candidates)
            fits = f"totalling {folds * count} fits"
            print(f"Fitting {folds} folds for each of {count} candidates, {fits}")
        raises = self.error_score == "raise"
        on_trials = partial(watch, search, self.verbose, raises)
        with Workers(self.n_jobs, share_work=self.share_work) as workers:
            if self.split is None:
                (trials,) = run_searches([search], workers, on_trials=on_trials)
            else:
                trials = self.split._search(self, search, positions, workers, on_trials)
        self._choose(search, trials, listed, math.nan if raises else float(self.error_score))
        if self.refit:
            start, chosen = time.perf_counter(), (search.model, self.best_params_, None)
            self.best_estimator_ = fitted_model(
                search.rows, search.y, *chosen, stream=search.stream, given=search.given
            )
            self.refit_time_ = time.perf_counter() - start
            self.classes_ = getattr(self.best_estimator_, "classes_", np.unique(search.y))
        return self

    @property
    def _space(self) -> object:
        return self.param_grid if self.space is None else self.space

    def _problems(self) -> Iterator[str]:
        if callable(self._space):
            yield "A space that is a function of an Optuna trial needs a protocol.Study."
            return
        model = Model(type(self.estimator).__name__, self.estimator, self._space)
        metrics = [self.scoring] if isinstance(self.scoring, str) else []
        yield from model_problems(model, metrics, seeds_allowed=True)
        if self.space is not None and self.param_grid is not None:
            yield "space and param_grid are two names for one thing. Give one of them."
        for name in ("budget", "search_seeds"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
                yield f"{name} must be a whole number from 1, or None, not {value!r}."
        if not isinstance(self.random_state, Integral | np.random.RandomState | None):
            yield f"random_state must be a whole number, not {self.random_state!r}."
        if not (isinstance(self.refit, bool | np.bool_ | str) or callable(self.refit)):
            yield f"refit must be True, False, a metric's name or a function, not {self.refit!r}."
        if not (isinstance(self.error_score, Real) or self.error_score == "raise"):
            yield f'error_score must be a number or "raise", not {self.error_score!r}.'
        if not isinstance(self.verbose, Integral):
            yield f"verbose must be a whole number, not {self.verbose!r}."
        if self.split is not None and not hasattr(self.split, "_locate"):
            yield "split must be what protocol.seal returns. Pass other folds as cv."

    def _search(
        self, X: Container, given_y: Container, params: dict[str, object]
    ) -> tuple[Search, list[int], Index | None]:
        """Return the search, its candidate for each row of the results, and where a split has X."""
        X, y = checked_rows(X, given_y)
        seed, split, cv = checked_seed(self.random_state), self.split, self.cv
        estimator = seed_filled(self.estimator, seed)
        model = Model(type(estimator).__name__, estimator, self._space, preprocess=False)
        positions = weights = self._columns = None
        if split is not None:
            positions = split._locate(X, y, params)
            weights = None if split.weights_dev is None else split.weights_dev[positions]
            cv = split.cv.within(positions, y) if cv is None or cv is split.cv else cv
            if is_pairwise(estimator) and (own := split._kernel_columns(X)) is not None:
                self._columns = own[positions]
                X = take_columns(X, self._columns)
        refuse(kernel_problems(model, X) if hasattr(X, "shape") else ())
        params = {key: it for key, it in params.items() if key != "groups" or it is not None}
        routed = Routed.of(self, self._sheet(np.unique(y)), params, weights).with_labels(given_y)
        folds = folds_of(cv, X, y, routed.splitter)
        tried, listed = grid_of(model, self.budget, self.search_seeds, seed, len(folds))
        rows, sheet = Rows("X", X), routed.sheet
        search = Search(rows, y, folds, model, tried, [None], sheet, seed, given=routed.given)
        return search, listed, positions

    def _scorers(self, classes: Container) -> dict[str, Scorer]:
        named = named_scoring(self.scoring).items()
        return {k: scorer_for(it, self.estimator, classes, self._last_positive) for k, it in named}

    def _sheet(self, classes: Container) -> Scoresheet:
        scorers, chosen = self._scorers(classes), None
        if is_several(self.scoring):
            require_refit(self.refit, list(scorers))
        if isinstance(self.refit, str) and (is_several(self.scoring) or callable(self.scoring)):
            chosen = self.refit
        own = (name for name, it in named_scoring(self.scoring).items() if not isinstance(it, str))
        return Scoresheet(scorers, chosen, bool(self.return_train_score), own=frozenset(own))

    def _choose(
        self, search: Search, trials: list[Trial], listed: list[int], failed: float
    ) -> None:
        """Set the attributes that tell of the search. A score that `failed` takes that value."""
        results, names = cv_results(search, trials, listed, failed), metric_names(search, trials)
        several = is_several(self.scoring) or names != [ONLY]
        name = self.refit if several else ONLY
        report_failures(trials, results, name, failed)
        if several:
            require_refit(self.refit, names)
        if callable(self.refit):
            self.best_index_ = chosen_by(self.refit, results)
        elif name:
            self.best_index_ = int(results[f"rank_test_{name}"].argmin())
            self.best_score_ = float(results[f"mean_test_{name}"][self.best_index_])
        scorers = search.scorer.scorers
        self.scorer_ = scorers if is_several(self.scoring) else scorers[ONLY]
        self.cv_results_, self.n_splits_, self.multimetric_ = results, len(search.folds), several
        if name:
            self.best_params_ = results["params"][self.best_index_]
            if not all(it.converged for it in trials if it.candidate == listed[self.best_index_]):
                message = (
                    f"The best candidate, {self.best_params_}, did not converge on every fold."
                )
                warnings.warn(message, ConvergenceWarning, stacklevel=3)

    @property
    def _last_positive(self) -> bool:
        """Whether to tune for the class that the split's report takes as positive."""
        return self.split is not None and self.split._methods > 1

    def __getstate__(self) -> dict[str, object]:
        """Leave the split's rows out: people ship this file."""
        state = dict(super().__getstate__())
        return state | (
            {"split": self.split._without_rows()} if hasattr(self.split, "_without_rows") else {}
        )

    def __setstate__(self, state: dict[str, object]) -> None:
        """An older pickle lacks the newer arguments."""
        declared = signature(SealedClassifier).parameters.items()
        super().__setstate__({k: it.default for k, it in declared if k != "estimator"} | state)

    def _require_refit(self, method: str) -> None:
        if not self.refit:
            raise AttributeError(
                f"This search has refit=False, so it has no {method}. Fit an estimator with "
                "best_params_ yourself."
            )

    def _input(self, X: Container) -> Container:
        """Return rows as the best estimator takes them."""
        if self.split is not None:
            self.split._refuse_sealed(X)
        check_is_fitted(self, "best_estimator_")
        return X if self._columns is None else take_columns(X, self._columns)

    def _ask(self, method: str, X: Container) -> Container:
        X = self._input(X)
        return getattr(self.best_estimator_, method)(X)

    @_delegated("predict")
    def predict(self, X: Container) -> Container:
        """Predict labels with the best estimator.

        Examples
        --------
        >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> search = protocol.SealedClassifier(LDA()).fit(iris.X, iris.y)
        >>> search.predict(iris.X[:1]).tolist()
        ['setosa']
        """
        return self._ask("predict", X)

    @_delegated("predict_proba")
    def predict_proba(self, X: Container) -> Container:
        """Predict probabilities with the best estimator.

        Examples
        --------
        >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> search = protocol.SealedClassifier(LDA()).fit(iris.X, iris.y)
        >>> search.predict_proba(iris.X[:2]).shape
        (2, 3)
        """
        return self._ask("predict_proba", X)

    @_delegated("predict_log_proba")
    def predict_log_proba(self, X: Container) -> Container:
        """Predict the logarithms of probabilities with the best estimator.

        Examples
        --------
        >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> search = protocol.SealedClassifier(LDA()).fit(iris.X, iris.y)
        >>> search.predict_log_proba(iris.X[:2]).shape
        (2, 3)
        """
        return self._ask("predict_log_proba", X)

    @_delegated("decision_function")
    def decision_function(self, X: Container) -> Container:
        """Return the best estimator's decision values.

        Examples
        --------
        >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> search = protocol.SealedClassifier(LDA()).fit(iris.X, iris.y)
        >>> search.decision_function(iris.X[:2]).shape
        (2, 3)
        """
        return self._ask("decision_function", X)

    @_delegated("transform")
    def transform(self, X: Container) -> Container:
        """Transform rows with the best estimator, such as a discriminant analysis.

        Examples
        --------
        >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> protocol.SealedClassifier(LDA()).fit(iris.X, iris.y).transform(iris.X).shape
        (150, 2)
        """
        return self._ask("transform", X)

    @_delegated("inverse_transform")
    def inverse_transform(self, X: Container) -> Container:
        """Undo the best estimator's `transform`.

        Examples
        --------
        >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> search = protocol.SealedClassifier(LDA()).fit(iris.X, iris.y)
        >>> hasattr(search, "inverse_transform")  # only if the estimator has one
        False
        """
        return self._ask("inverse_transform", X)

    def score(self, X: Container, y: Container, **params: object) -> float:
        """Score the best estimator by `scoring`, or by the metric that `refit` names.

        Examples
        --------
        >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> search = protocol.SealedClassifier(LDA()).fit(iris.X, iris.y)
        >>> round(search.score(iris.X, iris.y), 1)
        1.0
        """
        self._require_refit("score")
        X, labels = self._input(X), column_or_1d(y)
        check_consistent_length(X, labels)
        sheet = self._sheet(unique_labels(self.classes_, labels))
        name = str(self.refit) if is_several(self.scoring) else ONLY
        if name not in sheet.scorers:
            raise InputError("refit names none of the metrics. Call one of scorer_ yourself.")
        if params and is_routing():
            params = process_routing(self, "score", **params)[f"scorer {name}"].score
        elif extra := sorted(params.keys() - {"sample_weight"}):
            raise InputError(f"{extra[0]} is only supported if enable_metadata_routing=True.")
        labels = y if name in sheet.own and hasattr(y, "iloc") and y.ndim == 1 else labels
        score = sheet.scorers[name](self.best_estimator_, X, labels, **params)
        return float(score[self.refit] if isinstance(score, dict) else score)

    def get_metadata_routing(self) -> MetadataRouter:
        """Return who gets which parameter under scikit-learn's metadata routing.

        Examples
        --------
        >>> from sklearn.linear_model import LogisticRegression
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> search = protocol.SealedClassifier(LogisticRegression(max_iter=500), {"C": [0.01, 10]})
        >>> type(search.get_metadata_routing()).__name__
        'MetadataRouter'
        """
        return router(self, self.estimator, self._scorers(np.arange(2)), self.cv)

    @property
    def n_features_in_(self) -> int:
        """The number of features that `fit` saw.

        Examples
        --------
        >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> search = protocol.SealedClassifier(LDA()).fit(iris.X, iris.y)
        >>> search.n_features_in_
        4
        """
        return int(self.best_estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        """The names of the features that `fit` saw, if they had any.

        Examples
        --------
        >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
        >>> import protocol
        >>> iris = protocol.read_dataset("iris")
        >>> search = protocol.SealedClassifier(LDA()).fit(iris.X, iris.y)
        >>> search.feature_names_in_.tolist() == list(iris.X.columns)
        True
        """
        return self.best_estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if isinstance(self.estimator, BaseEstimator):
            inner = get_tags(self.estimator)
            tags.input_tags = deepcopy(inner.input_tags)
            tags.input_tags.pairwise &= self.split is None  # With one, it cuts the columns itself.
            tags.transformer_tags = deepcopy(inner.transformer_tags)
            if inner.classifier_tags is not None:
                tags.classifier_tags.poor_score = inner.classifier_tags.poor_score
                tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
        return tags
