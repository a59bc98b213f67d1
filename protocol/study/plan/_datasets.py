"""Read a study's datasets, check them, and seal the ones that are new to its folder."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from inspect import signature
from pathlib import Path

from protocol.core._classes import Classes
from protocol.core._metrics import Metric
from protocol.core._rows import Sample, plain_labels
from protocol.data import Dataset, is_file_source, read_dataset, reading_by_first_rules, source_name
from protocol.errors import InputError, suggestion
from protocol.report._progress import say
from protocol.sealing import (
    CONCEALED,
    Design,
    Folder,
    Reading,
    Sealed,
    Source,
    Split,
    Vault,
    seal_source,
)
from protocol.sealing._designs import Pairs
from protocol.sealing._events import Json, PlannedData
from protocol.study.identity._reader import describe
from protocol.study.plan._design import planned_split, sealed_design
from protocol.study.plan._metrics import Target
from protocol.study.plan._outer_splits import Data
from protocol.study.plan._settings import Settings

DATASET_KEYS = tuple(signature(read_dataset).parameters)


@dataclass
class Planned:
    """A dataset of the plan. It holds its rows, `unsealed`, only until it has sealed `data`."""

    name: str
    classes: Classes
    design: Design
    fingerprint: dict[str, str]  # empty once the source file is gone
    unsealed: tuple[Source, Split] | None = None
    data: Data | None = None

    @classmethod
    def of(
        cls,
        source: Source,
        settings: Settings,
        positive: object = None,
        sealed: Sealed | None = None,
        outside: bool = False,
    ) -> "Planned":
        try:
            design, split = planned_split(
                source, settings, sealed.design if sealed else None, outside
            )
        except InputError as error:
            raise InputError(f'Dataset "{source.name}": {error}') from None
        classes = Classes.of(source.rows.y).with_positive(positive, source.name)
        return cls(source.name, classes, design, source.fingerprint, (source, split))

    def record(self, settings: Settings) -> PlannedData:
        key = self.data.sealed.key if self.data else None
        record, seeds = (
            PlannedData(data=key, positive=self.classes.named),
            self._own(settings).seeds,
        )
        return record if seeds == settings.seeds else record.with_(seeds=seeds)

    @property
    def target(self) -> Target:
        weighted = self.data.sealed.entry.weighted if self.data else "weights" in self.fingerprint
        return Target(self.name, self.classes, weighted)

    def _own(self, settings: Settings) -> Settings:
        return settings.for_design(self.design.name)

    def match(self, folder: Folder, vault: Vault, settings: Settings) -> None:
        """Find the dataset among the sealed ones by its name, and refuse it if it has changed."""
        if sealed := Sealed.all_in(folder).get(self.name):
            sealed.require_same(self.design, self.fingerprint, vault)
            classes = Classes(sealed.entry.classes).with_positive(self.classes.named, self.name)
            self.data, self.unsealed = self.data or Data(sealed, classes, self._own(settings)), None

    def score_by(self, metrics: list[Metric]) -> None:
        """Take up what the plan's scorers are now."""
        if self.data and self.data.settings.metrics != metrics:
            self.data = replace(self.data, settings=self.data.settings.defining(metrics))

    def seal(self, folder: Folder, vault: Vault, settings: Settings) -> None:
        """Seal the dataset unless the folder has it. The caller is the folder's writer."""
        self.match(folder, vault, settings)
        if self.unsealed:
            seal_source(folder, vault, self.design, *self.unsealed)
            self.match(folder, vault, settings)


def plan_datasets(
    items: Iterable[object], settings: Settings, folder: Folder, outside: bool = False
) -> tuple[list[Planned], list[str]]:
    """Return the datasets that can be used, and the problems of all others."""
    planned: dict[str, Planned] = {}
    problems = []
    for item in items:
        try:
            dataset = _plan(item, settings, Sealed.all_in(folder), outside)
        except InputError as error:
            problems.append(str(error))
            continue
        if dataset.name in planned:
            problems.append(f'Two datasets are called "{dataset.name}". Give one another `name`.')
        planned[dataset.name] = dataset
        problems += settings.class_problems(dataset.name, len(dataset.classes))
    if not planned and not problems:
        problems.append('A study needs a dataset: a file, or a bundled name such as "sonar".')
    return list(planned.values()), problems


def as_source(dataset: Dataset, reading: Json | None = None) -> Source:
    test = None
    if dataset.test is not None and dataset._test_rows is not None:
        X, y = dataset.test
        test = Sample(
            plain_labels(y),
            dataset._test_rows,
            dataset._test_groups,
            X,
            weights=dataset._test_weights,
        )
    details = Reading(
        kinds=list(dataset._kinds),
        citation=dataset._citation,
        reading=reading,
        read_with=describe(dataset._keys),
        target=describe(dataset.y.name),
    )
    rows = Sample(
        plain_labels(dataset.y), dataset._rows, dataset.groups, dataset.X, weights=dataset.weights
    )
    source = Source(dataset.name, rows, dataset.order, test, details, tuple(dataset.notes))
    return with_splits(source, dataset.splits or ())


def with_splits(source: Source, splits: Pairs) -> Source:
    if len(splits) != 1:
        return replace(source, splits=splits)
    # One split is a holdout, whose test rows can be withheld.
    rows, (train, tested) = source.rows, splits[0]
    order = None if source.order is None else source.order[train]
    return replace(
        source, rows=rows.take(train), order=order, test=rows.take(tested), own_split=True
    )


def _plan(item: object, settings: Settings, sealed: Mapping[str, Sealed], outside: bool) -> Planned:
    if isinstance(item, Dataset):
        return Planned.of(as_source(item), settings, item.positive, sealed.get(item.name), outside)
    keys: Json = dict(item) if isinstance(item, Mapping) else {"source": item}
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
    reading = describe(
        {k: v for k, v in keys.items() if k not in ("source", "name", "positive", "splits")}
    )
    if isinstance(keys.get("splits"), str | os.PathLike):
        reading["splits"] = Path(keys["splits"]).name
    reading["test"] = keys.get("test") is not None
    if not is_file_source(keys["source"]):
        reading["source"] = keys["source"]
    if isinstance(name, str) and name in sealed and _is_gone(keys):
        if sealed[name].details.reading not in (None, reading):
            raise sealed[name].changed("its file is gone, and the keys that read it differ")
        say(f'{keys["source"]} is not read: the rows that were sealed as "{name}" stand in for it.')
        classes = Classes(sealed[name].entry.classes).with_positive(keys.get("positive"), name)
        return Planned(name, classes, sealed_design(sealed[name].design, settings), {})

    def read() -> Planned:
        dataset = read_dataset(**keys)
        source = as_source(dataset, reading)
        return Planned.of(source, settings, dataset.positive, sealed.get(source.name), outside)

    return _as_sealed(read, sealed[name]) if isinstance(name, str) and name in sealed else read()


def _as_sealed(read: Callable[[], Planned], sealed: Sealed) -> Planned:
    """Read a sealed dataset's file; by the first release's rules, if those give the sealed rows."""

    def fits(planned: Planned) -> bool:
        known = sealed.entry.fingerprint
        same = all(
            value == known[key]
            for key, value in planned.fingerprint.items()
            if key not in CONCEALED
        )
        return same and len(planned.classes) == len(sealed.entry.classes)

    with suppress(InputError):
        if fits(planned := read()):
            return planned
    with suppress(InputError), reading_by_first_rules():
        if fits(planned := read()):
            say(
                f'The file of "{sealed.name}" was misread when it was sealed, and this study keeps '
                "those rows. `protocol datasets FILE` shows how it is read now; to use that, start "
                "a study in a new folder."
            )
            return planned
    return read()


def _is_gone(keys: Json) -> bool:
    """Tell whether the sealed rows must stand in for a source that is not at hand."""
    if str(keys["source"]).startswith("openml:"):
        return True
    paths = [
        keys[key] for key in ("source", "test") if isinstance(keys.get(key), str | os.PathLike)
    ]
    return any(is_file_source(path) and not Path(path).expanduser().exists() for path in paths)
