"""What the record says of a metric that is not simply built in, and the metric that this gives."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from protocol.core._metrics import METRICS, Metric
from protocol.core._own_metrics import OwnMetric
from protocol.sealing import digest
from protocol.sealing._events import Json, MetricRecord

Values = dict[str, dict[str, float | None]]  # by a metric's key, and a digest of what was scored

_TRAITS = ("greater_is_better", "needs", "binary", "weighs", "repeats", "total", "ranking")


def metric_records(metrics: Iterable[Metric]) -> dict[str, MetricRecord]:
    return {each.name: _record(each) for each in metrics if each != METRICS.get(each.name)}


def _record(metric: Metric) -> MetricRecord:
    if not isinstance(metric, OwnMetric):
        return MetricRecord(builtin=metric.kind)
    return MetricRecord(**metric.definition, **{key: getattr(metric, key) for key in _TRAITS})


def recorded_metrics(records: Mapping[str, MetricRecord]) -> list[Metric]:
    """Return the metrics without anybody's code."""
    return [
        replace(METRICS[each.builtin], name=name)
        if each.builtin
        else OwnMetric(
            name,
            definition=each.model_dump(exclude_unset=True, exclude=set(_TRAITS)),
            **each.model_dump(include=set(_TRAITS)),
        )
        for name, each in records.items()
    ]


def metric_key(metric: Metric) -> str:
    """Stand for what a metric computes. That of a built-in one under its own name is that name."""
    record = metric_records([metric]).get(metric.name)
    return metric.name if record is None else digest([metric.name, record.as_json()])[:24]


def scorer_of(metric: Metric) -> object:
    """Return the scorer, or the name of scikit-learn's, that is behind a metric, if at hand."""
    return getattr(getattr(metric, "function", None), "scorer", None)


def has_own_code(metric: Metric) -> bool:
    return isinstance(metric, OwnMetric) and "code" in metric.definition


class Scoring:
    """Gives recorded metrics their functions, and keeps the values of the user's own.

    Those that are not `at_hand` answer from the values that are `known`, so no code of theirs runs.
    """

    def __init__(self, at_hand: Iterable[Metric], known: Iterable[Values]) -> None:
        self._at_hand = {metric_key(each): each for each in at_hand}
        self._known = cache(lambda: list(known))
        self._values: dict[str, dict[str, float]] = {}

    def ready(self, metric: Metric) -> Metric:
        if not isinstance(metric, OwnMetric):
            return metric
        if not has_own_code(metric):
            from protocol.search import served

            return served(metric, metric.definition["scorer"])
        key = metric_key(metric)
        live = self._at_hand.get(key)
        function = live.function if isinstance(live, OwnMetric) else None
        if key not in self._values:
            stored = [] if function else [each.get(key, {}) for each in self._known()]
            pairs = (pair for each in stored for pair in each.items())
            self._values[key] = {at: math.nan if it is None else it for at, it in pairs}
        return replace(metric, function=function, values=self._values[key])

    def record(self) -> Json:
        values = {
            key: {at: None if math.isnan(it) else it for at, it in each.items()}
            for key, each in self._values.items()
        }
        return {"values": values} if values else {}
