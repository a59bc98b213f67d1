"""`SealedClassifier`: a parameter search that cannot reach the sealed rows."""

import math
import warnings
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from protocol.core._rows import Container
from protocol.errors import InputError, refuse
from protocol.search import (
    Model,
    Params,
    Rows,
    Search,
    Trial,
    Workers,
    best,
    candidates,
    cloned,
    fitted_model,
    kernel_problems,
    model_problems,
    most_candidates,
    run_searches,
    scorer_for,
    seed_parameters,
)
from protocol.study._limits import BUDGET, FITS, SEEDS


class _InputTypeError(InputError, TypeError):
    """Every fit raised `TypeError`, which scikit-learn's conventions keep for the caller."""


def _delegate_has(method: str) -> Callable[["SealedClassifier"], bool]:
    return lambda self: hasattr(getattr(self, "best_estimator_", self.estimator), method)


class SealedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Search an estimator's parameters on validation folds, then refit the best candidate.

    On a whole grid it gives the fold scores and the choice of `GridSearchCV`.

    Parameters
    ----------
    estimator : classifier
        Any scikit-learn classifier or pipeline. It is cloned, and never changed.
    space : dict or list of dicts, optional
        For each parameter, a list of values or a SciPy distribution.
    split : SealedSplit, optional
        With a split, `fit` takes only its development rows, the search is on record and resumes,
        and every method refuses sealed rows until the split is opened.
    cv : int, splitter or iterable, optional
        The folds. By default those of `split`, or else five stratified ones.
    scoring : str or callable, default "accuracy"
        A scikit-learn scorer or its name, or a metric of a study. A loss is negated.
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

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_, cv_results_, n_splits_, scorer_
        As in `GridSearchCV`. The fit times in `cv_results_` include scoring.
    classes_ : ndarray
        The labels, in the order of the columns of `predict_proba`.
    """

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

    def fit(self, X: Container, y: Container, groups: Any = None) -> Self:
        """Search on the folds, then refit on all the rows. `groups` is passed to `cv`."""
        refuse(self._problems())
        if self.split is not None:
            self.split._require_dev(X, y)
        search = self._search(X, y, groups)
        with Workers(self.n_jobs, share_work=self.share_work) as workers:
            if self.split is None:
                (trials,) = run_searches([search], workers)
            else:
                trials = self.split._search(self, search, workers)
        winner = best(trials, len(search.folds))
        _report_failures(trials, all_failed=winner is None)
        assert winner is not None
        self.best_index_, _, self.best_score_ = winner
        self.best_params_ = search.candidates[self.best_index_]
        self.cv_results_ = _cv_results(search, trials)
        self.n_splits_, self.scorer_ = len(search.folds), search.scorer
        self.best_estimator_ = fitted_model(
            search.rows, search.y, search.model, self.best_params_, None, stream=search.stream
        )
        self.classes_ = getattr(self.best_estimator_, "classes_", np.unique(search.y))
        if not all(trial.converged for trial in trials if trial.candidate == self.best_index_):
            message = f"The best candidate, {self.best_params_}, did not converge on every fold."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _problems(self) -> list[str]:
        model = Model(type(self.estimator).__name__, self.estimator, self.space)
        metrics = [self.scoring] if isinstance(self.scoring, str) else []
        problems = model_problems(model, metrics, seeds_allowed=True)
        for name in ("budget", "search_seeds"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
                problems.append(f"{name} must be a whole number from 1, or None, not {value!r}.")
        if not isinstance(self.random_state, Integral | np.random.RandomState | None):
            problems.append(f"random_state must be a whole number, not {self.random_state!r}.")
        if self.split is not None and not hasattr(self.split, "_require_dev"):
            problems.append("split must be what protocol.seal returns. Pass other folds as cv.")
        return problems

    def _search(self, X: Container, y: Container, groups: Any) -> Search:
        X, y = _checked(X, y)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(deepcopy(seed)).randint(2**31 - 1)
        seed = int(seed)
        if not 0 <= seed < 2**32:
            raise InputError(f"random_state must be from 0 to 2**32 - 1, not {seed}.")
        estimator = _with_seed(self.estimator, seed)
        model = Model(type(estimator).__name__, estimator, self.space, preprocess=False)
        refuse(kernel_problems(model, X) if self.split is not None else ())
        cv = self.split.cv if self.cv is None and self.split is not None else self.cv
        try:
            folds = list(check_cv(cv, y, classifier=True).split(X, y, groups))
        except ValueError as error:
            raise InputError(f"The rows cannot be split into folds: {error}") from error
        if not folds:
            raise InputError("cv gave no folds. A generator is used up by one fit: pass a list.")
        count = most_candidates(self.space, self.budget)
        if math.isfinite(count):  # or else it has a distribution, and the budget is asked for
            BUDGET.check(int(count), f"The search, with a budget or grid of {int(count):,},")
            SEEDS.check(self.search_seeds or 1, f"search_seeds = {self.search_seeds}")
            fits = int(count) * (self.search_seeds or 1) * len(folds)
            FITS.check(fits, f"The search, with {fits:,} fits,")
        tried = [
            each
            for params in candidates(model, self.budget, seed)
            for each in self._seeded(estimator, params, seed)
        ]
        scorer = scorer_for(self.scoring, estimator, np.unique(y), self._last_positive)
        return Search(Rows("X", X), y, folds, model, tried, [None], scorer, stream=seed)

    def _seeded(self, estimator: BaseEstimator, params: Params, seed: int) -> list[Params]:
        """Seed the estimators that a candidate puts in, and repeat it for each searched seed."""
        params = {
            key: _with_seed(value, seed) if _is_estimator(value) else value
            for key, value in params.items()
        }
        if self.search_seeds is None:
            return [params]
        keys = seed_parameters(clone(estimator).set_params(**clone(params, safe=False)))
        seeds = range(seed, seed + (self.search_seeds if keys else 1))
        return [params | dict.fromkeys(keys, each % 2**32) for each in seeds]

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

    def _best_for(self, X: Container) -> BaseEstimator:
        if self.split is not None:
            self.split._refuse_sealed(X)
        check_is_fitted(self)
        return self.best_estimator_

    def predict(self, X: Container) -> Any:
        """Predict labels with the best estimator."""
        return self._best_for(X).predict(X)

    @available_if(_delegate_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Container) -> Any:
        """Predict probabilities with the best estimator."""
        return self._best_for(X).predict_proba(X)

    @available_if(_delegate_has("predict_log_proba"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Container) -> Any:
        """Predict the logarithms of probabilities with the best estimator."""
        return self._best_for(X).predict_log_proba(X)

    @available_if(_delegate_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Container) -> Any:
        """Return the best estimator's decision values."""
        return self._best_for(X).decision_function(X)

    def score(self, X: Container, y: Container) -> float:
        """Score the best estimator by `scoring`, as `GridSearchCV` does."""
        estimator, y = self._best_for(X), column_or_1d(y)
        check_consistent_length(X, y)
        scorer = scorer_for(
            self.scoring, estimator, unique_labels(self.classes_, y), self._last_positive
        )
        return float(scorer(estimator, X, y))

    @property
    def n_features_in_(self) -> int:
        """The number of features that `fit` saw."""
        return int(self.best_estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        """The names of the features that `fit` saw, if they had any."""
        return self.best_estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if isinstance(self.estimator, BaseEstimator):
            inner = get_tags(self.estimator)
            tags.input_tags = deepcopy(inner.input_tags)
            if inner.classifier_tags is not None:
                tags.classifier_tags.poor_score = inner.classifier_tags.poor_score
                tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
        return tags


def _is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _with_seed(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    """Return the estimator, or if it has a `random_state` that is None, a copy with `seed`."""
    seeds = seed_parameters(estimator).items()
    unset = {key: seed for key, value in seeds if value is None and key.endswith("random_state")}
    if unset:
        estimator = cloned(estimator)
        estimator.set_params(**unset)
    return estimator


def _checked(X: Container, y: Container) -> tuple[Container, Container]:
    """Return rows that can be picked by position, and flat labels of at least two classes."""
    if y is None:
        raise InputError("SealedClassifier requires y to be passed, but the target y is None.")
    if sparse.issparse(X):
        X = X.tocsr()
    elif not hasattr(X, "__getitem__"):
        X = np.asarray(X)
    try:
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        with np.errstate(invalid="ignore"):
            check_classification_targets(y)
        n_classes = len(np.unique(y))
    except (TypeError, ValueError) as error:
        raise InputError(f"X and y must be rows, each with one class label: {error}") from error
    if n_classes < 2:
        raise InputError(f"y has {n_classes} class, and a classifier needs at least two.")
    return X, y


def _report_failures(trials: list[Trial], all_failed: bool) -> None:
    causes = Counter(trial.error for trial in trials if trial.error)
    listed = "".join(f"\n- {count} times: {cause}" for cause, count in causes.most_common(5))
    if all_failed:
        of_type = all(cause.startswith("TypeError") for cause in causes)
        raise (_InputTypeError if of_type else InputError)(
            f"Every candidate failed on at least one fold:{listed}"
        )
    if causes:
        message = f"{causes.total()} of {len(trials)} fits failed, and score NaN:{listed}"
        warnings.warn(message, FitFailedWarning, stacklevel=3)


def _cv_results(search: Search, trials: list[Trial]) -> dict[str, Any]:
    scores, seconds = np.full((2, len(search.candidates), len(search.folds)), np.nan)
    for trial in trials:
        scores[trial.candidate, trial.fold] = trial.score
        seconds[trial.candidate, trial.fold] = trial.seconds
    means = scores.mean(axis=1)
    ranks = rankdata(np.where(np.isnan(means), np.inf, -means), method="min")
    keys = dict.fromkeys(key for params in search.candidates for key in params)
    return {
        "mean_fit_time": seconds.mean(axis=1),
        "std_fit_time": seconds.std(axis=1),
        "mean_score_time": np.zeros(len(means)),
        "std_score_time": np.zeros(len(means)),
        **{f"param_{key}": _parameter_column(search, key) for key in keys},
        "params": list(search.candidates),
        **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": ranks.astype(np.int32),
    }


def _parameter_column(search: Search, key: str) -> Any:
    """List a parameter's value for each candidate, masked for those that do not set it."""
    given = {at: params[key] for at, params in enumerate(search.candidates) if key in params}
    numeric = all(isinstance(value, int | float | np.number) for value in given.values())
    dtype = np.array(list(given.values())).dtype if numeric else object
    column = np.ma.masked_all(len(search.candidates), dtype)  # type: ignore[no-untyped-call]
    for at, value in given.items():
        column[at] = value
    return column
