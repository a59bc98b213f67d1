"""Read a study's datasets, check them, and seal the ones that are new to its folder."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from protocol.analysis import find_label
from protocol.core._metrics import METRICS
from protocol.data import Dataset, is_file_source, read_dataset, source_name
from protocol.errors import InputError, suggestion
from protocol.sealing import (
    Folder,
    Labelled,
    Sealed,
    Source,
    Split,
    Vault,
    make_split,
    plain_labels,
    seal_source,
)
from protocol.study._cases import Data
from protocol.study._identity import describe
from protocol.study._progress import say
from protocol.study._settings import Settings

DATASET_KEYS = tuple(signature(read_dataset).parameters)


@dataclass
class Planned:
    """A dataset of the plan. It holds its `source` and `split` only until it is `sealed`."""

    name: str
    positive: Any
    fingerprint: dict[str, str]  # empty once the source file is gone
    sealed: Sealed | None = None
    source: Source | None = None
    split: Split | None = None

    @cached_property
    def data(self) -> Data:
        assert self.sealed is not None
        return Data(self.sealed, self.positive)

    @property
    def record(self) -> dict[str, Any]:
        return {"data": self.sealed.key if self.sealed else None, "positive": self.positive}


def plan_datasets(
    items: Iterable[Any], settings: Settings, folder: Folder
) -> tuple[list[Planned], list[str]]:
    """Return the datasets that can be used, and the problems of all others."""
    sealed = Sealed.all_in(folder)
    planned: dict[str, Planned] = {}
    problems = []
    for item in items:
        try:
            dataset = _plan(item, settings, sealed)
        except InputError as error:
            problems.append(str(error))
            continue
        if dataset.name in planned:
            problems.append(f'Two datasets are called "{dataset.name}". Give one another `name`.')
        planned[dataset.name] = dataset
        rows = dataset.source.rows if dataset.source else None
        classes = len(np.unique(rows.labels)) if rows else len(sealed[dataset.name].classes)
        problems += class_problems(dataset.name, classes, settings)
    if not planned and not problems:
        problems.append('A study needs a dataset: a file, or a bundled name such as "sonar".')
    return list(planned.values()), problems


def class_problems(name: str, classes: int, settings: Settings) -> Iterator[str]:
    """Yield what in the settings needs two classes, if the dataset has more."""
    needs = [f"the metric {metric}" for metric in settings.metric if METRICS[metric].binary]
    needs += ["`threshold`"] if settings.threshold else []
    if needs and classes > 2:
        yield (
            f'Dataset "{name}" has {classes} classes, and two are needed for '
            f"{' and '.join(needs)}. Merge the classes into two, or leave that out."
        )


def match_sealed(datasets: list[Planned], settings: Settings, folder: Folder, vault: Vault) -> None:
    """Find each dataset among the sealed ones by its name, and refuse one that has changed."""
    sealed = Sealed.all_in(folder)
    for dataset in datasets:
        if found := sealed.get(dataset.name):
            found.require_same(settings.split_design, dataset.fingerprint, vault)
            dataset.sealed, dataset.source, dataset.split = dataset.sealed or found, None, None


def seal_new(datasets: list[Planned], settings: Settings, folder: Folder, vault: Vault) -> None:
    """Seal the datasets that the folder lacks. The caller is the folder's writer."""
    match_sealed(datasets, settings, folder, vault)
    for dataset in datasets:
        if dataset.source and dataset.split:
            design = settings.split_design
            dataset.sealed = seal_source(folder, vault, dataset.source, design, dataset.split)
            dataset.source = dataset.split = None


def plan_source(source: Source, settings: Settings, positive: Any = None) -> Planned:
    try:
        split = make_split(
            source.rows.labels,
            settings.split_design,
            groups=source.rows.groups,
            order=source.order,
            own_test=source.test is not None,
        )
    except InputError as error:
        raise InputError(f'Dataset "{source.name}": {error}') from None
    positive = find_positive(source.name, positive, np.unique(source.rows.labels).tolist())
    return Planned(source.name, positive, source.fingerprint, None, source, split)


def find_positive(name: str, positive: Any, classes: list[Any]) -> Any:
    if positive is None or (found := find_label(positive, classes)) is None:
        if positive is not None:
            hint = suggestion(positive, classes)
            raise InputError(f'Dataset "{name}" has no class "{positive}" to be positive. {hint}')
        return None
    return found


def as_source(dataset: Dataset, reading: Mapping[str, Any] | None = None) -> Source:
    labels = plain_labels(dataset.y)
    test = None
    if dataset.test is not None:
        X_test, y_test = dataset.test[0], plain_labels(dataset.test[1])
        assert dataset._test_rows is not None
        test = Labelled(X_test, y_test, y_test, dataset._test_rows, dataset._test_groups)
    details = {
        "kinds": list(dataset._kinds),
        "citation": dataset._citation,
        "reading": reading,
        "target": describe(getattr(dataset.y, "name", None)),
    }
    rows = Labelled(dataset.X, labels, labels, dataset._rows, dataset.groups)
    return Source(dataset.name, rows, dataset.order, test, details, tuple(dataset.notes))


def _plan(item: Any, settings: Settings, sealed: Mapping[str, Sealed]) -> Planned:
    if isinstance(item, Dataset):
        return plan_source(as_source(item), settings, item.positive)
    keys = dict(item) if isinstance(item, Mapping) else {"source": item}
    if not isinstance(keys.get("source"), str | os.PathLike):
        raise InputError(
            "A dataset is a bundled name, a path, openml:ID or protocol.Dataset(X, y, name=...); "
            "in a plan, it is a [[datasets]] table with a `source`."
        )
    name = keys.get("name") or source_name(keys["source"])
    if unknown := [key for key in keys if key not in DATASET_KEYS]:
        hints = (
            f'"{key}" is no key of a dataset. {suggestion(key, DATASET_KEYS)}' for key in unknown
        )
        raise InputError(f'Dataset "{name}": {" ".join(hints)}')
    reading = describe({k: v for k, v in keys.items() if k not in ("source", "name", "positive")})
    reading["test"] = keys.get("test") is not None
    if not is_file_source(keys["source"]):
        reading["source"] = keys["source"]
    if isinstance(name, str) and name in sealed and _is_gone(keys):
        if sealed[name].details["reading"] not in (None, reading):
            raise sealed[name].changed("its file is gone, and the keys that read it differ")
        say(f'{keys["source"]} is not read: the rows that were sealed as "{name}" stand in for it.')
        return Planned(name, find_positive(name, keys.get("positive"), sealed[name].classes), {})
    dataset = read_dataset(**keys)
    return plan_source(as_source(dataset, reading), settings, dataset.positive)


def _is_gone(keys: Mapping[str, Any]) -> bool:
    """Tell whether the sealed rows must stand in for a source that is not at hand."""
    if str(keys["source"]).startswith("openml:"):
        return True
    paths = [
        keys[key] for key in ("source", "test") if isinstance(keys.get(key), str | os.PathLike)
    ]
    return any(is_file_source(path) and not Path(path).expanduser().exists() for path in paths)
