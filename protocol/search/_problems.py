"""Everything that can be found wrong with a model before it is fitted."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from protocol.core._metrics import METRICS, Metric
from protocol.errors import InputError, suggestion
from protocol.search._model import Model, configured, seed_parameters, with_params
from protocol.search._spaces import grids, is_distribution
from protocol.search._traits import is_pairwise
from protocol.search._trial_spaces import sampled_grids
from protocol.search.libraries._parts import cloned, final_step, is_estimator, library_of, parts

_MOST_VALUES = 1_000_000
_METHODS = {
    "labels": ("predict",),
    "scores": ("predict_proba", "decision_function"),
    "probabilities": ("predict_proba",),
}


def model_problems(
    model: Model, metrics: Sequence[str | Metric] = (), *, seeds_allowed: bool = False
) -> list[str]:
    """List the problems of a model's estimator and space, each as a sentence or two."""
    problems = list(_estimator_problems(model.estimator))
    if not problems and callable(model.space):
        try:
            model = replace(model, space=sampled_grids(model.space))
        except InputError as error:
            problems.append(str(error))
    if not problems:
        problems = list(_space_problems(model, seeds_allowed))
        problems += _method_problems(model, metrics, space_is_sound=not problems)
        problems += _eval_set_problems(model)
    return [f'Model "{model.name}": {problem}' for problem in dict.fromkeys(problems)]


def kernel_problems(model: Model, X: Any) -> list[str]:
    """Refuse a precomputed matrix whose columns are not the rows that the model is fitted on."""
    shape = getattr(X, "shape", ())
    if not is_pairwise(model.estimator) or (shape[1:] == shape[:1] and not model.preprocess):
        return []
    return [
        f'Model "{model.name}" takes a precomputed kernel or distances, so X should be a '
        "square kernel matrix, with no preprocessing. In a study, give the features and the kernel "
        "as a function, or two matrices: X of the development rows against themselves, and `test` "
        "of the test rows against those."
    ]


def _kind(estimator: Any) -> str | None:
    try:
        kind: str | None = get_tags(estimator).estimator_type
    except Exception:  # An estimator need not inherit from scikit-learn, and then has no tags.
        return None
    return kind


def _estimator_problems(estimator: Any) -> Iterator[str]:
    name = type(estimator).__name__
    if isinstance(estimator, type):
        yield f"{estimator.__name__} is a class. Pass an instance: {estimator.__name__}()."
    elif missing := [each for each in ("fit", "get_params") if not hasattr(estimator, each)]:
        yield (
            f"a {name} is not a scikit-learn estimator: it has no {' and no '.join(missing)}. "
            "Pass a classifier, such as a subclass of ClassifierMixin and BaseEstimator."
        )
    elif (kind := _kind(estimator)) not in (None, "classifier", "transformer"):
        yield f"{name} is a {kind.replace('_', ' ')}, not a classifier. Pass a classifier."
    else:
        try:
            cloned(estimator)
        except Exception as error:
            yield (
                f"{name} cannot be cloned ({error}). "
                "Its __init__ must store each argument unchanged, under the same name."
            )


def _space_problems(model: Model, seeds_allowed: bool) -> Iterator[str]:
    space = model.space
    is_list = isinstance(space, list | tuple) and all(isinstance(each, Mapping) for each in space)
    if not (space is None or isinstance(space, Mapping) or (is_list and space)):
        yield f'the space must map parameters to values, as {{"C": [0.1, 1]}} does, not {space!r}.'
        return
    for part in grids(space):
        for key, values in part.items():
            if not isinstance(key, str):
                yield f"a parameter's name must be text, not {key!r}."
                continue
            owners = list(_owners(model.estimator, part, key))
            if key not in (known := _known_parameters(model.estimator, part)):
                known += [
                    prefix + name
                    for prefix, owner in owners
                    for name in library_of(owner).unlisted(owner, key.removeprefix(prefix))
                ]
            if key not in known:
                nested = [each for each in known if each.endswith(f"__{key}")]
                nested = nested or _nested_unlisted(model.estimator, key)
                hint = f'Did you mean "{nested[-1]}"?' if nested else suggestion(key, known)
                yield f'{type(model.estimator).__name__} has no parameter "{key}". {hint}'
            elif not seeds_allowed and (main := _overruling(owners, key)):
                yield (
                    f'"{key}" is another name for "{main}", which is set and is read in its place. '
                    f'Search "{main}".'
                )
            elif not seeds_allowed and _is_seed(owners, key):
                yield (
                    f'the space holds "{key}", which the study sets for every seed. Remove it; '
                    "select_seed chooses a seed on validation data, and says so."
                )
            yield from _values_problems(key, values)


def _is_list(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return values.ndim == 1
    return isinstance(values, Sequence) and not isinstance(values, str | bytes)


def _put_in(estimator: Any, part: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the estimator, and those that the space itself puts in, with their prefixes."""
    yield "", estimator
    for key, values in part.items():
        for value in values if _is_list(values) and not isinstance(values, range) else ():
            if is_estimator(value):
                yield f"{key}__", value


def _known_parameters(estimator: Any, part: Mapping[str, Any]) -> list[str]:
    found = _put_in(estimator, part)
    return [prefix + key for prefix, each in found for key in each.get_params(deep=True)]


def _owners(estimator: Any, part: Mapping[str, Any], key: str) -> Iterator[tuple[str, Any]]:
    """Yield the innermost estimators that a parameter's name leads to, with their prefixes."""
    found = [
        (outer + inner, each)
        for outer, whole in _put_in(estimator, part)
        for inner, each in parts(whole)
        if key.startswith(outer + inner)
    ]
    longest = max(len(prefix) for prefix, _ in found)
    return (each for each in found if len(each[0]) == longest)


def _nested_unlisted(estimator: Any, key: str) -> list[str]:
    inner = (each for each in parts(estimator) if each[0])
    return [prefix + key for prefix, it in inner if key in library_of(it).unlisted(it, key)]


def _overruling(owners: list[tuple[str, Any]], key: str) -> str | None:
    prefix, owner = owners[-1]
    main = library_of(owner).overruled(owner, key.removeprefix(prefix))
    return main and prefix + main


def _is_seed(owners: list[tuple[str, Any]], key: str) -> bool:
    prefix, owner = owners[-1]
    name = key.removeprefix(prefix)
    if "seed" in name:
        with suppress(Exception):
            return name in seed_parameters(with_params(owner, {name: 0}))
    return name.rpartition("__")[2] == "random_state"


def _eval_set_problems(model: Model) -> Iterator[str]:
    share, last = model.eval_set, final_step(model.estimator)
    if share is None:
        return
    if not isinstance(share, Real) or not 0 < share < 1:
        given = repr(share) if isinstance(share, Real | str) else f"a {type(share).__name__}"
        yield (
            "`eval_set` is the share of each training part to hold out, above 0 and below 1, such "
            f"as 0.15, not {given}."
        )
    if hasattr(last, "fit") and not library_of(last).takes_eval_set(last):
        yield (
            f"`eval_set` needs a classifier whose fit takes eval_set or X_val, or a skorch "
            f"network, and {type(last).__name__} is neither. Leave it out."
        )


def _values_problems(key: str, values: Any) -> Iterator[str]:
    if is_distribution(values):
        try:
            values.rvs(random_state=np.random.RandomState(0))
        except Exception as error:
            yield f'no value of "{key}" can be drawn ({error}). Check the distribution.'
    elif not _is_list(values):
        yield (
            f'"{key}" needs a list of values or a SciPy distribution, not {values!r}. '
            "Put a single value in a list."
        )
    elif isinstance(values, range) and values[_MOST_VALUES:]:
        yield (
            f'"{key}" is a range of more than {_MOST_VALUES:,} values, which is past the limit of '
            "what can be listed. Use a distribution, such as scipy.stats.randint."
        )
    elif len(values) == 0:
        yield f'"{key}" has no values. Give it at least one, or remove it.'


def _method_problems(
    model: Model, metrics: Sequence[str | Metric], space_is_sound: bool
) -> list[str]:
    variants = [model.estimator, *(_variants(model) if space_is_sound else ())]

    def offers(methods: Sequence[str]) -> bool:
        return any(hasattr(each, method) for each in variants for method in methods)

    name = type(final_step(model.estimator)).__name__
    if not offers(["predict"]):
        return [f"{name} has no predict, so it is not a classifier. Pass a classifier."]
    return [
        f'the metric "{metric.name}" needs {" or ".join(methods)}, which {name} lacks. '
        "Wrap it in CalibratedClassifierCV, or choose another metric."
        for metric in (METRICS.get(each) if isinstance(each, str) else each for each in metrics)
        if metric and not offers(methods := _METHODS[metric.needs])
    ]


def _variants(model: Model) -> Iterator[Any]:
    """Yield the estimator under each listed value that may add a method, such as a loss."""
    for part in grids(model.space):
        for key, values in part.items():
            for value in values if _is_list(values) and not isinstance(values, range) else ():
                if isinstance(value, str | bool) or hasattr(value, "fit"):
                    try:
                        yield configured(model.estimator, {key: value}, None)
                    except Exception:  # It may be valid only together with another value.
                        continue
