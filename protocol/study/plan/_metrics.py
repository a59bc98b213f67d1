"""Turn what `metric` names or holds into metrics, and try each scorer before anything is fitted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from protocol.core._classes import Classes
from protocol.core._metrics import METRICS, Metric
from protocol.core._options import Options
from protocol.core._own_metrics import OwnMetric
from protocol.errors import InputError, suggestion
from protocol.sealing import Folder, digest
from protocol.sealing._events import Describe, Freeze, MetricRecord
from protocol.study.record._metrics import (
    has_own_code,
    metric_key,
    metric_records,
    recorded_metrics,
    scorer_of,
)

AnyOptions = TypeVar("AnyOptions", bound=Options)

# scikit-learn's names for built-in metrics, which have quicker and exact methods.
_SAME = {
    "matthews_corrcoef": "mcc",
    "roc_auc_ovr": "roc_auc",
    **dict.fromkeys(("f1_micro", "precision_micro", "recall_micro", "recall_weighted"), "accuracy"),
}


@dataclass(frozen=True)
class Target:
    """A dataset as a scorer meets it."""

    name: str
    classes: Classes
    weighted: bool


def named_metrics(
    keys: Mapping[str, object], base: Path = Path()
) -> tuple[dict[str, object], list[str]]:
    """Return the keys with `Metric`s as their `metric`, and the problems of those left out.

    Until it is `tried`, a scorer's metric has only its name, and the scorer as its `function`.
    """
    if "metric" not in keys:
        return dict(keys), []
    metrics: dict[str, Metric] = {}
    problems = []
    for name, given in _listed(keys["metric"]):
        try:
            metric = _metric(name, given, base)
            if _source(metrics.setdefault(metric.name, metric)) != _source(metric):
                raise InputError(f'two are called "{metric.name}". Give a dict of their names.')
        except InputError as error:
            problems.append(f"metric = {keys['metric']!r}: {error}")
    others = {key: value for key, value in keys.items() if key != "metric"}
    return others | ({"metric": [*metrics.values()]} if metrics or not problems else {}), problems


def _listed(value: object) -> Iterator[tuple[object, object]]:
    if isinstance(value, Mapping):
        return iter(value.items())
    return ((None, each) for each in (value if isinstance(value, list | tuple) else [value]))


def _metric(name: object, given: object, base: Path) -> Metric:
    if not (name is None or (isinstance(name, str) and name.strip())):
        raise InputError(f"a metric's name must be some text, not {name!r}.")
    if isinstance(given, Metric):
        return given
    if isinstance(given, str) and _SAME.get(given, given) in METRICS:
        return replace(METRICS[_SAME.get(given, given)], name=name or str(given))
    from sklearn.metrics import get_scorer_names

    from protocol.search import Served, scorer_name
    from protocol.study.plan._importing import find

    if isinstance(given, str) and ":" in given:
        name, given = name or given.rpartition(":")[2], find(given, base)
    if not (callable(given) or (isinstance(given, str) and given in get_scorer_names())):
        hint = suggestion(given, dict.fromkeys([*METRICS, *get_scorer_names()]))
        raise InputError(f'there is no metric "{given}". {hint}')
    name = name or (given if isinstance(given, str) else scorer_name(given))
    return OwnMetric(name, function=Served(given))


def _source(metric: Metric) -> object:
    return scorer_of(metric) or metric.kind


def tried(
    options: AnyOptions, targets: list[Target], folder: Folder | None = None
) -> tuple[AnyOptions, list[str]]:
    """Return the options with what their scorers turn out to be, and why any cannot be used."""
    metrics, problems = [], []
    for metric in (each for each in options.metrics if scorer_of(each) and targets):
        try:
            metrics.append(_tried(metric.name, scorer_of(metric), targets, folder))
            _require_direction(metrics[-1], options, targets[0])
        except InputError as error:
            problems.append(str(error))
    return options.defining(metrics), problems


def _tried(name: str, scorer: object, targets: list[Target], folder: Folder | None) -> OwnMetric:
    from protocol.search import examined, served

    found, probes = [], {}
    for target in targets:
        where = f'The metric "{name}" cannot be used on "{target.name}"'
        try:
            metric, probes[_labels_key(target.classes)] = examined(name, scorer, target.classes)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        if target.weighted and not metric.weighs:
            way_on = "Give its function a parameter sample_weight, and use it"
            way_on = "Choose another" if isinstance(scorer, str) else way_on
            raise InputError(f"{where}: the rows have weights, and it takes none. {way_on}.")
        found.append(metric)
    metric = replace(
        found[0],
        binary=all(each.binary for each in found),
        repeats=all(each.repeats for each in found),
    )
    if isinstance(scorer, str):
        metric = replace(metric, definition={"scorer": scorer})
    else:
        code = _code(name, scorer, targets[0], folder) if folder else ""
        metric = replace(metric, definition={"code": code, "probes": probes})
    now = metric_records([metric])[name]
    for known in _on_record(folder, name) if folder else ():
        if _is_same(known, now):
            (kept,) = recorded_metrics({name: known})
            assert isinstance(kept, OwnMetric)
            return served(kept, scorer)
    return metric


def _code(name: str, scorer: object, target: Target, folder: Folder) -> str:
    """Return a digest of a scorer, without its attributes if scoring changes them."""
    from protocol.search import examined
    from protocol.study.identity._identity import identify, recognise

    before = identify(scorer).record
    examined(name, scorer, target.classes)
    keeps_state = identify(scorer).record != before
    record = recognise(folder, f"metric {name}", scorer).record
    return digest(record | {"params": None} if keeps_state else record)


def key_on(metric: Metric, classes: Classes) -> str:
    """Return the metric's key, without what only other classes show of it."""
    if not (isinstance(metric, OwnMetric) and has_own_code(metric)):
        return metric_key(metric)
    probes = metric.definition["probes"].get(_labels_key(classes))
    return digest([metric.name, metric.definition["code"], metric.sign, probes])[:24]


def _labels_key(classes: Classes) -> str:
    return digest(classes.labels)[:12]


def _on_record(folder: Folder, name: str) -> Iterator[MetricRecord]:
    for entry in folder.ledger.entries:
        if isinstance(entry, Freeze | Describe):
            records = entry.frozen.plan.metrics if isinstance(entry, Freeze) else entry.metrics
            yield from [records[name]] if name in records else []


def _is_same(known: MetricRecord, now: MetricRecord) -> bool:
    """Its code is, and so are its values but for rounding: they show an edited constant too."""
    shared = known.probes.keys() & now.probes.keys()
    return (
        (known.scorer, known.code, known.builtin) == (now.scorer, now.code, now.builtin)
        and (known.greater_is_better, known.needs) == (now.greater_is_better, now.needs)
        and all(np.allclose(known.probes[key], now.probes[key], 1e-9, 0) for key in shared)
    )


def _require_direction(metric: OwnMetric, options: Options, target: Target) -> None:
    from protocol.search import runs_backwards

    if metric.name == options.tested.name and runs_backwards(metric, target.classes):
        raise InputError(
            f'The metric "{metric.name}" is best when every answer is wrong, so the worst model '
            "would win. A scorer's greater value is the better one: for a cost, give make_scorer "
            "greater_is_better=False, or return the cost with a minus."
        )
