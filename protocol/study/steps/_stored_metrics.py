"""Keep the code of the user's own metrics. Only `verify --rerun` and `replicate` load it."""

from collections.abc import Iterable

from protocol.core._metrics import Metric
from protocol.core._own_metrics import OwnMetric
from protocol.errors import InputError
from protocol.sealing import Folder
from protocol.sealing._events import Digests
from protocol.search import served
from protocol.study.record._metrics import has_own_code, metric_key, scorer_of
from protocol.study.steps._stored_models import Unloadable, load_code, store_code


def store_metrics(folder: Folder, metrics: Iterable[Metric]) -> Digests:
    files: Digests = {}
    for metric in filter(has_own_code, metrics):
        files |= store_code(folder, _file(metric), scorer_of(metric))
    return files


def stored_metric(folder: Folder, metric: Metric) -> Metric:
    """Return a recorded metric with its scorer."""
    if not isinstance(metric, OwnMetric):
        return metric
    if not has_own_code(metric):
        return served(metric, metric.definition["scorer"])
    try:
        if _file(metric) not in folder.recorded():
            raise Unloadable("its scorer could not be pickled, so the study does not hold it.")
        return served(metric, load_code(folder, _file(metric)))
    except Unloadable as error:
        raise InputError(f'The metric "{metric.name}" cannot be computed here: {error}') from None


def _file(metric: Metric) -> str:
    return f"metrics/{metric_key(metric)}.pickle"
