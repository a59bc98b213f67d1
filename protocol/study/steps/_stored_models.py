"""Keep a frozen plan's estimators and scorers, for a rerun or a replication without the plan file.

Loading one runs code from the study's folder. Only `verify --rerun` and `replicate` do that.
"""

import inspect
import pickle
import platform
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import InconsistentVersionWarning

from protocol._version import FORMAT_VERSION
from protocol.core._metrics import Metric
from protocol.core._own_metrics import OwnMetric
from protocol.errors import InputError
from protocol.sealing import Folder, digest, require_known_format
from protocol.sealing._events import Digests, Json
from protocol.search import Model, Packer, served, with_other_seeds_kept
from protocol.study.identity._defaults import former_defaults
from protocol.study.identity._reader import describe, library_defaults, name_of
from protocol.study.identity._versions import version_changes
from protocol.study.plan._entrants import Baseline, Entrant, Estimator
from protocol.study.record._metrics import has_own_code, metric_key, scorer_of
from protocol.study.record._rounds import Round, rounds_of


def store_models(folder: Folder, entrants: Iterable[Entrant]) -> Digests:
    """Write the user's unfitted estimators with their code, and return the files."""
    files: Digests = {}
    for entrant in entrants:
        if isinstance(entrant, Estimator):
            file = _file(entrant.name, entrant.record)
            files |= _store_code(folder, file, [entrant.own.estimator, entrant.own.space])
    return files


def _store_code(folder: Folder, file: str, value: object) -> Digests:
    if file in folder.recorded():
        return {}
    try:
        content = Packer().pack(value)
    except Exception:  # it can still be used in this process
        return {}
    return folder.write(file, pickle.dumps({"format_version": FORMAT_VERSION, "model": content}))


def stored_models(folder: Folder, frozen: Round) -> tuple[dict[str, Entrant], list[str], list[str]]:
    """Return the round's models that can be fitted again, in order.

    Then come the names of those that were not stored, and why any others cannot be loaded.
    """
    entrants: dict[str, Entrant] = {}
    others, problems = [], []
    for name in (model["name"] for model in frozen.freeze.models):
        record = frozen.frozen.plan.models[name]
        if "baseline" in record:
            entrants[name] = Baseline(name)
        elif (file := _file(name, record)) not in folder.recorded():
            others.append(name)
        else:
            try:
                stored = Estimator(name, _load(folder, name, file, record), folder=folder)
                entrants[name] = as_opened(stored, frozen)
            except _Unloadable as error:
                problems.append(f'The stored model "{name}" cannot run here: {error}')
    return entrants, others, problems


def as_opened(entrant: Estimator, frozen: Round) -> Estimator:
    """Seed and feed a model as the release that scored it did."""
    if getattr(frozen.results, "format_version", None) != FORMAT_VERSION:
        return entrant
    estimator = with_other_seeds_kept(entrant.own.estimator)
    return replace(entrant, own=replace(entrant.own, estimator=estimator, native=False))


class _Unloadable(Exception):
    pass


def _load_code(folder: Folder, file: str) -> Any:
    path = folder.checked(file)
    stored = pickle.loads(path.read_bytes())
    require_known_format(stored.get("format_version"), path)
    then = next(it.versions for it in folder.ledger.entries if file in it.private_files)
    python = then["python"].split(".")[:2]
    # Another Python would load the bytecode, and then crash or compute something else.
    if b"CodeType" in stored["model"] and python != list(platform.python_version_tuple()[:2]):
        raise _Unloadable(
            f"its own code was stored for Python {then['python']}, and this is Python "
            f"{platform.python_version()}. Use Python {'.'.join(python)}."
        )
    try:
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            return pickle.loads(stored["model"])
    except Exception as error:
        changes = version_changes(then) or "see `protocol status`"
        raise _Unloadable(
            f"{type(error).__name__}: {error}. Use the versions that it was stored with: {changes}."
        ) from error


def _load(folder: Folder, name: str, file: str, record: Json) -> Model:
    estimator, space = _load_code(folder, file)
    freeze = next(it.freeze for it in rounds_of(folder) if file in it.freeze.private_files)
    then = freeze.versions
    known = freeze.identities[name].defaults if name in freeze.identities else {}
    for each in _estimators([estimator, space], set()):
        owner = type(each)
        former = known.get(name_of(owner)) or former_defaults(owner, then["scikit-learn"])
        # What was at its default, or did not exist yet, takes the default of today's library.
        for key, default in library_defaults(owner).items():
            was_default = key in former and describe(vars(each).get(key)) == former[key] != default
            parameter = inspect.signature(owner).parameters.get(key)
            if parameter and (was_default or not hasattr(each, key)):
                setattr(each, key, parameter.default)
    return model_of(name, estimator, space, record)


def model_of(name: str, estimator: object, space: object, record: Json) -> Model:
    return Model(
        name, estimator, space, bool(record["preprocess"]), eval_set=record.get("eval_set")
    )


def _estimators(value: object, seen: set[int]) -> Iterator[BaseEstimator]:
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, BaseEstimator):
        yield value
        value = vars(value)
    if isinstance(value, dict | list | tuple):
        for member in list(value.values() if isinstance(value, dict) else value):
            yield from _estimators(member, seen)


def _file(name: str, record: Json) -> str:
    return f"models/{digest([name, record])[:24]}.pickle"


def store_metrics(folder: Folder, metrics: Iterable[Metric]) -> Digests:
    files: Digests = {}
    for metric in filter(has_own_code, metrics):
        files |= _store_code(folder, _metric_file(metric), scorer_of(metric))
    return files


def stored_metric(folder: Folder, metric: Metric) -> Metric:
    """Return a recorded metric with its scorer."""
    if not isinstance(metric, OwnMetric):
        return metric
    if not has_own_code(metric):
        return served(metric, metric.definition["scorer"])
    try:
        if _metric_file(metric) not in folder.recorded():
            raise _Unloadable("its scorer could not be pickled, so the study does not hold it.")
        return served(metric, _load_code(folder, _metric_file(metric)))
    except _Unloadable as error:
        raise InputError(f'The metric "{metric.name}" cannot be computed here: {error}') from None


def _metric_file(metric: Metric) -> str:
    return f"metrics/{metric_key(metric)}.pickle"
