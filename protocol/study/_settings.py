"""The `[study]` keys of a plan, with their defaults and their checks."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from protocol.analysis import Options
from protocol.core._metrics import METRICS
from protocol.errors import refuse, suggestion
from protocol.sealing import Design


def _metrics(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list) or not names:
        raise ValueError("give the name of a metric, or a list of names")
    for name in names:
        if not isinstance(name, str) or name not in METRICS:
            raise ValueError(f'there is no metric "{name}". {suggestion(name, METRICS)}')
    return list(dict.fromkeys(names))


def _pairs(value: Any) -> Any:
    if isinstance(value, str) and value in ("reference", "all-pairs", "none"):
        return value
    if isinstance(value, list) and all(
        isinstance(pair, list) and [type(name) for name in pair] == [str, str] for pair in value
    ):
        return value
    raise ValueError('give "reference", "all-pairs", "none", or pairs such as [["b", "a"]]')


def _threshold(value: Any) -> Any:
    if value is None or (isinstance(value, str) and value == "youden"):
        return value
    if isinstance(value, dict) and len(value) == 1:
        ((rate, target),) = value.items()
        is_share = type(target) in (int, float) and 0 < target <= 1
        if rate in ("sensitivity", "specificity") and is_share:
            return {rate: float(target)}
    raise ValueError('give "youden", or a target such as { sensitivity = 0.9 }, between 0 and 1')


Share = Annotated[float, Field(gt=0, lt=1)]


class Settings(BaseModel):
    """Everything about a study but its datasets and models."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    seed: Annotated[int, Field(ge=0)] = 0
    test_size: Share = 0.25
    folds: Annotated[int, Field(ge=2)] = 5
    outer_folds: Annotated[int, Field(ge=2)] = 10
    budget: Annotated[int, Field(ge=1)] = 20
    seeds: Annotated[int, Field(ge=1)] = 10
    select_seed: bool = False
    permutations: Annotated[int, Field(ge=0)] = 20
    permute_all: bool = False
    design: Literal["holdout", "nested-cv"] = "holdout"
    metric: Annotated[list[str], BeforeValidator(_metrics)] = ["accuracy"]
    alpha: Share = 0.05
    correction: Literal["bonferroni", "holm", "sidak", "bh"] = "bonferroni"
    alternative: Literal["two-sided", "greater"] = "two-sided"
    compare: Annotated[str | list[list[str]], BeforeValidator(_pairs)] = "reference"
    prior_odds: Annotated[float, Field(gt=0)] = 1.0
    reference: str | None = None
    threshold: Annotated[str | dict[str, float] | None, BeforeValidator(_threshold)] = None
    margin: Annotated[float, Field(gt=0)] | None = None
    timeout: Annotated[float, Field(gt=0)] | None = None

    @property
    def split_design(self) -> Design:
        outer_folds = self.outer_folds if self.design == "nested-cv" else None
        return Design(self.seed, self.test_size, self.folds, outer_folds)

    @property
    def options(self) -> Options:
        return Options(
            metrics=tuple(self.metric),
            alpha=self.alpha,
            correction=self.correction,
            alternative=self.alternative,
            margin=self.margin,
            prior_odds=self.prior_odds,
        )

    def seed_values(self) -> list[int]:
        """Return the seeds that every model gets. More seeds extend the same list."""
        states = np.random.SeedSequence([self.seed, 3]).generate_state(self.seeds)
        return [int(state) >> 1 for state in states]


ANALYSIS_KEYS = (
    "metric",
    "alpha",
    "correction",
    "alternative",
    "compare",
    "prior_odds",
    "reference",
    "threshold",
    "margin",
)


def read_settings(keys: Mapping[str, Any]) -> tuple[Settings, list[str]]:
    """Return the settings and their problems; a key that has one keeps its default."""
    values = {key: _plain(value) for key, value in keys.items()}
    problems = []
    try:
        Settings(**values)
    except ValidationError as error:
        for fault in error.errors():
            key = str(fault["loc"][0])
            if key in values:
                problems.append(_problem(key, values.pop(key), fault["type"], fault["msg"]))
    settings = Settings(**values)
    if settings.margin is not None and settings.margin >= 1 and settings.metric[0] != "log_loss":
        problems.append(f"margin = {settings.margin:g}: one point is 0.01, so give a share of 1.")
    return settings, problems


def checked_settings(keys: Mapping[str, Any]) -> Settings:
    settings, problems = read_settings(keys)
    refuse(problems)
    return settings


def _problem(key: str, value: Any, kind: str, message: str) -> str:
    if key == "passphrase":
        return "A plan never holds a passphrase. Use --passphrase or PROTOCOL_PASSPHRASE."
    if key == "baselines":
        return "`baselines` is no keyword of Study. Call study.add_baselines(...)."
    if kind == "extra_forbidden":
        return (
            f'There is no setting "{key}". {suggestion(key, [*Settings.model_fields, "baselines"])}'
        )
    cause = message.removeprefix("Value error, ").replace("Input should", "it must")
    return f"{key} = {value!r}: {cause}{'' if cause.endswith(('.', '?')) else '.'}"


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.random.RandomState):  # stands for one number, and is not advanced
        copy = np.random.RandomState()
        copy.set_state(value.get_state())
        return int(copy.randint(2**31))
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return value
