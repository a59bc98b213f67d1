"""Read a study's datasets, check them, and seal the ones that are new to its folder."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from inspect import signature
from pathlib import Path

from protocol.core._classes import Classes
from protocol.core._rows import Sample, plain_labels
from protocol.data import Dataset, is_file_source, read_dataset, reading_by_first_rules, source_name
from protocol.errors import InputError, suggestion
from protocol.report._progress import say
from protocol.sealing import Folder, Reading, Sealed, Source, Split, Vault, seal_source
from protocol.sealing._events import Json, PlannedData
from protocol.study.identity._reader import describe
from protocol.study.plan._outer_splits import Data
from protocol.study.plan._settings import Settings

DATASET_KEYS = tuple(signature(read_dataset).parameters)


@dataclass
class Planned:
    """A dataset of the plan. It holds its rows, `unsealed`, only until it has sealed `data`."""

    name: str
    classes: Classes
    fingerprint: dict[str, str]  # empty once the source file is gone
    unsealed: tuple[Source, Split] | None = None
    data: Data | None = None

    @classmethod
    def of(cls, source: Source, settings: Settings, positive: object = None) -> "Planned":
        try:
            split = settings.split_design.split(source.rows, source.order, source.test is not None)
        except InputError as error:
            raise InputError(f'Dataset "{source.name}": {error}') from None
        classes = Classes.of(source.rows.y).with_positive(positive, source.name)
        return cls(source.name, classes, source.fingerprint, (source, split))

    @property
    def record(self) -> PlannedData:
        key = self.data.sealed.key if self.data else None
        return PlannedData(data=key, positive=self.classes.named)

    def match(self, folder: Folder, vault: Vault, settings: Settings) -> None:
        """Find the dataset among the sealed ones by its name, and refuse it if it has changed."""
        if sealed := Sealed.all_in(folder).get(self.name):
            sealed.require_same(settings.split_design, self.fingerprint, vault)
            classes = Classes(sealed.entry.classes).with_positive(self.classes.named, self.name)
            self.data, self.unsealed = self.data or Data(sealed, classes, settings), None

    def seal(self, folder: Folder, vault: Vault, settings: Settings) -> None:
        """Seal the dataset unless the folder has it. The caller is the folder's writer."""
        self.match(folder, vault, settings)
        if self.unsealed:
            seal_source(folder, vault, settings.split_design, *self.unsealed)
            self.match(folder, vault, settings)


def plan_datasets(
    items: Iterable[object], settings: Settings, folder: Folder
) -> tuple[list[Planned], list[str]]:
    """Return the datasets that can be used, and the problems of all others."""
    planned: dict[str, Planned] = {}
    problems = []
    for item in items:
        try:
            dataset = _plan(item, settings, Sealed.all_in(folder))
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
        test = Sample(plain_labels(y), dataset._test_rows, dataset._test_groups, X)
    details = Reading(
        kinds=list(dataset._kinds),
        citation=dataset._citation,
        reading=reading,
        target=describe(dataset.y.name),
    )
    rows = Sample(plain_labels(dataset.y), dataset._rows, dataset.groups, dataset.X)
    return Source(dataset.name, rows, dataset.order, test, details, tuple(dataset.notes))


def _plan(item: object, settings: Settings, sealed: Mapping[str, Sealed]) -> Planned:
    if isinstance(item, Dataset):
        return Planned.of(as_source(item), settings, item.positive)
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
    reading = describe({k: v for k, v in keys.items() if k not in ("source", "name", "positive")})
    reading["test"] = keys.get("test") is not None
    if not is_file_source(keys["source"]):
        reading["source"] = keys["source"]
    if isinstance(name, str) and name in sealed and _is_gone(keys):
        if sealed[name].details.reading not in (None, reading):
            raise sealed[name].changed("its file is gone, and the keys that read it differ")
        say(f'{keys["source"]} is not read: the rows that were sealed as "{name}" stand in for it.')
        classes = Classes(sealed[name].entry.classes).with_positive(keys.get("positive"), name)
        return Planned(name, classes, {})

    def read() -> Planned:
        dataset = read_dataset(**keys)
        return Planned.of(as_source(dataset, reading), settings, dataset.positive)

    return _as_sealed(read, sealed[name]) if isinstance(name, str) and name in sealed else read()


def _as_sealed(read: Callable[[], Planned], sealed: Sealed) -> Planned:
    """Read a sealed dataset's file; by the first release's rules, if those give the sealed rows."""

    def fits(planned: Planned) -> bool:
        known = sealed.entry.fingerprint  # whose digest of the labels needs the vault
        same = all(
            value == known[key] for key, value in planned.fingerprint.items() if key != "labels"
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
