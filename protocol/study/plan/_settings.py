"""The `[study]` keys of a plan, with their defaults and their checks."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field

from protocol.analysis import plan_pairs
from protocol.core._metrics import Needs
from protocol.core._options import Options, Positive, Share
from protocol.core._thresholds import Rule, checked_rule
from protocol.errors import InputError, suggestion
from protocol.sealing import Folder
from protocol.search import check_optuna
from protocol.study._limits import BUDGET, PERMUTATIONS, SEEDS, TIMEOUT
from protocol.study.plan._metrics import Target, named_metrics, tried

_LIMITS = {"seeds": SEEDS, "permutations": PERMUTATIONS, "budget": BUDGET, "timeout": TIMEOUT}


_PRESETS: dict[str, dict[str, object]] = {
    "classic": {},
    "efficient": {
        "design": "auto",
        "correction": "discrete-holm",
        "permutations": "auto",
        "search": "race",
    },
}
_BY_DESIGN: dict[str, dict[str, object]] = {
    "progressive": {"test_size": 0.7, "seeds": 3},
    "repeated-cv": {"outer_folds": 5, "seeds": 1},
    "splits": {"seeds": 1},
}
_DESIGN_KEYS = ("test_size", "outer_folds", "seeds")
_LATER = ("repeats", "search")
_MOST_RERUNS = 20


def _permutations(value: object) -> object:
    if value == "auto" or (type(value) is int and value >= 0):
        return value
    raise ValueError('give a whole number from 0, or "auto"')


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
    permutations: Annotated[int | Literal["auto"], BeforeValidator(_permutations)] = 20
    permute_all: bool = False
    design: Literal["holdout", "nested-cv", "progressive", "repeated-cv", "auto"] = "holdout"
    compare: Annotated[str | list[list[str]], BeforeValidator(_pairs)] = "reference"
    reference: str | None = None
    threshold: Annotated[Rule | None, BeforeValidator(checked_rule)] = None
    timeout: Positive | None = None
    repeats: Annotated[int, Field(ge=1)] = 3
    search: Literal["full", "race", "tpe"] = "full"
    preset: Literal["classic", "efficient"] = "classic"

    _written: frozenset[str] = frozenset(_DESIGN_KEYS)

    @classmethod
    def read(
        cls, keys: Mapping[str, object], *, shares: bool = True, base: Path = Path()
    ) -> tuple[Self, list[str]]:
        """A scorer that is named as "file.py:scorer" is looked for in `base`."""
        keys, problems = named_metrics(keys, base)
        settings, more = super().read(keys)
        problems += more
        settings._written = frozenset(settings.model_fields_set)
        settings = settings._with_defaults(_PRESETS[settings.preset])
        settings = settings.for_design(settings.design)
        for key, limit in _LIMITS.items():
            try:
                value = getattr(settings, key)
                limit.check(0 if value in (None, "auto") else value, f"{key} = {value}")
            except InputError as error:
                problems.append(str(error))
        if settings.search == "tpe":
            try:
                check_optuna('search = "tpe"')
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

    def for_design(self, name: str) -> Self:
        """Give the keys that were not written the defaults of a dataset's design."""
        usual = {key: Settings.model_fields[key].default for key in _DESIGN_KEYS}
        return self._with_defaults(usual | _BY_DESIGN.get(name, {}))

    def _with_defaults(self, defaults: Mapping[str, object]) -> Self:
        return self.model_copy(update={k: v for k, v in defaults.items() if k not in self._written})

    @property
    def record(self) -> dict[str, object]:
        """What a round is known by. A `timeout` only limits the waiting, and a preset is resolved.

        A key that the first release did not know is left out at its default, which keeps receipts.
        """
        later = (key for key in _LATER if getattr(self, key) == Settings.model_fields[key].default)
        return self.model_dump(exclude={"timeout", "preset", *later})

    @property
    def needs(self) -> Needs:
        return "probabilities" if self.fixed_threshold else super().needs

    @property
    def fixed_threshold(self) -> float | None:
        """A threshold that is known beforehand, at which the search can score too."""
        return self.threshold if isinstance(self.threshold, float) else None

    @property
    def chooses_threshold(self) -> bool:
        return isinstance(self.threshold, str | dict)

    def tried(self, targets: list[Target], folder: Folder) -> tuple[Self, list[str]]:
        """Return the settings with what their scorers turn out to be on some datasets."""
        settings, problems = tried(self, targets, folder)
        if self.threshold == "best" and settings.tested.needs != "labels":
            problems.append(
                f'threshold = "best" is the best for the tested metric, but no threshold changes '
                f'{self.metric[0]}. Put a metric of labels first, such as f1, or give "youden".'
            )
        return settings, problems

    @property
    def most_reruns(self) -> int:
        return _MOST_RERUNS if self.permutations == "auto" else self.permutations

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
