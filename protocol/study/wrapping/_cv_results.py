"""Tell trials as `GridSearchCV` does: in `cv_results_`, warnings and printed lines."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from protocol.core._metrics import Floats
from protocol.errors import InputError, suggestion
from protocol.search import NAN_SCORE, ONLY, Params, Search, Trial, is_passing, repeat_trial

CvResults = dict[str, Any]


class _InputTypeError(InputError, TypeError):
    """scikit-learn's conventions keep a `TypeError` for the caller."""


def metric_names(search: Search, trials: Sequence[Trial]) -> list[str]:
    """A scorer that returns a dict tells its names only by answering."""
    answered = dict.fromkeys(name for it in trials if it.marks for name in it.marks.test)
    names = list(search.scorer.scorers)
    return list(answered) if names == [ONLY] and answered else names


def cv_results(
    search: Search, trials: Sequence[Trial], listed: Sequence[int], error_score: float
) -> CvResults:
    """`listed` holds a candidate's number for each row; overlapping grids repeat some."""

    def table(value: Callable[[Trial], float]) -> Floats:
        cells = np.full((len(search.candidates), len(search.folds)), np.nan)
        for trial in trials:
            cells[trial.candidate, trial.fold] = value(trial)
        return cells[listed]

    def scores(part: str, name: str) -> Iterator[tuple[str, Floats]]:
        cells = table(lambda trial: _score(trial, part, name, error_score))
        yield from ((f"split{fold}_{part}_{name}", each) for fold, each in enumerate(cells.T))
        yield from _summary(f"{part}_{name}", cells).items()

    scoring = table(lambda trial: min(trial.marks.seconds, trial.seconds) if trial.marks else 0)
    params = [search.candidates[number] for number in listed]
    keys = dict.fromkeys(key for each in params for key in each)
    results: CvResults = {
        **_summary("fit_time", table(lambda trial: trial.seconds) - scoring),
        **_summary("score_time", scoring),
        **{f"param_{key}": _parameter_column(params, key) for key in keys},
        "params": params,
    }
    for name in metric_names(search, trials):
        results.update(scores("test", name))
        means = results[f"mean_test_{name}"]
        worst_last = np.unique(-means, return_inverse=True)[1]
        results[f"rank_test_{name}"] = rankdata(worst_last, method="min").astype(np.int32)
        results.update(scores("train", name) if search.scorer.on_train else ())
    return results


def _score(trial: Trial, part: str, name: str, error_score: float) -> float:
    if trial.error:
        return math.nan if trial.error.endswith(NAN_SCORE) else error_score
    if trial.marks is None:  # It was read from the ledger, and is of a single metric.
        return trial.score
    return (trial.marks.test if part == "test" else trial.marks.train).get(name, error_score)


def _summary(name: str, cells: Floats) -> dict[str, Floats]:
    with np.errstate(invalid="ignore"):  # a score may be infinite
        return {f"mean_{name}": cells.mean(axis=1), f"std_{name}": cells.std(axis=1)}


def _parameter_column(params: Sequence[Params], key: str) -> object:
    """List a parameter's value for each candidate, masked for those that do not set it."""
    given = {at: each[key] for at, each in enumerate(params) if key in each}
    numeric = all(isinstance(value, int | float | np.number) for value in given.values())
    dtype = np.array(list(given.values())).dtype if numeric else object
    column = np.ma.masked_all(len(params), dtype)  # type: ignore[no-untyped-call]
    for at, value in given.items():
        column[at] = value
    return column


def report_failures(
    trials: Sequence[Trial], results: CvResults, by: object, error_score: float
) -> None:
    """Raise if no candidate can be chosen `by` a metric, and otherwise warn of what failed."""
    means = results.get(f"mean_test_{by}")
    fits = Counter(trial.error for trial in trials if trial.error)
    scorers = Counter(error for trial in trials if trial.marks for error in trial.marks.errors)
    if fits.total() == len(trials) or (means is not None and np.isnan(means).all()):
        causes = fits + scorers or Counter([NAN_SCORE])
        of_type = all(cause.startswith("TypeError") for cause in causes)
        raise (_InputTypeError if of_type else InputError)(
            f"Every candidate failed on at least one fold:{_listed(causes)}"
        )
    score = "NaN" if math.isnan(error_score) else error_score
    if fits:
        message = f"{fits.total()} of {len(trials)} fits failed, and score {score}:{_listed(fits)}"
        warnings.warn(message, FitFailedWarning, stacklevel=4)
    if scorers:
        message = f"Scoring failed, and those scores are {score}:{_listed(scorers)}"
        warnings.warn(message, stacklevel=4)
    for key, values in results.items():
        is_mean = key.startswith(("mean_test", "mean_train"))
        if is_mean and not (fits or scorers or np.isfinite(values).all()):
            message = f"One or more of the {key.split('_')[1]} scores are non-finite: {values}"
            warnings.warn(message, stacklevel=4)


def _listed(causes: Counter[str]) -> str:
    return "".join(f"\n- {count} times: {cause}" for cause, count in causes.most_common(5))


def require_refit(refit: object, names: Sequence[str]) -> None:
    """Refuse a `refit` that does not say which of several metrics is to choose."""
    if not (refit is False or callable(refit) or (isinstance(refit, str) and refit in names)):
        raise InputError(
            "For multi-metric scoring, the parameter refit must be set to a scorer key, a function "
            f"of cv_results_ or False, not {refit!r}. {suggestion(refit, names)}"
        )


def chosen_by(refit: Callable[[CvResults], object], results: CvResults) -> int:
    """Return the row that the user's function picks."""
    index = refit(results)
    if not isinstance(index, Integral):
        raise _InputTypeError(f"best_index_ returned is not an integer: refit gave {index!r}.")
    if not 0 <= int(index) < len(results["params"]):
        raise IndexError(f"best_index_ index out of range: refit gave {index}.")
    return int(index)


def watch(search: Search, verbose: int, raises: bool, finished: list[tuple[int, Trial]]) -> None:
    """Print trials as they end. If it `raises`, the first failure ends the search."""
    for _, trial in finished:
        if verbose > 1:
            print(_line(search, trial, verbose))
        error = trial.error or next(iter(trial.marks.errors if trial.marks else ()), None)
        if raises and error and not error.endswith(NAN_SCORE):
            if not is_passing(error):  # A worker hands over only the text of an exception.
                repeat_trial(search, trial)
            raise InputError(f"The fit of {search.candidates[trial.candidate]} failed: {error}")


def _line(search: Search, trial: Trial, verbose: int) -> str:
    """Say how a trial ended: from a verbosity of 3 with its fold and its scores."""
    params = search.candidates[trial.candidate]
    words = ", ".join(f"{key}={params[key]}" for key in sorted(params))
    fold = f" {trial.fold + 1}/{len(search.folds)}" * (verbose > 2)
    if trial.error:
        words += f"; failed: {trial.error}"
    elif trial.marks and verbose > 2:
        for name, test in trial.marks.test.items():
            train = trial.marks.train.get(name)
            both = f"{test:.3f}" if train is None else f"(train={train:.3f}, test={test:.3f})"
            words += f"; {name}={both}"
    return f"[CV{fold}] END {words}; total time={trial.seconds:.1f}s"
