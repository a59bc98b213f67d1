"""The `[study]` keys of a plan, with their defaults and their checks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field

from protocol.analysis import plan_pairs
from protocol.core._options import Options, Positive, Share
from protocol.core._thresholds import Rule, checked_rule
from protocol.errors import InputError, suggestion
from protocol.sealing import Design
from protocol.study._limits import BUDGET, PERMUTATIONS, SEEDS, TIMEOUT

_LIMITS = {"seeds": SEEDS, "permutations": PERMUTATIONS, "budget": BUDGET, "timeout": TIMEOUT}


def _pairs(value: object) -> object:
    if isinstance(value, str) and value in ("reference", "all-pairs", "none"):
        return value
    if isinstance(value, list) and all(
        isinstance(pair, list) and [type(name) for name in pair] == [str, str] for pair in value
    ):
        return value
    raise ValueError('give "reference", "all-pairs", "none", or pairs such as [["b", "a"]]')


class Settings(Options):
    """Everything about a study but its datasets and models."""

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
    compare: Annotated[str | list[list[str]], BeforeValidator(_pairs)] = "reference"
    reference: str | None = None
    threshold: Annotated[Rule | None, BeforeValidator(checked_rule)] = None
    timeout: Positive | None = None

    @classmethod
    def read(cls, keys: Mapping[str, object], *, shares: bool = True) -> tuple[Self, list[str]]:
        settings, problems = super().read(keys)
        for key, limit in _LIMITS.items():
            try:
                limit.check(getattr(settings, key) or 0, f"{key} = {getattr(settings, key)}")
            except InputError as error:
                problems.append(str(error))
        return settings, problems

    @classmethod
    def unknown(cls, key: str) -> str:
        if key == "passphrase":
            return "A plan never holds a passphrase. Use --passphrase or PROTOCOL_PASSPHRASE."
        if key == "baselines":
            return "`baselines` is no keyword of Study. Call study.add_baselines(...)."
        return f'There is no setting "{key}". {suggestion(key, [*cls.model_fields, "baselines"])}'

    @property
    def split_design(self) -> Design:
        outer_folds = self.outer_folds if self.design == "nested-cv" else None
        return Design.of(self.seed, self.test_size, self.folds, outer_folds)

    def pair_problems(self, models: Sequence[str]) -> Iterator[str]:
        """Yield what keeps these models from being compared as the settings ask."""
        if not models:
            yield "There is no model. Add one, or add baselines."
            return
        try:
            plan_pairs(models, self.compare, self.reference)
        except InputError as error:
            yield str(error)

    def class_problems(self, dataset: str, classes: int) -> Iterator[str]:
        """Yield what in the settings needs two classes, if the dataset has more."""
        needs = [f"the metric {name}" for name in self.binary]
        needs += ["`threshold`"] if self.threshold else []
        if needs and classes > 2:
            yield (
                f'Dataset "{dataset}" has {classes} classes, and two are needed for '
                f"{' and '.join(needs)}. Merge the classes into two, or leave that out."
            )
