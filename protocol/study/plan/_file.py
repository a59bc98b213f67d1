"""Read a plan from a TOML file or from the command line, and list everything wrong with it."""

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import UnionType
from typing import Any

from protocol.data import decode_text, is_file_source
from protocol.errors import InputError, refuse, suggestion
from protocol.sealing import Folder
from protocol.sealing._events import Json
from protocol.search import BASELINES, Model, value_range
from protocol.study.identity._definition import planned_by
from protocol.study.plan._datasets import Planned, plan_datasets
from protocol.study.plan._entrants import (
    Baseline,
    Entrant,
    Estimator,
    baseline_problems,
    name_problems,
    own_model_problems,
)
from protocol.study.plan._importing import find_space, local_place, make_estimator
from protocol.study.plan._settings import Settings
from protocol.study.plan._submissions import Submission

_TABLES = ("study", "datasets", "models")
_MODEL_KEYS = ("estimator", "params", "space", "preprocess", "eval_set", "predictions")
_RANGE_KEYS = ("low", "high", "log")


@dataclass(frozen=True)
class Plan:
    """The tables of a plan as they were written. Its paths are relative to `base`."""

    tables: Json
    base: Path = field(default_factory=Path)

    @classmethod
    def read(cls, path: Path) -> "Plan":
        try:
            return cls(tomllib.loads(decode_text(path.read_bytes(), path)), path.parent)
        except OSError as error:
            raise InputError(
                f"Cannot read the plan {path}: {error.strerror}. `protocol init` writes a new one."
            ) from error
        except tomllib.TOMLDecodeError as error:
            hint = (
                " Write Windows paths with / or in single quotes."
                if "\\" in str(error) or "hex" in str(error)
                else ""
            )
            raise InputError(f"{path} is not valid TOML: {error}.{hint}") from error

    @classmethod
    def of_data(
        cls, sources: Sequence[str], target: str | None, models: Sequence[str], settings: Json
    ) -> "Plan":
        """Return the plan that compares some `FILE.py:Class` with all baselines on some data."""
        datasets = [
            {"source": source} | ({"target": target} if target and is_file_source(source) else {})
            for source in sources
        ]
        names = [model.rpartition(":")[2] for model in models]
        names = list(models) if len(set(names)) < len(names) else names
        tables = {name: {"estimator": model} for name, model in zip(names, models, strict=True)}
        return cls({"study": settings, "datasets": datasets, "models": tables})

    def checked(self, folder: Folder) -> tuple[Settings, list[Planned], dict[str, Entrant]]:
        """Return the parts of the plan, or refuse it with all its problems."""
        problems = [
            f'A plan has no table "{key}". '
            + (
                f"Put {key} under [study]."
                if key in Settings.model_fields
                else suggestion(key, _TABLES)
            )
            for key in self.tables
            if key not in _TABLES
        ]
        study = dict(self._table("study", dict, "a table, [study]", problems))
        baselines = study.pop("baselines", list(BASELINES))
        settings, more = Settings.read(study, base=self.base)
        problems += more
        items = self._table("datasets", list, "a list of tables, each under [[datasets]]", problems)
        models = self._table("models", dict, "tables such as [models.mine]", problems)
        outside = any(isinstance(keys, dict) and "predictions" in keys for keys in models.values())
        datasets, more = plan_datasets(map(self._located, items), settings, folder, outside)
        problems += more
        settings, more = settings.tried([each.target for each in datasets], folder)
        problems += more
        entrants: dict[str, Entrant] = {}
        for name, keys in models.items():
            if entrant := self._entrant(name, keys, settings, len(items), problems):
                entrants[name] = entrant
        if not isinstance(baselines, list) or not all(isinstance(each, str) for each in baselines):
            problems.append('`baselines` must be a list of names, such as ["logistic", "forest"].')
            baselines = []
        problems += baseline_problems(baselines, entrants)
        problems += settings.pair_problems(list(dict.fromkeys([*models, *baselines])))
        refuse(problems)
        return settings, datasets, entrants | {name: Baseline(name) for name in baselines}

    def _table(self, key: str, kind: type, shape: str, problems: list[str]) -> Any:
        if isinstance(value := self.tables.get(key, kind()), kind):
            return value
        problems.append(f"`{key}` must be {shape}.")
        return kind()

    def _located(self, item: object) -> Json:
        keys: Json = dict(item) if isinstance(item, Mapping) else {"source": item}
        for key in ("source", "test"):
            if isinstance(keys.get(key), str) and is_file_source(keys[key]):
                keys[key] = self._path(keys[key])
        if isinstance(keys.get("splits"), str) and self._path(keys["splits"]).is_file():
            keys["splits"] = self._path(keys["splits"])
        return keys

    def _path(self, written: str) -> Path:
        path = self.base / Path(written).expanduser()
        foreign = "\\" in written and os.sep != "\\" and not path.exists()
        return self.base / written.replace("\\", "/") if foreign else path

    def _entrant(
        self, name: str, keys: object, settings: Settings, datasets: int, problems: list[str]
    ) -> Entrant | None:
        found = [*name_problems(name), *(f'Model "{name}": {each}' for each in _key_problems(keys))]
        problems += found
        if not isinstance(keys, dict) or any("must" in each for each in found):
            return None
        try:
            if "predictions" in keys:
                return Submission.read(name, self._path(keys["predictions"]), datasets)
            params = {key: _value(each) for key, each in keys.get("params", {}).items()}
            space, faults = _space(keys.get("space", {}), self.base)
            problems += [f'Model "{name}": {fault}' for fault in faults]
            estimator, faults = make_estimator(keys["estimator"], params, self.base)
            problems += [f'Model "{name}": {fault}' for fault in faults]
        except InputError as error:
            problems.append(f'Model "{name}": {error}')
            return None
        model = Model(
            name,
            estimator,
            space or None,
            keys.get("preprocess", True),
            eval_set=keys.get("eval_set"),
        )
        problems += own_model_problems(model, settings, {})
        return Estimator(name, model, planned_by(keys, local_place(keys["estimator"], self.base)))


def _key_problems(keys: object) -> Iterator[str]:
    if not isinstance(keys, dict):
        yield 'it must be a table with `estimator = "module:Class"`.'
        return
    kinds: dict[str, type | UnionType] = {
        "params": dict,
        "space": dict | str,
        "preprocess": bool,
        "eval_set": float,
    }
    words: dict[type | UnionType, str] = {
        dict: "a table",
        bool: "true or false",
        float: "a share, such as 0.15",
        str: "text in quotes",
    }
    words |= {dict | str: 'a table, or a function of an Optuna trial such as "file.py:space"'}
    for key, value in keys.items():
        if key not in _MODEL_KEYS:
            yield f'"{key}" is no key of a model. {suggestion(key, _MODEL_KEYS)}'
        elif not isinstance(value, kind := kinds.get(key, str)):
            yield f"`{key}` must be {words[kind]}."
    if "predictions" in keys and len(keys) > 1:
        yield "`predictions` must stand alone, since such a model is not fitted here."
    elif "predictions" not in keys and "estimator" not in keys:
        yield 'it must have `estimator = "module:Class"`, or `predictions = "file.csv"`.'


def _space(written: Json | str, base: Path) -> tuple[object, list[str]]:
    if isinstance(written, str):
        return find_space(written, base), []
    space, problems = {}, []
    for key, values in written.items():
        if not isinstance(values, dict):
            space[key] = _value(values)
            continue
        ends = [values.get("low"), values.get("high")]
        if unknown := [each for each in values if each not in _RANGE_KEYS]:
            problems.append(
                f'the range of "{key}" has no key "{unknown[0]}". '
                f"{suggestion(unknown[0], _RANGE_KEYS)}"
            )
        elif (
            any(type(end) not in (int, float) for end in ends)
            or type(values.get("log", False)) is not bool
        ):
            problems.append(
                f'the range of "{key}" reads like {{ low = 1, high = 20, log = true }}.'
            )
        else:
            try:
                whole = all(isinstance(end, int) for end in ends)
                space[key] = value_range(
                    values["low"], values["high"], values.get("log", False), whole
                )
            except InputError as error:
                problems.append(f'the range of "{key}": {error}')
    return space, problems


def _value(value: object) -> object:
    """TOML has no None, so the text "None" stands for it."""
    if isinstance(value, list):
        return [_value(each) for each in value]
    if isinstance(value, dict):  # and no number as a key, which class_weight needs
        return {int(k) if k.lstrip("-").isdigit() else k: _value(each) for k, each in value.items()}
    return None if value == "None" else value
