"""The options of an analysis, as `Study`, `unseal` and `compare` all take them."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from protocol.core._metrics import METRICS, NEEDS, Metric, Needs
from protocol.errors import suggestion

Correction = Literal["bonferroni", "holm", "discrete-holm", "sidak", "bh"]
Share = Annotated[float, Field(gt=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]


def _metrics(value: object) -> list[str]:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list) or not names:
        raise ValueError("name at least one metric, alone or in a list")
    return list(dict.fromkeys(names))


class Options(BaseModel):
    """How to analyse. The first metric is tested; "greater" means that `model` is better."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    metric: Annotated[list[str], BeforeValidator(_metrics)] = ["accuracy"]
    alpha: Share = 0.05
    correction: Correction = "bonferroni"
    alternative: Literal["two-sided", "greater"] = "two-sided"
    margin: Positive | None = None
    prior_odds: Positive = 1.0

    _defined: dict[str, Metric] = {}  # what the names stand for that are not simply built in

    @classmethod
    def read(cls, keys: Mapping[str, object], *, shares: bool = True) -> tuple[Self, list[str]]:
        """Return the options and their problems; a key that has one keeps its default.

        `metric` holds names of built-in metrics, or `Metric`s. Unless the scores are known to be
        `shares` of 1, a margin may be in points.
        """
        values, problems = {key: _plain(value) for key, value in keys.items()}, []
        given = values.get("metric")
        metrics = [it for it in given if isinstance(it, Metric)] if isinstance(given, list) else []
        values |= {"metric": [each.name for each in metrics]} if metrics else {}
        try:
            cls(**values)
        except ValidationError as error:
            for fault in error.errors():
                if (key := str(fault["loc"][0])) in values:
                    problems.append(cls._problem(key, values.pop(key), fault["type"], fault["msg"]))
        options = cls(**values).defining(metrics)
        if shares and (options.margin or 0) >= 1 and np.isfinite(options.tested.bounds(2)[1]):
            problems.append(
                f"margin = {options.margin:g}: one point is 0.01, so give a share of 1."
            )
        return options, problems

    @classmethod
    def unknown(cls, key: str) -> str:
        """Say what is wrong with a key that is no option."""
        return f'There is no setting "{key}". {suggestion(key, cls.model_fields)}'

    @classmethod
    def _problem(cls, key: str, value: object, kind: str, message: str) -> str:
        if kind == "extra_forbidden":
            return cls.unknown(key)
        if kind == "literal_error":
            known = get_args(cls.model_fields[key].annotation)
            return f'Unknown {key} "{value}". {suggestion(value, known)}'
        cause = message.removeprefix("Value error, ").replace("Input should", "it must")
        return f"{key} = {value!r}: {cause}{'' if cause.endswith(('.', '?')) else '.'}"

    def defining(self, metrics: Iterable[Metric]) -> Self:
        """Return the options with these metrics behind their names."""
        options = self.model_copy()
        everything = self._defined | {each.name: each for each in metrics}
        options._defined = {name: it for name, it in everything.items() if it != METRICS.get(name)}
        return options

    @property
    def metrics(self) -> list[Metric]:
        return [self._defined.get(name) or METRICS[name] for name in self.metric]

    @property
    def tested(self) -> Metric:
        return self.metrics[0]

    @property
    def needs(self) -> Needs:
        """The richest kind of answer that the metrics need."""
        return max((each.needs for each in self.metrics), key=NEEDS.index)

    @property
    def binary(self) -> list[str]:
        """The metrics that need two classes."""
        return [each.name for each in self.metrics if each.binary]


def _plain(value: object) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Real) and not isinstance(value, int):
        return float(value)
    if isinstance(value, np.random.RandomState):  # stands for one number, and is not advanced
        copy = np.random.RandomState()
        copy.set_state(value.get_state())
        return int(copy.randint(2**31))
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return value
